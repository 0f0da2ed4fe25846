"""Do a serial reader's early looks, all together, keep the promise of the score?"""

from typing import Any

import numpy as np

from fpedge.arrays import Floats
from fpedge.evaluation.pool import Pool
from fpedge.evaluation.tail import TAIL_SCORES, count_false_matches
from fpedge.fingerprints.early_looks import tops_of
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.verifier import EARLY_MARGIN
from fpedge.inference.manifest import Manifest
from fpedge.recognition.matcher import Gallery
from fpedge.system.parallel import on_every_core
from fpedge_sensors.reader import Capture


def measure_early_tail(pool: Pool, manifest: Manifest) -> dict[str, dict[str, Any]]:
    """Each top of each frame, and the frame itself, against other fingers' whole frames.

    No top is screened, which could only lower the counts.
    """
    templates = [sample.template for sample in pool.samples]
    gallery, scorer, needed = Gallery(templates), manifest.scorer, min(TAIL_SCORES)

    def row_of(row: int) -> Floats:
        pixels, best = pool.samples[row].scan.pixels, np.zeros(row)
        for top in tops_of(Capture(pixels, 500, "unknown", pixels)):
            probe = Sample.read(top.image).template
            evidence = gallery.evidence(probe, row) * (pool.fingers[:row] != pool.fingers[row])
            best = np.maximum(best, scorer.scores(probe, templates, evidence, needed))
        whole = scorer.scores(templates[row], templates, pool.evidence[row, :row], needed)
        together = np.maximum(whole, best - EARLY_MARGIN)
        return np.array([best, together], np.float32)

    best, together = np.hstack(on_every_core(row_of, range(len(templates)), "early looks"))
    strangers = ~pool.pairs(pool.fingers)
    return {
        "best_early_look_with_no_margin": count_false_matches(best[strangers]),
        "all_looks_together": count_false_matches(together[strangers]),
    }
