"""What the store can say: the log, and all that it holds of one person."""

import csv
import io
import re
from base64 import b64encode
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from fpedge.access.dates import local
from fpedge.access.events import Event, Kind
from fpedge.access.model import Person
from fpedge.admin.people import log_filter, profiles, record_fields
from fpedge.errors import FpedgeError, InputError, require_extra
from fpedge.store import Location, log
from fpedge.store.settings import STANDING

COLUMNS = ("number", "time", "event", "user", "finger", "where", "detail")
# Where a spreadsheet, splitting on any of the usual marks, would see a formula begin.
_FORMULA = re.compile(r"(^|[,;\t\r\n])(?=[\s\"]*[-+=@\uff0b\uff0d\uff1d\uff20])")


class Found(NamedTuple):
    events: list[Event]  # oldest first
    lost: list[str]  # ranges of entries that are damaged
    away: list[str]  # members of the site whose entries are not among them


def search_log(location: Location, wanted: log.Filter, whole_site: bool = False) -> Found:
    with location.open() as store:
        wanted = log_filter(store, wanted)
        if not whole_site:
            return Found(*log.search(store, wanted), [])
    require_extra("door", "a site", "paho")
    from fpedge.sync.operations import merged_log

    return Found(*merged_log(location, wanted))


def cells(event: Event) -> list[str]:
    when = f"{local(datetime.fromisoformat(event.time)):%Y-%m-%d %H:%M:%S%z}"
    shown = event.fields() | {"time": when if event.certain else f"{when}?"}
    return [str(shown[column] or "") for column in COLUMNS]


def as_csv(events: Iterable[Event]) -> bytes:
    """With a byte order mark, without which Excel garbles accents."""
    rows = ([_FORMULA.sub(r"\1'", cell) for cell in cells(event)] for event in events)
    csv.writer(text := io.StringIO()).writerows([COLUMNS, *rows])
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
