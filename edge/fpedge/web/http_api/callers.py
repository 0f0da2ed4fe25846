"""Who is calling: their token, and the store as that token may use it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from fpedge.admin.tokens import TOKENS, Token, list_tokens, token_with
from fpedge.store import Location, Repository
from fpedge.web.http_api.problems import Problem

Check = Callable[[Repository], None]


def no_valid_token() -> Problem:
    return Problem(
        401,
        "this needs a valid token. Make one with `fpedge token add`, and send it as "
        "`Authorization: Bearer TOKEN`.",
        "Authorization",
    )


def find_token(location: Location, authorization: str) -> Token:
    """The token in that header. The store is read each time, so a deleted one ends at once."""
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() == "bearer" and (token := token_with(list_tokens(location), secret.strip())):
        return token
    raise no_valid_token()


def require_token(token: Token, store: Repository) -> None:
    if token not in store.setting(TOKENS):
        raise no_valid_token()


@dataclass(frozen=True)
class _CheckedLocation(Location):
    """Begins each write with `checks`, so that nothing can change between them and the write."""

    checks: tuple[Check, ...] = ()

    @contextmanager
    def open(self, write: bool = False, *more: Any, **named: Any) -> Iterator[Repository]:
        with super().open(write, *more, **named) as store:
            if write:
                for check in self.checks:
                    check(store)
            yield store


def location_for(token: Token, location: Location, *checks: Check) -> Location:
    """A write there is logged under the token's name, and refused once the token is deleted."""
    same = {field.name: getattr(location, field.name) for field in fields(location)}
    own: dict[str, Any] = {"actor": token.actor, "may_run_door": token.scope == "door"}
    return _CheckedLocation(**same | own, checks=(partial(require_token, token), *checks))
