"""The generator's answers are what the networks learn, so they must be exact."""

from inspect import unwrap

import cv2
import numpy as np
import pytest

import fpedge
from fpedge.synthetic import grow_finger, take_impression
from fpedge.synthetic.samples import sample_images


def crests_on_a_circle(ridges, x, y, angles, radius=13):
    xs = (x + radius * np.cos(angles)).astype(np.float32)[None]
    ys = (y + radius * np.sin(angles)).astype(np.float32)[None]
    return np.abs(np.diff(np.arcsin(cv2.remap(ridges, xs, ys, cv2.INTER_LINEAR).clip(-1, 1)))).sum()


@pytest.mark.parametrize("seed", range(4))
def test_one_more_ridge_leaves_a_minutia_than_arrives(seed):
    seen = take_impression(np.random.default_rng(seed), grow_finger(seed))
    inside = cv2.erode(seen.mask.view(np.uint8), np.ones((31, 31)), borderValue=0)
    half, extra = np.linspace(-np.pi / 2, np.pi / 2, 90), []
    for x, y, direction in seen.minutiae[seen.visible]:
        if inside[round(y), round(x)]:
            ahead, behind = (
                crests_on_a_circle(seen.ridges, x, y, half + direction + turn)
                for turn in (0, np.pi)
            )
            extra.append((ahead - behind) / (2 * np.pi))
    assert len(extra) >= 5
    assert 0.5 < np.median(extra) < 1.3


def test_a_seed_fixes_the_images(monkeypatch):
    monkeypatch.setattr("fpedge.synthetic.samples.grow_finger", unwrap(grow_finger))
    first, again = (unwrap(sample_images)(7, 2) for _ in range(2))  # not the shared results
    assert np.array_equal(first, again)
    assert not np.array_equal(*first)


@pytest.mark.parametrize("sensor", ["optical", "capacitive"])
def test_the_shipped_network_finds_the_true_minutiae(sensor):
    found_right = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        seen = take_impression(rng, grow_finger(seed), moisture=0, sensor=sensor)
        truth, found = seen.minutiae[seen.visible], fpedge.extract(seen.image).minutiae
        sure = found[found[:, 3] > 0.7]
        near = np.linalg.norm(sure[:, None, :2] - truth[:, :2], axis=2) < 5
        found_right.extend((near & (np.cos(sure[:, 2:3] - truth[:, 2]) > 0.85)).any(axis=1))
    assert len(found_right) > 80
    assert np.mean(found_right) > 0.85


def test_twins_share_a_flow_but_do_not_match():
    rng = np.random.default_rng(0)
    for seed in range(6):
        twins = [take_impression(rng, grow_finger(seed, n), moisture=0).image for n in (0, 1)]
        assert fpedge.compare(*map(fpedge.extract, twins)) < 50
