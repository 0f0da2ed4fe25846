"""Which readers may open a store's door. The first one used is trusted; others must be paired."""

from typing import TYPE_CHECKING

from fpedge.access.events import Kind
from fpedge.store import Location, Repository
from fpedge.store.settings import PAIRED
from fpedge_sensors.errors import ReaderError, SwappedError

if TYPE_CHECKING:
    from fpedge_sensors.reader import Info

LOST = "lost to damage"  # stands in the list once that is, so that no reader is trusted unasked


def paired(location: Location) -> list[str]:
    return location.read(lambda store: store.setting(PAIRED))


def pair(location: Location, identity: str, keep_others: bool) -> None:
    with location.open(write=True) as store:
        others = [one for one in store.setting(PAIRED) if one != LOST] if keep_others else []
        _save(store, [*others, identity])


def follow_identity(location: Location, before: str, now: str) -> None:
    """A paired reader stays so when its owner gives it a new address or password."""
    with location.open(write=True) as store:
        _save(store, [now if one == before else one for one in store.setting(PAIRED)])


def require_paired(location: Location, spec: str | None, info: Info, places: int = 1) -> None:
    """A new reader is trusted while fewer than `places` are paired; files and simulators always."""
    if (identity := info.identity) is None or (spec or "").startswith("sim:"):
        return

    def has_room(known: list[str]) -> bool:
        return identity not in known and LOST not in known and len(known) < places

    if identity not in (known := paired(location)) and not info.certain:
        raise ReaderError(
            "the reader did not give its serial number. Check its wires, and try again. "
            "If it never does, run `fpedge reader pair`."
        )
    if has_room(known):
        with location.open(write=True) as store:
            if has_room(known := store.setting(PAIRED)):
                _save(store, known := [*known, identity])
    if identity not in known:
        raise SwappedError(
            f"this reader, {identity}, is not the one paired with the store: it may have been "
            "swapped. If it is yours, run `fpedge reader pair`, with --add to keep others."
        )


def _save(store: Repository, identities: list[str]) -> None:
    store.set_setting(PAIRED, list(dict.fromkeys(identities)))
    store.note(Kind.PAIRED, detail=", ".join(identities))
