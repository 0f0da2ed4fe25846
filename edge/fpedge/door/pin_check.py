"""Check a typed PIN, and pause guessing: for each person, and for the door."""

import math
from functools import partial
from threading import Lock
from typing import NamedTuple

from msgspec import Struct

from fpedge.access.model import Person
from fpedge.access.pins import OF_A_DOOR, OF_A_PERSON, Allowance
from fpedge.admin.pins import NOBODYS, is_pin
from fpedge.door.recorder import Recorder
from fpedge.store import Location, Repository
from fpedge.store.clock import Tick
from fpedge.store.settings import FAILURES

# A stranger who types numbers must not pause those who come with a finger, so each way has a count.
AFTER_A_FINGER, AFTER_A_NUMBER = "PINs after a finger", "PINs after a number"


class Guesses(Struct, frozen=True, array_like=True):
    count: int = 0
    last: Tick | None = None  # counted without a clock, which a power cut would reset
    salt: str = ""  # of the PIN that was guessed at; a new one starts afresh

    def seconds_left(self, allowance: Allowance) -> float:
        return max(allowance.pause(self.count) - self.last.age(), 0) if self.last else 0

    def and_another(self, allowance: Allowance) -> Guesses:
        forgiven = math.floor(self.last.age() / allowance.forgiven_after) if self.last else 0
        return Guesses(max(self.count - forgiven, 0) + 1, Tick.now(), self.salt)


class Checked(NamedTuple):
    is_right: bool
    was_tried: bool  # in a pause, it is not
    seconds: float  # that are left of a pause


class PinCheck:
    """One PIN at a time, from any thread."""

    def __init__(self, location: Location, recorder: Recorder) -> None:
        self._location, self._recorder, self._mutex = location, recorder, Lock()
        self._unwritten: dict[str, Guesses] = {}

    def check(self, person: Person | None, typed: str, way: str) -> Checked:
        """With no person it is wrong, and takes as long."""
        kept = person.pin if person and person.pin else NOBODYS
        counts = {way: (OF_A_DOOR, "")}
        if person:
            counts[own := f"{way} of {person.key}"] = OF_A_PERSON, kept.partition(":")[0][:8]
        with self._mutex:
            held = {name: self._guesses(name, salt) for name, (_, salt) in counts.items()}

            def seconds_left() -> float:
                return max(held[name].seconds_left(counts[name][0]) for name in held)

            if seconds := seconds_left():
                return Checked(False, False, seconds)
            if is_pin(kept, typed) and person:
                if held[own].count:
                    self._keep(own, Guesses())
                return Checked(True, True, 0)
            for name, (allowance, _) in counts.items():
                held[name] = held[name].and_another(allowance)
                self._keep(name, held[name])
            return Checked(False, True, seconds_left())

    def _guesses(self, name: str, salt: str) -> Guesses:
        """Other processes may have counted too."""
        if self._recorder.is_waiting((FAILURES, name)):
            found = self._unwritten[name]
        else:
            found = self._location.read(partial(_stored, name))
        return found if found.salt == salt else Guesses(salt=salt)

    def _keep(self, name: str, guesses: Guesses) -> None:
        self._unwritten[name] = guesses
        self._recorder.defer((FAILURES, name), partial(_write, name, guesses))


def _stored(name: str, store: Repository) -> Guesses:
    return store.value(FAILURES, name, Guesses) or Guesses()


def _write(name: str, guesses: Guesses, store: Repository) -> None:
    if guesses.count:
        store.set_value(FAILURES, name, guesses)
    else:
        store.drop(FAILURES, name)
