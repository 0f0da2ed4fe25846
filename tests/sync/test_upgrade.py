"""A released site is upgraded one member at a time, while the others run the released code."""

from subprocess import PIPE

import pytest

from fakes.doors import eventually
from fakes.sites import Member, converged

ANN, BEN, CLEO, NEW = 0, 1, 6, 2


@pytest.fixture
def site(released_stores, release, broker, finger, request):
    """The desk and the front door are upgraded, and the back door is not."""
    desk, front, back = members = [Member(f"site/{name}") for name in ("desk", "front", "back")]
    back.environment = release.environment
    for member in members:
        request.addfinalizer(member.stop)  # noqa: PT021
        member.run("site", "broker", f"mqtt://127.0.0.1:{broker.port}")
    front.serve()
    return desk, front, back


def admitted(door, finger, *numbers):
    with door.start("verify", "--no-learn", *(finger(n)[4] for n in numbers), stdout=PIPE) as done:
        return [line.count('"result": "match"') for line in done.stdout]


def test_changes_cross_both_ways_and_nobody_gains_or_loses(site, finger):
    desk, front, back = site
    rows = {row["name"]: row for row in desk.run("site", status=4)}
    assert [name for name, row in rows.items() if row["upgrade"]] == ["back"]
    assert rows["back"]["unconfirmed"] == [{"user": "cleo", "change": "suspended"}]
    back.serve()
    converged(site)
    assert admitted(front, finger, ANN, BEN, CLEO) == [1, 1, 0]
    assert admitted(back, finger, ANN, BEN, CLEO) == [1, 0, 0]

    desk.run("people", "add", "dora", "--id", 7, "--groups", "everywhere")
    desk.run("enroll", "dora", *finger(NEW)[:4])
    desk.run("people", "rename", "Ann", "Anna")
    desk.run("people", "set", "anna", "--suspend")
    back.run("people", "set", "dora", "--until", "2999-01-01")
    back.run("delete", "ben")
    converged([front, back])
    for door in (front, back):
        assert admitted(door, finger, ANN, BEN, NEW) == [0, 0, 1]
    assert (front.person("id:7").end.year, front.person("ben")) == (2999, None)
    assert {row["where"][:4] for row in desk.run("log", "--site")} == {"desk", "fron", "back"}

    desk.run("delete", "anna")
    assert "Ann" not in [row["user"] for row in back.run("list")]


def test_a_rule_that_a_released_door_would_ignore_waits_for_it(site, cli, monkeypatch):
    desk, front, back = site
    eventually(lambda: sum(row["upgrade"] for row in desk.run("site", status=4)) == 1)
    monkeypatch.setattr("fpedge.cli.location.catch_up", lambda _: None)
    for rule in (
        "door lockdown",
        "door lockdown --door back",
        "door pin on --door back",
        "door hold --for 1m --door back",
        "holiday add 2099-01-01",
        "group porters --pin",
        "schedule feasts holidays",
        "schedule guarded daily --pin",
        "people set ann --output right-index=main",
    ):
        assert "back would not enforce" in cli("--store", desk.name, *rule.split()).err
    desk.run("door", "pin", "on", "--door", "front")
    eventually(lambda: front.run("door")[0]["pin"])
    limit = "people", "set", "ann", "--from", "2999-01-01"
    assert "back would not enforce it" in desk.run(*limit, status=4)[0]["error"]
    back.environment = {}
    back.serve()
    eventually(lambda: back.person("cleo").suspensions)
    converged(site[1:])
    desk.run(*limit)
    assert back.person("ann").start
    assert not any(row["upgrade"] for row in desk.run("site"))


def test_a_released_door_does_not_lift_the_limits_of_someone_with_no_finger(site, finger):
    desk, front, back = site
    back.serve()
    desk.run("people", "add", "dora", "--groups", "porters", "--suspend")
    back.run("enroll", "dora", *finger(NEW)[:4])
    converged([front, back])
    assert front.holds("dora")
    assert (front.person("dora").groups, front.person("dora").suspensions) == (
        ("porters",),
        {"hand"},
    )
    assert admitted(back, finger, NEW) == [0]
