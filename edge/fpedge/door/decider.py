"""From a capture to a decision, for the service and for `verify` alike. It takes no lock."""

import copy
import itertools
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING

from fpedge.access.decision import Reason
from fpedge.access.events import Kind
from fpedge.access.model import MAIN, Person
from fpedge.door.access_check import AccessCheck
from fpedge.door.answers import Answers, paused, refused
from fpedge.door.attempts import Attempt, Judgement, Outcome
from fpedge.door.lockout import Failures
from fpedge.door.pin_check import AFTER_A_FINGER, AFTER_A_NUMBER, PinCheck
from fpedge.door.recorder import Recorder
from fpedge.fingerprints.recent_frames import RecentFrames, reader_name
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.template_update import TemplateUpdate, apply_updates
from fpedge.fingerprints.verifier import Verdict
from fpedge.store import Location, Repository
from fpedge.store.settings import FAILURES
from fpedge.store.touches import SLOTS, TOUCH, add_touch

if TYPE_CHECKING:
    from fpedge_sensors.reader import Capture

STALE_SECONDS = 5.0  # after which whoever touched may have gone, and someone else have come
RELOCKED = "The rest of the image did not agree. Show one finger alone."
MOST_UPDATES = 200  # of templates, that wait to be written

logger = logging.getLogger(__name__)


@dataclass
class _ReaderState:
    name: str
    recent: RecentFrames
    failures: Failures = field(default_factory=Failures)
    touches: int = 0
    looked_at: object = None  # the picture whose top was tried, until a whole frame is judged


class Decider:
    """With `who`, only that person's fingers match. `granted` is what the log calls a yes.

    `outputs` are those that the door drives. With none, a finger that chooses another than the
    one that is asked for is refused.
    """

    def __init__(
        self,
        location: Location,
        recorder: Recorder,
        granted: Kind,
        who: str | None = None,
        learn: bool = True,
        outputs: tuple[str, ...] = (),
    ) -> None:
        self._location, self._recorder = location, recorder
        self._answers, self._learn = Answers(recorder, granted), learn
        self._outputs = outputs
        self._pins = PinCheck(location, recorder)
        self.on_match: Callable[[Verdict], None] = lambda _: None  # of each whole frame
        self._mutex, self._updates = Lock(), itertools.count()
        self.seconds = 0.0  # that the last whole frame took to judge
        self._readers: dict[str | None, _ReaderState] = {}
        self._check = AccessCheck(location, recorder, who, outputs)
        self._searcher = self._check.searcher

    def variant(self, who: str | None, learn: bool) -> Decider:
        """One with those settings, which shares every count and every recent frame with this."""
        other = copy.copy(self)
        other._check = AccessCheck(self._location, self._recorder, who, self._outputs)
        other._searcher, other._learn = other._check.searcher, learn
        return other

    def refresh(self) -> None:
        """Read what has changed now, so that the next touch need not."""
        with self._mutex:
            self._location.read(self._check.follow)

    def image(
        self, sample: Sample, where: str, pin: str | None = None, output: str = MAIN
    ) -> Attempt:
        with self._mutex:
            judgement = self._location.read(partial(self._check.image, sample, output))
            attempt = self._record(sample, judgement, where)
        return self.enter_pin(_unless_damaged(attempt, judgement), pin)

    def enter_pin(self, attempt: Attempt, pin: str | None) -> Attempt:
        """The last word on an attempt. If it asks for a PIN, that is `pin`, or none is given."""
        if not attempt.pending:
            return attempt
        if pin is None:
            return self._answers.deny(attempt.pending, Reason.NEEDS_PIN, attempt.where)
        return self._with_pin(attempt.pending, pin, AFTER_A_FINGER, attempt.where)

    def enter_number(self, number: str, pin: str, where: str, output: str = MAIN) -> Attempt:
        """A number that lets nobody in is answered as a wrong PIN is, and is not logged."""
        person = self._location.read(partial(_with_number, number))
        claim = Judgement(Verdict("match"), person, output=output)
        return self._with_pin(claim, pin, AFTER_A_NUMBER, where)

    def look(
        self, top: Capture, picture: object, identity: str | None, where: str, output: str
    ) -> Judgement | None:
        """Open on the first rows of `picture`, if they leave no doubt. Anything else waits.

        Only a whole frame can count as a failure, so one must come before another picture's looks.
        """
        began = time.monotonic()
        if not self._mutex.acquire(blocking=False):  # another reader's turn comes first
            return None
        try:
            reader = self._reader(identity)
            if reader.failures.seconds_left() or reader.looked_at not in (None, picture):
                return None
            reader.looked_at = picture
            sample = reader.recent.screen_top(top, self._searcher.manifests)
            early = sample and self._location.read(partial(self._check.top, sample, output))
            if not (early and early.opens) or time.monotonic() - began > STALE_SECONDS:
                return None
            self._answers.to(early, where)
            self._answers.raise_any_duress(early, where)
            return early
        finally:
            self._mutex.release()

    def confirm(
        self, early: Judgement, capture: Capture, identity: str | None, where: str
    ) -> str | None:
        """Judge the whole of a frame whose top has opened. Returns why to lock again, if so."""
        with self._mutex:
            reader, sample, whole = self._take_in(capture, identity, early.output)
            objection = whole.objection_to(early)
            duress = self._location.read(partial(self._check.duress_in, sample))
            if duress and not early.duress:
                self._answers.raise_any_duress(duress, where)
            elif not objection:
                self._learn_from(sample, whole.verdict)
            if not objection or whole.verdict.result == "no-match":
                self._count(reader, "unknown" if objection else "opened", where)
        return objection

    def relock(self, early: Judgement, reason: str, where: str) -> Attempt:
        self._answers.note(Kind.RELOCKED, early, where, reason)
        return Attempt("relocked", Verdict("retry", hint=RELOCKED), where, output=early.output)

    def remember_top(self, top: Capture, identity: str | None) -> None:
        """For a touch that has opened, but never arrived whole. It leaves residue all the same."""
        with self._mutex:
            self._take_in(top, identity, MAIN, cut_short=True)

    def touch(
        self, capture: Capture, identity: str | None, where: str, output: str = MAIN
    ) -> Attempt:
        began = time.monotonic()
        with self._mutex:
            # Judged even in a pause: it may be duress, and it leaves residue all the same.
            reader, sample, judgement = self._take_in(capture, identity, output)
            seconds = time.monotonic() - began
            if reader.failures.seconds_left():
                self._answers.raise_any_duress(judgement, where)
                return paused("paused", reader.failures.seconds_left(), where)
            if judgement.decision and seconds > STALE_SECONDS:
                self._answers.raise_any_duress(judgement, where)
                return Attempt("retry", Verdict("retry", hint="That took too long."), where)
            attempt = self._record(sample, judgement, where)
            self._count(reader, attempt.outcome, where)
            attempt = replace(attempt, seconds=reader.failures.seconds_left())
        return _unless_damaged(attempt, judgement)

    def pause_at(self, identity: str | None, where: str) -> Attempt | None:
        """The answer to any touch just now, if that reader is paused."""
        with self._mutex:
            seconds = self._reader(identity).failures.seconds_left()
        return paused("paused", seconds, where) if seconds else None

    def _with_pin(self, earlier: Judgement, pin: str, way: str, where: str) -> Attempt:
        checked = self._pins.check(earlier.person, pin, way)
        if not checked.was_tried:
            return paused("wrong_pin", checked.seconds, where)
        if not checked.is_right:
            pause = f"paused for {checked.seconds:.0f} seconds" if checked.seconds else None
            self._answers.note(Kind.WRONG_PIN, earlier, where, pause)
            attempt = refused("wrong_pin", earlier, "That is not the PIN.", where)
            return replace(attempt, seconds=checked.seconds)
        with self._mutex:
            judgement = self._location.read(partial(self._check.with_pin, earlier))
        if not judgement:
            return self._answers.deny(earlier, Reason.NOT_THEIRS, where)
        return _unless_damaged(self._answers.to(judgement, where), judgement)

    def _reader(self, identity: str | None) -> _ReaderState:
        """Its state, with what other processes have stored since."""
        if identity not in self._readers:
            self._readers[identity] = _ReaderState(reader_name(identity), RecentFrames(identity))
        reader = self._readers[identity]
        is_newer_here = self._recorder.is_waiting((FAILURES, reader.name))

        def follow(store: Repository) -> None:
            self._searcher.follow(store)
            reader.recent.follow(store)
            if not is_newer_here:
                reader.failures = Failures.of(store, reader.name)

        self._location.read(follow)
        return reader

    def _take_in(
        self, capture: Capture, identity: str | None, output: str, cut_short: bool = False
    ) -> tuple[_ReaderState, Sample, Judgement]:
        """Screen, judge and remember a frame."""
        began, reader = time.monotonic(), self._reader(identity)
        sample = reader.recent.screen(capture, self._searcher.manifests)
        judgement = self._location.read(partial(self._check.touch, sample, output))
        if len(faint := reader.recent.unplaced_residue(sample, judgement.toucher)):
            sample = sample.without(faint)
            judgement = self._location.read(partial(self._check.touch, sample, output))
        self._remember(reader, replace(sample, cut_short=cut_short), judgement.toucher)
        reader.looked_at, self.seconds = None, time.monotonic() - began
        logger.debug("a touch scored %.0f in %.3f s", judgement.verdict.score, self.seconds)
        return reader, sample, judgement

    def _record(self, sample: Sample, judgement: Judgement, where: str) -> Attempt:
        attempt = self._answers.to(judgement, where)
        self._answers.raise_any_duress(judgement, where)
        self._learn_from(sample, judgement.verdict)
        return attempt

    def _learn_from(self, sample: Sample, verdict: Verdict) -> None:
        if not (self._learn and verdict.record):
            return
        self.on_match(verdict)
        if update := TemplateUpdate.of(sample, verdict.record, verdict.score, self._searcher):
            key = "update", next(self._updates) % MOST_UPDATES
            self._recorder.defer(key, partial(apply_updates, updates=[update]))

    def _remember(self, reader: _ReaderState, sample: Sample, record: str | None) -> None:
        if record:
            reader.touches += 1
            write = partial(
                add_touch, reader=reader.name, touch=reader.recent.credit(sample, record)
            )
            self._recorder.defer((TOUCH, reader.name, reader.touches % SLOTS), write)

    def _count(self, reader: _ReaderState, outcome: Outcome, where: str) -> None:
        before = reader.failures
        if outcome == "unknown":
            reader.failures = before.and_another()
        elif outcome == "opened":
            reader.failures = Failures()
        if reader.failures != before:
            write = partial(reader.failures.keep, reader=reader.name)
            self._recorder.defer((FAILURES, reader.name), write)
            if reader.failures.paused:
                self._recorder.note(Kind.PAUSED, where)


def _unless_damaged(attempt: Attempt, judgement: Judgement) -> Attempt:
    if judgement.problem:
        raise judgement.problem
    return attempt


def _with_number(number: str, store: Repository) -> Person | None:
    keys = store.directory.with_id(number) if number.isdigit() else []
    person = store.person(keys[0]) if len(keys) == 1 else None
    return person if person and person.pin_entry else None
