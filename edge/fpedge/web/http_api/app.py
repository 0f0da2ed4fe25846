"""The API's application: every request's way from its token to its answer."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Semaphore
from typing import Any, get_args

from flask import Flask, Request, Response, g, request
from msgspec import json

from fpedge.admin.tokens import Token, list_tokens
from fpedge.door.service import Service
from fpedge.system import spreadsheets
from fpedge.web import guard
from fpedge.web.enrolling import Enrolments
from fpedge.web.http_api import door, enrolments, events, log, openapi, people, roster, rules
from fpedge.web.http_api.callers import find_token, require_token
from fpedge.web.http_api.inputs import parse_body, parse_part, parse_query, read_body
from fpedge.web.http_api.limits import LARGEST_JSON, MOST_WAITING, Rates
from fpedge.web.http_api.problems import Problem, failure_response
from fpedge.web.http_api.routes import PREFIX, Call, Input, Queue, Route
from fpedge.web.turns import Turns

MODULES = (people, rules, roster, enrolments, door, log, events, openapi)
REFUSAL_SECONDS = 0.05


class _Request(Request):
    """Its path stays quoted until it has been matched, so that an id may hold a slash."""

    def __init__(self, environ: dict[str, Any]) -> None:
        environ["PATH_INFO"] = environ["REQUEST_URI"].partition("?")[0]
        super().__init__(environ)


class Api:
    """What the API on loopback and the one on the LAN have in common."""

    def __init__(self, service: Service, enrolments: Enrolments) -> None:
        self.service, self.enrolments = service, enrolments
        self.routes = [route for module in MODULES for route in module.routes]
        self.streams = events.Streams(service)
        self._rates = Rates()
        self._requests, self._uploads = Semaphore(MOST_WAITING), Semaphore(1)
        self._queues = {name: Turns(service.priority.give_way) for name in get_args(Queue)}
        service.chores.append(self._cancel_unauthorised_enrolment)

    def make_app(self, names: Collection[str]) -> Flask:
        """`names` are the host names that it answers to."""
        app = Flask(__name__, static_folder=None)
        app.request_class, app.url_map.merge_slashes = _Request, False
        app.config["PROVIDE_AUTOMATIC_OPTIONS"] = False
        for route in self.routes:
            rule = PREFIX + route.path.replace("{", "<").replace("}", ">")
            answer = partial(self._answer, route)
            app.add_url_rule(rule, route.function.__name__, answer, methods=[route.method])
        app.before_request(lambda: self._admit(names))
        app.after_request(guard.add_headers)
        app.register_error_handler(Exception, self._refuse)
        return app

    def _admit(self, names: Collection[str]) -> None:
        guard.require_own_site(names)
        g.token = find_token(self.service.location, request.headers.get("Authorization", ""))
        self._rates.count(g.token.digest)

    def _refuse(self, error: Exception) -> Response:
        """A refused request takes no turn, so a pause keeps its client from taking up Python."""
        time.sleep(REFUSAL_SECONDS)
        self.service.priority.give_way()
        return failure_response(error)

    def _answer(self, route: Route, /, **parts: str) -> Response:
        call = Call(self, g.token)
        _require_allowed(route, call.token)
        arguments = {name: parse_part(name, parts[name], route.types[name]) for name in parts}
        arguments["query"] = parse_query(route.types.get("query", Input))
        with self._body(route) as arguments["body"], self._queues[route.queue].take():
            if route.method != "GET":  # a slow body must not outlast its token
                self.service.location.read(partial(require_token, call.token))
            wanted = {name: value for name, value in arguments.items() if name in route.types}
            result = route.function(call, **wanted)
            if isinstance(result, Response):
                return result
            response = Response(json.encode(result), route.status, mimetype="application/json")
        if call.tag:
            response.set_etag(call.tag)
        if route.method != "GET":
            self.service.housekeeping.wake.set()
        return response

    @contextmanager
    def _body(self, route: Route) -> Iterator[Input | bytes]:
        """It is read before the request's turn, so that a slow sender holds up nobody."""
        of_type = route.types.get("body", Input)
        if of_type is bytes:
            if request.mimetype.startswith("multipart/"):  # its boundary would pass for a row
                advice = "send the file itself, as `curl --data-binary @FILE` does, and not a form."
                raise Problem(400, advice, "Content-Type")
            with _one_of(self._uploads, "another roster is being uploaded"):
                yield read_body(spreadsheets.LARGEST)
            return
        body = parse_body(read_body(LARGEST_JSON), of_type)
        if route.queue == "door":  # a lockdown must get through
            yield body
            return
        with _one_of(self._requests, f"{MOST_WAITING} requests are waiting already"):
            yield body

    def _cancel_unauthorised_enrolment(self) -> None:
        running = self.enrolments.under_way()
        is_a_tokens = running and isinstance(running.starter, Token)
        if running and is_a_tokens and running.starter not in list_tokens(self.service.location):
            running.cancel()


def _require_allowed(route: Route, token: Token) -> None:
    if route.scopes and token.scope not in route.scopes:
        raise Problem(
            403,
            f"this needs a token with the scope {' or '.join(route.scopes)}, and {token.name} has "
            f"{token.scope}.",
            "Authorization",
        )
    if route.method == "GET":
        return
    # A write must not go ahead as if its condition had been checked.
    for header in ("If-Match", "If-None-Match", "If-Unmodified-Since"):
        if header in request.headers and not (header == "If-Match" and route.is_conditional):
            raise Problem(400, f"this request cannot depend on {header}. Leave it out.", header)


@contextmanager
def _one_of(places: Semaphore, why_not: str) -> Iterator[None]:
    if not places.acquire(blocking=False):
        raise Problem(429, f"{why_not}. Try again soon.", retry_after=1)
    try:
        yield
    finally:
        places.release()
