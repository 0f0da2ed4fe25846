"""How well each finger has matched of late, so that its owner can act before it fails."""

from contextlib import suppress

from msgspec import Struct

from fpedge.errors import LostError
from fpedge.store.engine.vault import INDEXES, share_of
from fpedge.store.entries import Entries
from fpedge.store.records import FINGER, Record, owner_of

SCORES = "scores"  # the kind of entry: a page of trends, by their records' keys
WINDOW = 7  # matches
LOW, FALL = 25, 25  # points over the threshold; and points under what the finger once had


class Trend(Struct, frozen=True, array_like=True):
    enrolled: str  # when its record was; a new enrolment starts afresh
    margins: tuple[int, ...] = ()  # of the last matches, over the threshold
    best: int = 0  # the highest median that a full window has had

    def with_margin(self, margin: float) -> Trend:
        margins = (*self.margins, round(margin))[-WINDOW:]
        best = max(self.best, _middle(margins)) if len(margins) == WINDOW else 0
        return Trend(self.enrolled, margins, best)

    @property
    def is_falling(self) -> bool:
        return len(self.margins) == WINDOW and _middle(self.margins) < min(LOW, self.best - FALL)


def trend_of(store: Entries, record: str) -> Trend | None:
    return _page(store, _page_name(record)).get(record)


def keep(store: Entries, trends: dict[str, Trend]) -> None:
    """Unless a finger has been deleted or enrolled anew since."""
    for record, trend in trends.items():
        name = _page_name(record)
        if trend_of(store, record) == trend or not (data := store.get(FINGER, record)):
            continue
        if Record.from_bytes(data).enrolled == trend.enrolled:
            store.set_value(SCORES, name, _page(store, name) | {record: trend})


def forget(store: Entries, record: str) -> None:
    if record in (page := _page(store, name := _page_name(record))):
        store.set_value(SCORES, name, {key: one for key, one in page.items() if key != record})


def falling(store: Entries) -> list[tuple[str, str]]:
    """The person's key and the finger, for each whose scores are falling."""
    pages = (_page(store, str(number)) for number in range(INDEXES))
    return sorted(owner_of(key) for page in pages for key, one in page.items() if one.is_falling)


def _middle(margins: tuple[int, ...]) -> int:
    return sorted(margins)[len(margins) // 2]


def _page_name(record: str) -> str:
    return str(share_of(record, INDEXES))


def _page(store: Entries, name: str) -> dict[str, Trend]:
    with suppress(LostError):  # later matches fill it again
        return store.value(SCORES, name, dict[str, Trend]) or {}
    return {}
