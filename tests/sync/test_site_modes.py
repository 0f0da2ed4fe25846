"""Lockdowns, holds, PINs and outputs across a site."""

import pytest

from fakes.doors import eventually, running_door, usual_location
from fakes.sites import exchange, exchange_all, found_site
from fpedge.admin.site import change_broker, members
from fpedge.sync import member_changes
from fpedge.sync.edit import Edit
from fpedge.sync.members import PROTOCOL, Secrets
from fpedge.sync.membership import Broker, Membership
from fpedge.sync.messages import Open
from fpedge.sync.peer import Peer

RELAY = '[relay]\ngpio = 23\nactive = "high"\nseconds = 0.1\nmay_hold = true\n'
GARAGE = '[[output]]\nname = "garage"\ngpio = 27\nactive = "high"\nseconds = 0.1\n'


class Door:
    def __init__(self, name, cli):
        self.location, self._cli = usual_location(name), cli

    def __call__(self, command):
        return self._cli("--store", self.location.folder, "--json", *command.split())

    def __getitem__(self, field):
        return self("door").objects[0][field]


@pytest.fixture
def site(cli):
    doors = [Door(name, cli) for name in ("office", "front", "back")]
    found_site(*(door.location for door in doors))
    return doors


@pytest.fixture
def apart(site, monkeypatch):
    """They hear each other only when a test says so."""
    for module in ("cli.main", "admin.site_sync"):
        monkeypatch.setattr(f"fpedge.{module}.pass_on_changes", lambda _: None)
    return site


def test_a_lockdown_or_a_pin_outlasts_an_ending_that_had_not_heard_of_it(apart):
    office, front, back = apart
    office("door lockdown --site"), office("door pin on --door back")
    exchange(office.location, front.location)
    assert front("door normal").status == 4
    for _ in range(2):
        front("door normal --site"), front("door pin off --door back")
    back("door lockdown --site"), back("door pin on"), office("door lockdown --door front")
    exchange_all(*(door.location for door in apart))
    assert ([door["mode"] for door in apart], back["pin"]) == (["lockdown"] * 3, True)
    assert "--door: front" in back("door normal --site").err
    exchange_all(*(door.location for door in apart))
    assert [door["mode"] for door in apart] == ["normal", "lockdown", "normal"]


def test_a_door_keeps_its_lockdown_and_its_pin_as_it_leaves_and_joins(apart):
    office, front, _ = apart
    office("door lockdown --site"), office("door pin on --door front")
    exchange(office.location, front.location)
    front("site leave --yes")
    assert (front["mode"], front["pin"], front["whole_site"]) == ("lockdown", True, False)
    front("site create --broker mqtt://127.0.0.1:1 --name gate --door")
    assert (front["mode"], front["pin"], front["door"]) == ("lockdown", True, "gate")


def test_a_door_that_replaces_another_inherits_no_hold(apart):
    office = apart[0]
    office("schedule day daily 01:00-23:00"), office("door pin on --door back")
    office("door hold --schedule day --unattended --door back")
    with office.location.open(write=True) as store:
        member_changes.revoke(store, "back")
        member_changes.admit(store, Secrets.fresh().member("back"), PROTOCOL)
    (status,) = office("door --door back").objects
    assert (status["outputs"][0]["schedule"], status["pin"]) == (None, True)


def test_a_door_that_is_away_is_named_until_it_has_ended_its_hold(apart):
    office = apart[0]
    office("door normal --door back")
    with office.location.open() as store:
        waiting = {one.name: one.unconfirmed for one in members(store, None)}
    assert waiting == {"back": [("door back", "holds")], "front": [], "office": []}


def test_a_lockdown_that_cannot_be_read_still_holds(apart):
    office, front, _ = apart
    with office.location.open(write=True) as store:
        edit = Edit(Membership.required(store), store.site._subject("lockdown", "site"), "", [])
        edit.write("lockdown", "token site", b"of a later release")
    with front.location.open(write=True) as store:
        store.site.merge(edit.written)
    assert (front["mode"], "cannot be read" in front("people").err) == ("lockdown", True)


def test_a_desk_runs_a_door_and_names_those_that_have_not_confirmed(site, broker, monkeypatch):
    office, front, back = site
    monkeypatch.setattr("fpedge.sync.operations.QUIET", 1.0)
    monkeypatch.setattr("fpedge.store.clock.is_synchronised", lambda: True)
    for door in site:
        change_broker(door.location, Broker("127.0.0.1", broker.port, False))
    with running_door(RELAY + GARAGE, folder="front") as door:
        relay, garage = door.pin(23), door.pin(27)
        eventually(lambda: office("site") and office("group g --door garage").status == 0)
        assert office("group").objects[0]["doors"] == ["front/garage"]

        sent, send = [], Peer.send
        monkeypatch.setattr(Peer, "send", lambda *given: (sent.append(given[2]), send(*given)))
        eventually(lambda: office("door open --door front --output garage").status == 0)
        eventually(lambda: garage.levels == "010")
        again = [one for one in sent if isinstance(one, Open)][-1]
        door.service.syncing.peer._handle(office.location.read(Membership.required).id, again)
        assert garage.levels == "010"
        assert "only for a desk" in back("door open --door front").err

        office("door hold --for 1h --door front")
        eventually(lambda: relay.state)
        office("door lockdown --site")
        eventually(lambda: not relay.state)
        eventually(lambda: office("site") and office["unconfirmed"] == ["back"])
        assert office("door open --door front").status == 4
        assert office("door normal --site").status == 0
        eventually(lambda: front["mode"] == "normal")
        assert (office["unconfirmed"], relay.levels) == ([], "010")
