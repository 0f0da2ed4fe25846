"""A PIN's hash, which is all that is kept of it."""

import hmac
import secrets

from fpedge.access.pins import clean_pin, digits_of
from fpedge.store.engine.keys import slow_hash

NOBODYS = "00:"  # it takes as long to check as any other, and matches nothing


def hash_pin(typed: str) -> str:
    return _hashed(clean_pin(typed), secrets.token_hex(16))


def is_pin(kept: str, typed: str) -> bool:
    return hmac.compare_digest(
        _hashed(digits_of(typed), kept.partition(":")[0]).encode(), kept.encode()
    )


def _hashed(pin: str, salt: str) -> str:
    digest = slow_hash(pin.encode(errors="replace"), salt.encode())
    return f"{salt}:{digest}"
