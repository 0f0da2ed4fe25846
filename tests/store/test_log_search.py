"""Reading the log in pages, against a plain list of all that was written."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from fakes.doors import damage, held_bytes, usual_location
from fpedge.access.dates import iso
from fpedge.access.events import SIGHTINGS, Event, Kind
from fpedge.admin.export import Follower, log_page, search_log
from fpedge.admin.people import erase
from fpedge.store import Repository, log, log_seen
from fpedge.store.engine.mirrored_db import DatabaseFile
from fpedge.store.log import Filter

KINDS = Kind.OPENED, Kind.DENIED, Kind.UNKNOWN, Kind.ACCESS
NAMES = "Zoë", "Ann", "Anna", 'Bo "B"', "Iş\u0131k"
PLACES = "front reader", "Back reader", "olga", None
BEGAN = datetime.now(UTC) - timedelta(days=30)


def add_people(store, names=NAMES):
    for person in (people := list(map(store.new_person, names))):
        store.write_person(person)
    return people


def random_events(chance, people, count):
    """Their times mostly rise, but the clock jumps back now and then."""
    for number in range(count):
        minutes = number if chance.random() < 0.97 else chance.randrange(count)
        kind, time = chance.choice(KINDS), iso(BEGAN + timedelta(minutes=minutes))
        event = Event(kind, time, True, where=chance.choice(PLACES), number=number + 1)
        person = chance.choice(people)
        yield event if kind is Kind.UNKNOWN else replace(event, user=person.name, person=person.key)


def written(count):
    with usual_location().open(write=True) as store:
        people = add_people(store)
        log.append(store, events := list(random_events(random.Random(1), people, count)))
    return people, events


def every_page(store, wanted, size, **first):
    found = (one := log.page(store, wanted, size, **first)).events
    while one.more:
        assert len(one.events) == size
        one = log.page(store, wanted, size, **dict.fromkeys(first, one.cursor))
        assert one.events
        found += one.events
    return found


@pytest.mark.parametrize("seed", range(3))
def test_pages_in_either_direction_add_up_to_what_matches(seed):
    chance, store = random.Random(seed), Repository.in_memory()
    people = add_people(store)
    log.append(store, events := list(random_events(chance, people, 400 + seed)))
    store.remove_person(people[0].key)
    for _ in range(60):
        person, kinds = chance.choice([None, *people]), chance.sample(KINDS, chance.randrange(3))
        since, until = (chance.choice([None, chance.choice(events).time]) for _ in "ab")
        where = chance.choice([None, None, "BACK", "reader"])
        wanted = Filter(None, tuple(kinds), since, until, where=where)
        if person:
            whom = chance.choice([{"person": person.key}, {"user": person.name.upper()}])
            wanted = replace(wanted, **whom)
        expected = [
            event
            for event in events
            if (not person or event.person == person.key)
            and (not kinds or event.event in kinds)
            and (since or "") <= event.time < (until or "9")
            and (where or "").lower() in (event.where or "").lower()
        ]
        size = chance.choice([7, 25, 100])
        assert every_page(store, wanted, size, after=0) == expected
        assert every_page(store, wanted, size, before=None) == expected[::-1]
        assert log.search(store, replace(wanted, last=size)) == (expected[-size:], [])


def test_every_page_gives_someone_deleted_under_their_last_name():
    store = Repository.in_memory()
    store.save_person(person := store.new_person("Ann"))
    log.append(store, [Event.at(store.now, Kind.OPENED, person)] * 60)
    store.save_person(person := replace(person, name="Eve"))
    store.delete_person(person)
    assert {event.user for event in log.page(store, Filter(), 5, before=10).events} == {"Eve"}
    assert len(log.page(store, Filter("eve"), before=10).events) == 9
    assert not log.page(store, Filter("ann")).events


def test_only_the_pages_that_are_needed_are_read(monkeypatch):
    people, _ = written(5000)
    location, rows, get = usual_location(), [], DatabaseFile.get
    monkeypatch.setattr(DatabaseFile, "get", lambda file, row: rows.append(row) or get(file, row))
    first_hour = Filter(until=iso(BEGAN + timedelta(minutes=10)))
    log_page(location, first_hour)
    for reading, most in (
        (lambda: log_page(location, size=50), 20),
        (lambda: log_page(location, after=4990), 20),
        (lambda: log_page(location, first_hour), 20),
        (lambda: location.read(lambda store: log.last_seen(store, [people[0].key])), 80),
    ):
        rows.clear()
        assert reading()
        assert len(rows) <= most  # of 200 pages


def test_a_page_names_the_damage_that_it_met_and_a_search_names_all():
    written(260)
    damage(location := usual_location(), "log", "26")
    assert log_page(location, size=20).lost == []
    assert log_page(location, size=20, before=60).lost == ["26 to 50"]
    assert search_log(location, Filter(last=1)).lost == ["26 to 50"]


def test_a_follower_gets_each_new_entry_once():
    (person, *_), _ = written(30)
    location = usual_location()
    fresh, resumed = Follower(location, Filter(person.name)), Follower(location, after=27)
    assert fresh.poll().events == []
    with location.open(write=True) as store:
        store.note(Kind.OPENED, person)
        store.note(Kind.STARTED)
    assert [event.number for event in fresh.poll().events + fresh.poll().events] == [31]
    polls = [[event.number for event in resumed.poll(3).events] for _ in range(3)]
    assert polls == [[28, 29, 30], [31, 32], []]
    assert fresh.cursor == resumed.cursor == 32


def test_the_last_refusal():
    people, events = written(100)
    theirs = [e for e in events if e.person == people[1].key and e.event is Kind.DENIED]
    with usual_location().open() as store:
        assert log.last_refusal(store, people[1].key) == theirs[-1]
        assert log.last_refusal(store, "nobody") is None


def test_last_seen_outlasts_the_entries(monkeypatch):
    monkeypatch.setattr(log, "MOST_PAGES", 90)
    chance, store, expected = random.Random(2), Repository.in_memory(), {}
    people = add_people(store, [f"member {number}" for number in range(1500)])
    for _ in range(150):
        events = list(random_events(chance, people, chance.choice([1, 25, 25, 25, 120])))
        log.append(store, events)
        log.expire(store)
        expected |= {event.person: event.time for event in events if event.event in SIGHTINGS}
        assert log.last_seen(store) == expected
    logged = {event.person for event in log.all_events(store)}
    gone = list(expected.keys() - logged)
    assert len(gone) > 100
    assert log.last_seen(store, [gone[0], "nobody"]) == {gone[0]: expected[gone[0]]}


def test_last_seen_survives_damage_and_forgets_whoever_is_erased():
    people, _ = written(2000)
    location, key = usual_location(), people[0].key
    seen = location.read(log.last_seen)
    with location.open(write=True) as store:
        store.delete_person(people[0])
    erase(location, people[0].name)
    assert key.encode() not in held_bytes(location)
    del seen[key]
    damage(location, log_seen.SEEN, *location.read(lambda store: store.names(log_seen.SEEN)))
    assert location.read(log.last_seen) == seen
    assert len(seen) == 4
