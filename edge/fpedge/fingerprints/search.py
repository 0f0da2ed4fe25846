"""Search the enrolled fingers for those most like a capture."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fpedge.arrays import Floats, Integers
from fpedge.errors import ModelError
from fpedge.fingerprints.sample import Sample
from fpedge.inference.generations import manifests_for
from fpedge.inference.loading import current_manifest
from fpedge.inference.manifest import Manifest
from fpedge.recognition.calibration import threshold
from fpedge.recognition.conflict import conflicts
from fpedge.recognition.matcher import Gallery
from fpedge.recognition.pairing import pair_up
from fpedge.recognition.scoring import MOST_GAIN
from fpedge.recognition.sketch import SKETCH, likeliest
from fpedge.recognition.template import Template, generation_of, packed_minutiae
from fpedge.store import Record, Repository
from fpedge.store.contents import NETWORKS
from fpedge.store.search_index import Page, pages_of

FIRST = 4  # fingers that are compared in full; only if none matches does the search go on,
FURTHER, ONE_IN = 16, 4000  # to this many, and one more for each so many in the store
SKETCHES = 16  # that are taken for each of those, since a finger may have many
SURELY_THEIRS = 50  # the score from which a touch is remembered as an enrolled finger's
RESCORED = 4  # views of a finger at most, the best by their minutiae,
ENOUGH_MARGIN = 60  # and no more once one scores this much over what is needed
# What a learned view of format 1 can add to the others' score. Those were not checked for splices.
UNCHECKED_HELP = 25
CARRIED = 4  # views from which a finger no longer needs the networks that it was enrolled under


class Candidate(NamedTuple):
    score: float
    record: Record


@dataclass(frozen=True)
class Sketches:
    """The sketches that one generation of networks can be compared with."""

    manifest: Manifest
    pages: list[Page]
    own: int  # the first so many are that generation's; the rest, comparable ones'

    @classmethod
    def of(cls, manifest: Manifest, pages: dict[str, list[Page]]) -> Sketches:
        own = pages.get(manifest.generation, [])
        others = [page for name in manifest.comparable for page in pages.get(name, [])]
        return cls(manifest, own + others, len(own))

    def shortlist(self, probe: Template) -> list[str]:
        """Records' keys, the likeliest first."""
        most = FURTHER + sum(map(len, self._arrays)) // ONE_IN
        found = likeliest(probe, self._arrays, self.own, SKETCHES * most)
        return list(dict.fromkeys(self.pages[page].keys[row] for page, row in found))[:most]

    @cached_property
    def _arrays(self) -> list[Integers]:
        return [np.frombuffer(page.sketches, SKETCH) for page in self.pages]


class Searcher:
    """Over everyone's fingers, or one `person`'s. It searches the store that it was last given."""

    def __init__(self, store: Repository, person: str | None = None) -> None:
        self._person = person
        self._pages: dict[str, Page] = {}
        self._versions: dict[str, int] = {}
        self._networks: list[str] = []
        self.manifests: list[Manifest] = []  # the current one first
        self.follow(store)

    @classmethod
    def of(cls, records: Iterable[Record]) -> Searcher:
        """For measurements, with no store."""
        store = Repository.in_memory()
        for record in records:
            store.write_record(record)
        return cls(store)

    def follow(self, store: Repository) -> None:
        """Search this store from now on. Only the pages that have changed are read."""
        self._store, versions, known = store, store.search_index(), self._versions
        networks = store.names(NETWORKS)  # they may arrive later than their fingers
        unchanged = (versions, networks) == (known, self._networks)
        if unchanged and self.manifests[:1] == [current_manifest()]:
            return
        if self._person:
            pages = pages_of(store.records_of(self._person))
        else:
            pages = {
                name: self._pages[name] if known.get(name) == version else store.page(name)
                for name, version in versions.items()
            }
        generations: dict[str, list[Page]] = {}
        for name, page in pages.items():
            if page.keys:
                generations.setdefault(name.split()[0], []).append(page)
        self.manifests = manifests_for(generations, lambda name: store.get(NETWORKS, name))
        every = (Sketches.of(manifest, generations) for manifest in self.manifests)
        self._sketches = [sketches for sketches in every if sketches.pages]
        self.threshold = threshold(sum(sum(p.views) for one in self._sketches for p in one.pages))
        self._pages, self._generations = pages, generations
        self._versions, self._networks = versions, networks

    def is_empty(self) -> bool:
        return not self._pages

    def candidates(self, sample: Sample, but: str = "") -> list[Candidate]:
        """The fingers that were compared in full, in the order of their sketches' likeness."""
        found: dict[str, Candidate] = {}
        needed = min(self.threshold, SURELY_THEIRS)
        for sketches in self._sketches:
            probe = sample.read_by(sketches.manifest)
            keys = [key for key in sketches.shortlist(probe) if key != but]
            for part in (keys[:FIRST], keys[FIRST:]):
                records = list(self._store.records(part))
                scores = best_scores(probe, records, sketches.manifest, needed).tolist()
                for one in map(Candidate, scores, records, strict=False):
                    found[one.record.key] = best_of([one, found.get(one.record.key, one)])
                if max(scores, default=0) >= self.threshold:
                    break
            best = best_of(found.values()) if found else None
            if best and best.score >= self.threshold and self.is_current(best.record):
                break
        return list(found.values())

    def is_current(self, record: Record) -> bool:
        return is_current(record, self.manifests[0])

    def require_networks(self) -> None:
        """Raise if any enrolled finger needs networks that are not at hand."""
        missing = [of for of in self._generations if not any(m.reads(of) for m in self.manifests)]
        if not missing:
            return
        stranded = {key for of in missing for page in self._generations[of] for key in page.keys}
        for sketches in self._sketches:
            stranded.difference_update(*(page.keys for page in sketches.pages))
        if stranded:
            raise ModelError(
                f"the networks of generation {min(missing)} are missing, "
                f"which {len(stranded)} finger(s) need. Install the latest fpedge."
            )


def best_of(candidates: Iterable[Candidate]) -> Candidate:
    return max(candidates, key=lambda candidate: candidate.score)


def best_scores(
    probe: Template, records: Sequence[Record], manifest: Manifest, needed: float
) -> Floats:
    """For each record, over the views that `manifest` reads. Under `needed`, it may be low."""
    views = [[v for v in record.views if manifest.reads(generation_of(v))] for record in records]
    evidence = Gallery([packed_minutiae(view) for own in views for view in own]).evidence(probe)
    parts = np.split(evidence, np.cumsum([len(own) for own in views]))
    return np.array(
        [
            _best_score(probe, record, own, part, manifest, needed)
            for record, own, part in zip(records, views, parts, strict=False)
        ]
    )


def _best_score(
    probe: Template,
    record: Record,
    views: list[bytes],
    evidence: Floats,
    manifest: Manifest,
    needed: float,
) -> float:
    best = unchecked = 0.0
    for index in np.argsort(-evidence)[:RESCORED]:
        plain = float(manifest.calibration.score(evidence[index]))
        if plain * MOST_GAIN < needed:
            best = max(best, plain)
            break
        view = Template.from_bytes(views[index])
        score = manifest.scorer.score(probe, view, float(evidence[index]))
        if views[index] not in record.learned:
            best = max(best, score)
        elif not view.texture:
            unchecked = max(unchecked, score)
        elif score > best and not _differs_in_part(probe, view):
            best = score
        if best >= needed + ENOUGH_MARGIN:
            break
    return max(best, min(unchecked, best + UNCHECKED_HELP))


def _differs_in_part(probe: Template, learned: Template) -> bool:
    """Part of a learned view is the owner's for sure. Whoever matches only the rest is not."""
    pairing = pair_up(probe, learned)
    return not pairing or conflicts(probe, learned, pairing)


def is_current(record: Record, manifest: Manifest) -> bool:
    """Whether `manifest` needs no earlier networks to know that finger."""
    if manifest.reads(generation_of(record.templates[0])):
        return True
    return len(readable_by(manifest, record.carried)) >= CARRIED


def readable_by(manifest: Manifest, views: Iterable[bytes]) -> list[Template]:
    return [Template.from_bytes(data) for data in views if manifest.reads(generation_of(data))]
