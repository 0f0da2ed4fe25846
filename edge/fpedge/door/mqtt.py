"""The door as a device in Home Assistant: its events and states, over MQTT."""

import json
import math
import time
from collections import deque
from contextlib import suppress
from functools import partial

from paho.mqtt.client import MQTT_ERR_QUEUE_SIZE, MQTT_ERR_SUCCESS, MQTTMessageInfo

from fpedge.access.events import Event, Kind
from fpedge.admin.mqtt_id import after_collision, identity_for
from fpedge.door.config import Config
from fpedge.door.controller import Controller
from fpedge.door.health import Health
from fpedge.door.mqtt_claim import Rival
from fpedge.door.mqtt_commands import commands
from fpedge.door.mqtt_connection import MOST_QUEUED, Connection
from fpedge.door.mqtt_discovery import EVENT_FIELDS, EVENTS, IDLE, IDLE_EVENT, OTHER_OPENED, RING
from fpedge.door.mqtt_states import last_person, retained_states
from fpedge.door.recorder import Recorder
from fpedge.errors import LostError, StoreError
from fpedge.store import Location, Repository
from fpedge.store.settings import MQTT_IDENTITY, UNSENT_ALARMS, MqttIdentity

IDLE_SECONDS, PERSON_SECONDS = 5.0, 15.0
DISPLACED = (
    "another door has, or may have, the id {wanted}, so this one is {own} in Home Assistant. "
    'Set `mqtt.id = "{own}"` to keep that. If the other door is gone, or has another id now, run '
    "`fpedge doctor --take-mqtt-id`."
)
UNANSWERED = (
    "the broker does not show whether another door has the id {id}, so no press opens this one. "
    "In its access list, let the door read and write fpedge/{id}/#."
)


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
        self._chosen_id = config.mqtt.id
        self._controller, self._recorder = controller, recorder
        self._unsent: deque[Event] = deque(maxlen=MOST_QUEUED)  # alarms
        self._sending: deque[tuple[Event, Connection, MQTTMessageInfo]] = deque()
        self._last_sent: float | None = None  # of an event that `idle` has not followed yet
        self._stamp: object = None
        self._person_stamp: object = None
        self._person, self._person_sent, self._has_rung = "", -math.inf, False
        self._is_started = False  # the exit button may be pressed before that

    def start(self, location: Location) -> None:
        self._location = location
        identity, alarms = location.read(lambda store: (self._identity_in(store), _alarms(store)))
        self._unsent += alarms
        self._connect(identity)
        self._is_started = True

    def stop(self) -> None:
        self._send_idle(after=0)
        self._connection.close()

    def tell(self, event: Event) -> None:
        """An event that came late could open a lock, so only duress waits for the broker."""
        if event.event is Kind.DURESS:
            self._recorder.defer((UNSENT_ALARMS.name, event), partial(_keep_alarm, event))
            self._send_alarm(event)
        elif event.event in EVENTS and self._is_started:
            connection = self._connection
            if connection.is_ready():
                self._send(connection, event, qos=0)
                if event.event is Kind.BELL:
                    self._has_rung = True
                    connection.send(json.dumps({"event_type": RING}), topic="bell")

    def update(self) -> None:
        """Keep up with the id and the alarms, and publish each state that has changed."""
        self._follow_identity()
        self._connection.announce()
        self._follow_alarms()
        self._send_idle(after=IDLE_SECONDS)
        parts = self._config, self._readers, self._controller, self._recorder, self._health
        for topic, payload in retained_states(*parts).items():
            self._connection.retain(topic, payload)
        self._send_person()

    def _send_person(self) -> None:
        """A name is not retained, so it is repeated for a Home Assistant that has just started."""
        stamp, person = self._location.stamp(), self._person
        if stamp != self._person_stamp:
            self._person_stamp = stamp
            with suppress(StoreError, OSError):  # housekeeping reports those
                self._person = self._location.read(last_person)
        is_due = self._person != person or time.monotonic() - self._person_sent > PERSON_SECONDS
        if is_due and self._person and self._connection.is_ready():
            self._person_sent = time.monotonic()
            self._connection.send(self._person, topic="person")

    def _identity_in(self, store: Repository) -> MqttIdentity:
        return identity_for(store, self._config.name, self._chosen_id)

    def _connect(self, identity: MqttIdentity) -> None:
        self._keep(identity)
        allowed = commands(self._config, self._location, self._controller, self._recorder)
        self._connection = Connection(
            self._config, self._readers, identity, self._health, self._keep, allowed
        )

    def _keep(self, identity: MqttIdentity) -> None:
        self._recorder.defer(
            MQTT_IDENTITY.name, lambda store: store.set_setting(MQTT_IDENTITY, identity)
        )

    def _follow_identity(self) -> None:
        claim = self._connection.claim
        if rival := claim.rival:
            self._connection.close()
            self._connect(after_collision(claim.identity, self._config.name, rival is Rival.CLONE))
        elif claim.identity.is_displaced and (taken := self._taken_back()):
            self._connection.close()
            self._connect(taken)
        identity, problem = self._connection.claim.identity, None
        if self._connection.is_unanswered():
            problem = UNANSWERED.format(id=identity.id)
        if identity.is_displaced:
            problem = DISPLACED.format(wanted=identity.wanted, own=identity.own_id)
        self._health.report("mqtt id", problem)

    def _taken_back(self) -> MqttIdentity | None:
        """The stored identity, if the owner has just told the door to take its id."""
        stamp = self._location.stamp()
        if stamp == self._stamp or self._recorder.is_waiting(MQTT_IDENTITY.name):
            return None
        self._stamp = stamp
        with suppress(StoreError, OSError):  # housekeeping reports those
            if (stored := self._location.read(self._identity_in)).taking:
                return stored
        return None

    def _send(self, connection: Connection, event: Event, qos: int) -> MQTTMessageInfo:
        self._last_sent = time.monotonic()
        fields = {key: getattr(event, key) for key in EVENT_FIELDS}
        kind = OTHER_OPENED if event.event is Kind.OPENED and event.output else event.event
        return connection.send(json.dumps({"event_type": kind, **fields}), qos)

    def _send_idle(self, after: float) -> None:
        """Home Assistant goes back to an entity's last event after any gap, so end on this one."""
        last = self._last_sent
        if last is not None and time.monotonic() - last >= after and self._connection.is_ready():
            self._last_sent = None
            self._connection.send(IDLE_EVENT)
            if self._has_rung:
                self._has_rung = False
                self._connection.send(json.dumps({"event_type": IDLE}), topic="bell")

    def _send_alarm(self, alarm: Event) -> None:
        """Once the client has taken it, the client repeats it until the broker answers."""
        connection = self._connection
        sent = self._send(connection, alarm, qos=1) if connection.is_ready() else None
        if sent and sent.rc != MQTT_ERR_QUEUE_SIZE:
            sent.rc = MQTT_ERR_SUCCESS  # a lost connection only delays it
            self._sending.append((alarm, connection, sent))
        else:
            self._unsent.append(alarm)

    def _follow_alarms(self) -> None:
        for _ in range(len(self._unsent)):
            self._send_alarm(self._unsent.popleft())
        for _ in range(len(self._sending)):
            alarm, connection, sent = self._sending.popleft()
            if sent.is_published():
                self._recorder.defer((UNSENT_ALARMS.name, alarm), partial(_forget_alarm, alarm))
            elif connection is self._connection:
                self._sending.append((alarm, connection, sent))
            else:
                self._unsent.append(alarm)


def _alarms(store: Repository) -> list[Event]:
    with suppress(LostError):
        return store.setting(UNSENT_ALARMS)
    return []


def _keep_alarm(alarm: Event, store: Repository) -> None:
    store.set_setting(UNSENT_ALARMS, [*store.setting(UNSENT_ALARMS), alarm][-MOST_QUEUED:])


def _forget_alarm(alarm: Event, store: Repository) -> None:
    """By its time and place, since its person may have been erased meanwhile."""
    kept = store.setting(UNSENT_ALARMS)
    if (others := [e for e in kept if (e.time, e.where) != (alarm.time, alarm.where)]) != kept:
        store.set_setting(UNSENT_ALARMS, others)
