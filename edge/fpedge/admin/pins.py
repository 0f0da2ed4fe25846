"""A PIN's hash, which is all that is kept of it."""

import hmac
import secrets

from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from fpedge.access.pins import clean_pin, digits_of

# 8 MB, which the service can spare, gone through four times. The hash is encrypted too.
COST, PASSES = 1 << 13, 4
NOBODYS = "00:"  # it takes as long to check as any other, and matches nothing


def hash_pin(typed: str) -> str:
    return _hashed(clean_pin(typed), secrets.token_hex(16))


def is_pin(kept: str, typed: str) -> bool:
    return hmac.compare_digest(
        _hashed(digits_of(typed), kept.partition(":")[0]).encode(), kept.encode()
    )


def _hashed(pin: str, salt: str) -> str:
    digest = Scrypt(salt.encode(), 16, COST, r=8, p=PASSES).derive(pin.encode(errors="replace"))
    return f"{salt}:{digest.hex()}"
