"""The demo's made-up past: a small workshop's people and rules, and some weeks of its log."""

import random
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

from fpedge.access.dates import local, parse_end
from fpedge.access.decision import decide
from fpedge.access.events import Event, Kind
from fpedge.access.model import DoorState, Group, Holiday, Moment, Person, Rules, Schedule
from fpedge.store import Location, log
from fpedge.store.contents import GROUP, HOLIDAY, SCHEDULE
from fpedge.store.settings import TRUST_CLOCK

DAYS = 24
FINGER = "right-index"
SCHEDULES = (
    Schedule("Daytime", "daily,holidays 06:00-22:00"),
    Schedule("Open workshop", "mon-fri 16:00-21:30; sat,sun 10:00-18:00"),
    Schedule("Cleaning", "tue,fri 06:00-09:00"),
)
GROUPS = (
    Group("Keyholders", lockdown=True),
    Group("Staff", schedule="Daytime"),
    Group("Members", schedule="Open workshop"),
    Group("Cleaners", schedule="Cleaning"),
)
PEOPLE = (  # a name, a group, the hour at which they come, and the days until their access ends
    ("Ada Okafor", "keyholders", 8, None),
    ("Ben Fischer", "staff", 9, None),
    ("Cleo Marchand", "members", 17, -4),
    ("Dev Raman", "members", 18, None),
    ("Inés Ortega", "cleaners", 7, None),
    ("Mei Tanaka", "members", 16, 3),
    ("Siobhán O'Brien", "staff", 10, None),
)


def add_history(location: Location, door: str) -> list[str]:
    """Fill an empty store, and return its people's names. They have no fingers yet."""
    today, chance = date.today(), random.Random(0)
    people = [
        Person(chance.randbytes(12).hex(), name, (group,), str(number), end=_end(today, days))
        for number, (name, group, _, days) in enumerate(PEOPLE, 101)
    ]
    closed = Holiday(today + timedelta(18), today + timedelta(20), "Floor repairs")
    with location.open(write=True) as store:
        store.set_setting(TRUST_CLOCK, True)
        for schedule in SCHEDULES:
            store.set_value(SCHEDULE, schedule.name.casefold(), schedule)
        for group in GROUPS:
            store.set_value(GROUP, group.name.casefold(), group)
        store.set_value(HOLIDAY, closed.key, closed)
        for person in people:
            store.write_person(person)
        days = (today - timedelta(ago) for ago in range(DAYS, -1, -1))
        events = [e for day in days for e in _day(day, people, store.rules(), door, chance)]
        log.append(store, sorted(events, key=lambda event: event.time))
    return [person.name for person in people]


def _end(today: date, days: int | None) -> datetime | None:
    return None if days is None else parse_end(str(today + timedelta(days)))


def _day(
    day: date, people: list[Person], rules: Rules, door: str, chance: random.Random
) -> Iterator[Event]:
    """Each visit is decided by the rules, so that the log agrees with them."""
    visits: list[tuple[Person | None, float]] = [(None, 13)] if chance.random() < 0.3 else []
    for person, (*_, hour, _) in zip(people, PEOPLE, strict=True):
        visits += [(person, hour + 3 * turn) for turn in range(chance.choice((0, 1, 1, 2)))]
    for visitor, about in visits:
        when = local(datetime.combine(day, time()) + timedelta(hours=about + chance.random()))
        if when > local(datetime.now()):
            continue
        now = Moment(when, True)
        if not visitor:
            yield Event.at(now, Kind.UNKNOWN, where=door)
            continue
        decision = decide(visitor, visitor.credential(FINGER), rules, DoorState(), now)
        if decision.opens:
            yield Event.at(now, Kind.OPENED, visitor, FINGER, door)
        elif chance.random() < 0.25:  # most people know when they may not come
            yield Event.at(now, Kind.DENIED, visitor, FINGER, door, decision.reason.value)
