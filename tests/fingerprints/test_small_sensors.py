"""Small frames: look-alikes stay out, enrolment covers the finger, and the record grows."""

from itertools import cycle

import numpy as np
import pytest
from PIL import Image

import fpedge
from fpedge.fingerprints.guided_enrol import APART, MOVES, NOTHING_NEW, Progress
from fpedge.fingerprints.sample import Sample
from fpedge.inference.loading import current_manifest
from fpedge.synthetic import grow_finger, take_impression
from fpedge.synthetic.samples import placed_anew, sample_images
from fpedge_sensors.simulators import simulate

SIDE = 160


def frame(image, x=0, y=0):
    """The skin that lies `x` right of the print's middle and `y` below it."""
    top, left = 100 + y, 80 + x
    return image[top : top + SIDE, left : left + SIDE]


def saved(frames, name="frame"):
    for n, image in enumerate(frames):
        Image.fromarray(image).save(f"{name}{n}.png")
    return [f"{name}{n}.png" for n in range(len(frames))]


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_real_look_alike_does_not_open(cli, shared, number):
    pair = sorted(shared("faults/lookalikes").glob(f"{number}-*"))
    for enrolled, other in (pair, pair[::-1]):
        assert cli("enroll", "ann", "--replace", enrolled).status == 0
        (row,) = cli("verify", "--json", other).objects
        assert row["result"] != "match"
        assert row["score"] < row["threshold"] == pytest.approx(47, abs=0.1)


def test_real_small_frames_enrol_and_mostly_get_in(cli, shared):
    files = sorted(shared("data/small160").glob("*.png"))
    fingers = {}
    for path in files:
        fingers.setdefault(path.stem.rpartition("_")[0], []).append(path)
    *owners, stranger = fingers
    for name in owners:
        assert cli("enroll", name, *fingers[name][:8]).status == 0
    attempts = [path for name in owners for path in fingers[name][8:]]
    np.random.default_rng(0).shuffle(attempts)
    rows = cli("verify", "--json", *attempts).objects
    admitted = [row for row in rows if row["result"] == "match"]
    assert len(admitted) >= 0.93 * len(rows)
    assert all(f"/{row['user']}_" in row["image"] for row in admitted)
    assert not any(row["user"] for row in cli("verify", "--json", *fingers[stranger]).objects)


def test_twins_that_share_a_flow_score_as_strangers_do():
    rng = np.random.default_rng(0)
    scores = [
        fpedge.compare(
            *(
                fpedge.extract(
                    take_impression(
                        rng, grow_finger(seed, twin), (SIDE, SIDE), wander=10, steady=True
                    ).image
                )
                for twin in (0, 1)
            )
        )
        for seed in range(40)
    ]
    assert max(scores) < 47


def test_a_frame_that_links_only_through_a_later_one_is_kept(cli):
    images = sample_images(2, 3)
    frames = [frame(image, y=y) for image, y in zip(images, (-85, 85, 0), strict=True)]
    progress = Progress(current_manifest().scorer)
    told = [progress.add(Sample.read(one)) for one in frames]
    assert (told[1], progress.counted) == (APART, pytest.approx(3, abs=0.5))
    (row,) = cli("enroll", "ann", *saved(frames), "--json").objects
    assert (row["impressions"], row["left_out"]) == (3, [])


@pytest.mark.parametrize("number", range(1, 6))
def test_a_touch_that_adds_nothing_is_not_counted(number):
    image, progress = sample_images(number, 1)[0], Progress(current_manifest().scorer)
    progress.add(Sample.read(frame(image)))
    counted, share = progress.counted, progress.coverage.share
    assert progress.add(Sample.read(frame(image, 3, 2))).startswith(NOTHING_NEW)
    assert (progress.counted, progress.coverage.share) == (counted, share)


def test_a_touch_that_shows_new_skin_is_counted():
    image, progress = sample_images(2, 1)[0], Progress(current_manifest().scorer)
    progress.add(Sample.read(frame(image)))
    share = progress.coverage.share
    assert progress.add(Sample.read(frame(image, 60))) in MOVES.values()
    assert progress.coverage.share > 1.2 * share


def test_following_the_advice_covers_more_than_ignoring_it():
    def enrolled(obey):
        rng, progress = np.random.default_rng(1), Progress(current_manifest().scorer)
        place, side = np.zeros(2, int), 1
        for image in cycle(sample_images(2, 4)):
            told = progress.add(Sample.read(frame(placed_anew(rng, image), *place)))
            if progress.done == 1:
                return progress
            move = next((move for move, words in MOVES.items() if words in told), None)
            if obey and move:
                side *= -1 if move == "across" else 1
                step = {"up": (0, 55), "down": (0, -55)}.get(move, (55 * side, 0))
                place = np.clip(place + step, (-80, -100), (80, 100))

    obedient, idle = enrolled(obey=True), enrolled(obey=False)
    assert 8 <= len(obedient.samples) <= 16
    assert obedient.coverage.share > max(0.8, 1.4 * idle.coverage.share)


def test_a_small_reader_asks_for_more_touches_and_says_where(cli, monkeypatch):
    places = [(x, y) for y in (0, -60, 60, -90, 90) for x in (0, -55, 55)]
    images = cycle(sample_images(2, 8))
    touches = [np.roll(next(images), (y, x), (0, 1)) for x, y in places]
    with simulate("r503", touches) as module:
        monkeypatch.setenv("FPEDGE_READER", module.port)
        outcome = cli("enroll", "ann", "--json", "--timeout", 2)
    assert 8 <= outcome.objects[0]["impressions"] <= 16
    assert outcome.objects[0]["coverage"] > 0.9
    assert "% covered" in outcome.err
    assert any(advice in outcome.err for advice in MOVES.values())


def test_a_person_who_stops_early_is_enrolled_with_what_they_gave(cli, monkeypatch):
    with simulate("r503", sample_images(2, 5)) as module:
        monkeypatch.setenv("FPEDGE_READER", module.port)
        assert "Enrolled the" in cli("enroll", "ann", "--timeout", 1).out


def test_a_passer_by_does_not_take_over_from_a_person_who_stopped_early(cli, monkeypatch):
    ann, places = sample_images(2, 6), [(x, y) for y in (0, -60, 60) for x in (0, -55, 55)]
    other = cycle(sample_images(3, 8))
    theirs = [np.roll(next(other), (y, x), (0, 1)) for x, y in places]
    with simulate("r503", [*ann[:5], *theirs]) as module:
        monkeypatch.setenv("FPEDGE_READER", module.port)
        cli("enroll", "ann", "--timeout", 1)
    assert cli("verify", *saved([next(other)])).status == 1


def test_a_record_grows_to_skin_that_was_never_enrolled(cli):
    images = sample_images(2, 4)
    enrolled, *way, far = saved(
        [frame(image, y=y) for image, y in zip(images, (-90, -30, -10, 85), strict=True)]
    )
    cli("enroll", "ann", enrolled)
    assert cli("verify", far).status != 0
    assert cli("verify", *way).status == 0
    assert cli("verify", far).status == 0
