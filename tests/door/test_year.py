"""No output is on without a logged reason, through summer time, lost clocks and restarts."""

import pytest


@pytest.mark.parametrize(("seed", "first_day"), [(1, "2027-03-18"), (2, "2027-10-21")])
def test_the_weeks_in_which_the_clocks_change(trial, seed, first_day):
    tally = trial("year", seed, 15, first_day, 21)
    for name in (
        "looks: pulse",
        "looks: hold",
        "looks: schedule",
        "lock_down",
        "reboot",
        "restart",
    ):
        assert tally[name]
