"""What members do apart, or cannot read, merges into the narrower access, and is reported."""

import shutil

import pytest
from msgspec import json

from fakes.doors import damage, usual_location
from fakes.sites import exchange, exchange_all, found_site
from fpedge.sync import member_changes
from fpedge.sync.edit import Edit
from fpedge.sync.ledger import Ledger
from fpedge.sync.members import envelope_in
from fpedge.sync.membership import Membership


class Door:
    def __init__(self, name, cli, finger):
        self.location, self._finger = usual_location(name), finger
        self._cli = lambda *arguments: cli("--store", name, *arguments)

    def __call__(self, command, *more):
        return self._cli(*command.split(), *more)

    def enrol(self, name, number, options=""):
        assert self(f"enroll {name} {options}", *self._finger(number)[:2]).status == 0

    def opens(self, number=0):
        return self("verify --no-learn", self._finger(number)[4]).status == 0

    def hear(self, other):
        exchange(other.location, self.location)

    def sign(self, kind, detail, value):
        """An item about ada, as another release might write it."""
        with self.location.open(write=True) as store:
            key, own = store.require_person("ada").key, Membership.required(store)
            (edit := Edit(own, key, "", store.site.items(key))).write(kind, detail, value)
            Ledger(store, own).merge(edit.written)


@pytest.fixture
def site(cli, finger, monkeypatch):
    """Three doors that know ada, and hear each other only when a test says so."""
    monkeypatch.setattr("fpedge.cli.main.pass_on_changes", lambda _: None)
    doors = [Door(name, cli, finger) for name in ("desk", "front", "back")]
    doors[0].enrol("ada", 0)
    found_site(*(door.location for door in doors))
    return doors


def settle(site):
    for _ in range(2):
        exchange_all(*(door.location for door in site))


def test_two_people_of_one_name_stay_two_and_are_reported(site):
    desk, front, back = site
    front.enrol("kim", 1, "--until 2020-01-01"), back.enrol("kim", 2)
    settle(site)
    assert (desk.opens(1), desk.opens(2)) == (False, True)
    assert "2 people are called kim" in desk("people").err + desk("doctor").out
    assert "could be id:" in desk("delete kim").err


def test_a_revoked_doors_deletion_gives_no_rank(site):
    desk, front, back = site
    back("delete ada -f right-index"), back("delete ada")
    front.hear(back)
    front.enrol("ada", 0, "--until 2999-01-01")
    with desk.location.open(write=True) as store:
        member_changes.revoke(store, "back")
        published, founder = (own := Membership.required(store)).member_list.published, own.founder
    with front.location.open(write=True) as store:
        member_changes.take_in(store, published, envelope_in(published, founder))
    settle(site[:2])
    for row in desk("people --json").objects:
        desk(f"people set id:{row['id']} --until 2020-01-01")
    front.hear(desk)
    assert not front.opens()


def test_an_edit_does_not_undo_the_role_that_a_new_finger_got_elsewhere(site):
    desk, front, _ = site
    desk("people set ada --signal right-index"), front("delete ada -f right-index")
    settle(site)
    desk.enrol("ada", 0, "--role signal"), front("people set ada --id 7")
    settle(site)
    assert not any(door.opens() for door in site)


def test_suspending_again_beats_a_resumption_elsewhere(site):
    desk, front, _ = site
    desk("people set ada --suspend")
    settle(site)
    front("people set ada --resume"), desk("people set ada --suspend")
    settle(site)
    assert not any(door.opens() for door in site)


def test_a_limit_of_a_later_release_is_kept_and_lets_nobody_in(site):
    desk, front, _ = site
    desk.sign("limit", "pin", json.encode(True))
    front.hear(desk)
    assert front("people set ada --until 2999-01-01").status == 0
    settle(site)
    assert not any(door.opens() for door in site)
    assert "a change to ada (pin) cannot be read" in desk("people").err


@pytest.mark.parametrize("slot", [("access", "until"), ("finger", "right-index")])
def test_an_unreadable_item_is_reported_and_stops_no_deletion(site, slot):
    desk, front, _ = site
    desk.enrol("ben", 1)
    settle(site)
    desk.sign(*slot, b"\xff not JSON"), desk("delete ben")
    front.hear(desk)
    assert (front.opens(0), front.opens(1)) == (False, False)
    assert "cannot be read here" in front("doctor").out
    front("people set ada --no-end"), front.enrol("ada", 0, "--replace")
    assert (front.opens(), front("people").err) == (True, "")


def test_a_door_that_leaves_keeps_the_groups_that_name_it(site):
    desk, front, _ = site
    desk("group porters --door front"), desk("people set ada --groups porters")
    front.hear(desk)
    assert front("site leave --yes").status == 0
    assert (front.opens(), desk.opens()) == (True, False)


def test_a_lost_standing_is_rebuilt_so_that_others_still_hear(site):
    desk, front, _ = site
    damage(front.location, "setting", "standing")
    assert "once it has heard" in front("delete --damaged").out
    front("people set ada --suspend")
    desk.hear(front)
    assert not desk.opens()


def test_lost_keys_to_the_site_say_to_rejoin(site):
    _, front, _ = site
    damage(front.location, "setting", "site")
    assert "rejoin" in front("delete --damaged").out
    assert front("people set ada --suspend").status == front("doctor").status == 0


def test_a_lost_part_of_the_ledger_is_told_and_a_suspension_outlasts_it(site):
    desk, front, _ = site
    front("people set ada --suspend")
    damage(front.location, "shared")
    assert "had not passed on" in front("delete --damaged").out
    settle(site)
    assert (desk.opens(), front.opens()) == (False, False)


def test_a_door_on_a_blank_card_says_that_it_awaits_its_site(site, monkeypatch):
    _, front, _ = site
    monkeypatch.setenv("FPEDGE_RECOVERY_PHRASE", front("backup b --json").objects[0]["phrase"])
    shutil.rmtree("front")
    assert "ada may not enter until this door has heard" in front("restore b").out
    assert not front.opens()
    assert front("site trust-backup --yes").status == 0
    assert front.opens()
