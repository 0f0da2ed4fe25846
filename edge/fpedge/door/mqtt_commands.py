"""What Home Assistant may ask of the door."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from fpedge.access.events import Kind
from fpedge.admin import alarms, door
from fpedge.door.config import Config
from fpedge.door.controller import Controller
from fpedge.door.recorder import Recorder
from fpedge.errors import FpedgeError, explain
from fpedge.store import Location

ACTOR = "MQTT"
Commands = dict[tuple[str, bytes], Callable[[], None]]  # by topic under the door's id, and payload


def commands(
    config: Config, location: Location, controller: Controller, recorder: Recorder
) -> Commands:
    """Those that the settings allow. One that fails raises a `fault` event, which says why."""
    assert config.mqtt
    location = replace(location, actor=ACTOR)
    allowed: dict[tuple[str, bytes], Callable[[], object]] = {}

    def lock(output: str) -> None:
        controller.lock(output)
        if output in controller.modes.held:
            door.end_holds(location, output)

    def run(command: Callable[[], object]) -> None:
        try:
            command()
        except (FpedgeError, OSError) as error:
            recorder.note(Kind.FAULT, config.name, detail=f"{ACTOR}: {explain(error)}")

    if config.mqtt.allow_open or config.mqtt.allow_clear:
        allowed["clear", b"PRESS"] = partial(alarms.clear_alarms, location)
    if config.mqtt.allow_open:
        allowed["open", b"PRESS"] = partial(controller.open_once, ACTOR)
        allowed["mode/set", b"normal"] = partial(door.return_to_normal, location)
        allowed["mode/set", b"held"] = partial(door.hold, location, 60 * config.mqtt.hold_minutes)
        allowed["mode/set", b"lockdown"] = partial(door.lock_down, location)
        for name in (output.name for output in config.outputs()):
            allowed[f"lock/{name}/set", b"UNLOCK"] = partial(controller.open_once, ACTOR, name)
            allowed[f"lock/{name}/set", b"LOCK"] = partial(lock, name)
    return {said: partial(run, command) for said, command in allowed.items()}
