"""A connection to Home Assistant's broker under one id."""

import json
import secrets
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion

from fpedge.admin.mqtt_id import after_claim
from fpedge.door.config import Config
from fpedge.door.health import Health
from fpedge.door.mqtt_claim import Claim, Rival
from fpedge.door.mqtt_commands import Commands
from fpedge.door.mqtt_discovery import ACCESS, IDLE_EVENT, Topics, announcements, lock_entity
from fpedge.errors import InputError
from fpedge.store.settings import MqttIdentity

KEEP_ALIVE, LONGEST_RETRY, CLAIM_PATIENCE = 30, 10, 3  # seconds
DISCOVERY_SECONDS = 2.0  # for Home Assistant to take in an announcement
MOST_QUEUED = 200


class Connection:
    """It announces the door once the id is known to be free, and takes presses while it is."""

    def __init__(
        self,
        config: Config,
        readers: list[str],
        identity: MqttIdentity,
        health: Health,
        on_claim: Callable[[MqttIdentity], None],
        commands: Commands,
    ) -> None:
        assert config.mqtt
        self._settings = settings = config.mqtt
        self._health, self._on_claim, self._commands = health, on_claim, commands
        self._port = settings.port or (8883 if settings.tls else 1883)
        self._topics = Topics(identity.id, settings.discovery_prefix)
        self._announcements = announcements(config, readers, self._topics)
        self._mutex = Lock()
        self._retained: dict[str, str] = {}
        self._earlier_locks: set[str] = set()  # outputs whose state the broker has kept
        self._asked: float | None = None  # while connected
        self._is_announced, self._is_upgrading = False, identity.upgrading
        self._idle_due: float | None = None
        # A client evicts any other of its name. Taking an id uses the first release's name, so
        # that such a door, if it is still there, connects again and shows itself.
        name = f"fpedge-{identity.id}" if identity.taking else f"fpedge{secrets.token_hex(8)}"
        self._client = client = Client(CallbackAPIVersion.VERSION2, name)
        self.claim = Claim(client, self._topics, identity, config.name)
        client.suppress_exceptions = True
        client.max_queued_messages_set(MOST_QUEUED)
        client.reconnect_delay_set(1, LONGEST_RETRY)
        client.will_set(self._topics.of("availability"), "offline", qos=1, retain=True)
        if settings.username:
            client.username_pw_set(settings.username, settings.password)
        if settings.tls:
            try:
                client.tls_set_context(ssl.create_default_context(cafile=settings.ca_file))
            except OSError as error:
                raise InputError(f"`mqtt.ca_file`: {error}. Name a PEM file.") from error
        client.on_connect, client.on_message = self._connected, self._heard
        client.on_connect_fail = client.on_disconnect = self._lost
        client.connect_async(settings.host, self._port, KEEP_ALIVE)
        client.loop_start()

    def close(self) -> None:
        client = self._client
        client.on_connect = client.on_message = client.on_connect_fail = client.on_disconnect = None
        with self._mutex:
            was_announced = self._is_announced
            self._asked, self._is_announced = None, False
        # A door of the first release goes on using the id, and its events need the availability.
        if was_announced and self.claim.rival is not Rival.RELEASED:
            with suppress(RuntimeError, ValueError):
                self._publish_availability("offline").wait_for_publish(1)
        client.disconnect()  # joining its thread could wait out an attempt to connect

    def is_ready(self) -> bool:
        return self._is_announced and not self.claim.rival

    def is_unanswered(self) -> bool:
        """Whether the broker's access list seems to keep the claim from the door."""
        asked = self._asked
        if asked is None or self.claim.is_held or self.claim.rival:
            return False
        return time.monotonic() - asked > CLAIM_PATIENCE

    def announce(self) -> None:
        """Announce the door, once for each connection. Call it again and again.

        A claim that is unanswered does not stop it, since alarms must still get through.
        """
        with self._mutex:
            if self._is_announced or not (self.claim.is_held or self.is_unanswered()):
                return
            if self._asked is None or not self._replace_released_event():
                return
            for topic, payload in self._announcements.items():
                self._client.publish(topic, payload, retain=True)
            self._withdraw_earlier_locks()
            self._retained, self._is_announced = {}, True
            self._publish_availability("online")
        self._health.report("mqtt", None)

    def send(self, payload: str, qos: int = 0, topic: str = "event") -> MQTTMessageInfo:
        """The broker does not keep it."""
        return self._client.publish(self._topics.of(topic), payload, qos)

    def retain(self, name: str, payload: str) -> None:
        """Publish a state, if it has changed."""
        if self.is_ready() and self._retained.get(name) != payload:
            self._retained[name] = payload
            self._client.publish(self._topics.of(name), payload, retain=True)

    def _withdraw_earlier_locks(self) -> None:
        """Of outputs that the settings no longer have."""
        for output in [*self._earlier_locks]:
            if (topic := self._topics.config(lock_entity(output))) not in self._announcements:
                self._client.publish(topic, "", retain=True)
                self._client.publish(self._topics.of(f"lock/{output}"), "", retain=True)

    def _replace_released_event(self) -> bool:
        """Make an upgraded door's last event `idle`, while its entity is still unavailable.

        Home Assistant drops an event whose type it has not taken in, so this is done in two calls.
        Returns whether it is done.
        """
        if not self._is_upgrading:
            return True
        if self._idle_due is None:
            topic = self._topics.config(ACCESS)
            offline = {"availability_topic": self._topics.of("availability")}
            fields = json.loads(self._announcements[topic]) | offline
            self._client.publish(topic, json.dumps(fields), retain=True)
            self._idle_due = time.monotonic() + DISCOVERY_SECONDS
        if time.monotonic() >= self._idle_due:
            self.send(IDLE_EVENT)
            self._is_upgrading = False
        return not self._is_upgrading

    def _connected(self, client: Client, _data: Any, _flags: Any, reason: Any, _more: Any) -> None:
        if reason.is_failure:
            self._health.report(
                "mqtt", f"the broker says: {reason}. Check `mqtt.username` and password."
            )
            return
        names = {"lock/+", *(name for name, _ in self._commands)}
        client.subscribe([(self._topics.of(name), 0) for name in sorted(names)])
        self.claim.ask()
        self._asked = time.monotonic()

    def _lost(self, *_: Any) -> None:
        with self._mutex:
            self._asked, self._is_announced = None, False
        over = "over TLS (`mqtt.tls`, `mqtt.ca_file`)" if self._settings.tls else "without TLS"
        self._health.report(
            "mqtt",
            f"no connection to {self._settings.host}:{self._port} {over}. "
            "Check the broker, the network and the password.",
        )

    def _heard(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        self.claim.hear(message)
        kind, _, output = message.topic.removeprefix(self._topics.of("")).partition("/")
        if kind == "lock" and "/" not in output and message.retain:
            self._earlier_locks.add(output)
        if not self.claim.is_held:
            return
        if (identity := after_claim(self.claim.identity)) != self.claim.identity:
            self.claim.identity = identity
            self._on_claim(identity)
        self.announce()
        if message.retain:  # a retained press would open the door at every reconnection
            return
        said = message.topic.removeprefix(self._topics.of("")), bytes(message.payload)
        if command := self._commands.get(said):
            command()
        elif said == ("availability", b"offline"):
            with self._mutex:  # the will of a connection from before a power cut comes late
                if self._is_announced:
                    self._publish_availability("online")

    def _publish_availability(self, state: str) -> MQTTMessageInfo:
        return self._client.publish(self._topics.of("availability"), state, retain=True)
