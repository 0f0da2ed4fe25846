"""Which readers may open a store's door. The first one used is trusted; others must be paired."""

from fpedge.store.contents import Store
from fpedge.store.site import Site
from fpedge_sensors.errors import SwappedError

FACT = "paired readers"


def paired(store: Store) -> list[str]:
    return list(store.fact(FACT, []))


def pair(store: Store, identities: list[str]) -> None:
    store.keep(FACT, list(dict.fromkeys(identities)))


def require_paired(site: Site, identity: str | None) -> None:
    """Files have no identity, and are their owner's choice."""
    if identity is None:
        return
    with site.open() as store:
        known = paired(store)
    if not known:
        with site.open(write=True) as store:
            pair(store, known := paired(store) or [identity])
    if identity not in known:
        raise SwappedError(
            f"this reader, {identity}, is not the one paired with the store: it may have been "
            "swapped. If it is yours, run `fpedge reader pair`."
        )
