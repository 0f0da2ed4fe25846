"""Groups and schedules."""

import pytest


def test_any_of_a_persons_groups_lets_them_in(cli, workshop, finger, clock):
    def opens(*hours):
        return [
            clock(f"2027-01-04T{h}:00") or cli("verify", finger(0)[4]).status == 0 for h in hours
        ]

    assert opens(10, 20, 23) == [True, False, False]
    cli("people", "set", "zoë smith", "--groups", "Staff;night")
    assert opens(10, 20, 23) == [True, False, True]
    cli("people", "set", "zoë smith", "--schedule", "nights")
    assert opens(10, 23) == [False, True]
    cli("people", "set", "zoë smith", "--groups", "none", "--any-hour")
    assert opens(10, 23) == [False, False]
    cli("people", "set", "zoë smith", "--groups", "everywhere")
    assert opens(20) == [True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["people", "set", "ben", "--groups", "staf"], "no group staf"),
        (["group", "staff", "--delete"], "is in the group"),
        (["schedule", "nights", "--delete"], "the group night"),
        (["group", "none", "--every-door"], "cannot be called"),
        (["group", "x", "--door", "front"], "only a site's doors"),
        (["group", "x"], "one of --door"),
    ],
)
def test_a_mistake_is_named(cli, workshop, arguments, cause):
    assert cause in cli(*arguments).err


def test_a_group_keeps_what_is_not_given_and_says_when_it_widens(cli, workshop):
    assert cli("group", "staff", "--every-door", "--json").objects[1]["schedule"] == "days"
    said = cli("group", "staff", "--any-hour").out
    assert (
        "widens the access of 1 person(s).\nZoë Smith may enter at every door at any hour" in said
    )
    assert "widens" not in cli("group", "staff", "--schedule", "days").out
    assert "widens" in cli("schedule", "days", "daily").out
