"""The sessions of the owner's view, and the pause on guessing a password."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from threading import Lock
from typing import Literal, NamedTuple

from flask import abort

from fpedge.admin.accounts import Account, is_password

IDLE_SECONDS = 15 * 60
MOST_SESSIONS, MOST_CLIENTS = 20, 1000
PAUSE_SECONDS = 30
ATTEMPTS = 5  # for each client
ATTEMPTS_OF_ALL = 50  # for those that have never signed in, since one may take many addresses

# An address and the account that it names. Signing in to one account forgives no guess at another.
Client = tuple[str, str]


class Notice(NamedTuple):
    """What the next page says of an action."""

    lines: list[str]
    tone: Literal["good", "warning"] = "good"


@dataclass(frozen=True)
class Unsaved:
    """A form that was sent after its session had ended."""

    path: str
    fields: list[tuple[str, str]]


@dataclass
class Session:
    account: Account  # the session ends when that changes
    token: str = field(default_factory=secrets.token_urlsafe)
    used: float = field(default_factory=time.monotonic)
    notices: list[Notice] = field(default_factory=list)
    unsaved: Unsaved | None = None
    people_query: dict[str, str] = field(default_factory=dict)  # the last search, to go back to

    def is_current(self, accounts: Mapping[str, Account]) -> bool:
        return accounts.get(self.account.key) == self.account

    def is_open(self, accounts: Mapping[str, Account]) -> bool:
        return self.is_current(accounts) and time.monotonic() - self.used <= IDLE_SECONDS

    def take_notices(self) -> list[Notice]:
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
        self._guesses: dict[Client, _Guesses] = {}
        self._of_strangers = _Guesses(ATTEMPTS_OF_ALL)
        self._known: list[Client] = []  # that have signed in

    def is_right(self, account: Account | None, typed: str, client: Client) -> bool:
        """Whether that is the account's password. A client that keeps guessing has to wait."""
        with self._mutex:  # one guess at a time
            counts = [own := self._guesses.get(client) or _Guesses(ATTEMPTS)]
            if client not in self._known:
                counts.append(self._of_strangers)
            if any(time.monotonic() < count.paused_until for count in counts):
                abort(429, f"Too many wrong passwords. Wait {PAUSE_SECONDS} seconds.")
            if not is_password(account.password if account else None, typed):
                for count in counts:
                    count.add_wrong()
                self._guesses = dict([*self._guesses.items(), (client, own)][-MOST_CLIENTS:])
                return False
            for count in counts:
                count.wrong = 0
            self._known = [*self._known, client][-MOST_CLIENTS:]
            return True

    def open(self, account: Account) -> tuple[str, Session]:
        """A new session, after its cookie's value."""
        opened = secrets.token_urlsafe(), Session(account)
        with self._mutex:
            by_use = sorted(self._sessions.items(), key=lambda held: held[1].used)
            self._sessions = dict([*by_use, opened][-MOST_SESSIONS:])
        return opened

    def find(self, cookie: str) -> Session | None:
        """It may have ended."""
        return self._sessions.get(cookie)

    def close(self, cookie: str) -> Session | None:
        with self._mutex:
            return self._sessions.pop(cookie, None)
