"""The shipped models on public sets of real prints."""

import numpy as np
import pytest

SETS = ["fvc2000-db2", "fvc2000-db3", "fvc2002-db1", "fvc2004-db1", "uareu"]


def test_error_rates(cli, shared):
    *sets, mean = cli("eval", "--json", *(shared(f"data/{name}") for name in SETS)).objects
    assert mean["eer"]["value"] <= 0.004
    assert mean["fnmr_at_fmr_0.001"]["value"] <= 0.008
    assert sum(one["failures_to_extract"] for one in sets) == 0
    assert sum(one["door"]["wrong_finger"] for one in sets) == 0
    pairs = [one["non_mated_pairs"] for one in sets]
    assert np.average([one["fmr_at_score_40"] for one in sets], weights=pairs) <= 3e-4


@pytest.mark.parametrize("name", SETS[:4])
def test_a_door_knows_its_owners_and_no_strangers(cli, shared, name):
    def impressions(fingers, numbers):
        return [shared(f"data/{name}/{finger}_{n}.png") for finger in fingers for n in numbers]

    owners, strangers = range(101, 108), range(108, 111)
    for owner in owners:
        assert cli("enroll", owner, *impressions([owner], range(1, 5))).status == 0
    attempts = cli("verify", "--json", *impressions(owners, range(5, 9))).objects
    admitted = [row for row in attempts if row["result"] == "match"]
    assert len(admitted) >= len(attempts) - 1
    assert all(f"/{row['user']}_" in row["image"] for row in admitted)
    others = cli("verify", "--json", *impressions(strangers, range(1, 9))).objects
    assert {row["result"] for row in others} == {"no-match"}
