"""A press opens only the door that it is meant for, whatever ids the doors ask for."""

import json
import shutil
import subprocess
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Thread

import pytest
from PIL import Image

from fakes.doors import Broker, damage, eventually, usual_location
from fakes.sites import Member
from fpedge.admin.mqtt_id import identity_for, take_id
from fpedge.door.config import load_config
from fpedge.door.outputs import Outputs
from fpedge.door.service import Service
from fpedge.errors import InputError
from fpedge.store.settings import MQTT_IDENTITY, SETTING
from fpedge.sync import link, membership
from fpedge_sensors import open_reader

pytestmark = pytest.mark.skipif(not shutil.which("mosquitto"), reason="needs Mosquitto")
OLD, OTHER_OLD, OLD_ID = "home/store", "site/front", "pi_door"
ON_PI = "import socket; socket.gethostname = lambda: 'pi'"


@pytest.fixture(autouse=True)
def board(monkeypatch, tmp_path):
    """board(serial) moves the tests to another board, which has the same host name."""

    def change(serial):
        (tmp_path / "proc/device-tree/serial-number").write_text(f"{serial}\0")

    (tmp_path / "proc/device-tree").mkdir(parents=True)
    monkeypatch.setattr("fpedge.system.board.ROOT", tmp_path)
    monkeypatch.setattr("socket.gethostname", lambda: "pi")
    monkeypatch.setattr("fpedge.door.service.TICK_SECONDS", 0.02)
    monkeypatch.setattr("fpedge.door.mqtt_connection.DISCOVERY_SECONDS", 0.05)
    change("first")
    return change


@pytest.fixture
def client(broker):
    with broker.watched() as watching:
        yield watching


def settings_file(broker, name="Door", id=None):
    Path("blank").mkdir(exist_ok=True)
    if not Path("blank/0.png").exists():
        Image.new("L", (64, 64), 255).save("blank/0.png")
    Path("door.toml").write_text(
        f'name = "{name}"\n[page]\nenabled = false\n[[reader]]\nspec = "{Path.cwd()}/blank"\n'
        f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\ntls = false\nallow_open = true\n'
        f'username = "door"\npassword = "secret"\n' + (f'id = "{id}"' if id else "")
    )
    return Path("door.toml")


class Door:
    def __init__(self, service):
        self.service, self.events = service, []
        service.listeners.append(self.events.append)

    @property
    def id(self):
        identity = self.service.location.read(lambda store: store.setting(MQTT_IDENTITY))
        return identity and identity.id

    @property
    def problem(self):
        return self.service.health.parts().get("mqtt id")

    @property
    def openings(self):
        return [event.event for event in self.events].count("opened")


@contextmanager
def door_of(folder, broker, **settings):
    with closing(Outputs(load_config(settings_file(broker, **settings)))) as outputs:
        door, started = Door(Service(usual_location(folder), outputs, open_reader)), []
        (thread := Thread(target=door.service.run, args=(lambda: started.append(1),))).start()
        try:
            eventually(lambda: started and door.service.health.parts().get("mqtt", "") is None)
            yield door
        finally:
            door.service.stop()
            thread.join()


@pytest.fixture
def released_door(release, broker, client, released_stores):
    """The first release's own service."""
    Path("startup").mkdir()
    Path("startup/sitecustomize.py").write_text(ON_PI)

    @contextmanager
    def running(folder, **settings):
        member = Member(folder)
        member.environment = {"PYTHONPATH": f"startup:{release.environment['PYTHONPATH']}"}
        config, seen = settings_file(broker, **settings), len(client.heard)
        with member.start("serve", "--config", config, stdout=subprocess.PIPE) as process:
            try:
                assert any("ready" in line for line in process.stdout)
                eventually(lambda: any(m.payload == b"online" for m in client.heard[seen:]))
                yield
            finally:
                process.terminate()

    return running


def button(client, id):
    return client.latest(f"homeassistant/button/fpedge_{id}_open/config")


def press(client, id):
    client.publish(f"fpedge/{id}/open", "PRESS", qos=1).wait_for_publish()


def assert_each_opens_alone(client, *doors, dead=None):
    """A door hears presses in order, so by its own it has heard any that it should ignore."""
    eventually(lambda: all(door.id for door in doors))
    assert len({dead, *(door.id for door in doors)}) == len(doors) + 1
    for door in doors:
        eventually(lambda door=door: client.latest(f"fpedge/{door.id}/availability") == "online")
    before = [door.openings for door in doors]
    if dead:
        press(client, dead)
    for door in doors:
        topic = json.loads(button(client, door.id))["command_topic"]
        client.publish(topic, "PRESS", qos=1).wait_for_publish()
    for door, count in zip(doors, before, strict=True):
        eventually(lambda door=door, count=count: door.openings > count)
    assert [door.openings for door in doors] == [count + 1 for count in before]


def displaced(door, wanted):
    eventually(lambda: door.problem and door.id != wanted)
    return f"the id {wanted}," in door.problem and f'mqtt.id = "{door.id}"' in door.problem


@pytest.mark.parametrize("names", [("Door", "Door"), ("Входная", "Задняя")])
def test_new_doors_differ_and_keep_their_ids(broker, client, names, monkeypatch):
    with door_of("a", broker, name=names[0]) as a, door_of("b", broker, name=names[1]) as b:
        assert_each_opens_alone(client, a, b)
        assert (a.problem, b.problem) == (None, None)
    first = a.id
    monkeypatch.setattr("socket.gethostname", lambda: "renamed")
    Path("a").rename("moved")
    with door_of("moved", broker, name="Gate") as a:
        assert (a.id, a.problem) == (first, None)
        assert_each_opens_alone(client, a)


def test_an_id_lasts_even_if_it_could_not_be_stored(cli):
    cli("--store", "a", "people", "add", "ann")
    ids = {usual_location("a").read(lambda s: identity_for(s, "Door", None)).id for _ in range(2)}
    assert len(ids) == 1


def test_a_second_door_does_not_get_the_id_of_one_that_is_online(cli, broker, client):
    with door_of("a", broker, id="front") as a, door_of("b", broker, id="front") as b:
        assert displaced(b, "front")
        assert (a.id, a.problem) == ("front", None)
        assert_each_opens_alone(client, a, b)
        findings = cli("--store", "b", "doctor", "--json").objects
        assert {"check": "mqtt id", "status": "fault", "detail": b.problem} in findings
    own = b.id
    with door_of("b", broker, id=own) as b:
        assert (b.id, b.problem) == (own, None)


def test_nor_of_one_that_is_offline_even_once_the_broker_has_forgotten(broker):
    with door_of("a", broker, id="front"):
        pass
    for _ in range(2):
        with broker.watched() as client, door_of("b", broker, id="front") as b:
            assert displaced(b, "front")
            assert_each_opens_alone(client, b, dead="front")
        broker.stop(), broker.start()


def test_doors_that_have_both_had_an_id_both_give_it_up(broker):
    with door_of("a", broker, id="front"):
        pass
    broker.stop(), broker.start()
    with broker.watched() as client, door_of("b", broker, id="front") as b:
        with door_of("a", broker, id="front") as a:
            assert (displaced(a, "front"), displaced(b, "front")) == (True, True)
            eventually(lambda: button(client, "front") == "")
            assert_each_opens_alone(client, a, b, dead="front")
            assert client.latest("fpedge/front/availability") == "offline"


def test_an_id_that_a_door_has_left_is_free(broker, client):
    for id in ("front", "back"):
        with door_of("a", broker, id=id) as a:
            assert_each_opens_alone(client, a)
    with door_of("b", broker, id="front") as b:
        assert (b.id, b.problem) == ("front", None)


@pytest.mark.parametrize("id", [None, "front"])
@pytest.mark.parametrize("copy", ["card", "folder", "backup"])
def test_a_copy_keeps_off_the_id_with_no_help_from_the_broker(cli, backup, board, broker, copy, id):
    with door_of("a", broker, id=id) as a:
        first = a.id
    broker.stop(), broker.start()
    if copy == "folder":
        shutil.copytree("a", "b")
    elif copy == "backup":
        backup("--store", "a")
        assert cli("--store", "b", "restore", "backup").status == 0
    if copy != "folder":
        board("second")
    with broker.watched() as client, door_of("a" if copy == "card" else "b", broker, id=id) as b:
        assert displaced(b, first)
        assert_each_opens_alone(client, b, dead=first)
        assert button(client, first) is None


def test_a_backup_on_its_own_board_keeps_the_id(cli, backup, broker, client):
    with door_of("a", broker) as a:
        first = a.id
    backup("--store", "a")
    shutil.rmtree("a")
    assert cli("--store", "a", "restore", "backup").status == 0
    with door_of("a", broker) as a:
        assert (a.id, a.problem) == (first, None)
        assert_each_opens_alone(client, a)


def test_a_replacement_board_takes_the_id_when_the_owner_says_so(cli, board, broker, client):
    with door_of("a", broker) as a:
        first = a.id
        with pytest.raises(InputError, match="has given up no MQTT id"):
            take_id(usual_location("a"))
    board("second")
    with door_of("a", broker) as a:
        assert displaced(a, first)
        assert f"takes the MQTT id {first}." in cli("--store", "a", "doctor", "--take-mqtt-id").out
        eventually(lambda: not a.problem)
        assert_each_opens_alone(client, a)
    with door_of("a", broker) as a:
        assert (a.id, a.problem) == (first, None)


def test_taking_the_id_of_a_door_that_is_still_there_gives_it_to_neither(broker, client):
    with door_of("a", broker, id="front") as a, door_of("b", broker, id="front") as b:
        assert displaced(b, "front")
        take_id(usual_location("b"))
        assert (displaced(a, "front"), displaced(b, "front")) == (True, True)
        assert_each_opens_alone(client, a, b, dead="front")


def test_clones_that_nothing_tells_apart_part_when_they_meet(broker, client, monkeypatch):
    monkeypatch.setattr("fpedge.system.place.Place.continues", lambda *_: True)
    with door_of("a", broker) as a:
        first = a.id
    shutil.copytree("a", "b")
    with ExitStack() as stack:
        a, b = (stack.enter_context(door_of(folder, broker)) for folder in "ab")
        assert (displaced(a, first), displaced(b, first)) == (True, True)
        assert_each_opens_alone(client, a, b, dead=first)


def test_a_damaged_identity_does_not_bring_back_an_id(broker, client):
    with door_of("a", broker, id="front"):
        pass
    damage(usual_location("a"), SETTING, MQTT_IDENTITY.name)
    with door_of("a", broker, id="front") as a:
        assert displaced(a, "front")
        assert_each_opens_alone(client, a, dead="front")


def test_a_door_that_may_not_read_claims_sends_events_and_takes_no_press(monkeypatch):
    monkeypatch.setattr("fpedge.door.mqtt_connection.CLAIM_PATIENCE", 0.1)
    rules = "topic readwrite #\nuser door\ntopic write #\ntopic read fpedge/front/open"
    Path("rules").write_text(rules)
    (broker := Broker("allow_anonymous true", f"acl_file {Path.cwd()}/rules")).start()
    try:
        with broker.watched() as client, door_of("a", broker, id="front") as a:
            assert "read and write fpedge/front/#" in eventually(lambda: a.problem)
            press(client, "front")
            eventually(lambda: "mqtt id" in str(client.events()))
        assert a.openings == 0
    finally:
        broker.stop()


@pytest.mark.parametrize("id", [None, "front"])
def test_an_upgraded_door_keeps_its_id_and_entities(released_door, broker, client, id):
    def entities():
        configs = {m.topic: m.payload for m in client.heard if m.topic.endswith("/config")}
        return {(t, json.loads(one)["unique_id"]) for t, one in configs.items() if one}

    with released_door(OLD, id=id):
        before = entities()
    seen = len(client.heard)
    with door_of(OLD, broker, id=id) as door:
        assert (door.id, door.problem) == (id or OLD_ID, None)
        assert_each_opens_alone(client, door)
    assert before < entities()
    # Before the entity is available again, or Home Assistant would go back to its last event.
    heard = [m for m in client.heard[seen:] if m.topic.endswith(("/event", "_access/config"))]
    offline, event, final = (json.loads(message.payload) for message in heard[:3])
    assert event["event_type"] == offline["event_types"][-1] == "idle"
    assert offline.keys() - final.keys() == {"availability_topic"}


@pytest.mark.usefixtures("released_stores")
def test_upgraded_doors_that_shared_an_id_part_even_if_they_never_meet(broker, client):
    with door_of(OLD, broker) as a:
        assert a.id == OLD_ID
    for folder in (OTHER_OLD, OLD):
        with door_of(folder, broker) as door:
            assert displaced(door, OLD_ID)
            eventually(lambda: button(client, OLD_ID) == "")
            assert_each_opens_alone(client, door, dead=OLD_ID)


@pytest.mark.parametrize("order", ["released first", "upgraded first", "released offline"])
def test_the_button_that_a_released_door_shares_is_withdrawn(released_door, broker, client, order):
    with ExitStack() as stack:
        if order == "released first":
            stack.enter_context(released_door(OTHER_OLD))
        elif order == "released offline":  # only its name tells it from the upgraded one
            with released_door(OTHER_OLD, name="Door №"):
                pass
        door = stack.enter_context(door_of(OLD, broker))
        if order == "upgraded first":
            stack.enter_context(released_door(OTHER_OLD))
        assert displaced(door, OLD_ID)
        eventually(lambda: button(client, OLD_ID) == "")
        assert_each_opens_alone(client, door, dead=OLD_ID)


def test_a_released_backup_does_not_get_the_id_of_its_offline_door(
    cli, released_door, broker, client, monkeypatch
):
    with released_door(OLD):
        pass
    monkeypatch.setenv("FPEDGE_RECOVERY_PHRASE", Path("home/phrase").read_text())
    assert cli("--store", "b", "restore", "home/backup").status == 0
    with door_of("b", broker) as b:
        assert displaced(b, OLD_ID)
        assert_each_opens_alone(client, b, dead=OLD_ID)
        assert button(client, OLD_ID)


def test_clones_of_a_member_do_not_evict_each_other_from_the_site(broker):
    address = membership.Broker("127.0.0.1", broker.port, tls=False)
    with ExitStack() as stack:
        clones = []
        for _ in range(2):
            clones.append(stack.enter_context(closing(link.Link(address, b"founder", ["member"]))))
            assert clones[-1].received(20) == [(link.CONNECTED, b"")]
        clones[1].send("member", b"news")
        assert [one.received(20) for one in clones] == [[("member", b"news")]] * 2
