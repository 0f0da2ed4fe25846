"""A record improves with use, within bounds, and cannot be carried off to another finger."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import fpedge
from fpedge.fingerprints.template_update import MOST_LEARNED, TemplateUpdate, apply_updates
from fpedge.inference.loading import current_manifest
from fpedge.recognition.layout import lay_out
from fpedge.recognition.mosaic import mosaic
from fpedge.store import Location
from fpedge.synthetic.samples import sample_images

STORE = ["--store", "store"]


@pytest.fixture
def touches(cli, tmp_path, monkeypatch):
    """Ann is enrolled from the middle of one impression; these are parts of eight more."""
    monkeypatch.setenv("FPEDGE_KEY_FILE", str(tmp_path / "keys"))
    for n, image in enumerate(sample_images(1, 9)):
        top = 10 + 150 * (n % 2) if n else 85
        Image.fromarray(image[top : top + 192, 64:256]).save(f"{n}.png")
    assert cli("enroll", "ann", "0.png", *STORE).status == 0
    return [f"{n}.png" for n in range(1, 9)]


def opened(tmp_path, **how):
    return Location.within(tmp_path).open(**how)


def update(record, image):
    return TemplateUpdate(record, ((current_manifest(), fpedge.extract(image)),), threshold=50)


def merged_from(templates):
    return mosaic(lay_out(templates, current_manifest().scorer.among(templates)))


def the_record(tmp_path):
    with opened(tmp_path) as store:
        (record,) = store.records(store.names("finger"))
    return record


def test_matches_are_learned_within_a_bound_and_the_originals_stay(cli, touches, tmp_path):
    enrolled = the_record(tmp_path)
    before = [
        row["score"] for row in cli("verify", "--json", "--no-learn", *touches, *STORE).objects
    ]
    assert the_record(tmp_path) == enrolled
    after = [cli("verify", "--json", touch, *STORE).objects[0]["score"] for touch in touches]
    assert np.mean(after) > np.mean(before)
    assert 0 < cli("list", "--json", *STORE).objects[0]["learned"] <= MOST_LEARNED
    assert replace(the_record(tmp_path), learned=()) == enrolled


def test_a_full_record_makes_room_for_a_new_view(cli, touches, tmp_path, monkeypatch):
    monkeypatch.setattr("fpedge.fingerprints.template_update.MOST_LEARNED", 1)
    held = []
    for touch in touches[:2]:
        assert cli("verify", touch, *STORE).status == 0
        held.append(the_record(tmp_path).learned)
    assert list(map(len, held)) == [1, 1]
    assert held[0] != held[1]


def test_learning_does_not_bring_back_a_deleted_finger(cli, touches, tmp_path):
    record = the_record(tmp_path)
    cli("delete", "ann", *STORE)
    with opened(tmp_path, write=True) as store:
        apply_updates(store, [update(record, touches[0])])
    assert cli("list", "--json", *STORE).objects == []


def test_a_store_that_cannot_be_written_still_opens_the_door(cli, touches):
    with closing(sqlite3.connect("store/store.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        outcome = cli("verify", *touches[:4], *STORE)
    assert outcome.status == 0
    assert "nothing was learned" in outcome.err


@pytest.mark.parametrize("owner", [1, 2, 3])
def test_a_stranger_cannot_drift_in_behind_the_owner(cli, finger, owner):
    theirs, ours = finger(owner + 1), finger(owner)
    for n in range(2):  # the left of the finger, so that the rest is there to be learned
        Image.open(ours[n]).crop((0, 0, 200, 360)).save(f"left{n}.png")
    cli("enroll", "ann", "left0.png", "left1.png")
    for step, seam in enumerate(range(300, 0, -20)):
        spliced = np.array(Image.open(ours[2 + step % 3]))
        spliced[:, seam:] = np.asarray(Image.open(theirs[0]))[:, seam:]
        Image.fromarray(spliced).save("spliced.png")
        cli("verify", "spliced.png")
        assert {row["result"] for row in cli("verify", "--json", *theirs).objects} == {"no-match"}
    assert cli("list", "--json").objects[0]["learned"] > 0


def test_a_strangers_print_teaches_nothing(touches, finger, tmp_path):
    record = the_record(tmp_path)
    assert update(record, finger(3)[0]).applied_to(record) == record
    assert update(record, touches[0]).applied_to(record).learned


def test_a_view_that_the_release_learned_unchecked_opens_nothing_alone(
    cli, touches, finger, tmp_path
):
    unchecked = replace(fpedge.extract(finger(3)[0]), texture=None).to_bytes()
    record = replace(the_record(tmp_path), learned=(unchecked,))
    with opened(tmp_path, write=True) as store:
        store.write_record(record)
    assert cli("verify", finger(3)[0], *STORE).status == 1


def test_a_mosaic_knows_more_than_any_of_its_parts():
    *images, probe = sample_images(2, 4)
    strips = [image[top : top + 190] for image, top in zip(images, (0, 85, 170), strict=True)]
    parts, whole = list(map(fpedge.extract, strips)), fpedge.extract(probe)
    merged = merged_from(parts)
    assert fpedge.Template.from_bytes(merged.to_bytes()) == merged
    assert np.ptp(merged.minutiae[:, 1]) > 190
    tip, joint = (fpedge.extract(strip) for strip in (probe[:170], probe[190:]))
    weakest = [min(fpedge.compare(view, end) for end in (tip, joint)) for view in (merged, *parts)]
    assert weakest[0] > max(50, *weakest[1:])
    stranger = fpedge.extract(sample_images(3, 1)[0])
    assert merged_from([whole, stranger]) is None
