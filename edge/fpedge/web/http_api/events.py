"""`/events`: the log's new entries, as server-sent events."""

import threading
from collections.abc import Iterator
from functools import partial

from flask import Response, request
from msgspec import Struct, json

from fpedge.admin.tokens import Token
from fpedge.door.service import Service
from fpedge.errors import FpedgeError
from fpedge.store import Repository, log
from fpedge.store.engine.mirrored_db import has_journal
from fpedge.web.http_api.callers import require_token
from fpedge.web.http_api.limits import MOST_STREAMS
from fpedge.web.http_api.log import entry_of
from fpedge.web.http_api.problems import Problem
from fpedge.web.http_api.routes import Call, Routes
from fpedge.web.turns import Turns

POLL_SECONDS = 0.02  # for a command's changes
DOOR_SECONDS = 0.02  # that a door's event waits for the touch to be answered
BEAT_SECONDS = 1.0  # only a write shows that a listener has gone
BATCH = 100  # entries
BEAT = b":\n\n"

routes = Routes()


class EventStream(Response):
    default_mimetype = "text/event-stream"


class Missed(Struct, frozen=True, tag_field="event", tag="missed"):
    """Entries that cannot be sent. With no numbers, it is not known which."""

    first: int | None
    last: int | None
    detail: str


@routes.add("GET /events")
def follow_events(call: Call) -> EventStream:
    """Follow the log.

    Each message's `data` is an `Entry`, and its `id` is that entry's number. With Last-Event-ID,
    the stream starts after that number; without it, now. A message whose `data` has the `event`
    `missed` stands for entries that cannot be sent.
    """
    if (last := request.headers.get("Last-Event-ID")) is None:
        return call.api.streams.open(call.token, call.location().read(log.newest_number))
    if not (last.isascii() and last.isdigit() and len(last) < 100):
        raise Problem(400, "that is not an entry's number. Send the last id.", "Last-Event-ID")
    return call.api.streams.open(call.token, int(last))


class Streams:
    """The open streams. While there are any, one thread watches the store for them all."""

    def __init__(self, service: Service) -> None:
        self._service, self._changed = service, threading.Condition()
        self._open, self._commits, self._is_watching = 0, 0, False
        self._has_news = threading.Event()
        self._catching_up = Turns(service.priority.give_way)
        service.listeners.append(lambda _: self._has_news.set())

    def open(self, token: Token, after: int) -> EventStream:
        with self._changed:
            if self._open >= MOST_STREAMS:
                raise Problem(429, f"{MOST_STREAMS} streams are open. Close one.", retry_after=2)
            self._open += 1
            if not self._is_watching:
                self._is_watching = True
                threading.Thread(target=self._watch, name="events", daemon=True).start()
        stream = EventStream(self._messages(token, after))
        stream.call_on_close(self._close)
        return stream

    def _close(self) -> None:
        with self._changed:
            self._open -= 1

    def _messages(self, token: Token, after: int) -> Iterator[bytes]:
        yield f"retry: 1000\nid: {after}\n\n".encode()  # it can resume before it has had an event
        is_behind = True
        while not self._service.stopping:
            commits, read = self._commits, partial(_read, token, after)
            try:
                if is_behind:
                    with self._catching_up.take():
                        page = self._service.location.read(read)
                else:
                    page = self._service.location.read(read)
            except FpedgeError:  # the listener learns why when it connects again
                return
            yield b"".join(_formatted(page, after)) or BEAT
            after, is_behind = page.cursor, page.more
            with self._changed:
                if not is_behind and self._commits == commits:
                    self._changed.wait(BEAT_SECONDS)

    def _watch(self) -> None:
        service, seen = self._service, None
        while self._is_wanted():
            if self._has_news.wait(POLL_SECONDS):  # an event has no number until it is written
                self._has_news.clear()
                service.priority.give_way(DOOR_SECONDS)
                if service.recorder.has_news():
                    service.housekeeping.flush()
            stamp = service.location.stamp()
            if stamp != seen and not has_journal(service.location.folder):
                with self._changed:
                    seen, self._commits = stamp, self._commits + 1
                    self._changed.notify_all()

    def _is_wanted(self) -> bool:
        with self._changed:
            self._is_watching = self._open > 0 and not self._service.stopping
            return self._is_watching


def _read(token: Token, after: int, store: Repository) -> log.LogPage:
    require_token(token, store)
    return log.page(store, log.Filter(), BATCH, after=after)


def _formatted(page: log.LogPage, after: int) -> Iterator[bytes]:
    if page.cursor < after:
        detail = "The log ends before that number, as it may after a restore."
        yield _message(page.cursor, Missed(None, None, detail))
    for event in page.events:
        yield from _gap(after, event.number)
        yield _message(after := event.number, entry_of(event))
    yield from _gap(after, page.cursor + 1)


def _gap(sent: int, following: int) -> Iterator[bytes]:
    if following > sent + 1:
        missed = Missed(sent + 1, following - 1, "These entries have expired, or are damaged.")
        yield _message(following - 1, missed)


def _message(number: int, data: Struct) -> bytes:
    return b"id: %d\ndata: %s\n\n" % (number, json.encode(data))
