"""Small networks, trained and exported through the command."""

import json
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace

import numpy as np
import pytest
import torch

import fpedge
from fpedge.inference.loading import current_manifest
from fpedge.inference.manifest import SHIPPED
from fpedge.synthetic import grow_finger, take_impression
from fpedge_training import checkpoints, loop
from fpedge_training.minutiae_lesson import _answers, transposed, turned
from fpedge_training.stages import TRAINERS

TINY = """
[minutiae]
steps = 6
batch = 4
fingers = 4
widths = [8, 8, 8]
crop = 64
[descriptor]
steps = 4
batch = 2
fingers = 4
widths = [8, 8]
twins = 2
[embedding]
fingers = 4
[export]
images = 4
"""
# Enough to find minutiae, which the descriptor needs in order to learn at all.
SMALL = """
[minutiae]
steps = 500
batch = 6
rate = 0.01
fingers = 24
widths = [16, 16, 16]
crop = 96
[descriptor]
steps = 40
batch = 8
rate = 0.01
fingers = 32
widths = [16, 16]
[slim_minutiae]
steps = 600
batch = 6
rate = 0.01
fingers = 24
crops = 30
widths = [16, 16, 16]
depths = [1, 1, 1, 1, 0, 1]
[rescorer]
steps = 60
batch = 32
fingers = 24
[embedding]
fingers = 24
[export]
images = 8
"""


def weights(run, name="minutiae"):
    return torch.cat([t.flatten() for t in checkpoints.require(run, name)["network"].values()])


@pytest.fixture
def tiny(tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    return ["--config", tmp_path / "tiny.toml"]


def test_two_processes_train_networks_that_export_and_match(cli, finger, tmp_path, monkeypatch):
    (tmp_path / "small.toml").write_text(SMALL)
    (tmp_path / "set").mkdir()
    for path in [path for number in range(6) for path in finger(number)]:
        shutil.copy(path, tmp_path / "set")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    training = ["-m", "fpedge", "train", "all", "run", "set", "--config", "small.toml", "--json"]
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    done = subprocess.run([*torchrun, "--local-addr=127.0.0.1", *training], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()

    *trained, exported = map(json.loads, done.stdout.splitlines())
    assert [line["network"] for line in trained] == list(TRAINERS)
    assert "2 process" in exported["training"]["minutiae"]["hardware"]
    assert exported["parity"]["fp32"]["minutiae_kept"] > 0.99
    assert exported["parity"]["int8"]["eer"] < 0.3  # chance is 0.5

    shipped = fpedge.extract(finger(0)[0])
    monkeypatch.setenv("FPEDGE_MODELS", str(tmp_path / "run" / "models"))
    assert fpedge.extract(finger(0)[0]).generation == exported["generation"] != shipped.generation


def test_an_interrupted_run_resumes_to_the_same_weights(cli, tiny, tmp_path, monkeypatch):
    assert cli("train", "minutiae", "whole", *tiny).status == 0
    save = checkpoints.save

    def save_then_interrupt(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "CHECKPOINT_STEPS", 2)
        patch.setattr(checkpoints, "save", save_then_interrupt)
        assert cli("train", "minutiae", "broken", *tiny).status == 4
    assert not weights(tmp_path / "broken").equal(weights(tmp_path / "whole"))
    assert "2/6" in cli("train", "minutiae", "broken", *tiny).err
    assert weights(tmp_path / "broken").equal(weights(tmp_path / "whole"))


def test_a_run_started_from_the_networks_in_use_keeps_their_descriptors(cli, tmp_path):
    assert cli("train", "start", "run").status == 0
    assert cli("train", "descriptor", "run").status == 0
    kept = checkpoints.require(tmp_path / "run", "descriptor")
    assert current_manifest().generation in kept["generations"]
    assert "Give a new folder" in cli("train", "start", "run").err


def test_a_run_is_not_continued_with_other_settings(cli, tiny):
    cli("train", "minutiae", "run", *tiny)
    assert "other settings" in cli("train", "minutiae", "run").err


def test_the_descriptor_needs_a_minutiae_network_that_has_learnt(cli, tiny):
    assert "fpedge train minutiae run" in cli("train", "descriptor", "run", *tiny).err
    assert "finds too few minutiae" in cli("train", "all", "run", *tiny).err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[minutiae]\nstep = 5", "no setting minutiae.step"),
        ("[minutiae]\nsteps = 0", "must be positive"),
        ("[minutiae]\nwidths = [8]", "look like"),
        ("[minutiae]\ncrop = 100", "multiple of 16"),
        ("seed = ", "Invalid value"),
    ],
)
def test_a_bad_setting_is_named(cli, tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    outcome = cli("train", "minutiae", "run", "--config", "bad.toml")
    assert outcome.status == 4
    assert cause in outcome.err


def test_the_default_settings_trained_the_shipped_networks(cli):
    defaults = tomllib.loads(cli("train", "config").out)
    for name, history in json.loads((SHIPPED / "manifest.json").read_text())["training"].items():
        assert history["settings"] == {"seed": defaults["seed"], **defaults[name]}
        assert history["steps_done"] == defaults[name].get("steps", 0)


@pytest.mark.parametrize("target", ["heat", "squares"])
def test_a_mirrored_crop_has_the_answers_of_a_mirrored_print(target):
    seen = take_impression(np.random.default_rng(0), grow_finger(1), (160, 160))
    x, y, direction = seen.minutiae.T
    mirrored = replace(
        seen,
        mask=seen.mask[::-1, ::-1].T.copy(),
        ridges=seen.ridges[::-1, ::-1].T.copy(),
        minutiae=np.column_stack([159 - y, 159 - x, -np.pi / 2 - direction]),
    )
    answers = torch.from_numpy(_answers(seen, 1, target))[None]
    found = transposed(*turned(torch.zeros(1, 1, 4, 4), answers))[1][0]
    assert found.numpy() == pytest.approx(_answers(mirrored, 1, target), abs=1e-4)
