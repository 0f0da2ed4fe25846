"""No change widens access unless it asked to, in any order, at one door or in a site."""

from trials.access_walk import STEPS


def test_random_changes_agree_with_the_model(trial):
    tally = trial("access_walk", 900, 0)
    assert all(tally[method.__name__] for method, _, _ in STEPS)
    assert min(tally["widened, as asked"], tally["narrowed"]) > 50
