"""Verify capture after capture against a store that may change between them."""

from collections import deque

from fpedge.store import Store
from fpedge.store.contents import FINGER
from fpedge.workflows.history import History
from fpedge.workflows.learn import Lesson, lesson_in, remember
from fpedge.workflows.roll import Roll
from fpedge.workflows.sample import Sample
from fpedge.workflows.verify import Verdict, verify
from fpedge_sensors.reader import Capture

SURELY_THEIRS = 50  # the score from which a touch is remembered as an enrolled finger's
MOST_LESSONS = 200  # that wait to be written


class Judge:
    def __init__(self, user: str | None = None, learn: bool = True) -> None:
        self._user, self._learn = user, learn
        self._version: int | None = None
        self._histories: dict[str | None, History] = {}
        self._outdated: set[str | None] = set()
        self._unsaved: set[History] = set()
        self._lessons: deque[Lesson] = deque(maxlen=MOST_LESSONS)

    def refresh(self, store: Store) -> None:
        if store.version(FINGER) != self._version:
            contents = store.read()
            records = contents.require_owned_by(self._user) if self._user else contents.records
            self._roll, self._contents = Roll.of(store, records.values()), contents
            self._version = store.version(FINGER)

    def history(self, store: Store, identity: str | None) -> History:
        if identity not in self._histories or identity in self._outdated:
            self._histories.setdefault(identity, History(identity)).load(store)
            self._outdated.discard(identity)
        return self._histories[identity]

    def forget(self, identity: str | None) -> None:
        self._outdated.add(identity)

    def decide(self, sample: Sample) -> Verdict:
        verdict = verify(sample, self._roll)
        if self._learn and verdict.record:
            self._lessons += filter(None, [lesson_in(sample, verdict.record, self._roll)])
        return verdict

    def decide_touch(self, store: Store, capture: Capture, identity: str | None) -> Verdict:
        history = self.history(store, identity)
        sample = history.screen(capture, self._roll.manifests)
        verdict = self.decide(sample)
        # A frame with two fingers is never matched, but the residue of one of them could be.
        crowded = sample.template.crowded and not sample.repeated
        found = self._roll.search(sample) if crowded else [(verdict.score, verdict.nearest)]
        for score, record in found[:1]:
            if record and score >= SURELY_THEIRS:
                history.credit(sample, record.key)
                self._unsaved.add(history)
        return verdict

    def require_complete(self) -> None:
        self._contents.require_whole()
        self._roll.require_networks()

    def has_news(self) -> bool:
        return bool(self._lessons or self._unsaved)

    def write(self, store: Store) -> None:
        remember(store, self._lessons)
        for history in self._unsaved:
            history.save(store)

    def written(self) -> None:
        self._lessons.clear()
        self._unsaved.clear()
