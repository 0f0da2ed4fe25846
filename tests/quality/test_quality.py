"""The score, the skin and the hint; and that none of them turns an owner away."""

import csv
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from fpedge.fingerprints.sample import Sample
from fpedge.quality.assessment import POOR
from fpedge.quality.skin import CONDITIONS
from fpedge.synthetic import grow_finger, take_impression
from fpedge.synthetic.samples import endless_touches, sample_images
from fpedge_sensors.simulators import simulate
from fpedge_training.oversampling import MOST_DRIFT, balance, divergence
from fpedge_training.skin_fit import fit_skin, flatten

MOISTURE = {"dry": -1.4, "standard": -0.2, "wet": 1.0}


def saved(name, image):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    cv2.imwrite(name, image)
    return name


def prints_of(condition, count, folder=None):
    rng, grown = np.random.default_rng(1), grow_finger(5)
    moisture = MOISTURE[condition]
    return [
        saved(
            f"{folder or condition}/{n}.png",
            take_impression(rng, grown, (256, 256), moisture=moisture, steady=True).image,
        )
        for n in range(count)
    ]


def tip_of(image, radius=52):
    rows, columns = np.ogrid[-180:180, -160:160]
    return np.where(np.hypot(rows, columns) < radius, image, np.percentile(image, 90)).astype("u1")


def largest_poor_tip(image):
    """Found by trying, since a fixed size is poor on one processor and usable on another."""
    tips = (tip_of(image, radius) for radius in range(70, 30, -1))
    return next(tip for tip in tips if 0 < Sample.read(tip).quality.score < POOR)


@pytest.mark.parametrize(("condition", "hint"), [("dry", "Press harder"), ("wet", "Wipe")])
def test_generated_skin_is_named_with_its_hint(cli, condition, hint):
    rows = cli("quality", "--json", *prints_of(condition, 20)).objects
    assert sum(row["condition"] == condition for row in rows) >= 16
    assert sum(hint in str(row["hint"]) for row in rows) >= 12


def test_real_skin_agrees_with_the_model_labels(cli, shared):
    with (Path(__file__).parents[1] / "data" / "skin-labels.csv").open() as file:
        labels = list(csv.DictReader(file))
    rows = cli("quality", "--json", *(shared(f"data/{row['image']}") for row in labels)).objects
    right = [
        row["condition"] == label["condition"] for row, label in zip(rows, labels, strict=True)
    ]
    assert np.mean(right) >= 0.85


def test_each_image_gets_one_verdict_in_order(cli, finger, blank):
    small = saved("small.png", tip_of(sample_images(1, 1)[0]))
    outcome = cli("quality", finger(1)[0], small, blank, "absent.png", "--json")
    assert [row["usable"] for row in outcome.objects] == [True, False, False, False]
    assert [row["hint"] is None for row in outcome.objects] == [True, False, False, False]
    good, poor, *rest = (row["score"] for row in outcome.objects)
    assert (100 >= good > 80, 45 > poor > 0, rest) == (True, True, [0, 0])
    assert [cli("quality", one).status for one in (finger(1)[0], small, "absent.png")] == [0, 3, 4]


@pytest.mark.parametrize(
    ("shift", "hint"), [((0, 190), "up"), ((0, -190), "down"), ((170, 0), "sideways")]
)
def test_a_misplaced_finger_is_told_where_to_go(cli, shift, hint):
    move = np.column_stack([np.eye(2), shift])
    moved = cv2.warpAffine(sample_images(1, 1)[0], move, (320, 360), borderValue=230)
    assert f"Move the finger {hint}" in cli("quality", saved("moved.png", moved)).out


def test_a_poor_capture_can_match_but_never_fails(cli, finger):
    cli("enroll", "ann", *finger(1)[:4])
    tips = [saved(f"{n}.png", largest_poor_tip(sample_images(n, 5)[4])) for n in (1, 2)]
    assert [cli("quality", tip).status for tip in tips] == [3, 3]
    rows = cli("verify", "--json", *tips, finger(2)[4]).objects
    assert [row["result"] for row in rows] == ["match", "retry", "no-match"]
    assert all(row["condition"] in CONDITIONS and row["quality"] > 0 for row in rows)


def test_a_small_finger_enrols_with_more_touches(cli):
    with simulate("r307", map(tip_of, endless_touches(1, seed=0))) as module:
        (row,) = cli("enroll", "ann", "--json", "--reader", module.port).objects
        assert 4 < row["impressions"] <= 8
    with simulate("r307", map(tip_of, endless_touches(1, seed=1))) as module:
        assert cli("verify", "--reader", module.port).status == 0


def test_the_device_needs_no_scikit_learn(finger):
    script = f"""
import sys
sys.modules["sklearn"] = sys.modules["torch"] = None
from fpedge.cli.main import run
sys.exit(run(["quality", {str(finger(1)[0])!r}]))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.fixture
def points():
    labels = np.repeat([0, 1, 2], [40, 200, 80])
    noise = np.random.default_rng(0).normal(size=(len(labels), 6))
    return (noise + labels[:, None] * [1, 0.5, 0, 0, 1, 0]).astype(np.float32), labels


def test_oversampling_balances_without_copies_or_drift(points):
    features, labels = points
    grown, more = balance(features, labels, np.random.default_rng(0))
    assert np.bincount(more).min() >= 2 * 40
    assert len(np.unique(grown, axis=0)) == len(grown)
    for label in range(3):
        assert divergence(grown[more == label], features[labels == label]) <= MOST_DRIFT + 1e-4


def test_the_exported_tables_vote_as_scikit_learn_does(points):
    phases, trusted = fit_skin(*points, seed=0)
    unseen = np.random.default_rng(1).normal(0.7, 1.2, (400, 6)).astype(np.float32)
    first, second = ([layer.predict(unseen) for layer in layers] for layers in phases)
    assert 0 < (first[0] != first[1]).sum() < 200
    due, model = np.where(first[0] == first[1], first[0], second[trusted]), flatten(phases, trusted)
    assert [model.classify(one) for one in unseen] == [CONDITIONS[n] for n in due]


def test_a_users_own_labels_train_a_model_that_is_used(cli, monkeypatch):
    for condition, called in zip(CONDITIONS, ["Wet", "standard", "DRY"], strict=True):
        assert cli("train", "skin", "run", ".").status == 4
        wet = prints_of(condition, 25, called)
    assert cli("train", "skin", "run", ".", "--json").objects[0]["accuracy"] > 0.7
    monkeypatch.setenv("FPEDGE_SKIN_MODEL", "run/skin.npz")
    assert sum(row["condition"] == "dry" for row in cli("quality", "--json", *wet).objects) > 20
    monkeypatch.setenv("FPEDGE_SKIN_MODEL", wet[0])
    assert "FPEDGE_SKIN_MODEL" in cli("quality", wet[0]).err


def test_the_skin_model_trains_on_generated_prints(cli):
    Path("few.toml").write_text("[skin]\nfingers = 40")
    assert (
        cli("train", "skin", "run", "--config", "few.toml", "--json").objects[0]["accuracy"] > 0.6
    )
