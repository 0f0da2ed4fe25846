"""What the door's contact shows: that it was forced, stands open, or has opened and shut."""

import math
from typing import Literal

from fpedge.door.config import Contact

SETTLE_SECONDS = 0.1  # that a level must last
REBOUND_SECONDS = 1.0  # for which a door that has just shut may not have latched
GRACE_SECONDS = 2.0  # after the lock, since a door that is being pushed opens a little later

News = Literal["forced", "held_open", "passed"]


class ContactWatch:
    """Call `see` again and again, from one thread."""

    def __init__(self, settings: Contact) -> None:
        self._settings = settings
        self._level: tuple[bool, float] | None = None  # as last read, and since when
        self._is_ajar: bool | None = None  # once it has settled
        self._since = self._last_unlocked = self._last_held = self._opened = -math.inf
        self._reported = False

    def allow(self, now: float, is_held: bool) -> None:
        """Say that the door is unlocked just now. One that is held may stand open."""
        self._last_unlocked = now
        if is_held:
            self._last_held = now

    def see(self, is_ajar: bool, pulse_began: float, now: float) -> News | None:
        """`passed` is a door that has opened and shut since its last pulse began."""
        if not self._level or self._level[0] != is_ajar:
            self._level = is_ajar, now
        if is_ajar != self._is_ajar and now - self._level[1] >= SETTLE_SECONDS:
            return self._change(is_ajar, self._level[1], pulse_began)
        if self._is_ajar and not self._reported:
            self._reported = now - max(self._since, self._last_held) >= self._settings.held_seconds
            return "held_open" if self._reported else None
        return None

    def _change(self, is_ajar: bool, at: float, pulse_began: float) -> News | None:
        was, lasted = self._is_ajar, at - self._since
        self._is_ajar, self._since, self._reported = is_ajar, at, False
        if was is None:  # as the service found it
            if not is_ajar:
                self._since = -math.inf
            return None
        if not is_ajar:
            return "passed" if self._settings.relock and self._opened >= pulse_began else None
        self._opened = at
        is_allowed = at - self._last_unlocked <= GRACE_SECONDS or lasted < REBOUND_SECONDS
        return "forced" if self._settings.forced_alarm and not is_allowed else None
