"""Switch the networks that the device uses."""

from collections.abc import Callable

from fpedge.access.events import Kind
from fpedge.fingerprints.search import Searcher
from fpedge.fingerprints.template_update import keep_networks
from fpedge.store import Location
from fpedge.store.records import FINGER


def switch_networks(location: Location, switch: Callable[[], None], generation: str) -> None:
    """Call `switch`, but only if every enrolled finger's networks will still be at hand."""
    with location.open(write=True) as store:
        if store.names(FINGER):
            keep_networks(store)
            Searcher(store).require_networks()
        store.note(Kind.MODEL, detail=f"generation {generation}")
    switch()
