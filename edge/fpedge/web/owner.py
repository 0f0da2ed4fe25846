"""What all pages of the owner's view share: their state, and the ways in which they answer."""

import secrets
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from threading import RLock
from typing import Any

from flask import Blueprint, Response, current_app, g, redirect, render_template, request
from flask import url_for as url
from flask.typing import ResponseReturnValue as Reply

from fpedge.door.service import Service
from fpedge.errors import InputError
from fpedge.store import Location
from fpedge.web.enrolling import Enrolling, Enrolments
from fpedge.web.sessions import Notice, Sessions

LARGEST_UPLOAD = 2 << 20
MEDIA_TYPES = {"csv": "text/csv", "json": "application/json"}
REMEMBERED_SECONDS = 30  # while the store is unchanged; what is due soon depends on the time too

owner = Blueprint("owner", __name__, url_prefix="/owner")
OPEN_TO_ENROLLERS: set[str] = set()  # endpoints; every other is for owners


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes
    id: str = field(default_factory=secrets.token_urlsafe)


class Shared:
    """What the page on loopback and the one on the LAN have in common."""

    def __init__(self, service: Service) -> None:
        self.service, self.sessions, self.enrolments = service, Sessions(), Enrolments(service)
        self.roster: Upload | None = None  # the last one, until it is applied
        self._remembered: dict[Hashable, tuple[object, Any]] = {}
        self._reading = RLock()

    @property
    def enrolling(self) -> Enrolling | None:
        return self.enrolments.latest

    def remembered[T](self, read: Callable[[Location], T], *depends: object) -> T:
        """What `read` last gave, until the store or `depends` changes. So phones share one read."""
        location = self.service.location
        with self._reading:
            state = location.stamp(), time.monotonic() // REMEMBERED_SECONDS, depends
            if read not in self._remembered or self._remembered[read][0] != state:
                self._remembered[read] = state, read(location)
            found: T = self._remembered[read][1]
        return found


def shared() -> Shared:
    found: Shared = current_app.extensions["fpedge"]
    return found


def location() -> Location:
    """The store, as whoever is signed in may change it."""
    account = g.session.account
    actor = f"{account.name}, on the page"
    return replace(shared().service.location, actor=actor, may_run_door=account.is_owner)


def for_enrollers[View: Callable[..., Reply]](view: View) -> View:
    OPEN_TO_ENROLLERS.add(f"{owner.name}.{view.__name__}")
    return view


@owner.app_template_global()
def is_poll() -> bool:
    """Whether a page asks by itself, with nobody's tap."""
    return "X-Poll" in request.headers


def done(view: str, *lines: str, **values: Any) -> Reply:
    """Go to that view, which says what was done."""
    say(*lines)
    return redirect(url(view, **values), 303)


def say(*lines: str) -> None:
    """Have the next page say what was done."""
    if lines:
        g.session.notices.append(Notice(list(lines)))


def warn(*lines: str) -> None:
    """Have the next page say that something needs a second look."""
    if (notice := Notice(list(lines), "warning")) not in g.session.notices:
        g.session.notices.append(notice)


def ask(
    question: str, *lines: str, button: str, back: str, fields: Mapping[str, str] = {}
) -> Reply:
    """A page that asks first. Its button posts `fields` to the same path."""
    return render_template(
        "ask.html", question=question, lines=lines, button=button, back_to=back, fields=fields
    )


def download(parts: Iterable[bytes], name: str) -> Reply:
    give_way = shared().service.priority.give_way

    def sent() -> Iterator[bytes]:
        for part in parts:
            yield part
            give_way()

    headers = {"Content-Disposition": f"attachment; filename={name}"}
    return Response(sent(), headers=headers, mimetype=MEDIA_TYPES[name.rpartition(".")[2]])


def stale(name: str) -> InputError:
    return InputError(
        f"{name} was changed since this form was loaded, so nothing was saved. Load it again."
    )
