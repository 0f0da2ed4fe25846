"""Several folders as one, so that rare false matches can be counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fpedge.arrays import Flags, Floats, Integers
from fpedge.evaluation.dataset import MOST_IMAGES, Dataset, all_pairs
from fpedge.fingerprints.sample import Sample
from fpedge.imaging.folders import label_of

RARE = 0.999  # a quantile of strangers' evidence within the two folders
UNMISTAKABLE = 4.0  # times that evidence, in half the pairs of two fingers: they are one


@dataclass(frozen=True)
class Pool:
    samples: list[Sample]
    evidence: Floats  # a symmetric matrix
    sets: Integers  # of each image
    fingers: Integers  # a finger that two folders share has one number
    people: Integers  # likewise. Where names do not say, each finger is a person
    shared: int  # fingers

    @classmethod
    def of(cls, datasets: Sequence[Dataset], samples: Sequence[list[Sample]]) -> Pool:
        """Of more than MOST_IMAGES, an even share of each folder is taken."""
        rows = [
            (number, label_of(path), one.people is not None, sample)
            for number, (one, own) in enumerate(zip(datasets, samples, strict=True))
            for path, sample in zip(one.files, own, strict=True)
        ]
        rows = rows[:: -(-len(rows) // MOST_IMAGES)]
        kept, sets = [row[3] for row in rows], np.array([row[0] for row in rows])
        labels = np.array([row[1] for row in rows])
        evidence = all_pairs([sample.template for sample in kept], "all folders: comparing")
        fingers = _numbered(sets, labels)
        people = _numbered(
            sets, [name.partition("_")[0] if named else name for _, name, named, _ in rows]
        )
        before = len(np.unique(fingers))
        for ours, theirs in _same_fingers(evidence, sets, labels):
            for numbers in (fingers, people):
                numbers[numbers == numbers[theirs]] = numbers[ours]
        return cls(kept, evidence, sets, fingers, people, before - len(np.unique(fingers)))

    def pairs(self, labels: Integers) -> Flags:
        """For each pair, in the order of `lower`, whether its images have the same label."""
        return lower(labels[:, None] == labels)


def lower(matrix: Floats) -> Floats:
    """Each unordered pair once, row by row."""
    return matrix[np.tri(len(matrix), k=-1, dtype=bool)]


def _numbered(sets: Integers, labels: Sequence[str] | Integers) -> Integers:
    names = [f"{number} {label}" for number, label in zip(sets, labels, strict=True)]
    return np.unique(names, return_inverse=True)[1]


def _same_fingers(evidence: Floats, sets: Integers, labels: Integers) -> list[tuple[int, int]]:
    """Two images of each finger that two folders share.

    Names alone do not tell, since many sets count from 101. If most fingers of one name match,
    all are taken to be shared. No pair is left out for its own score, unless that is beyond doubt.
    """
    found = []
    for one, other in combinations(np.unique(sets), 2):
        ours, theirs = np.flatnonzero(sets == one), np.flatnonzero(sets == other)
        usual = [
            lower(evidence[np.ix_(own, own)])[~lower(labels[own, None] == labels[own])]
            for own in (ours, theirs)
        ]
        rare = np.quantile(np.concatenate([*usual, [0]]), RARE)
        namesakes, matching = [], 0
        for a in (ours[labels[ours] == name] for name in np.unique(labels[ours])):
            rows = evidence[a]
            suspects = labels[theirs[rows[:, theirs].max(axis=0) > UNMISTAKABLE * rare]]
            for name in {*suspects, labels[a[0]]} & set(labels[theirs]):
                b = theirs[labels[theirs] == name]
                if name == labels[a[0]]:
                    namesakes.append((a[0], b[0]))
                    matching += np.quantile(rows[:, b], 0.75) > rare
                if np.median(rows[:, b]) > UNMISTAKABLE * rare:
                    found.append((a[0], b[0]))
        if 2 * matching > len(namesakes):
            found += namesakes
    return found
