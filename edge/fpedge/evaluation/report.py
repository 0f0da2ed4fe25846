"""Everything that `fpedge eval` says of a set, and of several together."""

import zlib
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fpedge.arrays import Floats
from fpedge.evaluation.dataset import Trial
from fpedge.evaluation.door import Door, run_door
from fpedge.evaluation.identification import cumulative_match, shortlisted
from fpedge.evaluation.rates import FMR_POINTS, Curve, Pairs, with_interval
from fpedge.inference.manifest import Manifest

FIGURES = ("eer", *(f"fnmr_at_fmr_{fmr:g}" for fmr in FMR_POINTS))
RANKS = (1, 5, 10)
FIXED_SCORE = 40
CHECKED_SCORES = (20, 30, 40, 50, 60, 70)
SHORTLIST_SHARE = 0.01
DISCARD_SCORE, DISCARDED, MOST_DISCARDED = 50, 10, 30
AVERAGED = (
    f"fnmr_at_score_{FIXED_SCORE}",
    f"fnmr_at_score_{DISCARD_SCORE}",
    "fnmr_after_discard",
    "embedding_eer",
    "embedding_shortlisted",
)


@dataclass(frozen=True)
class Report:
    trial: Trial
    pairs: Pairs
    curve: Curve
    resampled: Floats
    cumulative_match: Floats
    door: Door
    shortlisted: float

    @property
    def name(self) -> str:
        return self.trial.dataset.name

    def impostor_scores(self) -> dict[str, Floats]:
        return self.pairs.impostors(self.trial.dataset.people)

    @cached_property
    def discard_curve(self) -> Floats:
        """FNMR once 0, 1, 2 ... per cent of the images, the lowest in quality, are set aside."""
        qualities = [sample.quality.score for sample in self.trial.samples]
        ranks = np.argsort(np.argsort(qualities, kind="stable"))
        worst = self.pairs.least(ranks)[self.pairs.mated]
        missed = self.pairs.scores[self.pairs.mated] < DISCARD_SCORE
        kept = worst >= np.arange(MOST_DISCARDED + 1)[:, None] * len(ranks) // 100
        return (kept & missed).sum(axis=1) / kept.sum(axis=1).clip(1)

    def summary(self) -> dict[str, Any]:
        dataset, scores, mated = self.trial.dataset, self.pairs.scores, self.pairs.mated
        unmated = int((~mated).sum())
        return {
            "set": self.name,
            "images": len(dataset.files),
            "fingers": len(self.cumulative_match),
            "failures_to_extract": sum(not len(template.rows) for template in self.trial.templates),
            "mated_pairs": int(mated.sum()),
            "non_mated_pairs": unmated,
            "resampled_by": "finger" if dataset.people is None else "person",
            **_rates([self]),
            "unresolved_fmr": [fmr for fmr in FMR_POINTS if fmr * unmated < 1],
            f"fnmr_at_score_{FIXED_SCORE}": float((scores[mated] < FIXED_SCORE).mean()),
            f"fmr_at_score_{FIXED_SCORE}": float((scores[~mated] >= FIXED_SCORE).mean()),
            **{f"rank_{rank}": float(self.cumulative_match[:rank][-1]) for rank in RANKS},
            "false_matches": {
                group: {"pairs": len(scores), **count_reaching(scores)}
                for group, scores in self.impostor_scores().items()
            },
            "door": asdict(self.door),
            f"fnmr_at_score_{DISCARD_SCORE}": float(self.discard_curve[0]),
            "fnmr_after_discard": float(self.discard_curve[DISCARDED]),
            "unusable": sum(not sample.quality.usable for sample in self.trial.samples),
            "embedding_eer": self.trial.embedding_eer,
            "embedding_shortlisted": self.shortlisted,
        }


def count_reaching(scores: Floats) -> dict[str, int]:
    return {str(score): int((scores >= score).sum()) for score in CHECKED_SCORES}


def assess(trial: Trial, manifest: Manifest, enrolled: int | None = None) -> Report:
    dataset = trial.dataset
    scores = trial.scores(manifest.scorer)
    door = run_door(trial, manifest, enrolled)
    accepted = scores >= door.threshold
    pairs = Pairs(scores, dataset.fingers)
    units = dataset.fingers if dataset.people is None else dataset.people
    seed = zlib.crc32(ascii(dataset.name).encode())  # repeatable, and independent between sets
    return Report(
        trial=trial,
        pairs=pairs,
        curve=pairs.curve(),
        resampled=pairs.resampled_figures(units, seed),
        cumulative_match=cumulative_match(scores, dataset.fingers),
        door=door,
        shortlisted=shortlisted(trial.cosines, accepted, dataset.fingers, SHORTLIST_SHARE),
    )


def mean_summary(reports: list[Report]) -> dict[str, Any]:
    """Each set counts once, whatever its size."""
    summaries = [report.summary() for report in reports]
    plain = {key: float(np.mean([one[key] for one in summaries])) for key in AVERAGED}
    doors = [one["door"] for one in summaries]
    door = {
        key: float(np.mean([one[key] / max(one["attempts"], 1) for one in doors]))
        for key in doors[0]
        if key.startswith("accepted")
    }
    return {"set": "mean", "sets": len(reports), **_rates(reports), **plain, "door": door}


def _rates(reports: list[Report]) -> dict[str, dict[str, float]]:
    values = np.mean([report.curve.figures() for report in reports], axis=0).tolist()
    resampled = np.mean([report.resampled for report in reports], axis=0).T
    trials = sum(int(report.pairs.mated.sum()) for report in reports)
    return {
        name: asdict(with_interval(value, draws, trials))
        for name, value, draws in zip(FIGURES, values, resampled, strict=True)
    }
