"""Does a proxy tell whose finger it is? Tried on the paper's HFOM, and on the one that is kept.

An EER of 0.5 is chance. Each finger gives a proxy from either half of its impressions.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fpedge.arrays import Flags, Floats, Grey, Integers
from fpedge.evaluation.dataset import Trial
from fpedge.evaluation.rates import Curve
from fpedge.fingerprints.enrol import best_patches
from fpedge.imaging.files import load_scan
from fpedge.inference.loading import current_networks
from fpedge.inference.manifest import Manifest
from fpedge.proxy import glyphs, hfom
from fpedge.recognition.extractor import extract

PAPERS_THRESHOLD = 127
SLACK = 2  # blocks that the attacker shifts a quadrant by
NOTABLE = 40  # a best score under this may be understated
REPEATS = 4  # of the random proxy

_AXIAL = glyphs.BITS @ (-1.0) ** np.arange(8) / glyphs.BITS.sum(axis=1).clip(1)
_CLASSES = np.min([glyphs.turned(np.arange(256), quarters) for quarters in range(4)], axis=0)


def audit_proxies(trial: Trial, manifest: Manifest) -> dict[str, dict[str, float]]:
    rng, fingers = np.random.default_rng(11), trial.dataset.fingers
    scorer = manifest.scorer
    found = [n for n, sample in enumerate(trial.samples) if not sample.quality.fault]
    own = [[trial.samples[n] for n in found if fingers[n] == f] for f in np.unique(fingers)]
    halves = [(best_patches(s[::2]), best_patches(s[1::2])) for s in own if len(s) > 1]
    prints = [glyphs.orientation_map(hfom.binarise(hfom.square(b[0]))) for _, b in halves]

    def paper(patches: list[Grey]) -> Integers:
        squares = [hfom.square(patches[n % len(patches)]) for n in range(hfom.PRINTS)]
        return hfom.hybrid_map(list(map(hfom.binarise, squares)))

    def kept(patches: list[Grey]) -> Integers:
        proxy = np.frombuffer(hfom.make_proxy(patches, rng), np.uint8)
        return proxy.reshape(glyphs.BLOCKS, glyphs.BLOCKS)

    def attacked(make: Callable[[list[Grey]], Integers]) -> dict[str, float]:
        ours, others = ([make(half[side]) for half in halves] for side in (0, 1))
        drawn = [extract(load_scan(glyphs.draw(one)), current_networks(), True) for one in ours]
        best = max(scorer.against(one.template, trial.templates, NOTABLE).max() for one in drawn)
        return {
            "best_match_score": float(best),
            "flow_eer_to_prints": _eer(_flow_likeness(ours, prints)),
            "flow_eer_to_proxies": _eer(_flow_likeness(ours, others)),
            "count_eer_to_prints": _eer(_count_likeness(ours, prints)),
            "count_eer_to_proxies": _eer(_count_likeness(ours, others)),
        }

    runs = [attacked(kept) for _ in range(REPEATS)]
    mean = {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}
    mean["best_match_score"] = max(run["best_match_score"] for run in runs)
    return {"paper": attacked(paper), "kept": mean, "binarising": _binarising(halves)}


def _flow_likeness(proxies: list[Integers], others: list[Integers]) -> Floats:
    """Each quadrant takes its best shift and quarter turn. A turned block stays axial or not."""

    def fields(one: Integers) -> Floats:
        flow = glyphs.orientations(one)
        return np.stack([flow.real, flow.imag, _AXIAL[one] - _AXIAL[one].mean()])

    turns = [[fields(glyphs.turned(np.rot90(o, -q), q)) for q in range(4)] for o in others]
    padded: Floats = np.pad(np.array(turns), [(0, 0)] * 3 + [(SLACK, SLACK)] * 2)
    half = glyphs.BLOCKS // 2
    windows = sliding_window_view(padded, (half, half), axis=(3, 4))
    ours, likeness = np.array(list(map(fields, proxies))), np.zeros((len(proxies), len(others)))
    for rows, columns in hfom.QUADRANTS:
        top, left = (part.start or 0 for part in (rows, columns))
        near = windows[:, :, :, top : top + 2 * SLACK + 1, left : left + 2 * SLACK + 1]
        fits = np.einsum("pcij,oqcyxij->poqyx", ours[:, :, rows, columns], near, optimize=True)
        likeness += fits.max(axis=(2, 3, 4))
    return likeness


def _count_likeness(proxies: list[Integers], others: list[Integers]) -> Floats:
    """From how often each shape of block occurs, wherever it lies."""
    ours, theirs = (
        np.sqrt([np.bincount(_CLASSES[one].ravel(), minlength=256) for one in maps])
        for maps in (proxies, others)
    )
    return ours @ theirs.T


def _eer(likeness: Floats) -> float:
    """Mates lie on the diagonal. What a row or a column has with everyone is taken off first."""
    likeness = likeness - likeness.mean(axis=0) - likeness.mean(axis=1, keepdims=True)
    mated, limits = np.eye(len(likeness), dtype=bool), np.sort(likeness, axis=None)[:, None]
    fmr, fnmr = (likeness[~mated] >= limits).mean(axis=1), (likeness[mated] < limits).mean(axis=1)
    return Curve(fmr, fnmr).eer()


def _binarising(halves: list[tuple[list[Grey], list[Grey]]]) -> dict[str, float]:
    """The share of clear pixels that agree with the network's cleaned ridges."""
    methods: dict[str, Callable[[Grey], Flags]] = {
        "fixed": lambda image: image < PAPERS_THRESHOLD,
        "local": hfom.binarise,
    }
    shares = []
    for patch in (patch for half, _ in halves for patch in half):
        if maps := extract(load_scan(patch), current_networks()).maps:
            ridges = cv2.resize(maps.ridges, None, fx=2, fy=2)
            clear = np.abs(ridges) > 0.5
            shares.append([(m(maps.image) == (ridges > 0))[clear].mean() for m in methods.values()])
    means, worst = np.mean(shares, axis=0), np.min(shares, axis=0)
    return {
        **{f"{name}_mean": float(share) for name, share in zip(methods, means, strict=True)},
        **{f"{name}_worst": float(share) for name, share in zip(methods, worst, strict=True)},
    }
