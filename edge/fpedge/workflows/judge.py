"""Verify capture after capture against a store that may change between them."""

from fpedge.store import Site, Store
from fpedge.store.contents import FINGER
from fpedge.workflows.history import History
from fpedge.workflows.learn import Lesson, lesson_in, remember
from fpedge.workflows.roll import Roll
from fpedge.workflows.sample import Sample
from fpedge.workflows.verify import Verdict, verify
from fpedge_sensors.reader import Capture

SURELY_THEIRS = 50  # the score from which a touch is remembered as an enrolled finger's


class Judge:
    def __init__(self, site: Site, user: str | None = None, learn: bool = True) -> None:
        self._site, self._user, self._learn = site, user, learn
        self._version: int | None = None
        self._histories: dict[str | None, History] = {}
        self._unsaved: set[History] = set()
        self._lessons: list[Lesson] = []
        with site.open() as store:
            self.refresh(store)

    def refresh(self, store: Store) -> None:
        if store.version(FINGER) != self._version:
            contents = store.read()
            records = contents.require_owned_by(self._user) if self._user else contents.records
            self._roll, self._contents = Roll.of(store, records.values()), contents
            self._version = store.version(FINGER)

    def history(self, store: Store, identity: str | None) -> History:
        if identity not in self._histories:
            self._histories[identity] = History(identity).load(store)
        return self._histories[identity]

    def decide(self, sample: Sample) -> Verdict:
        verdict = verify(sample, self._roll)
        if verdict.result == "no-match":  # the owner's may be a record that cannot be used
            self._contents.require_whole()
            self._roll.require_networks()
        if self._learn and verdict.record:
            self._lessons += filter(None, [lesson_in(sample, verdict.record, self._roll)])
        return verdict

    def decide_touch(self, capture: Capture, identity: str | None) -> Verdict:
        with self._site.open() as store:  # someone may have been deleted during the wait
            self.refresh(store)
            history = self.history(store, identity)
        sample = history.screen(capture, self._roll.manifests)
        verdict = self.decide(sample)
        if verdict.nearest and verdict.score >= SURELY_THEIRS:
            history.credit(sample, verdict.nearest.key)
            self._unsaved.add(history)
        return verdict

    def remember(self, patience: float) -> None:
        if self._lessons or self._unsaved:
            with self._site.open(write=True, patience=patience) as store:
                self.write(store)

    def write(self, store: Store) -> None:
        lessons, histories = self._lessons, self._unsaved
        self._lessons, self._unsaved = [], set()
        remember(store, lessons)
        for history in histories:
            history.save(store)
