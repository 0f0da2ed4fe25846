"""The log's pages: its entries, its daily summary, their downloads, and erasing someone."""

from datetime import date
from itertools import groupby
from typing import NamedTuple

from flask import g, render_template, request
from flask import url_for as url
from flask.typing import ResponseReturnValue as Reply
from msgspec.structs import replace

from fpedge.access.dates import iso, parse_end, parse_start
from fpedge.access.events import Event, Kind
from fpedge.access.model import Person
from fpedge.access.names import BY_ID, clean_name
from fpedge.admin import attendance, export, people
from fpedge.admin.people_search import Query, matching
from fpedge.errors import InputError
from fpedge.store import Repository
from fpedge.store.log import Filter
from fpedge.store.settings import STANDING
from fpedge.web import log_parts
from fpedge.web.owner import ask, done, download, location, owner, shared
from fpedge.web.wording import counted, event_name, on_the_wall

PAGE, MOST_OFFERED = 50, 12
SUMMARISED = 60  # openings at least, for one page
SEARCH = ("user", "exact", "event", "where", "since", "until")
IN_THE_SITE = "site:"  # begins a place for which the other doors are asked
FAMILIES = {
    "refusals": ("Every refusal", (Kind.DENIED, Kind.UNKNOWN, Kind.WRONG_PIN, Kind.PAUSED)),
    "alarms": ("Alarms and faults", (Kind.DURESS, Kind.FORCED, Kind.HELD_OPEN, Kind.FAULT)),
}


class Search(NamedTuple):
    given: dict[str, str]  # as a link carries it
    wanted: Filter
    whole_site: bool
    people: list[Person]  # who might be meant; with several, one has to be chosen first


@owner.app_template_filter()
def by_day(events: list[Event]) -> list[tuple[date, list[Event]]]:
    runs = groupby(events, lambda event: on_the_wall(event.time).date())
    return [(day, list(own)) for day, own in runs]


@owner.get("/log")
def log() -> Reply:
    search = _search()
    if len(search.people) > 1:
        return _page("log.html", search)
    if "csv" in request.args and search.whole_site:
        found = export.search_log(location(), search.wanted, whole_site=True)
        return download([export.as_csv(found.events)], "log.csv")
    if "csv" in request.args:
        return download(log_parts.log_csv(location(), search.wanted), "log.csv")
    if search.whole_site:  # its members number their own entries, so it is paged by count
        start = max(request.args.get("skip", 0, int), 0)
        newest = replace(search.wanted, last=start + PAGE + 1)
        events, lost, away = export.search_log(location(), newest, whole_site=True)
        older = {"skip": start + PAGE} if len(events) > start + PAGE else None
        shown = events[::-1][start:][:PAGE]
        return _page("log.html", search, events=shown, lost=lost, away=away, older=older)
    page = export.log_page(location(), search.wanted, PAGE, request.args.get("before", type=int))
    older = {"before": page.cursor} if page.more else None
    return _page("log.html", search, events=page.events, lost=page.lost, older=older)


@owner.get("/log/summary")
def summary() -> Reply:
    search = _search()
    if len(search.people) > 1:
        return _page("summary.html", search)
    wanted, whole_site = search.wanted, search.whole_site
    if "csv" in request.args and whole_site:
        days = attendance.attendance(location(), wanted, whole_site).days
        return download([attendance.as_csv(days)], "who-came.csv")
    if "csv" in request.args:
        return download(log_parts.summary_csv(location(), wanted), "who-came.csv")
    if before := request.args.get("before"):
        wanted = replace(wanted, until=iso(parse_start(before)))
    wanted, first = log_parts.last_days(location(), wanted, SUMMARISED)
    days, lost, away = attendance.attendance(location(), wanted, whole_site)
    start = max(request.args.get("skip", 0, int), 0)
    shown = sorted(days, key=lambda row: row.day, reverse=True)[start:][:PAGE]
    older: dict[str, object] | None = {"before": first} if first else None
    if len(days) > start + PAGE:
        older = {"before": before, "skip": start + PAGE}
    return _page("summary.html", search, days=shown, lost=lost, away=away, older=older)


@owner.get("/log/erase")
def ask_to_erase() -> Reply:
    who = clean_name(request.args["name"])
    name = location().read(lambda store: people.log_filter(store, Filter(who))).user
    return ask(
        f"Erase {name} from the log?",
        "Every entry of theirs keeps its time and its kind, and loses their name for good. "
        "Their access and their fingers stay as they are.",
        button=f"Erase {name}",
        back=url(".log", user=who, exact=1),
        fields={"name": who},
    )


@owner.post("/log/erase")
def erase() -> Reply:
    count = people.erase(location(), clean_name(request.form["name"]))
    erased = f"Erased them from {counted(count, 'entry', 'entries')}. Nobody's access has changed."
    return done(".log", erased if count else "No entry names them, so nothing was erased.")


def _search() -> Search:
    given = {key: text for key in SEARCH if (text := request.args.get(key, "").strip())}
    since = iso(parse_start(given["since"])) if "since" in given else None
    until = iso(parse_end(given["until"])) if "until" in given else None
    if since and until and since >= until:
        raise InputError("the last day is before the first. Check the two dates.")
    event, where = given.get("event"), given.get("where", "")
    if event and event not in FAMILIES and event not in Kind:
        raise InputError("there is no such kind of event. Choose one from the list.")
    kinds = FAMILIES[event][1] if event in FAMILIES else tuple(filter(None, [event]))
    wanted = Filter(None, kinds, since, until, where=where.removeprefix(IN_THE_SITE) or None)
    meant: list[Person] = []
    if "user" in given:
        typed = clean_name(given["user"])
        meant = [] if "exact" in given else location().read(lambda store: _meant(store, typed))
        wanted = replace(wanted, person=meant[0].key) if meant else replace(wanted, user=typed)
        if meant and where.startswith(IN_THE_SITE):  # a released door knows people only by name
            wanted = replace(wanted, user=meant[0].name)
    return Search(given, wanted, where.startswith(IN_THE_SITE), meant)


def _meant(store: Repository, typed: str) -> list[Person]:
    keys = [] if typed.startswith(BY_ID) else store.directory.named(typed)
    keys = keys or matching(store, Query(typed))
    return list(filter(None, map(store.person, keys[:MOST_OFFERED])))


def _page(template: str, search: Search, **shown: object) -> Reply:
    kinds = {key: label for key, (label, _) in FAMILIES.items()}
    kinds |= {kind: event_name(kind) for kind in sorted(Kind, key=event_name)}
    return render_template(template, search=search, kinds=kinds, places=_places(), **shown)


def _places() -> dict[str, str]:
    """What the log can be narrowed to, by the text that its entries' places contain."""
    service, places = shared().service, {"": "This door"}
    if len(service.workers) > 1:
        readers = (worker.config.name for worker in service.workers)
        places |= {f"{service.config.name}, {name}": f"The reader {name}" for name in readers}
    if doors := location().read(_other_doors):
        places[IN_THE_SITE] = "Every door of the site"
        places |= {IN_THE_SITE + door: door for door in doors}
    names = (account.name for account in g.accounts.values())
    return places | {f"{name}, on the page": f"Changes by {name}" for name in names}


def _other_doors(store: Repository) -> list[str]:
    """Those whose logs this member of a site may read."""
    if not store.setting(STANDING).in_site:
        return []
    from fpedge.sync.membership import Membership

    own = Membership.required(store)
    return own.member_list.names(own.other_doors) if own.may_read_logs(own.id) else []
