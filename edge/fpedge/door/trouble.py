"""Tell the owner of trouble before it locks someone out: endless retries, and falling scores."""

import math
import time
from collections import deque
from functools import partial

from fpedge.access.events import Kind
from fpedge.door.attempts import Attempt
from fpedge.door.recorder import Recorder
from fpedge.fingerprints.verifier import Verdict
from fpedge.store import Location, Repository, score_trends
from fpedge.store.score_trends import SCORES, Trend

RETRIES, QUIET_SECONDS = 4, 60.0  # in a row; and the silence that ends a row
KEEP_SECONDS = 3600.0  # between writes of good scores, which would add to each opening's
MOST_WAITING = 1000


class RetryWatch:
    """Raises one event for each row of retries at a reader."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._rows: dict[str, tuple[int, float]] = {}  # by reader: how many, and when the last was

    def see(self, attempt: Attempt) -> None:
        count, last = self._rows.pop(attempt.where, (0, -math.inf))
        if attempt.outcome != "retry":
            return
        count = count + 1 if time.monotonic() - last < QUIET_SECONDS else 1
        self._rows[attempt.where] = count, time.monotonic()
        if count == RETRIES:
            self._recorder.note(Kind.RETRIES, attempt.where, detail=attempt.verdict.hint)


class ScoreWatch:
    """`see` returns at once, from any thread. Call `tend` again and again, from one."""

    def __init__(self, location: Location, recorder: Recorder, where: str) -> None:
        self._location, self._recorder, self._where = location, recorder, where
        self._matches: deque[Verdict] = deque(maxlen=MOST_WAITING)
        self._trends: dict[str, Trend] = {}  # by record; newer than the store's
        self._kept = time.monotonic()

    def see(self, verdict: Verdict) -> None:
        self._matches.append(verdict)

    def tend(self) -> None:
        while self._matches:
            self._location.read(partial(self._add, self._matches.popleft()))
        if time.monotonic() - self._kept > KEEP_SECONDS:
            self.keep()

    def keep(self) -> None:
        """Have the next flush write the trends."""
        self._kept = time.monotonic()
        if self._trends:
            self._recorder.defer(SCORES, partial(score_trends.keep, trends=dict(self._trends)))

    def _add(self, verdict: Verdict, store: Repository) -> None:
        assert verdict.record
        record, margin = verdict.record, verdict.score - (verdict.threshold or 0)
        before = self._trends.get(record.key) or score_trends.trend_of(store, record.key)
        if not before or before.enrolled != record.enrolled:
            before = Trend(record.enrolled)
        person = store.person(record.person)
        self._trends[record.key] = after = before.with_margin(margin)
        if after.is_falling != before.is_falling:
            self.keep()
            if after.is_falling and person:
                self._recorder.note(Kind.FALLING, self._where, person, record.finger)
