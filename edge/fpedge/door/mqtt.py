"""The door as a device in Home Assistant, by MQTT discovery."""

import json
import re
import socket
import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, get_args

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from fpedge import __version__
from fpedge.door.config import MOST_READERS, Config, Event, Mqtt
from fpedge.errors import InputError
from fpedge.store.log import Entry

EVENTS = get_args(Event)
KEEP_ALIVE, LONGEST_RETRY = 30, 10  # seconds
MOST_QUEUED = 200
PRESS = b"PRESS"


class HomeAssistant:
    def __init__(
        self,
        config: Config,
        settings: Mqtt,
        readers: list[str],
        unlock: Callable[[], None],
        report: Callable[[str, str | None], None],
    ) -> None:
        self._config, self._settings, self._readers = config, settings, readers
        self._unlock, self._report = unlock, report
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

    def start(self) -> None:
        self._port = self._settings.port or (8883 if self._settings.tls else 1883)
        self._client.connect_async(self._settings.host, self._port, KEEP_ALIVE)
        self._client.loop_start()

    def stop(self) -> None:
        if self._client.is_connected():
            with suppress(RuntimeError, ValueError):
                self._retain("availability", "offline").wait_for_publish(1)
        self._client.disconnect()  # joining its thread could wait out an attempt to connect

    def tell(self, entry: Entry) -> None:
        """An event that came late could open a lock, so only duress waits for the broker."""
        alarm = entry.event == "duress"
        if entry.event in EVENTS and (alarm or self._client.is_connected()):
            fields = {
                key: getattr(entry, key) for key in ("user", "finger", "where", "detail", "time")
            }
            payload = json.dumps({"event_type": entry.event, **fields})
            self._client.publish(f"{self._base}/event", payload, qos=int(alarm))

    def update(self, problems: Mapping[str, str | None], ajar: bool | None) -> None:
        others = [
            part for part, problem in problems.items() if problem and part not in self._readers
        ]
        states = {f"reader_{n}": problems.get(part) for n, part in enumerate(self._readers)}
        states["problem"] = ", ".join(others)
        if ajar is not None:
            states["contact"] = "open" * ajar
        for topic, detail in states.items():
            payload = json.dumps({"state": "ON" if detail else "OFF", "detail": detail or None})
            if self._client.is_connected() and self._published.get(topic) != payload:
                self._published[topic] = payload
                self._retain(topic, payload)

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
            self._report("mqtt", f"the broker says: {reason}. Check `mqtt.username` and password.")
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
        self._report("mqtt", None)

    def _lost(self, _client: Client, _data: Any, *_: Any) -> None:
        over = "over TLS (`mqtt.tls`, `mqtt.ca_file`)" if self._settings.tls else "without TLS"
        self._report(
            "mqtt",
            f"no connection to {self._settings.host}:{self._port} {over}. "
            "Check the broker, the network and the password.",
        )

    def _heard(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        # A retained press would open the door at every reconnection.
        if self._settings.allow_open and message.payload == PRESS and not message.retain:
            self._unlock()

    def _retain(self, topic: str, payload: str) -> Any:
        return self._client.publish(f"{self._base}/{topic}", payload, retain=True)
