"""No output is on without a logged reason, through summer time, lost clocks and restarts."""


def test_a_simulated_year(trial):
    tally = trial("year", 0, 30)
    for name in (
        "looks: pulse",
        "looks: hold",
        "looks: schedule",
        "lock_down",
        "reboot",
        "restart",
    ):
        assert tally[name] > 20
