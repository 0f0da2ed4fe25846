"""The states that the door publishes."""

import json

from fpedge.access.events import Event, Kind
from fpedge.door.config import Config
from fpedge.door.controller import Controller
from fpedge.door.health import Health
from fpedge.door.recorder import Recorder
from fpedge.store import Repository, log

ENTRIES = 100  # openings that are looked through for one with a name


def retained_states(
    config: Config, readers: list[str], controller: Controller, recorder: Recorder, health: Health
) -> dict[str, str]:
    """Payloads by topic. The broker keeps them, so they name nobody."""
    problems, alarms = health.parts(), recorder.alarms
    details = {f"reader_{n}": problems.get(part) for n, part in enumerate(readers)}
    details["problem"] = ", ".join(
        p for p, problem in problems.items() if problem and p not in readers
    )
    details["alarm"] = alarms[Kind.DURESS].time if Kind.DURESS in alarms else None
    if config.contact:
        details["contact"] = "open" if controller.is_ajar() else None
        details["forced"] = alarms[Kind.FORCED].time if Kind.FORCED in alarms else None
    states = {
        topic: json.dumps({"state": "ON" if detail else "OFF", "detail": detail or None})
        for topic, detail in details.items()
    }
    # An automation that follows `held` must not open the door with the garage.
    modes = controller.modes
    states["mode"] = json.dumps({"mode": modes.mode_of_main, "held": sorted(modes.held)})
    if config.mqtt and config.mqtt.allow_open:
        for name in (output.name for output in config.outputs()):
            states[f"lock/{name}"] = "UNLOCKED" if controller.is_unlocked(name) else "LOCKED"
    return states


def last_person(store: Repository) -> str:
    """From the log, so that it follows a rename or an erasure."""
    wanted = log.Filter(events=(Kind.OPENED, Kind.RELOCKED))
    undone: set[tuple[str | None, str | None]] = set()
    found: Event | None = None
    for event in log.page(store, wanted, ENTRIES).events:
        if event.event is Kind.RELOCKED:
            undone.add((event.person, event.where))
        elif (event.person, event.where) in undone:
            undone.remove((event.person, event.where))
        elif event.user:
            found = event
            break
    return json.dumps({key: found and getattr(found, key) for key in ("user", "time", "output")})
