"""Adapt the networks, install them, and go back."""

import json
import shutil
from pathlib import Path

import pytest

import fpedge
from fakes.doors import Hands, running_door
from fakes.networks import other_networks
from fpedge.evaluation.dataset import all_scores
from fpedge.inference.manifest import SHIPPED

BRIEF = "[adapt]\nsteps = 5\nbatch = 8\nfingers = 8\n[export]\nimages = 8\n"


def generation(cli):
    return next(row["generation"] for row in cli("model", "--json").objects if row["in_use"])


def test_installing_and_going_back_keep_everyone_enrolled(cli, finger, tmp_path):
    cli("enroll", "ann", *finger(0)[:4])
    shipped, hands = generation(cli), Hands()
    assert "nothing to go back to" in cli("model", "rollback").err
    with running_door() as door:
        assert cli("model", "install", other_networks(tmp_path / "mine", 1)).status == 0
        shutil.rmtree(tmp_path / "mine")
        assert fpedge.extract(finger(0)[0]).generation == generation(cli) != shipped
        assert cli("enroll", "ben", *finger(1)[:4]).status == 0
        assert [door.touch(hands(n)) for n in range(3)] == ["opened", "opened", "unknown"]
        assert cli("model", "rollback").status == 0
        assert generation(cli) == shipped
        assert [door.touch(hands(n)) for n in range(3)] == ["opened", "opened", "unknown"]


def edit(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def swap_networks(folder):
    shutil.copy(folder / "embedding.int8.onnx", folder / "descriptor.int8.onnx")
    (folder / "descriptor.int8.tflite").unlink()
    edit(folder, lambda m: m["sha256"].pop("descriptor.int8.tflite"))
    edit(
        folder,
        lambda m: m["sha256"].update({"descriptor.int8.onnx": m["sha256"]["embedding.int8.onnx"]}),
    )


def curve(knots, tail):
    curves = {name: {"knots": knots, "tail": tail} for name in ("curve", "rescored")}
    return lambda folder: edit(folder, lambda m: m["calibration"].update(curves))


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda folder: (folder / "minutiae.fp16.onnx").write_bytes(b"x"), "missing or damaged"),
        (lambda folder: edit(folder, lambda m: m["contract"].update(dpi=250)), "another version"),
        (lambda folder: edit(folder, lambda m: m["sha256"].update({"../keys": ""})), "no network"),
        (swap_networks, "do not keep the contract"),
        (curve([0.1, 0.2, 0.3], 0.1), "too lenient"),
        (curve([100, 200, 300], 100), "matched only"),
        (curve([3, 2, 1], 1), "must rise"),
    ],
)
@pytest.mark.usefixtures("one_core")
def test_networks_that_fail_a_check_are_never_used(cli, tmp_path, harm, cause):
    harm(folder := shutil.copytree(SHIPPED, tmp_path / "mine"))
    outcome = cli("model", "install", folder)
    assert (outcome.status, len(cli("model", "--json").objects)) == (4, 1)
    assert cause in outcome.err


@pytest.mark.usefixtures("one_core")
def test_one_pair_of_strangers_at_50_is_enough_to_refuse(cli, monkeypatch):
    def with_a_false_match(*arguments):
        scores = all_scores(*arguments)
        scores[0, 2] = scores[2, 0] = 50
        return scores

    monkeypatch.setattr("fpedge.evaluation.vetting.all_scores", with_a_false_match)
    assert "strangers scored 50" in cli("model", "install", SHIPPED).err


def test_adapted_networks_are_measured_on_other_fingers_and_no_more_lenient(cli, finger):
    Path("mine").mkdir()
    Path("brief.toml").write_text(BRIEF)
    for number in range(6):
        assert number < 2 or "6 or more fingers" in cli("train", "adapt", "mine").err
        for path in finger(number)[:3]:
            shutil.copy(path, "mine")
    (found,) = cli("train", "adapt", "mine", "--config", "brief.toml", "--json").objects
    assert (found["fingers_taught"], found["fingers_apart"]) == (4, 2)
    assert found["after"]["margin"] > 3
    assert found["after"]["best_stranger"] < 50
    ours, shipped = (
        json.loads((f / "manifest.json").read_text()) for f in (Path("adapted/models"), SHIPPED)
    )
    assert ours["generation"] != shipped["generation"]
    assert ours["calibration"]["curve"]["tail"] >= shipped["calibration"]["curve"]["tail"]
    assert "learned from real prints" in Path("adapted/models/MODEL_CARD.md").read_text()
    assert cli("model", "install", "adapted").status == 0
