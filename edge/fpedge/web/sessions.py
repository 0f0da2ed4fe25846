"""The owner's sessions, and the pause on guessing their password."""

import secrets
import time
from dataclasses import dataclass, field
from threading import Lock

from flask import abort

from fpedge.admin.page import is_password

IDLE_SECONDS = 15 * 60
MOST_SESSIONS, MOST_CLIENTS = 20, 1000
PAUSE_SECONDS = 30
ATTEMPTS = 5  # for each client
ATTEMPTS_OF_ALL = 50  # for those that have never logged in, since one may take many addresses

Password = tuple[str, str]


@dataclass(frozen=True)
class Unsaved:
    """A form that was sent after its session had ended."""

    path: str
    fields: list[tuple[str, str]]


@dataclass
class Session:
    password: Password  # it ends when that changes
    token: str = field(default_factory=secrets.token_urlsafe)
    used: float = field(default_factory=time.monotonic)
    notices: list[str] = field(default_factory=list)  # for the next page
    unsaved: Unsaved | None = None

    def is_open(self, password: Password | None) -> bool:
        return self.password == password and time.monotonic() - self.used <= IDLE_SECONDS

    def take_notices(self) -> list[str]:
        notices, self.notices = self.notices, []
        return notices


@dataclass
class _Guesses:
    allowed: int
    wrong: int = 0
    paused_until: float = 0.0

    def add_wrong(self) -> None:
        self.wrong += 1
        if self.wrong >= self.allowed:
            self.paused_until = time.monotonic() + PAUSE_SECONDS


class Sessions:
    def __init__(self) -> None:
        self._mutex = Lock()
        self._sessions: dict[str, Session] = {}
        self._guesses: dict[str, _Guesses] = {}  # by client
        self._of_strangers = _Guesses(ATTEMPTS_OF_ALL)
        self._known: list[str] = []  # clients that have logged in

    def log_in(self, password: Password, typed: str, client: str) -> tuple[str, Session] | None:
        """A new session and its cookie's value, if `typed` is the password."""
        with self._mutex:  # one guess at a time
            counts = [own := self._guesses.get(client) or _Guesses(ATTEMPTS)]
            if client not in self._known:
                counts.append(self._of_strangers)
            if any(time.monotonic() < count.paused_until for count in counts):
                abort(429, f"Too many wrong passwords. Wait {PAUSE_SECONDS} seconds.")
            if not is_password(password, typed):
                for count in counts:
                    count.add_wrong()
                self._guesses = dict([*self._guesses.items(), (client, own)][-MOST_CLIENTS:])
                return None
            for count in counts:
                count.wrong = 0
            self._known = [*self._known, client][-MOST_CLIENTS:]
            opened = secrets.token_urlsafe(), Session(password)
            self._sessions = dict([*self._sessions.items(), opened][-MOST_SESSIONS:])
            return opened

    def find(self, cookie: str) -> Session | None:
        """It may have ended."""
        return self._sessions.get(cookie)

    def log_out(self, cookie: str) -> Session | None:
        with self._mutex:
            return self._sessions.pop(cookie, None)
