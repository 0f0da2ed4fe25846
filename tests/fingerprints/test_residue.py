"""What lay on the sensor before a touch opens nothing, and is never enrolled."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import fpedge
from fakes.doors import usual_location
from fpedge.access.events import Kind
from fpedge.admin.enrolment import Request, enrol
from fpedge.door.decider import Decider
from fpedge.door.recorder import Recorder
from fpedge.errors import FpedgeError
from fpedge.evaluation.residue_trials import residue, under_touch
from fpedge.fingerprints.recent_frames import RecentFrames
from fpedge.fingerprints.sample import Sample
from fpedge.inference.loading import current_manifest
from fpedge.store import Location, Record, Repository
from fpedge.store.touches import TOUCH, StoredTouch, add_touch
from fpedge.synthetic.sampler import Sampler
from fpedge.synthetic.samples import sample_images
from fpedge_sensors.reader import Capture
from fpedge_sensors.simulators import simulate

ANN, EVE = sample_images(1, 8), sample_images(2, 8)


def faint(image, contrast=0.3):
    return (255 - contrast * (255 - image.astype(float))).astype(np.uint8)


@pytest.fixture
def touch(cli):
    def verify(image, *more):
        with simulate("gt511", [image]) as module:
            return cli("verify", "--json", "--reader", module.port, *more).objects[0]

    return verify


@pytest.fixture
def ann(cli):
    with simulate("gt511", ANN) as module:
        assert cli("enroll", "ann", "--reader", module.port).status == 0


def decider_in(folder):
    recorder = Recorder(location := Location.within(folder))
    decider = Decider(location, recorder, Kind.OPENED)
    decider.recorder = recorder
    return decider


@pytest.fixture
def decider(tmp_path):
    samples = {str(n): Sample.read(ANN[n]) for n in range(4)}
    enrol(Location.within(tmp_path), Request("ann"), samples)
    return decider_in(tmp_path)


def shown(decider, image, idle=None):
    return decider.touch(Capture.of(image, (500, 500), "optical", idle), "one", "door").verdict


def test_residue_and_repeats_are_refused_by_the_next_command(ann, cli, touch):
    assert "Clean the sensor" in touch(faint(ANN[3]))["hint"]
    assert touch(ANN[5], "--no-learn")["result"] == "match"
    assert touch(faint(ANN[5]))["result"] == "retry"
    assert "same image twice" in touch(ANN[5])["hint"]
    assert touch(faint(ANN[6]))["result"] == "match"  # a faint finger, somewhere new


def test_strangers_cannot_make_the_reader_forget(decider, monkeypatch):
    monkeypatch.setattr("fpedge.door.lockout.SECONDS", 0)
    assert shown(decider, ANN[5]).result == "match"
    verdicts = [shown(decider, image) for image in sample_images(3, 20)]
    # This one lands within 4 pixels of an earlier one, so part of it is rightly taken for residue.
    # Whether enough is left for `no-match` hangs on a few minutiae.
    close = verdicts.pop(10)
    assert close.result in ("no-match", "retry")
    assert "Clean the sensor" in close.quality.hint
    assert [verdict.result for verdict in verdicts] == ["no-match"] * 19
    assert shown(decider, faint(ANN[5])).result == "retry"


def test_the_residue_of_a_refused_frame_with_two_fingers_is_known_later(decider, tmp_path):
    assert shown(decider, np.hstack([ANN[5], EVE[0]])).result == "retry"
    decider.recorder.flush(1)
    left = np.hstack([faint(ANN[5]), np.full_like(ANN[5], faint(ANN[5]).max())])
    assert shown(decider_in(tmp_path), left).result == "retry"
    assert decider.image(Sample.read(left), "file").outcome == "opened"


def test_a_strangers_residue_is_not_a_failed_attempt(decider):
    assert [shown(decider, one).result for one in (EVE[0], faint(EVE[0]))] == ["no-match", "retry"]


@pytest.mark.parametrize("seed", range(5))
def test_an_idle_frame_exposes_residue_that_no_touch_explains(decider, tmp_path, seed):
    sampler = Sampler(np.random.default_rng(seed), ANN[5].shape)
    idle = residue(sampler, ANN[5])
    frame = np.where(np.arange(320) < 40, under_touch(sampler, idle, faint(EVE[0])), idle)
    assert shown(decider, frame, idle).result != "match"
    assert shown(decider_in(tmp_path), frame).result == "match"


@pytest.mark.parametrize(("contrast", "noise"), [(0.04, 5), (0.9, 3)])
def test_residue_that_is_drowned_in_noise_or_as_bold_as_a_touch(decider, contrast, noise):
    rng = np.random.default_rng(0)
    for image in ANN[4:]:
        assert shown(decider, image).result == "match"
        left = faint(np.roll(image, 1, (0, 1)), contrast) + rng.normal(-9, noise, image.shape)
        assert shown(decider, left.clip(0, 255).astype(np.uint8)).result == "retry"


def test_ridges_that_stay_put_across_an_enrolment_are_left_out(cli, finger):
    def soiled(name, image):
        cv2.imwrite(name, np.where(np.arange(360)[:, None] > 220, EVE[0], image))
        return name

    assert cli("enroll", "ann", *(soiled(f"{n}.png", ANN[n]) for n in range(4))).status == 0
    assert cli("verify", finger(1)[4]).status == 0
    for probe in (finger(2)[0], soiled("probe.png", sample_images(3, 1)[0])):
        assert cli("verify", probe).status != 0


def test_deleting_a_person_forgets_their_touches(ann, cli):
    def sizes():
        with usual_location().open() as store:
            return [len(store.get(TOUCH, name)) for name in store.names(TOUCH)]

    assert min(sizes()) > 500
    cli("delete", "ann")
    assert max(sizes()) < 100


def test_on_real_prints(cli, shared):
    folders = [shared(f"data/{name}") for name in ("fvc2000-db3", "fvc2004-db1")]
    for one in cli("eval", "--json", "--no-tail", "--residue", 60, *folders).objects[:2]:
        alone, covered, twice, scratched = one["residue"].values()
        assert alone["opened"] + alone["failures"] + covered["opened"] + scratched["opened"] == 0
        assert min(alone["opened_unscreened"], covered["opened_unscreened"]) > 10
        assert twice["opened"] >= twice["opened_unscreened"] - 1


@pytest.mark.parametrize(
    ("command", "touches"),
    [
        ("verify --user eve", 1),
        ("enroll gus --timeout 0.5", 1),
        ("enroll gus", 4),
        ("reader save prints --yes", 1),
    ],
)
def test_a_touch_is_remembered_whatever_it_was_for(cli, ann, finger, touch, command, touches):
    cli("enroll", "eve", *finger(2)[:3])
    with simulate("gt511", ANN[8 - touches :]) as module:
        cli(*command.split(), "--reader", module.port)
    assert touch(faint(ANN[7], 0.35))["result"] == "retry"


def test_touches_that_could_not_be_stored_are_not_pushed_out_by_those_that_were():
    """As while the disk is full: the store keeps its old touches, and newer ones wait in memory."""
    store, recent, images = Repository.in_memory(), RecentFrames("reader"), sample_images(1, 2)
    store.write_record(
        record := Record("ann", "right-index", "", (fpedge.extract(images[0]).to_bytes(),))
    )
    earlier = Sample.read(images[0])
    for number in range(600):
        touch = recent.credit(replace(earlier, digest=f"{number}", head=f"h{number}"), record.key)
        if number < 300:
            add_touch(store, "reader", touch)
    recent.credit(replace(Sample.read(images[1]), digest="last"), record.key)
    left = (255 - 0.3 * (255 - images[1])).astype(np.uint8)
    for _ in range(20):
        recent.follow(store)
    assert recent.screen(Capture(left, 500, "optical", left), [current_manifest()]).quality.fault


def test_a_stored_touch_that_cannot_be_read_is_never_passed_over():
    store, recent = Repository.in_memory(), RecentFrames("reader")
    store.write_record(record := Record("ann", "", "", (fpedge.extract(ANN[0]).to_bytes(),)))
    add_touch(store, "reader", StoredTouch(record.key, ("digest",), b"no template"))
    for _ in range(2):
        with pytest.raises(FpedgeError):
            recent.follow(store)
