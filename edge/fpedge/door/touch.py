"""One touch at a reader, from its first rows to its last, for the service and `verify` alike."""

import logging
from collections.abc import Callable

from fpedge.access.model import MAIN
from fpedge.door.attempts import Attempt, Judgement
from fpedge.door.decider import Decider
from fpedge.errors import explain
from fpedge.fingerprints.early_looks import EarlyLooks
from fpedge.fingerprints.touch import Guide, Prompt, touch
from fpedge_sensors.errors import ReaderError
from fpedge_sensors.reader import Capture, Reader

logger = logging.getLogger(__name__)


class Touch:
    """Call `wait`, then `decide`.

    If the top of the image opens, `opened` is called from another thread while the rest is read.
    """

    def __init__(
        self,
        reader: Reader,
        decider: Decider,
        where: str,
        opened: Callable[[Attempt], None],
        output: str = MAIN,
    ) -> None:
        self._reader, self._decider, self._where, self._opened = reader, decider, where, opened
        self._identity, self._output = reader.info.identity, output
        self._picture = object()  # by which the decider tells its looks from another's
        self._early: Judgement | None = None
        self._top: Capture | None = None
        self._whole: Capture | None = None
        self.early: Attempt | None = None  # the opening, if the top of the image made one

    def wait(self, timeout: float | None, guide: Guide) -> None:
        """For a finger, and then for its image."""

        looks = EarlyLooks(self._look, self._decider.seconds)

        def offer(top: Capture, share: float) -> None:
            self._top = top
            looks.offer(top, share)

        def guide_one_touch(prompt: Prompt) -> None:
            if prompt.kind == "waiting":  # after rows have come, the reader is starting again
                looks.stop()
                if self._early:
                    raise ReaderError("the image arrived damaged")
            guide(prompt)

        try:
            self._whole = touch(self._reader, timeout, guide_one_touch, top=offer)
        except ReaderError as error:
            looks.stop()
            if not self._early:
                raise
            logger.debug("the rest of a touch was lost: %s", error)
        finally:
            looks.stop()

    def decide(self) -> Attempt | None:
        """The answer to the whole image; None if it has opened already, and that stands."""
        if not self._early:
            assert self._whole
            return self._decider.touch(self._whole, self._identity, self._where, self._output)
        try:
            objection = self._objection(self._early)
        except Exception as error:  # on any error the door is locked
            objection = explain(error)
        return self._decider.relock(self._early, objection, self._where) if objection else None

    def _objection(self, early: Judgement) -> str | None:
        if self._whole:
            return self._decider.confirm(early, self._whole, self._identity, self._where)
        assert self._top
        self._decider.remember_top(self._top, self._identity)
        return None

    def _look(self, top: Capture) -> bool:
        """Whether to look no more."""
        try:
            self._early = self._decider.look(
                top, self._picture, self._identity, self._where, self._output
            )
        except Exception:  # the whole frame meets the same trouble, and reports it
            logger.debug("an early look failed", exc_info=True)
            return True
        if early := self._early:
            self.early = Attempt("opened", early.verdict, self._where, early.person, early.output)
            self._opened(self.early)
        return bool(self._early)
