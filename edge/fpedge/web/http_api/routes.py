"""How a route is declared. Its function's annotations are what is parsed and documented."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_type_hints

from flask import request
from msgspec import Meta, Struct, json

from fpedge.access.names import LONGEST_NAME
from fpedge.admin.tokens import Scope, Token
from fpedge.store import Location, Repository
from fpedge.web.http_api.callers import Check, location_for
from fpedge.web.http_api.problems import Problem

if TYPE_CHECKING:
    from fpedge.web.http_api.app import Api

PREFIX = "/api/v1"

Name = Annotated[str, Meta(min_length=1, max_length=LONGEST_NAME)]
Time = Annotated[str, Meta(description="ISO 8601, in UTC.")]
Date = Annotated[
    str,
    Meta(
        description="A date, or a date and a time, in ISO 8601. With no zone, it is the door's.",
        examples=["2027-03-31"],
    ),
]
# Requests wait only for others of their queue, so that a long roster delays no lockdown.
Queue = Literal["reads", "writes", "door", "enrolment"]


class Input(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A body or a query. A misspelt field is refused, since it may have been a limit."""


@dataclass(frozen=True)
class Route:
    """A function that takes a `Call`, its path's parts, and perhaps a `query` and a `body`."""

    method: str
    path: str  # with parts in braces, as OpenAPI writes them
    function: Callable[..., Any]
    scopes: tuple[Scope, ...]  # with none named, every scope
    status: int
    is_tagged: bool  # a read of it gives an ETag, and a write takes If-Match
    queue: Queue

    @cached_property
    def types(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @property
    def parts(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.path)

    @property
    def is_conditional(self) -> bool:
        return self.is_tagged and self.method != "GET" and self.status != 201


class Routes(list[Route]):
    def add[F: Callable[..., Any]](
        self,
        request_line: str,
        *scopes: Scope,
        status: int = 200,
        tagged: bool = False,
        queue: Queue | None = None,
    ) -> Callable[[F], F]:
        """A decorator. `request_line` is a method and a path, as `GET /people/{id}`."""
        method, path = request_line.split()
        if method != "GET" and not scopes:
            raise TypeError(f"{request_line} must name the scopes that may use it")
        queue = queue or ("reads" if method == "GET" else "writes")

        def declare(function: F) -> F:
            self.append(Route(method, path, function, scopes, status, tagged, queue))
            return function

        return declare


def tag_of(state: object) -> str:
    """An ETag, which changes whenever `state` does."""
    return hashlib.sha256(json.encode(state, order="deterministic")).hexdigest()[:32]


def require_match(tag: str) -> None:
    """Refuse a request that has an If-Match, unless it names that tag."""
    if "If-Match" in request.headers and not request.if_match.contains(tag):
        raise Problem(
            412,
            "that has changed since it was read, so nothing was saved. Read it again.",
            "If-Match",
        )


class Call:
    """One request, by a valid token."""

    def __init__(self, api: Api, token: Token) -> None:
        self.api, self.service, self.token = api, api.service, token
        self.tag: str | None = None  # the answer's ETag

    def location(self, *checks: Check) -> Location:
        """The store. Each write to it passes `checks` first, in its own transaction."""
        return location_for(self.token, self.service.location, *checks)

    def if_match(self, state: Callable[[Repository], object]) -> Check:
        """A check that `state` is as it was when the caller read it."""
        return lambda store: require_match(tag_of(state(store)))
