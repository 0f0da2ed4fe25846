"""Who belongs to a site, and the key that they share. Only its founder signs that list."""

import hashlib
import secrets
from collections.abc import Container
from contextlib import suppress
from functools import lru_cache

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from msgspec import Struct, msgpack

from fpedge.store.engine.cipher import KEY_BYTES, Cipher, padded, unpadded

PROTOCOL, RELEASED_PROTOCOL = 2, 1  # what the first release sends has no number
MOST_MEMBERS = 100
PADDING = 1024


class Member(Struct, frozen=True):
    name: str
    desk: bool  # it has no lock
    signing: bytes  # public keys
    exchange: bytes

    @property
    def id(self) -> str:
        return short_hash(self.signing)

    def has_signed(self, purpose: str, data: bytes, signature: bytes) -> bool:
        return is_signed(self.signing, purpose, data, signature)


class Secrets(Struct, frozen=True):
    signing: bytes
    exchange: bytes

    @classmethod
    def fresh(cls) -> Secrets:
        return cls(secrets.token_bytes(KEY_BYTES), secrets.token_bytes(KEY_BYTES))

    def member(self, name: str = "", desk: bool = False) -> Member:
        signing = _signing_key(self.signing).public_key()
        exchange = X25519PrivateKey.from_private_bytes(self.exchange).public_key()
        return Member(name, desk, signing.public_bytes_raw(), exchange.public_bytes_raw())

    def sign(self, purpose: str, data: bytes) -> bytes:
        return _signing_key(self.signing).sign(_for(purpose, data))

    def cipher_with(self, theirs: bytes, salt: bytes, purpose: str = "site key") -> Cipher:
        ours = X25519PrivateKey.from_private_bytes(self.exchange)
        return Cipher(ours.exchange(X25519PublicKey.from_public_bytes(theirs)), salt, purpose)


class Terms(Struct, frozen=True):
    """The part of a member list that only members can read."""

    members: dict[str, Member]  # by id
    naming: bytes  # the secret behind subjects' pseudonyms; it never changes
    vouched: frozenset[bytes] = frozenset()  # digests of what revoked members had written


class Envelope(Struct, frozen=True):
    """A member list as the broker sees it."""

    version: int
    revoked: frozenset[str]
    sender: bytes  # an X25519 key that was made for it
    keys: dict[str, bytes]  # the site's key, sealed for each member
    terms: bytes
    protocol: int = RELEASED_PROTOCOL


class MemberList(Struct, frozen=True):
    version: int
    revoked: frozenset[str]
    key: bytes
    terms: Terms
    published: bytes  # its signature and envelope

    @classmethod
    def issue(
        cls, founder: Secrets, version: int, revoked: frozenset[str], terms: Terms
    ) -> MemberList:
        """Always under a new key, which only these members get."""
        key, sender = secrets.token_bytes(KEY_BYTES), Secrets.fresh()
        public = sender.member().exchange
        keys = {
            name: sender.cipher_with(one.exchange, public + one.exchange).seal(key, b"")
            for name, one in terms.members.items()
        }
        sealed = Cipher(key, b"", "roster").seal(padded(msgpack.encode(terms), PADDING), b"")
        body = msgpack.encode(Envelope(version, revoked, public, keys, sealed, PROTOCOL))
        return cls(version, revoked, key, terms, founder.sign("roster", body) + body)

    @classmethod
    def opened(cls, published: bytes, envelope: Envelope, own: Secrets) -> MemberList | None:
        """None unless it is a member's."""
        me = own.member()
        wrap = own.cipher_with(envelope.sender, envelope.sender + me.exchange)
        key = wrap.open(envelope.keys.get(me.id, b""), b"")
        if not (key and (plain := Cipher(key, b"", "roster").open(envelope.terms, b""))):
            return None
        terms = msgpack.decode(unpadded(plain), type=Terms)
        return cls(envelope.version, envelope.revoked, key, terms, published)

    def names(self, ids: Container[str]) -> list[str]:
        return sorted(one.name for name, one in self.terms.members.items() if name in ids)

    def member_named(self, name: str) -> Member | None:
        members = self.terms.members.values()
        return next((one for one in members if one.name.casefold() == name.casefold()), None)


def envelope_in(published: bytes, founder: bytes) -> Envelope | None:
    """None unless that founder signed it."""
    signature, body = published[:64], published[64:]
    if is_signed(founder, "roster", body, signature):
        with suppress(msgspec.DecodeError):  # a later release's
            return msgpack.decode(body, type=Envelope)
    return None


def is_signed(key: bytes, purpose: str, data: bytes, signature: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, _for(purpose, data))
    except InvalidSignature:
        return False
    return True


def short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


@lru_cache(maxsize=1)
def _signing_key(secret: bytes) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(secret)


def _for(purpose: str, data: bytes) -> bytes:
    return f"fpedge {purpose}\0".encode() + data
