"""The last touches of enrolled fingers at each reader, by which their residue is known."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from fpedge.errors import LostError
from fpedge.store.contents import TRACES, Store
from fpedge.store.vault import FINGER


class StoredTrace(NamedTuple):
    key: str  # the record's
    digest: str  # of the frame
    template: str  # these two in hexadecimal
    strengths: str


@dataclass(frozen=True)
class Traces:
    digests: list[str] = field(default_factory=list)  # of frames that matched
    touches: list[StoredTrace] = field(default_factory=list)


def read_traces(store: Store, reader: str) -> Traces:
    try:
        digests, touches = store.fact(reader, ([], []), TRACES)
    except LostError:  # the next touch replaces them
        return Traces()
    return Traces(digests, [StoredTrace(*touch) for touch in touches])


def write_traces(store: Store, reader: str, traces: Traces) -> None:
    store.keep(reader, [traces.digests, traces.touches], TRACES)


def remove_fingers(store: Store, keys: Collection[str]) -> None:
    """With their last touches, and the snapshots that hold them."""
    if not keys:
        return
    for key in keys:
        store.drop(FINGER, key)
    store.drop_snapshots()
    for reader in store.names(TRACES):
        traces = read_traces(store, reader)
        others = [touch for touch in traces.touches if touch.key not in keys]
        write_traces(store, reader, Traces(traces.digests, others))
