"""The HFOM: the paper's steps, and that the picture which is kept tells nothing."""

import numpy as np
import pytest
from PIL import Image

from fpedge.evaluation.dataset import read_dataset, run_trial
from fpedge.evaluation.proxy_audit import audit_proxies
from fpedge.inference.loading import current_manifest, current_networks
from fpedge.proxy import glyphs, hfom
from fpedge.synthetic.samples import sample_images

PRINTS = [hfom.binarise(image[90:270, 70:250]) for image in sample_images(1, 4)]


@pytest.mark.parametrize("degrees", [0, 45, 90, 135])
def test_a_blocks_lines_follow_its_ridges(degrees):
    rows, columns = np.mgrid[:180, :180]
    across = ((columns + 1j * rows) * np.exp(-1j * np.radians(degrees))).imag
    flow = glyphs.orientations(glyphs.orientation_map(np.cos(across * 2 * np.pi / 9) > 0)).mean()
    assert flow / abs(flow) == pytest.approx(np.exp(2j * np.radians(degrees)), abs=0.1)
    assert abs(flow) > 0.5


def test_turning_a_block_turns_its_picture():
    for glyph in np.arange(256):
        before, after = (glyphs.SHAPES[g].reshape(15, 15) for g in (glyph, glyphs.turned(glyph, 1)))
        assert np.array_equal(np.rot90(before, -1), after)


def test_min_rotate_max_flow_undoes_quarter_turns_and_adds_none():
    def settled(stack):
        return hfom.min_rotate_max_flow(stack, np.rot90, lambda s: hfom.common(s).sum())

    assert hfom.common(settled([PRINTS[0], np.rot90(PRINTS[0]), PRINTS[0]])).all()
    assert np.array_equal(settled([PRINTS[0]] * 2), [PRINTS[0]] * 2)


def test_each_quadrant_comes_from_its_own_print():
    for number, quadrant in enumerate(hfom.QUADRANTS):
        hybrid = hfom.hybrid_map([one & (n != number) for n, one in enumerate(PRINTS)])
        assert [hybrid[q].any() for q in hfom.QUADRANTS] == [q != quadrant for q in hfom.QUADRANTS]


@pytest.mark.parametrize("impressions", [1, 3, 5])
def test_every_enrolment_has_a_proxy_that_opens_nothing(cli, finger, blank, impressions):
    cli("enroll", "ann", *finger(0)[:impressions])
    assert cli("proxy", "ann").status == 0
    picture = np.asarray(Image.open("proxy.png"))
    assert 0.03 < (picture == 0).mean() < 0.15
    assert cli("verify", "proxy.png").status in (1, 3)
    assert cli("proxy", "ann", "-o", blank).status == cli("proxy", "eve").status == 4


def test_the_papers_map_tells_its_finger_and_ours_does_not(shared):
    trial = run_trial(read_dataset(shared("data/uareu")), current_networks())
    found = audit_proxies(trial, current_manifest())
    paper, kept = ([v for k, v in found[one].items() if "eer" in k] for one in ("paper", "kept"))
    assert max(paper) < 0.42 < min(kept)
    assert found["kept"]["best_match_score"] < 47
    assert found["binarising"]["local_mean"] > found["binarising"]["fixed_mean"]
