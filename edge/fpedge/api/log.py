"""The log of an open store."""

from collections.abc import Iterable

from fpedge.access.dates import iso
from fpedge.access.events import Event, Kind
from fpedge.admin.export import log_page, search_log
from fpedge.api import arguments
from fpedge.api.arguments import When, optional
from fpedge.api.connection import Connection
from fpedge.errors import InputError, LostError
from fpedge.store.log import Filter, LogPage


class Log:
    """Who was let in or refused, and every change. It has this program's latest entries too."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def search(
        self,
        user: str | None = None,
        *,
        events: Iterable[str] = (),
        since: When | None = None,
        until: When | None = None,
        last: int | None = None,
    ) -> list[Event]:
        """Every entry that matches, or the `last` so many, oldest first."""
        count = 0 if last is None else arguments.whole_number(last, 1)
        with self._connection.reading() as location:
            found = search_log(location, _filter(user, events, since, until, count))
        if found.lost:
            raise LostError(
                f"entries {', '.join(found.lost)} are damaged or were tampered with. Run `fpedge "
                "doctor`; `log.page` gives the rest."
            )
        return found.events

    def page(
        self,
        user: str | None = None,
        *,
        events: Iterable[str] = (),
        since: When | None = None,
        until: When | None = None,
        size: int = 100,
        before: int | None = None,
        after: int | None = None,
    ) -> LogPage:
        """Newest first, below the number `before`; or oldest first, above the number `after`."""
        wanted, size = _filter(user, events, since, until), arguments.whole_number(size, 1)
        if before is not None and after is not None:
            raise InputError("give either before or after.")
        for cursor in (before, after):
            if cursor is not None:
                arguments.whole_number(cursor, 0)
        with self._connection.reading() as location:
            return log_page(location, wanted, size, before, after)


def _filter(
    user: str | None, events: Iterable[str], since: When | None, until: When | None, last: int = 0
) -> Filter:
    kinds = tuple(arguments.texts(events))
    if unknown := [kind for kind in kinds if kind not in Kind]:
        raise InputError(f"there is no event {unknown[0]!r}. Use {', '.join(Kind)}.")
    start, end = optional(arguments.start, since), optional(arguments.end, until)
    times = iso(start) if start else None, iso(end) if end else None
    return Filter(optional(arguments.name, user), kinds, *times, last)
