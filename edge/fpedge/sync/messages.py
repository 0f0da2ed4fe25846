"""What members tell each other: signed by one, and sealed under the site's key."""

from contextlib import suppress

import msgspec
from msgspec import Struct, msgpack

from fpedge.store.cipher import Cipher, padded, unpadded
from fpedge.store.log import Entry, Filter
from fpedge.sync.items import Item
from fpedge.sync.membership import Membership
from fpedge.sync.roster import PADDING


class Hello(Struct, tag=True):
    """It counts only if it echoes the hearer's session, so a recording of one is worth nothing."""

    session: str  # random, for each connection
    number: int  # rises within it
    echoes: list[str]  # the other sessions that it has heard
    digests: list[bytes]  # of each bucket of subjects
    trusted: bool  # false while it holds only what a backup did


class Want(Struct, tag=True):
    request: str
    session: str  # that should answer
    held: dict[int, dict[str, bytes]]  # by bucket, the digest of each subject that the asker has


class Offer(Struct, tag=True):
    request: str
    items: list[Item]


class WantLog(Struct, tag=True):
    request: str
    wanted: Filter


class Log(Struct, tag=True):
    request: str
    entries: list[Entry]
    lost: list[str]


Message = Hello | Want | Offer | WantLog | Log

_SIGNED = msgpack.Decoder(tuple[str, bytes, bytes])
_MESSAGE: msgpack.Decoder[Message] = msgpack.Decoder(Message)


def seal(own: Membership, message: Message) -> bytes:
    body = msgpack.encode(message)
    signed = msgpack.encode((own.id, own.secrets.sign("message", body), body))
    return _cipher(own).seal(padded(signed, PADDING), b"")


def unseal(own: Membership, sealed: bytes) -> tuple[str, Message] | None:
    """The sender's id and the message; None unless a member sent it under the current key."""
    if plain := _cipher(own).open(sealed, b""):
        with suppress(msgspec.DecodeError, KeyError):  # such as a later release's message
            sender, signature, body = _SIGNED.decode(unpadded(plain))
            if own.roster.terms.members[sender].has_signed("message", body, signature):
                return sender, _MESSAGE.decode(body)
    return None


def _cipher(own: Membership) -> Cipher:
    return Cipher(own.roster.key, b"", "message")
