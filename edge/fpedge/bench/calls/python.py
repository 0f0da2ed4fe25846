"""Each call of the Python API that uses the store."""

from collections.abc import Callable

from fpedge.api.store import Store, open_store
from fpedge.bench.calls.fixture import Fixture
from fpedge.bench.processes import environment
from fpedge.bench.stopwatch import Stopwatch


def time_round(fixture: Fixture, watch: Stopwatch) -> None:
    location = fixture.location
    key_file, config = location.keys.ring.path, environment(location)["FPEDGE_CONFIG"]
    opening = watch.timed("open_store", open_store)
    with opening(location.folder, key_file=key_file, config=config) as store:
        for name, call in _calls(store, fixture):
            watch.timed(name, call)()


def _calls(store: Store, fixture: Fixture) -> list[tuple[str, Callable[[], object]]]:
    """In an order in which each finds what it needs."""
    people, door, log, (*images, probe) = store.people, store.door, store.log, fixture.images
    return [
        ("people (all)", lambda: list(people)),
        ("people[who]", lambda: people["id:1"]),
        ("who in people", lambda: "guest" in people),
        ("people.search", lambda: people.search("chloe member")),
        ("people.add", lambda: people.add("guest", groups=["members"])),
        ("people.change", lambda: people.change("guest", until="2999-01-01")),
        ("people.rename", lambda: people.rename("guest", "visitor")),
        ("enroll", lambda: store.enroll("visitor", images)),
        ("verify (first)", lambda: store.verify(probe)),
        ("verify", lambda: store.verify(probe)),
        ("people.delete_finger", lambda: people.delete_finger("visitor", "right-index")),
        ("people.delete", lambda: people.delete("visitor")),
        ("people.erase", lambda: people.erase("visitor")),
        ("schedules.set", lambda: store.schedules.set("visitors", "daily")),
        ("schedules (all)", lambda: list(store.schedules)),
        ("groups.set", lambda: store.groups.set("visitors", every_door=True)),
        ("groups (all)", lambda: list(store.groups)),
        ("groups.delete", lambda: store.groups.delete("visitors")),
        ("schedules.delete", lambda: store.schedules.delete("visitors")),
        ("holidays.add", lambda: store.holidays.add(fixture.holiday)),
        ("holidays (all)", lambda: list(store.holidays)),
        ("holidays.delete", lambda: store.holidays.delete(fixture.holiday)),
        ("door.status", door.status),
        ("door.open", door.open),
        ("door.hold", lambda: door.hold(60)),
        ("door.hold_on_schedule", lambda: door.hold_on_schedule(None)),
        ("door.lockdown", door.lockdown),
        ("door.normal", door.normal),
        ("door.ask_for_pin", lambda: door.ask_for_pin(False)),
        ("door.alarms", door.alarms),
        ("door.clear_alarms", door.clear_alarms),
        ("log.page", log.page),
        ("log.search (one person)", lambda: log.search("id:1", last=100)),
        ("log.search (all)", log.search),
    ]
