"""Change the store's key."""

from fpedge.access.events import Kind
from fpedge.store import Location
from fpedge.store.engine.keys import Keys


def rotate(location: Location, keys: Keys, detail: str | None = None) -> None:
    """Seal the store under a new key from `keys`, and destroy the old one."""
    keys.prepare()
    with location.open(write=True) as store:
        store.rotate(keys)
        store.shows_progress = True
        store.note(Kind.ROTATED, detail=detail)
