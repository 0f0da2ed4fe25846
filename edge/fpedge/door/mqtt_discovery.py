"""The door's topics, and the messages by which Home Assistant discovers its entities."""

import json
from dataclasses import dataclass
from typing import Any, get_args

from fpedge import __version__
from fpedge.access.model import MAIN
from fpedge.access.modes import Mode
from fpedge.door.config import MOST_READERS, Config, DoorEvent

# An automation that unlocks the door for `opened` must not do so for the garage.
OTHER_OPENED = "output_opened"
EVENTS = (*get_args(DoorEvent), OTHER_OPENED)
EVENT_FIELDS = ("user", "finger", "where", "detail", "time", "output")
RING = "ring"
IDLE = "idle"  # the event that follows the others
IDLE_EVENT = json.dumps({"event_type": IDLE} | dict.fromkeys(EVENT_FIELDS))
ACCESS, BUTTON = "event/access", "button/open"


@dataclass(frozen=True)
class Topics:
    id: str
    discovery_prefix: str

    def of(self, name: str) -> str:
        return f"fpedge/{self.id}/{name}"

    def config(self, entity: str) -> str:
        component, name = entity.split("/")
        return f"{self.discovery_prefix}/{component}/fpedge_{self.id}_{name}/config"


def announcements(config: Config, readers: list[str], topics: Topics) -> dict[str, str]:
    """Payloads by topic. An empty one withdraws what earlier settings may have announced."""
    device = {"identifiers": [f"fpedge_{topics.id}"], "name": config.name}
    common = {
        "device": device | {"model": "fpedge", "sw_version": __version__},
        "origin": {"name": "fpedge", "sw_version": __version__},
    }
    payloads = {}
    for entity, fields in _entities(config, readers, topics).items():
        component, name = entity.split("/")
        ids = {
            "unique_id": f"fpedge_{topics.id}_{name}",
            "default_entity_id": f"{component}.{topics.id}_{name}",
        }
        payloads[topics.config(entity)] = json.dumps(fields | common | ids) if fields else ""
    return payloads


def lock_entity(output: str) -> str:
    return "lock/lock" if output == MAIN else f"lock/lock_{output}"


def released_name(announcement: bytes) -> str | None:
    """The door's name, if the first release made that announcement."""
    try:
        fields = json.loads(announcement)
        return None if "default_entity_id" in fields else str(fields["device"]["name"])
    except ValueError, LookupError, TypeError, RecursionError:
        return None


def _entities(
    config: Config, readers: list[str], topics: Topics
) -> dict[str, dict[str, Any] | None]:
    assert config.mqtt
    available = {"availability_topic": topics.of("availability")}

    def sensor(topic: str, name: str, kind: str) -> dict[str, Any]:
        state = topics.of(topic)
        fields = {"name": name, "device_class": kind, "state_topic": state, **available}
        fields |= {"value_template": "{{ value_json.state }}", "json_attributes_topic": state}
        return fields | ({"entity_category": "diagnostic"} if kind == "problem" else {})

    # With an availability, each return of the door would change its state back to the last event.
    event = {"name": "Access", "state_topic": topics.of("event"), "event_types": [*EVENTS, IDLE]}
    button = {"name": "Open", "command_topic": topics.of("open"), **available}
    entities: dict[str, dict[str, Any] | None] = {
        ACCESS: event,
        BUTTON: button if config.mqtt.allow_open else None,
        "binary_sensor/problem": sensor("problem", "Problem", "problem"),
        "binary_sensor/alarm": sensor("alarm", "Duress alarm", "safety"),
        "binary_sensor/contact": sensor("contact", "Door", "door") if config.contact else None,
    }
    entities |= _mode_entities(config, topics, available)
    has_alarm = config.contact and config.contact.forced_alarm
    entities["binary_sensor/forced"] = sensor("forced", "Forced", "tamper") if has_alarm else None
    clear = {"name": "Clear alarms", "command_topic": topics.of("clear"), **available}
    may_clear = config.mqtt.allow_open or config.mqtt.allow_clear
    entities["button/clear_alarms"] = clear if may_clear else None
    bell = {"name": "Bell", "device_class": "doorbell", "state_topic": topics.of("bell")}
    entities["event/bell"] = bell | {"event_types": [RING, IDLE]} if config.bell else None
    person = {"name": "Last person", "state_topic": topics.of("person"), **available}
    person["json_attributes_topic"] = topics.of("person")
    entities["sensor/last_person"] = person | {"value_template": "{{ value_json.user }}"}
    entities |= {f"binary_sensor/reader_{n}": None for n in range(MOST_READERS)}
    for n, part in enumerate(readers):
        entities[f"binary_sensor/reader_{n}"] = sensor(f"reader_{n}", part.capitalize(), "problem")
    return entities


def _mode_entities(
    config: Config, topics: Topics, available: dict[str, str]
) -> dict[str, dict[str, Any] | None]:
    """The mode can always be read. The locks and the selector need `allow_open`."""
    may_open = config.mqtt and config.mqtt.allow_open
    mode = {
        "name": "Mode",
        "state_topic": topics.of("mode"),
        "options": get_args(Mode),
        **available,
    }
    mode["value_template"] = "{{ value_json.mode }}"
    entities: dict[str, dict[str, Any] | None] = {
        "sensor/mode": mode | {"device_class": "enum", "json_attributes_topic": topics.of("mode")},
        "select/mode": mode | {"command_topic": topics.of("mode/set")} if may_open else None,
    }
    for name in (output.name for output in config.outputs()):
        lock = {"name": "Lock" if name == MAIN else name.replace("_", " ").capitalize()}
        lock |= {"state_topic": topics.of(f"lock/{name}"), **available}
        lock["command_topic"] = topics.of(f"lock/{name}/set")
        entities[lock_entity(name)] = lock if may_open else None
    return entities
