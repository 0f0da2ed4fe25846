import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fpedge.evaluation.identification import cumulative_match
from fpedge.evaluation.rates import Pairs
from fpedge_training.calibrate import fit

FINGERS = np.repeat(np.arange(6), 4)


def random_scores(seed, fingers=FINGERS, gap=2):
    noise = np.triu(np.random.default_rng(seed).normal(size=(len(fingers),) * 2), 1)
    return noise + noise.T + gap * (fingers[:, None] == fingers)


@given(st.integers(0, 10**6), st.sampled_from([0.1, 0.01, 0.001]), st.integers(0, 2))
def test_rates_equal_a_count_at_every_threshold(seed, fmr, decimals):
    scores = random_scores(seed).round(decimals)  # with ties
    first, second = np.triu_indices(len(FINGERS), 1)
    same = FINGERS[first] == FINGERS[second]
    mated, unmated = scores[first, second][same], scores[first, second][~same]
    thresholds = [*np.unique(scores), np.inf]
    errors = [((unmated >= least).mean(), (mated < least).mean()) for least in thresholds]
    curve = Pairs(scores, FINGERS).curve()
    assert curve.fnmr_at(fmr) == pytest.approx(min(fn for fm, fn in errors if fm <= fmr))
    gaps = np.abs(np.diff(errors))[:, 0]
    assert np.isclose(np.mean(errors, axis=1)[gaps < gaps.min() + 1e-9], curve.eer()).any()


def test_intervals_cover_the_true_rate():
    fingers, true_eer = np.repeat(np.arange(20), 4), 0.1587  # unit normals, two apart
    covered = 0
    for seed in range(20):
        eers = Pairs(random_scores(seed, fingers), fingers).resampled_figures(fingers, seed)[:, 0]
        low, high = np.quantile(eers, [0.025, 0.975])
        covered += low <= true_eer <= high
        assert high - low < 0.2
    assert covered >= 17


def test_ties_count_against_a_mate():
    assert cumulative_match(np.zeros((24, 24)), FINGERS).tolist() == [0, 0, 0, 0, 0, 1]
    assert cumulative_match(random_scores(0, gap=20), FINGERS).tolist() == [1] * 6


@pytest.mark.parametrize("score", [10, 20, 30, 40])
def test_a_fitted_score_states_the_false_match_rate(score):
    rng = np.random.default_rng(0)
    scores = fit([rng.exponential(0.3, 200_000)]).score(rng.exponential(0.3, 2_000_000))
    assert (scores >= score).mean() == pytest.approx(10 ** (-score / 10), rel=0.3)


@pytest.fixture
def folder(finger, tmp_path):
    folder = tmp_path / "my $et$"
    folder.mkdir()
    for number in range(4):
        for path in finger(number)[:3]:
            shutil.copy(path, folder)
    return folder


def test_eval_reports_rates_and_plots(cli, folder, tmp_path):
    (folder / "notes.txt").touch()
    (folder / "._0_0.png").touch()
    outcome = cli("eval", folder, folder, "--json", "--plots", "plots")
    report, _, mean = outcome.objects
    assert (report["images"], report["mated_pairs"], report["non_mated_pairs"]) == (12, 12, 54)
    assert (report["eer"]["value"], report["rank_1"], mean["eer"]["value"]) == (0, 1, 0)
    assert report["eer"]["high"] > 0  # twelve pairs cannot show that there are no errors
    assert report["unresolved_fmr"] == [0.01, 0.001, 0.0001]
    assert "comparing" in outcome.err
    for plot in ("det.png", "cmc.png", "calibration.png"):
        assert np.asarray(Image.open(tmp_path / "plots" / plot)).std() > 0


@pytest.mark.usefixtures("one_core")
def test_the_tail_pools_folders_and_leaves_out_the_fingers_that_they_share(cli, folder, finger):
    (other := folder.parent / "other").mkdir()
    for name, number in enumerate((0, 1, 2, 7)):  # both folders have a finger called 3
        for n, path in enumerate(finger(number)[3:]):
            shutil.copy(path, other / f"{name}_{n}.png")
    tail = cli("eval", folder, other, "--json").objects[-1]["tail"]
    assert tail["shared_fingers"] == 4
    counts = tail["false_matches"]
    assert counts["all"]["pairs"] == counts["mirrored"]["pairs"] == 150
    assert counts["all"]["observed"] == {"50": 0, "60": 0, "70": 0}
    assert counts["all"]["promised"]["50"] == pytest.approx(150e-5)
    assert tail["across_folders"] == {"mated_pairs": 24, "reaching_50": 18}
    assert tail["strangers_at_a_door"]["admitted"] == 0 < tail["strangers_at_a_door"]["attempts"]


@pytest.mark.usefixtures("one_core")
def test_the_tail_counts_a_false_match(cli, folder, finger):
    shutil.copy(finger(0)[4], folder / "1_9.png")
    tail = cli("eval", folder, "--json").objects[0]["tail"]
    assert tail["false_matches"]["all"]["observed"]["70"] == 3
    assert tail["strangers_at_a_door"]["admitted"] == 1


@pytest.mark.usefixtures("one_core")
def test_a_failure_to_extract_stays_in_the_count(cli, folder, blank):
    shutil.copy(blank, folder / "0_9.png")
    (report,) = cli("eval", folder, "--json").objects
    assert report["failures_to_extract"] == 1
    assert report["fnmr_at_fmr_0.01"]["value"] == pytest.approx(3 / 15)
    assert "20.00%" in cli("eval", folder).out


@pytest.mark.parametrize(("name", "cause"), [("thumb.png", "FINGER_"), ("0_9.png", "truncated")])
def test_a_bad_file_stops_eval_by_name(cli, folder, name, cause):
    (folder / name).touch()
    outcome = cli("eval", folder)
    assert outcome.status == 4
    assert name in outcome.err
    assert cause in outcome.err


@pytest.mark.usefixtures("one_core")
def test_the_door_counts_a_wrong_finger_a_retry_and_a_refusal(cli, folder, finger, blank):
    shutil.copy(finger(1)[4], folder / "0_2.png")
    shutil.copy(blank, folder / "1_2.png")
    shutil.copy(finger(5)[0], folder / "2_0.png")
    door = cli("eval", folder, "--json").objects[0]["door"]
    counts = [door[key] for key in ("attempts", "accepted", "wrong_finger", "refused_enrolments")]
    assert counts == [4, 1, 1, 1]


@pytest.mark.usefixtures("one_core")
def test_conditions_reach_the_images(cli, folder):
    def failures(*options):
        return cli("eval", folder, "--json", *options).objects[0]["failures_to_extract"]

    assert failures("--rotate", 180, "--scale", 0.8, "--crop", 192, "--bits", 4) == 0
    assert failures("--crop", 48, "--off-centre", 20) == 12


def test_early_looks_are_counted_beside_whole_frames(cli, folder):
    # A name of its own makes one impression a stranger whom every look matches.
    next(folder.glob("0_*.png")).rename(folder / "9_0.png")
    (report,) = cli("eval", folder, "--as-reader", "r307", "--residue", 2, "--json").objects
    counts = {name: one["observed"]["70"] for name, one in report["tail"]["false_matches"].items()}
    assert counts["best_early_look_with_no_margin"] == counts["all_looks_together"] == 2
    alone = report["residue"]["alone"]
    assert (alone["trials"], alone["opened"], alone["opened_early"]) == (2, 0, 0)


def test_eval_audits_proxies_on_request(cli, finger, folder):
    for path in (path for number in range(4) for path in finger(number)[3:]):
        shutil.copy(path, folder)
    (report,) = cli("eval", folder, "--proxies", "--no-tail", "--json").objects
    assert report["proxies"]["kept"]["best_match_score"] < 47
