"""The door as a device in Home Assistant, by MQTT discovery."""

import json
import re
import socket
import ssl
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any, get_args

from paho.mqtt.client import (
    MQTT_ERR_QUEUE_SIZE,
    MQTT_ERR_SUCCESS,
    Client,
    MQTTMessage,
    MQTTMessageInfo,
)
from paho.mqtt.enums import CallbackAPIVersion

from fpedge import __version__
from fpedge.access.events import Event, Kind
from fpedge.door.config import MOST_READERS, Config, DoorEvent
from fpedge.door.controller import Controller
from fpedge.door.health import Health
from fpedge.door.recorder import Recorder
from fpedge.errors import InputError, LostError
from fpedge.store import Location, Repository
from fpedge.store.settings import UNSENT_ALARMS

EVENTS = get_args(DoorEvent)
KEEP_ALIVE, LONGEST_RETRY = 30, 10  # seconds
MOST_QUEUED = 200
PRESS = b"PRESS"


class HomeAssistant:
    """Publishes events and states. Duress is kept on the disk until the broker has it."""

    def __init__(
        self,
        config: Config,
        readers: list[str],
        controller: Controller,
        recorder: Recorder,
        health: Health,
    ) -> None:
        assert config.mqtt
        self._config, self._readers, self._health = config, readers, health
        self._settings = settings = config.mqtt
        self._controller, self._recorder = controller, recorder
        self._unsent: deque[Event] = deque(maxlen=MOST_QUEUED)  # alarms
        self._sending: deque[tuple[Event, MQTTMessageInfo]] = deque()
        named = re.sub(r"[^a-z0-9]+", "_", f"{socket.gethostname()} {config.name}".lower())
        self._id = settings.id or named.strip("_")
        self._base = f"fpedge/{self._id}"
        self._published: dict[str, str] = {}
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"fpedge-{self._id}")
        client.suppress_exceptions = True
        client.max_queued_messages_set(MOST_QUEUED)
        client.reconnect_delay_set(1, LONGEST_RETRY)
        client.will_set(f"{self._base}/availability", "offline", qos=1, retain=True)
        if settings.username:
            client.username_pw_set(settings.username, settings.password)
        if settings.tls:
            try:
                client.tls_set_context(ssl.create_default_context(cafile=settings.ca_file))
            except OSError as error:
                raise InputError(f"`mqtt.ca_file`: {error}. Name a PEM file.") from error
        client.on_connect, client.on_message = self._connected, self._heard
        client.on_connect_fail = client.on_disconnect = self._lost

    def start(self, location: Location) -> None:
        with suppress(LostError):
            self._unsent += location.read(lambda store: store.setting(UNSENT_ALARMS))
        self._port = self._settings.port or (8883 if self._settings.tls else 1883)
        self._client.connect_async(self._settings.host, self._port, KEEP_ALIVE)
        self._client.loop_start()

    def stop(self) -> None:
        if self._client.is_connected():
            with suppress(RuntimeError, ValueError):
                self._retain("availability", "offline").wait_for_publish(1)
        self._client.disconnect()  # joining its thread could wait out an attempt to connect

    def tell(self, event: Event) -> None:
        """An event that came late could open a lock, so only duress waits for the broker."""
        if event.event is Kind.DURESS:
            self._recorder.defer((UNSENT_ALARMS.name, event), partial(_keep_alarm, event))
            self._send_alarm(event)
        elif event.event in EVENTS and self._client.is_connected():
            self._send(event, qos=0)

    def update(self) -> None:
        """Publish each state that has changed, and forget the alarms that the broker now has."""
        self._follow_alarms()
        problems, alarm = self._health.parts(), self._recorder.alarm
        others = [
            part for part, problem in problems.items() if problem and part not in self._readers
        ]
        states = {f"reader_{n}": problems.get(part) for n, part in enumerate(self._readers)}
        states["problem"] = ", ".join(others)
        states["alarm"] = alarm.time if alarm else None  # the broker keeps it, so it has no name
        if (ajar := self._controller.is_ajar()) is not None:
            states["contact"] = "open" if ajar else None
        for topic, detail in states.items():
            payload = json.dumps({"state": "ON" if detail else "OFF", "detail": detail or None})
            if self._client.is_connected() and self._published.get(topic) != payload:
                self._published[topic] = payload
                self._retain(topic, payload)

    def _send(self, event: Event, qos: int) -> MQTTMessageInfo:
        fields = {key: getattr(event, key) for key in ("user", "finger", "where", "detail", "time")}
        payload = json.dumps({"event_type": event.event, **fields})
        return self._client.publish(f"{self._base}/event", payload, qos)

    def _send_alarm(self, alarm: Event) -> None:
        """Once the client has taken it, the client repeats it until the broker answers."""
        sent = self._send(alarm, qos=1) if self._client.is_connected() else None
        if sent and sent.rc != MQTT_ERR_QUEUE_SIZE:
            sent.rc = MQTT_ERR_SUCCESS  # a lost connection only delays it
            self._sending.append((alarm, sent))
        else:
            self._unsent.append(alarm)

    def _follow_alarms(self) -> None:
        for _ in range(len(self._unsent)):
            self._send_alarm(self._unsent.popleft())
        for _ in range(len(self._sending)):
            alarm, sent = self._sending.popleft()
            if sent.is_published():
                self._recorder.defer((UNSENT_ALARMS.name, alarm), partial(_forget_alarm, alarm))
            else:
                self._sending.append((alarm, sent))

    def _entities(self) -> dict[str, dict[str, Any] | None]:
        """By component and name. None withdraws one that earlier settings may have announced."""

        def sensor(topic: str, name: str, kind: str) -> dict[str, Any]:
            state = f"{self._base}/{topic}"
            fields = {"name": name, "device_class": kind, "state_topic": state}
            fields |= {"value_template": "{{ value_json.state }}", "json_attributes_topic": state}
            return fields | ({"entity_category": "diagnostic"} if kind == "problem" else {})

        event = {"name": "Access", "state_topic": f"{self._base}/event", "event_types": EVENTS}
        button = {"name": "Open", "command_topic": f"{self._base}/open"}
        names = [part.capitalize() for part in self._readers]
        return {
            "event/access": event,
            "button/open": button if self._settings.allow_open else None,
            "binary_sensor/problem": sensor("problem", "Problem", "problem"),
            "binary_sensor/alarm": sensor("alarm", "Duress alarm", "safety"),
            "binary_sensor/contact": sensor("contact", "Door", "door")
            if self._config.contact
            else None,
            **{
                f"binary_sensor/reader_{n}": sensor(f"reader_{n}", names[n], "problem")
                if n < len(names)
                else None
                for n in range(MOST_READERS)
            },
        }

    def _connected(self, client: Client, _data: Any, _flags: Any, reason: Any, _more: Any) -> None:
        if reason.is_failure:
            self._health.report(
                "mqtt", f"the broker says: {reason}. Check `mqtt.username` and password."
            )
            return
        device = {"identifiers": [f"fpedge_{self._id}"], "name": self._config.name}
        common = {
            "device": device | {"model": "fpedge", "sw_version": __version__},
            "origin": {"name": "fpedge", "sw_version": __version__},
            "availability_topic": f"{self._base}/availability",
        }
        for place, entity in self._entities().items():
            component, name = place.split("/")
            unique = f"fpedge_{self._id}_{name}"
            payload = json.dumps({**entity, **common, "unique_id": unique}) if entity else ""
            topic = f"{self._settings.discovery_prefix}/{component}/{unique}/config"
            client.publish(topic, payload, retain=True)
        self._published = {}
        self._retain("availability", "online")
        if self._settings.allow_open:
            client.subscribe(f"{self._base}/open")
        self._health.report("mqtt", None)

    def _lost(self, _client: Client, _data: Any, *_: Any) -> None:
        over = "over TLS (`mqtt.tls`, `mqtt.ca_file`)" if self._settings.tls else "without TLS"
        self._health.report(
            "mqtt",
            f"no connection to {self._settings.host}:{self._port} {over}. "
            "Check the broker, the network and the password.",
        )

    def _heard(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        # A retained press would open the door at every reconnection.
        if self._settings.allow_open and message.payload == PRESS and not message.retain:
            self._controller.open_for("MQTT")

    def _retain(self, topic: str, payload: str) -> Any:
        return self._client.publish(f"{self._base}/{topic}", payload, retain=True)


def _keep_alarm(alarm: Event, store: Repository) -> None:
    store.set_setting(UNSENT_ALARMS, [*store.setting(UNSENT_ALARMS), alarm][-MOST_QUEUED:])


def _forget_alarm(alarm: Event, store: Repository) -> None:
    """By its time and place, since its person may have been erased meanwhile."""
    kept = store.setting(UNSENT_ALARMS)
    if (others := [e for e in kept if (e.time, e.where) != (alarm.time, alarm.where)]) != kept:
        store.set_setting(UNSENT_ALARMS, others)
