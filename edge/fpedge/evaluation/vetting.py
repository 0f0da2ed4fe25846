"""Try networks on generated fingers before a door depends on them."""

from dataclasses import dataclass

import numpy as np

from fpedge.arrays import Grey
from fpedge.errors import ModelError
from fpedge.evaluation.dataset import all_pairs, all_scores
from fpedge.evaluation.rates import Pairs
from fpedge.imaging.files import load_scan
from fpedge.inference.backends import BACKENDS, CPU
from fpedge.inference.loading import backend_for, networks_on
from fpedge.inference.manifest import BUNDLE, RESCORER, Manifest
from fpedge.recognition.calibration import threshold
from fpedge.recognition.extractor import extract
from fpedge.recognition.template import Template
from fpedge.synthetic.samples import sample_images
from fpedge.system.parallel import on_every_core

FINGERS, FIRST_FINGER = 40, 500
SMALL = np.s_[76:284, 56:264]
# At each score, in times what it promises. The 3,120 pairs are promised 0.03 false matches at 50,
# so networks that only just keep the promise are refused one time in 30. That is the safe side,
# and the shipped ones' best stranger scores 27.
MOST_FALSE = {20: 2.0, 30: 4.0, 50: 0.0}
LEAST_MATCHED = 0.8


@dataclass(frozen=True)
class Vetting:
    owners_matched: float
    stranger_pairs: int
    false_matches: dict[int, int]  # by score


def vet(manifest: Manifest) -> Vetting:
    forms = (f"{name}.{one.form}" for name in manifest.networks for one in BACKENDS.values())
    known = {BUNDLE, RESCORER, *forms}
    for file, _ in manifest.hashes:
        if file not in known:
            raise _refused(manifest, f"its manifest lists {file!r}, which is no network")
        manifest.read(file)
    backends = dict.fromkeys([CPU, backend_for(manifest)])  # the first is what a store keeps
    images = on_every_core(_images, range(FINGERS), "fingers")
    try:
        made = [networks_on(backend, manifest) for backend in backends]
        templates = on_every_core(
            lambda n: extract(load_scan(images[n // 2][n % 2]), made[n % len(made)]).template,
            range(2 * FINGERS),
            "trying",
        )
        templates = [Template.from_bytes(one.to_bytes()) for one in templates]
        evidence = all_pairs(templates, "comparing")
        scores = all_scores(templates, evidence, manifest.scorer, "scoring")
    except ModelError:
        raise
    except Exception as error:  # a network of the wrong shape fails in any of many ways
        raise _refused(manifest, f"its networks do not keep the contract ({error})") from error
    pairs = Pairs(scores, np.arange(2 * FINGERS) // 2)
    owners, strangers = pairs.scores[pairs.mated], pairs.scores[~pairs.mated]
    false = {score: int((strangers >= score).sum()) for score in MOST_FALSE}
    for score, count in false.items():
        if count > MOST_FALSE[score] * (promised := len(strangers) * 10 ** (-score / 10)):
            cause = f"{count} pairs of strangers scored {score}, where {promised:.2g} should"
            raise _refused(manifest, f"its calibration is too lenient: {cause}")
    if (matched := float((owners >= threshold(1)).mean())) < LEAST_MATCHED:
        raise _refused(manifest, f"it matched only {matched:.0%} of clear prints with their own")
    return Vetting(matched, len(strangers), false)


def _images(number: int) -> list[Grey]:
    """Every other finger's are small, since other networks read those."""
    images = sample_images(FIRST_FINGER + number, 2)
    return [image[SMALL] for image in images] if number % 2 else images


def _refused(manifest: Manifest, cause: str) -> ModelError:
    return ModelError(
        f"{manifest.place} was not installed: {cause}. Train longer, or export on more fingers."
    )
