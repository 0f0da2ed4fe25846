"""What the store can say: the log, and all that it holds of one person."""

import csv
import io
import re
import time
from base64 import b64encode
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from msgspec.structs import replace

from fpedge.access.dates import local
from fpedge.access.events import Event, Kind
from fpedge.access.model import Person
from fpedge.admin.people import log_filter, profiles, record_fields
from fpedge.errors import FpedgeError, InputError, require_extra
from fpedge.store import Location, log
from fpedge.store.log_search import at_place
from fpedge.store.settings import STANDING

EVERYTHING = log.Filter()
COLUMNS = ("number", "time", "event", "user", "finger", "where", "detail")
UNCERTAIN = "?"  # follows a time that the device was not sure of
WALL_LENGTH = len("2000-01-01 00:00:00")
# Where a spreadsheet, splitting on any of the usual marks, would see a formula begin.
_FORMULA = re.compile(r"([,;\t\r\n])(?=[\s\"]*[-+=@\uff0b\uff0d\uff1d\uff20])")


class Found(NamedTuple):
    events: list[Event]  # oldest first
    lost: list[str]  # ranges of entries that are damaged
    away: list[str]  # members of the site whose entries are not among them


class Follower:
    """Gives the log's new entries as they are written: those after a number, or from now on."""

    def __init__(
        self, location: Location, wanted: log.Filter = EVERYTHING, after: int | None = None
    ) -> None:
        self._location, self._wanted = location, wanted
        self._stamp: object = None
        self.cursor = location.read(log.newest_number) if after is None else after

    def poll(self, size: int = 100) -> log.LogPage:
        """It never waits, and opens an unchanged store only once a second."""
        # Two commits within one tick of the file system share a stamp, so it lasts only a second.
        stamp = self._location.stamp(), int(time.monotonic())
        if stamp == self._stamp:
            return log.LogPage([], [], False, self.cursor)
        found = log_page(self._location, self._wanted, size, after=self.cursor)
        self.cursor, self._stamp = found.cursor, None if found.more else stamp
        return found


def log_page(
    location: Location,
    wanted: log.Filter = EVERYTHING,
    size: int = 100,
    before: int | None = None,
    after: int | None = None,
) -> log.LogPage:
    """One page of this store's log, as `log.page` gives it. It never holds up the door."""
    return location.read(lambda s: log.page(s, log_filter(s, wanted), size, before, after))


def search_log(location: Location, wanted: log.Filter, whole_site: bool = False) -> Found:
    """Every entry that matches. The whole log is checked for damage."""
    if not whole_site:
        return location.read(lambda s: Found(*log.search(s, log_filter(s, wanted)), []))
    require_extra("door", "a site", "paho")
    from fpedge.sync.operations import merged_log

    if key := wanted.person:  # a released door knows people only by name
        wanted = replace(wanted, user=location.read(lambda store: store.directory.name(key)))
    else:
        wanted = location.read(lambda store: log_filter(store, wanted))
    if not wanted.where:
        return Found(*merged_log(location, wanted))
    # Only here does a place include its door's name, and a released door cannot search by place.
    found = Found(*merged_log(location, replace(wanted, where=None, last=0)))
    return found._replace(events=list(at_place(found.events, wanted.where))[-wanted.last :])


def cells(event: Event) -> list[str]:
    """For `COLUMNS`, as a table shows them. Any output but the main one follows the place."""
    where = f"{event.where or ''} ({event.output})".lstrip() if event.output else event.where
    return _cells(event, where)


def as_csv(events: Iterable[Event]) -> bytes:
    """The first release's columns, and then the time as a spreadsheet reads it, and the output."""

    def row(event: Event) -> list[str]:
        own = _cells(event, event.where)
        return [*own, own[1][:WALL_LENGTH], "yes" if event.certain else "no", event.output or ""]

    return csv_of([*COLUMNS, "local_time", "certain", "output"], map(row, events))


def csv_of(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> bytes:
    """With a byte order mark, without which Excel garbles accents."""

    def inert(row: Sequence[str]) -> Sequence[str]:
        if _FORMULA.search(f",{','.join(row)}"):
            return [_FORMULA.sub(r"\1'", f",{cell}")[1:] for cell in row]
        return row

    writer = csv.writer(text := io.StringIO())
    writer.writerow(headings)
    writer.writerows(map(inert, rows))
    return text.getvalue().encode("utf-8-sig", "replace")


def export_person(location: Location, who: str, templates: bool = True) -> dict[str, Any]:
    """All that is held of someone. `log_lacks` names the members whose logs could not be had."""
    found = _whole_log(location, log.Filter(who))
    with location.open(write=True) as store:
        person = store.find_person(who)
        if not (person or found.events):
            raise InputError(
                f"the store holds nothing of {who}. `fpedge people` shows who is here."
            )
        access = profiles(store, [person])[0].fields() if person else None
        person = person or Person(found.events[-1].person or "", found.events[-1].user or who)
        fingers = [
            {
                **record_fields(person, record),
                "consent": record.consent,
                "templates": [b64encode(view).decode() for view in record.views if templates],
                "proxy": record.proxy.hex(),
            }
            for record in store.records_of(person.key)
        ]
        store.note(Kind.EXPORTED, person)
    entries = [event.fields() for event in found.events]
    return {
        "user": person.name,
        "access": access,
        "fingers": fingers,
        "log": entries,
        "log_lacks": found.away,
    }


def _whole_log(location: Location, wanted: log.Filter) -> Found:
    """The whole site's, where this member may ask for that and reaches the broker."""
    own = search_log(location, wanted)
    with location.open() as store:
        if not store.setting(STANDING).in_site:
            return own
        from fpedge.sync.membership import Membership

        membership = Membership.required(store)
    try:
        return search_log(location, wanted, whole_site=True) if membership.others else own
    except FpedgeError:
        return own._replace(away=membership.member_list.names(membership.others))


def _cells(event: Event, where: str | None) -> list[str]:
    text = local(datetime.fromisoformat(event.time)).isoformat(" ", "seconds")
    wall, offset = text[:WALL_LENGTH], text[WALL_LENGTH:].replace(":", "")
    when = f"{wall}{offset}{'' if event.certain else UNCERTAIN}"
    user, finger, detail = event.user or "", event.finger or "", event.detail or ""
    return [str(event.number), when, str(event.event), user, finger, where or "", detail]
