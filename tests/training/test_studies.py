"""Each study in its quick form, on generated prints."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from fpedge.inference.loading import current_manifest
from fpedge.recognition.finger_names import FINGERS
from fpedge.synthetic.samples import sample_images
from fpedge_training import checkpoints
from fpedge_training.labelled import read_labelled
from fpedge_training.squares import as_heat, draw_squares
from fpedge_training.studies.attackers import with_intervals


@pytest.fixture
def study(cli, finger):
    for name, numbers in (("one", range(3)), ("other", range(3, 5))):
        Path(name).mkdir()
        for path in (path for number in numbers for path in finger(number)[:3]):
            shutil.copy(path, name)

    def run(name, *arguments):
        outcome = cli("train", "study", name, *arguments, "one", "other", "--quick", "--json")
        assert outcome.status == 0, outcome.err
        (found,) = outcome.objects
        assert all(Path(plot).read_bytes().startswith(b"\x89PNG") for plot in found["plots"])
        assert Path(f"study-{name}/tables.md").read_text().count("## ") == len(found["tables"])
        return list(found["tables"].values())

    return run


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Here "women" have much coarser ridges, so there is something to find. One print is twice."""
    images, rows = [], []
    for number in range(48):
        person, margin = number // 3, 55 * (number // 3 % 2)
        image = sample_images(100 + number, 1)[0][margin : 360 - margin, margin : 320 - margin]
        images.append(cv2.resize(image, (128, 140), interpolation=cv2.INTER_AREA))
        rows.append((person, "FM"[person % 2], FINGERS[number % 3]))
    images[-1] = images[0]
    people, sexes, fingers = zip(*rows, strict=True)
    path = tmp_path_factory.mktemp("labelled") / "prints.npz"
    np.savez(path, image=images, person=people, sex=sexes, finger=fingers)
    return path


def test_minutiae(study):
    (rows,) = study("minutiae")
    assert len(rows) == 6
    assert len({row["Parameters"] for row in rows}) == 5
    assert checkpoints.require(Path("study-minutiae/runs/refined"), "minutiae")["real"]


def test_squares_are_read_back_as_the_minutiae_that_drew_them():
    minutiae = np.array([[20.0, 33], [50, 9]])
    logits = np.vstack(
        [20 * draw_squares(minutiae, 16, 16).astype("f") - 10, np.zeros((1, 16, 16))]
    )
    heat = 1 / (1 + np.exp(-as_heat(lambda _: (logits[None], None))(None)[0][0, 0]))
    down, across = np.mgrid[:16, :16] * 4 + 1.5
    assert heat.sum() == pytest.approx(2, abs=0.01)
    assert [(heat * across).sum(), (heat * down).sum()] == pytest.approx([70, 42], abs=0.2)


def test_embeddings(study):
    sizes, branches, enhancement, poses = study("embeddings", "--capacitive", "other")
    assert [(row["Size"], row["Operations"]) for row in sizes[::6]] == [(32, 63), (2048, 4095)]
    assert [row["Size"] for row in branches] == [512, 100, 512]
    assert (len(enhancement), len(poses)) == (2, 4)
    assert poses[0]["Optical EER, %"] == branches[-1]["Optical EER, %"] < 35
    assert "Capacitive EER, %" in sizes[0]


def test_skin(study):
    methods, pixels, likeness = study("skin")
    accuracy = {row["Method"]: row["Accuracy, %"] for row in methods}
    assert accuracy["UC-FLEM, SMOTE"] > accuracy["Always the commonest"]
    assert "CNN on orientation maps" in accuracy
    assert pixels[0]["Binarised"] <= pixels[0]["Rotated"] < pixels[0]["Orientation fields"]
    assert likeness[0]["Binarised"] < likeness[0]["Orientation maps"]


def test_privacy(study, labelled):
    data, accuracies, areas, _, _, best, fingers, leaks, erasure = study(
        "privacy", labelled, "--enlarge", 2.2
    )
    assert (data[0]["People"], data[0]["Duplicates removed"]) == (16, 2)
    assert (len(accuracies), len(areas[0]) - 1, len(fingers)) == (6, 9, 3)
    assert [row["Split by"] for row in best] == ["person", "person", "finger", "finger"]
    assert {"Image", "Embedding", "Descriptors", "The HFOM that is kept"} < {
        r["From"] for r in leaks
    }
    assert erasure[0]["AUC"][0] > max(0.8, erasure[-1]["AUC"][0])


def test_an_interval_counts_people_and_not_their_fingers():
    rng, people = np.random.default_rng(0), np.arange(40).repeat(10)
    said, female = rng.normal(size=40)[people], people % 2
    wide, narrow = (
        with_intervals(said, female, unit, 200)["AUC"] for unit in (people, np.arange(400))
    )
    assert wide[2] - wide[1] > 2 * (narrow[2] - narrow[1])


def test_erasure_changes_the_embedding_alone(cli, labelled):
    Path("few.toml").write_text("[erase]\ndirections = 3")
    assert cli("train", "erase", "run", labelled, "--config", "few.toml").status == 0
    shipped = checkpoints.unbundle(current_manifest())
    ours = {name: checkpoints.require(Path("run"), name) for name in shipped}
    assert [name for name in ours if ours[name].get("real")] == ["embedding"]
    change = ours["embedding"]["network"]["weight"] - shipped["embedding"]["network"]["weight"]
    assert torch.linalg.matrix_rank(change, rtol=1e-3) == 3


def test_labelled_prints_may_be_a_folder_and_a_bad_file_is_named(cli, labelled):
    arrays, _ = np.load(labelled), Path("prints").mkdir()
    for image, *names in zip(*arrays.values(), strict=True):
        cv2.imwrite("prints/{}__{}_{}_finger.BMP".format(*names), image)
    assert len(read_labelled(Path("prints"), 99, None).images) == 46
    Path("bad.npz").write_text("not arrays")
    assert "study privacy --help" in cli("train", "erase", "run", "bad.npz").err
