"""Verify capture after capture against a store that may change between them."""

from collections import deque
from typing import TYPE_CHECKING

from fpedge.store import Store
from fpedge.workflows.history import History
from fpedge.workflows.learn import Lesson, remember
from fpedge.workflows.roll import SURELY_THEIRS, Roll, best_of
from fpedge.workflows.sample import Sample
from fpedge.workflows.verify import Verdict, verify

if TYPE_CHECKING:
    from fpedge_sensors.reader import Capture

MOST_LESSONS = 200  # that wait to be written


class Judge:
    def __init__(self, store: Store, user: str | None = None, learn: bool = True) -> None:
        self.roll, self._learn = Roll(store, user), learn
        self._histories: dict[str | None, History] = {}
        self._outdated: set[str | None] = set()
        self._unsaved: set[History] = set()
        self._lessons: deque[Lesson] = deque(maxlen=MOST_LESSONS)

    def history(self, store: Store, identity: str | None) -> History:
        if identity not in self._histories or identity in self._outdated:
            self._histories.setdefault(identity, History(identity)).load(store)
            self._outdated.discard(identity)
        return self._histories[identity]

    def forget(self, identity: str | None) -> None:
        self._outdated.add(identity)

    def decide(self, sample: Sample) -> Verdict:
        verdict = verify(sample, self.roll)
        if self._learn and verdict.record:
            self._lessons += filter(
                None, [Lesson.of(sample, verdict.record, verdict.score, self.roll)]
            )
        return verdict

    def decide_touch(self, store: Store, capture: "Capture", identity: str | None) -> Verdict:
        history = self.history(store, identity)
        sample = history.screen(capture, self.roll.manifests)
        verdict = self.decide(sample)
        # A frame with two fingers is never matched, but the residue of one of them could be.
        found = self.roll.search(sample) if sample.template.crowded and not sample.repeated else []
        score, record = best_of(found) if found else (verdict.score, verdict.nearest)
        if record and score >= SURELY_THEIRS:
            history.credit(sample, record.key)
            self._unsaved.add(history)
        return verdict

    def has_news(self) -> bool:
        return bool(self._lessons or self._unsaved)

    def write(self, store: Store) -> None:
        remember(store, self._lessons)
        for history in self._unsaved:
            history.save(store)

    def written(self) -> None:
        self._lessons.clear()
        self._unsaved.clear()
