"""The tokens with which programs use the HTTP API. The store keeps only their hashes."""

import secrets
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from fpedge.access.dates import iso
from fpedge.access.events import Kind
from fpedge.access.names import clean_name, fold_name
from fpedge.errors import InputError, NotFoundError
from fpedge.store import Location
from fpedge.store.engine.keys import fast_hash
from fpedge.store.settings import Setting

MOST_TOKENS = 100
PREFIX = "fpedge_"  # so that a scanner, or a person, can tell what a leaked one is

Scope = Literal["read", "people", "door"]


class Token(Struct, frozen=True):
    name: str
    scope: Scope
    created: str  # ISO 8601, in UTC
    digest: str  # of its secret

    @property
    def actor(self) -> str:
        """What the log calls it."""
        return f"token {self.name}"

    def fields(self) -> dict[str, str]:
        """As programs see it."""
        return {"name": self.name, "scope": self.scope, "created": self.created}


# It stays once it is empty, so that no restore takes it for missing and brings tokens back.
TOKENS: Setting[list[Token]] = Setting("tokens", list[Token], [])


def list_tokens(location: Location) -> list[Token]:
    return location.read(lambda store: store.setting(TOKENS))


def add_token(location: Location, name: str, scope: Scope) -> tuple[Token, str]:
    """Returns the token and its secret, which cannot be had again."""
    name, secret = clean_name(name), PREFIX + secrets.token_urlsafe(32)
    with location.open(write=True) as store:
        tokens = store.setting(TOKENS)
        if taken := _named(tokens, name):
            raise InputError(
                f"there is already a token {taken.name}. Delete it first, or choose another name."
            )
        if len(tokens) >= MOST_TOKENS:
            raise InputError(f"a door has up to {MOST_TOKENS} tokens. Delete one first.")
        token = Token(name, scope, iso(store.now.time), fast_hash(secret))
        store.set_setting(TOKENS, [*tokens, token])
        store.note(Kind.TOKEN, detail=f"{name}: added, with the scope {scope}")
    return token, secret


def delete_token(location: Location, name: str) -> Token:
    with location.open(write=True) as store:
        tokens = store.setting(TOKENS)
        if not (token := _named(tokens, name)):
            raise NotFoundError(f"there is no token {name}. `fpedge token` lists them.")
        store.set_setting(TOKENS, [other for other in tokens if other != token])
        store.note(Kind.TOKEN, detail=f"{token.name}: deleted")
    return token


def token_with(tokens: Iterable[Token], secret: str) -> Token | None:
    digest = fast_hash(secret)
    return next((one for one in tokens if secrets.compare_digest(one.digest, digest)), None)


def _named(tokens: Iterable[Token], name: str) -> Token | None:
    return next((one for one in tokens if fold_name(one.name) == fold_name(name)), None)
