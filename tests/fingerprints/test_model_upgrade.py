"""New networks, and nobody enrols again."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import fpedge
from fakes.networks import other_networks
from fpedge.inference.loading import current_manifest
from fpedge.inference.manifest import SHIPPED
from fpedge.synthetic.samples import sample_images


@pytest.fixture
def upgrade(tmp_path, monkeypatch):
    def switch(seed):
        monkeypatch.setenv("FPEDGE_MODELS", str(other_networks(tmp_path / f"models{seed}", seed)))

    return switch


@pytest.fixture
def touches():
    for n, image in enumerate(sample_images(1, 14)):
        Image.fromarray(image).save(f"{n}.png")
    return [f"{n}.png" for n in range(14)]


def test_a_finger_is_carried_over_and_then_needs_only_the_new_networks(
    cli, finger, touches, upgrade, home, monkeypatch
):
    cli("enroll", "ann", *touches[:4])
    old = fpedge.extract(touches[0])
    upgrade(1)
    new = fpedge.extract(touches[0])
    assert fpedge.compare(new, replace(new, packed=old.packed)) < 40
    assert "1 still being carried over" in cli("doctor").out
    assert "already enrolled" in cli("enroll", "eve", touches[5]).err
    for touch in touches[4:12]:
        assert [cli("verify", image).status for image in (touch, finger(2)[0])] == [0, 1]
    assert "carried over" not in cli("doctor").out

    snapshot = next(home.rglob(f"before-{new.generation}"))
    assert "1 still being carried over" in cli("doctor", "--store", snapshot).out
    with monkeypatch.context() as patch:
        only_new = [current_manifest()]
        patch.setattr("fpedge.fingerprints.search.manifests_for", lambda *_: only_new)
        assert cli("verify", "--no-learn", *touches[12:]).status == 0
        assert "are missing" in cli("verify", "--store", snapshot, touches[12]).err
    monkeypatch.delenv("FPEDGE_MODELS")
    assert cli("verify", *touches[12:]).status == 0


def test_a_users_own_networks_stay_with_the_store_and_its_backup(
    cli, touches, upgrade, home, tmp_path, monkeypatch
):
    upgrade(1)
    cli("enroll", "ann", *touches[:4])
    monkeypatch.setenv("FPEDGE_RECOVERY_PHRASE", cli("backup", "b", "--json").objects[0]["phrase"])
    shutil.rmtree(tmp_path / "models1")
    shutil.rmtree(home)
    upgrade(2)
    assert cli("restore", "b").status == cli("verify", *touches[4:6]).status == 0


def test_a_later_release_finds_the_networks_that_it_keeps(
    cli, touches, upgrade, tmp_path, monkeypatch
):
    cli("enroll", "ann", *touches[:4])
    shutil.copytree(SHIPPED, tmp_path / "earlier" / current_manifest().generation)
    upgrade(1)
    monkeypatch.setattr("fpedge.inference.generations.SHIPPED", tmp_path / "models1")
    assert cli("verify", touches[4]).status == 4
    monkeypatch.setattr("fpedge.inference.generations.EARLIER", tmp_path / "earlier")
    assert cli("verify", touches[4]).status == 0


@pytest.mark.parametrize("owner", [1, 2, 3])
def test_a_stranger_is_not_carried_over_beside_the_owner(cli, finger, upgrade, owner):
    cli("enroll", "ann", *finger(owner)[:2])
    upgrade(1)
    theirs, ours = finger(owner + 1), finger(owner)
    for step, seam in enumerate(range(120, 260, 20)):
        spliced = np.array(Image.open(ours[2 + step % 3]))
        spliced[:, seam:] = np.asarray(Image.open(theirs[0]))[:, seam:]
        Image.fromarray(spliced).save("spliced.png")
        cli("verify", "spliced.png")
    assert "match" not in {row["result"] for row in cli("verify", "--json", *theirs).objects}
