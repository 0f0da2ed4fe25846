"""Home Assistant's view of the door, through a real Mosquitto."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import get_args

import pytest

from fakes.doors import Broker, Hands, eventually, running_door, usual_location
from fpedge.admin.page import _self_signed
from fpedge.door.config import DoorEvent
from fpedge.store.settings import UNSENT_ALARMS

pytestmark = pytest.mark.skipif(not shutil.which("mosquitto"), reason="needs Mosquitto")
ANN, DURESS, STRANGER = 1, 2, 3
BASE = "fpedge/front"


@pytest.fixture
def hand(cli, finger):
    cli("enroll", "ann/#+", *finger(ANN)[:4])
    cli("enroll", "ann/#+", "-f", "left-ring", "--role", "duress", *finger(DURESS)[:4])
    return Hands()


def settings(broker, more="tls = false"):
    return f'[mqtt]\nhost = "localhost"\nport = {broker.port}\nid = "front"\n{more}\n'


def online(client):
    return eventually(lambda: client.latest(f"{BASE}/availability") == "online")


def test_discovery_events_and_health(cli, hand, broker):
    contact = "[contact]\ngpio = 6\nheld_seconds = 0.5"
    with broker.watched() as client, running_door(settings(broker) + contact) as door:
        online(client)
        door.touch(hand(ANN)), door.touch(hand(DURESS))
        cli("people", "set", "ann/#+", "--signal", "right-index")
        door.touch(hand(ANN))
        cli("people", "set", "ann/#+", "--disable")
        for number in [ANN] + [STRANGER] * 7:
            door.touch(hand(number))
        door.sockets[0].unplug()
        eventually(lambda: json.loads(client.latest(f"{BASE}/reader_0"))["state"] == "ON")
        (declared,) = (m for m in client.heard if m.topic.endswith("front_access/config"))
        assert json.loads(declared.payload)["event_types"] == [
            *get_args(DoorEvent),
            "output_opened",
            "idle",
        ]
        types = {"opened", "signal", "duress", "denied", "unknown", "paused", "held_open", "fault"}
        eventually(lambda: {event["event_type"] for event in client.events()} >= types)
        opened = next(event for event in client.events() if event["event_type"] == "opened")
        assert (opened["user"], opened["finger"]) == ("ann/#+", "right-index")

    with broker.watched() as late:
        eventually(lambda: late.latest(f"{BASE}/availability") == "offline")
        time.sleep(0.2)
    assert late.events() == []
    configs = [message for message in late.heard if message.topic.startswith("homeassistant/")]
    assert sorted(m.topic.split("/")[1] for m in configs) == ["binary_sensor"] * 4 + [
        "event",
        "sensor",
        "sensor",
    ]
    for message in configs:
        entity = json.loads(message.payload)
        assert re.fullmatch(rf"homeassistant/\w+/{entity['unique_id']}/config", message.topic)
        assert entity["device"]["identifiers"] == ["fpedge_front"]
        component, name = message.topic.split("/")[1], entity["unique_id"].removeprefix("fpedge_")
        assert entity["default_entity_id"] == f"{component}.{name}"
        if component == "event":  # which would come back with its last event, as the door returns
            assert "availability_topic" not in entity
        else:
            assert late.latest(entity["availability_topic"])
            is_kept = bool(late.latest(entity["state_topic"]))
            assert is_kept != name.endswith("last_person")


def test_locks_modes_the_bell_and_alarms(cli, hand, broker):
    def state(topic, field="state"):
        return json.loads(client.latest(f"{BASE}/{topic}") or "{}").get(field)

    def ask(topic, payload, until):
        client.publish(f"{BASE}/{topic}", payload)
        eventually(until)

    pins = '[relay]\ngpio = 23\nactive = "high"\nmay_hold = true\n[bell]\nunknown_finger = true\n'
    garage = '[[output]]\nname = "garage"\ngpio = 27\nactive = "high"\nseconds = 30\n'
    allowed = settings(broker, 'tls = false\nusername = "a"\npassword = "b"\nallow_open = true')
    with broker.watched() as client:
        with running_door(allowed + pins + garage) as door:
            online(client)
            ask(
                "lock/garage/set",
                "UNLOCK",
                lambda: client.latest(f"{BASE}/lock/garage") == "UNLOCKED",
            )
            ask("lock/garage/set", "LOCK", lambda: door.pin(27).levels == "010")
            ask("mode/set", "held", lambda: state("mode", "mode") == "held" and door.pin(23).state)
            ask("lock/main/set", "LOCK", lambda: state("mode", "mode") == "normal")
            ask("mode/set", "lockdown", lambda: state("mode", "mode") == "lockdown")
            for said in ("open", "PRESS"), ("lock/main/set", "LOCK"), ("mode/set", "held"):
                client.publish(f"{BASE}/{said[0]}", said[1])
            eventually(
                lambda: sum("locked down" in (e["detail"] or "") for e in client.events()) == 2
            )
            assert (door.service.controller.mode, door.pin(23).levels) == ("lockdown", "010")
            ask("mode/set", "normal", lambda: state("mode", "mode") == "normal")
            types = [event["event_type"] for event in client.events()]
            assert ("output_opened" in types, "opened" in types) == (True, False)

            door.touch(hand(STRANGER)), door.touch(hand(DURESS))
            eventually(lambda: state("person", "user") == "ann/#+" and state("alarm") == "ON")
            assert state("bell", "event_type") in ("ring", "idle")
            ask("clear", "PRESS", lambda: state("alarm") == "OFF")
            cli("people", "erase", "ann/#+")
            eventually(lambda: state("person", "user") is None)
        client.publish(f"{BASE}/mode/set", "held", retain=True)

        with running_door(settings(broker) + pins) as door:
            withdrawn = "lock/fpedge_front_lock_garage", "select/fpedge_front_mode"
            eventually(
                lambda: not any(client.latest(f"homeassistant/{e}/config") for e in withdrawn)
            )
            online(client)
            (
                client.publish(f"{BASE}/mode/set", "held"),
                client.publish(f"{BASE}/lock/main/set", "UNLOCK"),
            )
            door.touch(hand(STRANGER))
            eventually(lambda: client.events()[-1]["event_type"] in ("unknown", "bell"))
            assert door.pin(23).levels == "0"


def test_the_last_event_is_always_idle(hand, broker, monkeypatch):
    def types():
        return [event["event_type"] for event in client.events() if event["event_type"] != "fault"]

    monkeypatch.setattr("fpedge.door.mqtt.IDLE_SECONDS", 0)
    with broker.watched() as client:
        with running_door(settings(broker)) as door:
            online(client)
            door.touch(hand(ANN))
            eventually(lambda: types()[-2:] == ["opened", "idle"])
            assert set(client.events()[-1].values()) == {"idle", None}
            monkeypatch.setattr("fpedge.door.mqtt.IDLE_SECONDS", 3600)
            door.touch(hand(STRANGER))
            eventually(lambda: types()[-1] == "unknown")
        eventually(lambda: types()[-4:] == ["opened", "idle", "unknown", "idle"])


def test_the_manual_lists_every_event():
    manual = (Path(__file__).parents[2] / "docs/home-assistant.md").read_text()
    assert set(re.findall(r"^\| `(\w+)` \|", manual, re.M)) >= {*get_args(DoorEvent), "idle"}


def test_a_late_will_does_not_leave_the_door_unavailable(hand, broker):
    with broker.watched() as client, running_door(settings(broker)):
        online(client)
        client.publish(f"{BASE}/availability", "offline", retain=True)
        eventually(lambda: any(message.payload == b"offline" for message in client.heard))
        online(client)


def test_the_door_works_without_the_broker_and_only_duress_comes_late(hand, broker):
    broker.stop()
    with running_door(settings(broker)) as door:
        eventually(lambda: door.problem("mqtt"))
        assert [door.touch(hand(number)) for number in (ANN, DURESS)] == ["opened"] * 2
        broker.start()
        with broker.watched() as client:
            online(client)
            door.touch(hand(STRANGER))
            # A waiting alarm goes out with the next round of chores, so either may come first.
            eventually(lambda: {"unknown", "duress"} <= {e["event_type"] for e in client.events()})
        assert [e["event_type"] for e in client.events() if e["user"]] == ["duress"]
        eventually(lambda: not door.problem("mqtt"))


@pytest.mark.parametrize("allowed", [False, True])
def test_only_a_live_press_opens_and_only_if_allowed(hand, broker, allowed):
    more = f"tls = false\nusername = 'a'\npassword = 'b'\nallow_open = {str(allowed).lower()}"
    with broker.watched() as client:
        client.publish(f"{BASE}/open", "PRESS", qos=1, retain=True).wait_for_publish()
        with running_door(settings(broker, more)) as door:
            online(client)
            time.sleep(0.3)
            for payload in ("OPEN", "", "PRESS"):
                client.publish(f"{BASE}/open", payload, qos=1).wait_for_publish()
            time.sleep(0.7)
            assert [entry.event for entry in door.entries].count("opened") == allowed
            assert bool(client.latest("homeassistant/button/fpedge_front_open/config")) == allowed


@pytest.mark.parametrize(
    ("more", "connects"),
    [
        ("ca_file = 'broker.pem'\npassword = 'right'", True),
        ("ca_file = 'broker.pem'\npassword = 'wrong'", False),
        ("password = 'right'", False),
    ],
)
def test_tls_and_passwords(hand, more, connects):
    (pem := Path("broker.pem").absolute()).write_text(_self_signed(["localhost"]))
    subprocess.run(["mosquitto_passwd", "-c", "-b", "passwords", "door", "right"], check=True)
    broker = Broker(f"certfile {pem}", f"keyfile {pem}", f"password_file {pem.parent}/passwords")
    broker.start()
    try:
        with running_door(settings(broker, f"username = 'door'\n{more}")) as door:
            eventually(lambda: "mqtt" in door.service.health.parts())
            assert (door.problem("mqtt") is None) == connects
            assert door.touch(hand(ANN)) == "opened"
    finally:
        broker.stop()


def test_duress_outlasts_a_restart_and_stays_raised_until_it_is_cleared(cli, hand, broker):
    def alarm(client):
        return json.loads(client.latest(f"{BASE}/alarm") or "{}").get("state")

    broker.stop()
    with running_door(settings(broker)) as door:
        door.touch(hand(DURESS))
    broker.start()
    with broker.watched() as client:
        for _ in range(2):
            with running_door(settings(broker)) as door:
                eventually(lambda: client.events() and door.problem("mqtt") is None)
                eventually(lambda: not usual_location().read(lambda s: s.setting(UNSENT_ALARMS)))
        assert [event["event_type"] for event in client.events() if event["user"]] == ["duress"]
    with running_door(settings(broker)), broker.watched() as late:
        eventually(lambda: alarm(late) == "ON")
        assert "ann" not in late.latest(f"{BASE}/alarm")
        assert "Cleared. Duress: ann" in cli("alarm", "--clear").out
        eventually(lambda: alarm(late) == "OFF")
