"""Which readers may open a store's door. The first one used is trusted; others must be paired."""

from fpedge.store.contents import Store
from fpedge.store.log import note_change
from fpedge.store.site import Site
from fpedge_sensors.errors import SwappedError

FACT = "paired readers"


def paired(store: Store) -> list[str]:
    return list(store.fact(FACT, []))


def pair(store: Store, identities: list[str]) -> None:
    store.keep(FACT, list(dict.fromkeys(identities)))
    note_change(store, "paired", detail=", ".join(identities))


def require_paired(site: Site, spec: str | None, identity: str | None, places: int = 1) -> None:
    """A new reader is trusted while fewer than `places` are paired; files and simulators always."""
    if identity is None or (spec or "").startswith("sim:"):
        return
    with site.open() as store:
        known = paired(store)
    if identity not in known and len(known) < places:
        with site.open(write=True) as store:
            if len(known := paired(store)) < places:
                pair(store, known := [*known, identity])
    if identity not in known:
        raise SwappedError(
            f"this reader, {identity}, is not the one paired with the store: it may have been "
            "swapped. If it is yours, run `fpedge reader pair`, with --add to keep others."
        )
