"""What members tell each other: signed by one, and sealed under the site's key."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct, msgpack
from msgspec.structs import replace

from fpedge.store.engine.cipher import Cipher, padded, unpadded
from fpedge.store.log import Filter
from fpedge.sync.changes import Item
from fpedge.sync.members import PADDING, PROTOCOL, RELEASED_PROTOCOL
from fpedge.sync.membership import Membership

MOST_BYTES = 900_000  # of one message; some brokers take no more than 1 MB
MOST_FRAGMENTS, MOST_UNFINISHED = 64, 8


class Versioned(Struct, tag=True, kw_only=True):
    protocol: int = RELEASED_PROTOCOL


class Hello(Versioned):
    """It counts only if it echoes the hearer's session, so a recording of one is worth nothing."""

    session: str  # random, for each connection
    number: int  # rises within it
    echoes: list[str]  # the other sessions that it has heard
    digests: list[bytes]  # of each bucket of subjects
    trusted: bool  # false while it holds only what a backup did


class Want(Versioned):
    request: str
    session: str  # that should answer
    held: dict[int, dict[str, bytes]]  # by bucket, the digest of each subject that the asker has


class Offer(Versioned):
    """One part of an answer. Only the last has the `request`, which ends it for a released door."""

    request: str
    items: list[Item]
    answers: str = ""  # the request, in every part
    parts: int = 1


class WantLog(Versioned):
    request: str
    wanted: Filter


class Log(Versioned):
    request: str
    entries: list[dict[str, Any]]
    lost: list[str]


class SealedLog(Versioned):
    """A `Log` that only the desk which asked can open."""

    request: str
    sealed: bytes


class Open(Versioned):
    """A desk asks a door to open once. It counts only soon after the greeting that it names."""

    request: str
    session: str
    hello: int
    output: str
    by: str


class Opened(Versioned):
    request: str
    refusal: str | None


class Fragment(Versioned):
    """A piece of a message that is too large for a broker."""

    whole: str  # random, for each such message
    number: int
    count: int
    data: bytes


Message = Hello | Want | Offer | WantLog | Log | SealedLog | Open | Opened | Fragment

_SIGNED = msgpack.Decoder(tuple[str, bytes, bytes])
_MESSAGE: msgpack.Decoder[Message] = msgpack.Decoder(Message)


def seal(own: Membership, message: Message, in_fragments: bool) -> Iterator[bytes]:
    body = msgpack.encode(replace(message, protocol=PROTOCOL))
    if in_fragments and len(body) > MOST_BYTES:
        whole, starts = secrets.token_hex(8), range(0, len(body), MOST_BYTES)
        for number, start in enumerate(starts):
            fragment = Fragment(whole, number, len(starts), body[start : start + MOST_BYTES])
            yield from seal(own, fragment, in_fragments=False)
    else:
        signed = msgpack.encode((own.id, own.secrets.sign("message", body), body))
        yield _cipher(own).seal(padded(signed, PADDING), b"")


def unseal(own: Membership, sealed: bytes) -> tuple[str, Message] | None:
    """The sender's id and the message; None unless a member sent it under the current key."""
    if plain := _cipher(own).open(sealed, b""):
        with suppress(msgspec.DecodeError, KeyError):  # such as a later release's message
            sender, signature, body = _SIGNED.decode(unpadded(plain))
            if own.member_list.terms.members[sender].has_signed("message", body, signature):
                return sender, _MESSAGE.decode(body)
    return None


class Fragments:
    """Puts messages together again. One that lacks a piece is asked for anew."""

    def __init__(self) -> None:
        self._pieces: dict[tuple[str, str], list[bytes]] = {}

    def add(self, sender: str, fragment: Fragment) -> Message | None:
        pieces = self._pieces.pop(name := (sender, fragment.whole), [])
        if fragment.number != len(pieces) or fragment.count > MOST_FRAGMENTS:
            return None
        pieces.append(fragment.data)
        if len(pieces) < fragment.count:
            self._pieces = dict([*self._pieces.items(), (name, pieces)][-MOST_UNFINISHED:])
            return None
        with suppress(msgspec.DecodeError):
            return _MESSAGE.decode(b"".join(pieces))
        return None


def seal_log(own: Membership, desk: str, log: Log) -> SealedLog:
    return SealedLog(
        log.request, _log_cipher(own, desk, log.request).seal(msgpack.encode(log), b"")
    )


def open_log(own: Membership, door: str, sealed: SealedLog) -> Log | None:
    with suppress(msgspec.DecodeError):
        plain = _log_cipher(own, door, sealed.request).open(sealed.sealed, b"")
        return msgpack.decode(plain or b"", type=Log)
    return None


def _log_cipher(own: Membership, other: str, request: str) -> Cipher:
    theirs = own.member_list.terms.members[other].exchange
    return own.secrets.cipher_with(theirs, request.encode(), "log")


def _cipher(own: Membership) -> Cipher:
    return Cipher(own.member_list.key, b"", "message")
