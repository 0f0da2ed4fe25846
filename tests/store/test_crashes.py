"""Killed at any moment, out of disk or racing another writer, the store keeps its word."""

import pytest


@pytest.fixture
def torment(finger, trial):
    return lambda *arguments: trial("torment", *arguments, *(finger(n)[0] for n in range(4)))


def test_kills_lose_no_confirmed_change(torment):
    tally = torment("kill", "200")
    for command in ("enroll", "delete", "rotate", "restore"):
        assert min(tally[f"{command} stopped, {end}"] for end in ("undone", "done")) > 0


def test_a_full_disk_changes_all_or_nothing(torment):
    tally = torment("fill", "80")
    for command in ("enroll", "delete", "rotate", "restore"):
        assert tally[f"{command} stopped, undone"] > 0


def test_two_writers_lose_nothing(torment):
    assert torment("race", "60") == {"kept": 120}
