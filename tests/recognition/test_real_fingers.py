"""The shipped models on public sets of real prints."""

from dataclasses import asdict
from itertools import product

import cv2
import numpy as np
import pytest
from scipy.stats import poisson

import fpedge
from fpedge.evaluation.conditions import Conditions
from fpedge.evaluation.dataset import read_dataset, run_trial
from fpedge.evaluation.door import run_door
from fpedge.evaluation.rates import Pairs
from fpedge.imaging.files import load_scan
from fpedge.inference.loading import current_manifest, current_networks

SETS = ["fvc2000-db2", "fvc2000-db3", "fvc2002-db1", "fvc2004-db1", "uareu"]


@pytest.mark.parametrize("backend", ["onnxruntime", "litert"])
def test_error_rates(cli, shared, backend):
    folders = [shared(f"data/{name}") for name in SETS]
    *sets, mean = cli("eval", "--json", "--no-tail", "--backend", backend, *folders).objects
    assert mean["eer"]["value"] <= 0.004
    assert mean["fnmr_at_fmr_0.001"]["value"] <= 0.008
    assert sum(one["failures_to_extract"] for one in sets) == 0
    assert sum(one["door"]["wrong_finger"] for one in sets) == 0
    assert mean["fnmr_after_discard"] <= mean["fnmr_at_score_50"] / 2
    assert sets[-1]["false_matches"]["own_fingers"]["pairs"] == 17_920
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


def read_set(shared, name):
    dataset = read_dataset(shared(f"data/{name}"))
    return [load_scan(path).pixels for path in dataset.files], dataset.fingers


@pytest.mark.parametrize("zoom", [0.6, 0.7])
@pytest.mark.parametrize("name", ["fvc2000-db2", "fvc2002-db1"])
def test_strangers_with_ridges_as_fine_as_a_childs_do_not_match(shared, name, zoom):
    images, fingers = read_set(shared, name)
    small = [cv2.resize(i, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA) for i in images]
    scores = current_manifest().scorer.among(list(map(fpedge.extract, small)), needed=50)
    pairs = Pairs(scores, fingers)
    assert pairs.scores[~pairs.mated].max() < 50 < np.percentile(pairs.scores[pairs.mated], 5)


@pytest.fixture(params=SETS[:4])
def door(request, cli, shared):
    """Ten fingers' images, eight each, of which the first four are enrolled under their number."""
    for number in range(10):
        paths = [shared(f"data/{request.param}/{101 + number}_{n}.png") for n in range(1, 5)]
        assert cli("enroll", number, *paths).status == 0
    return read_set(shared, request.param)[0]


def verdicts(cli, images):
    for n, image in enumerate(images):
        cv2.imwrite(f"{n}.png", image)
    return cli("verify", "--json", *(f"{n}.png" for n in range(len(images)))).objects


@pytest.mark.parametrize("contrast", [1, 0.1])
def test_an_owners_print_or_residue_beside_another_finger_is_not_accepted(cli, door, contrast):
    owners = [(255 - contrast * (255 - image)).astype(np.uint8) for image in door[4::8]]
    frames = [np.hstack([owner, door[8 * n - 3][:, ::-1]]) for n, owner in enumerate(owners)]
    assert "match" not in [row["result"] for row in verdicts(cli, frames)]


@pytest.mark.parametrize("zoom", [0.8, 1.25])
def test_a_wrong_resolution_matches_or_is_diagnosed(cli, door, zoom):
    rows = verdicts(cli, [cv2.resize(image, None, fx=zoom, fy=zoom) for image in door[4::8]])
    served = [row["user"] == str(n) or "--dpi" in str(row["hint"]) for n, row in enumerate(rows)]
    assert sum(served) >= 9


def test_a_small_sensor(cli, shared):
    folders = [shared(f"data/{name}") for name in SETS[:4]]
    *sets, _ = cli("eval", "--json", "--no-tail", "--crop", 192, "--bits", 4, *folders).objects
    doors, eers = [one["door"] for one in sets], [one["eer"]["value"] for one in sets]

    # The last set has ten times their pairs, so only its scores of 30 or more are made exact.
    dataset, manifest = read_dataset(shared(f"data/{SETS[4]}")), current_manifest()
    trial = run_trial(dataset, current_networks(), conditions=Conditions(crop=192, bits=4))
    pairs = Pairs(manifest.scorer.among(trial.templates, needed=30), dataset.fingers)
    impostors = pairs.impostors(dataset.people)
    doors.append(asdict(run_door(trial, manifest)))
    # The EER is never above the larger of the two error rates at any one threshold.
    eers.append(max((pairs.scores[pairs.mated] < 30).mean(), (impostors["all"] >= 30).mean()))

    assert np.mean([door["accepted"] / door["attempts"] for door in doors]) >= 0.96
    assert np.mean(eers) <= 0.02
    assert sum(door["wrong_finger"] for door in doors) == 0
    for (group, scores), score in product(impostors.items(), (30, 40, 50, 60)):
        most = len(scores) * 10 ** (-score / 10)
        if (group, score) == ("own_fingers", 30):
            # The calibration is fitted to touch its worst group, which is this one. So 17.9 is the
            # count to expect, and a processor's rounding moves it either way. A Poisson count of
            # that mean stays within 25 nineteen times in twenty. Pairs that share a finger would
            # spread it further, so this errs on the strict side.
            most = poisson.ppf(0.95, most)
        assert (scores >= score).sum() <= most
