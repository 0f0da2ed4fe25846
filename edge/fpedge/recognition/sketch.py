"""Pick the few fingers that are worth a full comparison, from a sketch of each.

A sketch is a view's embedding and two thirds of each descriptor, without any geometry. The
embedding is the cheaper test, and the descriptors by far the surer.
"""

from collections.abc import Sequence

import numpy as np

from fpedge.arrays import Floats, Integers
from fpedge.recognition.contract import EMBEDDING_SIZE, MOST_MINUTIAE
from fpedge.recognition.hamming import differing_bits
from fpedge.recognition.template import Template

WORDS = 2  # of 64 bits
SKETCH = np.dtype(
    [("words", "<u8", (WORDS, MOST_MINUTIAE)), ("embedding", "i1", EMBEDDING_SIZE), ("norm", "<f4")]
)
NARROWED = 8000  # sketches whose descriptors are compared; beyond this the embedding picks them
ASKED = 32  # of the probe's minutiae, the surest
CHANCE_BITS = 42  # that differ between unrelated descriptors, at the least
BATCH = 64

_WORTH = np.square((CHANCE_BITS - np.arange(256, dtype=np.float32)).clip(0))


def sketch_of(view: Template) -> bytes:
    sketch = np.zeros((), SKETCH)
    sketch["words"] = view.columns.words[:WORDS, 0]
    sketch["embedding"] = np.frombuffer(view.packed_embedding, np.int8)
    sketch["norm"] = max(float(np.linalg.norm(sketch["embedding"])), 1)
    return sketch.tobytes()


def likeliest(
    probe: Template, pages: Sequence[Integers], own: int, most: int
) -> list[tuple[int, int]]:
    """The page and row of the sketches most like `probe`, best first.

    Only the first `own` pages have embeddings of the probe's generation, to be narrowed by.
    """
    starts = np.cumsum([0, *map(len, pages)])
    if starts[own] <= NARROWED:
        chosen, words = np.arange(starts[-1]), [page["words"] for page in pages]
    else:
        chosen = np.sort(np.argpartition(-_cosines(probe, pages[:own]), NARROWED)[:NARROWED])
        chosen = np.concatenate([chosen, np.arange(starts[own], starts[-1])])
        parts = zip(
            pages, np.split(chosen, chosen.searchsorted(starts[1:-1])), starts, strict=False
        )
        words = [page["words"][rows - start] for page, rows, start in parts]
    best = chosen[np.argsort(-_likeness(probe, np.concatenate(words)), kind="stable")[:most]]
    numbers = starts.searchsorted(best, side="right") - 1
    return list(zip(numbers.tolist(), (best - starts[numbers]).tolist(), strict=True))


def _cosines(probe: Template, pages: Sequence[Integers]) -> Floats:
    ours = probe.embedding
    return np.concatenate([p["embedding"].astype(np.float32) @ ours / p["norm"] for p in pages])


def _likeness(probe: Template, words: Integers) -> Floats:
    """How far beyond chance each of the probe's descriptors comes to one of a sketch's."""
    ours = probe.columns.words[:WORDS, 0, :ASKED]
    nearest = [
        differing_bits(ours, words[n : n + BATCH].transpose(1, 2, 0).copy()).min(axis=1)
        for n in range(0, len(words), BATCH)
    ]
    return _WORTH[np.concatenate(nearest, axis=1)[: len(probe.rows)]].sum(axis=0)
