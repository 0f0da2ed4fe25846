"""Which PINs are allowed, and how guessing them is paused."""

import unicodedata
from itertools import pairwise
from typing import NamedTuple

from fpedge.errors import InputError

SHORTEST, LONGEST = 6, 16
FIRST_PAUSE = 30.0  # seconds; it doubles with each further wrong PIN


class Allowance(NamedTuple):
    """How many wrong PINs are borne."""

    free: int  # before the first pause
    longest_pause: float
    forgiven_after: float  # seconds with no wrong PIN, for each that no longer counts

    def pause(self, count: int) -> float:
        if count < self.free:
            return 0
        return min(FIRST_PAUSE * 2.0 ** min(count - self.free, 20), self.longest_pause)


OF_A_PERSON = Allowance(5, 3600, 24 * 3600)  # their right PIN clears the count
OF_A_DOOR = Allowance(10, 300, 600)  # no right PIN does, or an insider could guess for ever


def digits_of(typed: str) -> str:
    return "".join(unicodedata.normalize("NFKC", typed).split())


def clean_pin(typed: str) -> str:
    """A new PIN. No message repeats it."""
    pin = digits_of(typed)
    if not (pin.isascii() and pin.isdigit() and SHORTEST <= len(pin) <= LONGEST):
        raise InputError(f"that is not a PIN. Use {SHORTEST} to {LONGEST} digits.", "pin")
    steps = {(int(b) - int(a)) % 10 for a, b in pairwise(pin)}
    if steps in ({1}, {9}) or pin in (pin + pin)[1:-1]:
        raise InputError(
            "a guesser would try that PIN first. Choose one with no run or repetition.", "pin"
        )
    return pin


def is_number(member_id: str | None) -> bool:
    """Whether a keypad can type that id."""
    return bool(
        member_id and member_id.isascii() and member_id.isdigit() and len(member_id) <= LONGEST
    )
