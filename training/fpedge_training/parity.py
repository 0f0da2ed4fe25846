"""Do the exported networks behave as the trained ones did?"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fpedge.evaluation.dataset import Trial
from fpedge.evaluation.rates import Pairs
from fpedge.recognition.contract import DESCRIPTOR_BITS
from fpedge.recognition.template import Template

SURE = 0.5
SAME_PLACE = 2.0  # pixels


def parity(trials: Sequence[Trial], reference: Sequence[Trial]) -> dict[str, Any]:
    """Error rates as means over the sets, and how nearly the templates equal the reference's."""
    curves = [Pairs(trial.evidence, trial.dataset.fingers).curve() for trial in trials]
    sure, kept, changed_bits = np.sum(
        [
            _agreement(ours, theirs)
            for trial, other in zip(trials, reference, strict=True)
            for ours, theirs in zip(trial.templates, other.templates, strict=True)
        ],
        axis=0,
    ).tolist()
    return {
        "eer": float(np.mean([curve.eer() for curve in curves])),
        "fnmr_at_fmr_0.001": float(np.mean([curve.fnmr_at(1e-3) for curve in curves])),
        "embedding_eer": float(np.mean([trial.embedding_eer for trial in trials])),
        "minutiae_kept": kept / max(sure, 1),
        "bits_changed": changed_bits / (max(kept, 1) * DESCRIPTOR_BITS),
    }


def _agreement(template: Template, reference: Template) -> tuple[int, int, int]:
    """The reference's sure minutiae; those of them in `template`; and their differing bits."""
    ours, theirs = template.working_minutiae, reference.working_minutiae
    sure = theirs[:, 3] >= SURE
    near = np.linalg.norm(theirs[:, None, :2] - ours[:, :2], axis=2) <= SAME_PLACE
    row, column = np.nonzero(near & sure[:, None])
    differing = reference.rows["descriptor"][row] ^ template.rows["descriptor"][column]
    return int(sure.sum()), len(set(row)), int(np.bitwise_count(differing).sum())
