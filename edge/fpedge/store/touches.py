"""The last touches of enrolled fingers at each reader, by which their residue is known.

Each reader has a ring of slots, so a touch writes one entry.
"""

import hashlib
from contextlib import suppress

from msgspec import Struct, msgpack
from msgspec.structs import replace

from fpedge.errors import LostError
from fpedge.store.engine.vault import Vault
from fpedge.store.records import FINGER

TOUCH = "touch"  # the kind of entry
SLOTS, DIGESTS_A_SLOT = 12, 44


class StoredTouch(Struct, frozen=True, array_like=True):
    record: str  # its key; empty once that finger is deleted
    digests: tuple[str, ...]  # of the heads and frames that this slot has held, this frame last
    template: bytes = b""
    strengths: bytes = b""
    serial: int = 0
    cut_short: bool = False  # only the top of its frame arrived


def read_touches(store: Vault, reader: str) -> list[StoredTouch]:
    """That reader's touches, oldest first."""
    found = (_read(store, _slot(reader, number)) for number in range(SLOTS))
    return sorted(filter(None, found), key=lambda touch: touch.serial)


def add_touch(store: Vault, reader: str, touch: StoredTouch) -> None:
    """In place of the oldest, unless its finger has been deleted since."""
    if touch.record and not store.has(FINGER, touch.record):
        return
    serial = max((one.serial for one in read_touches(store, reader)), default=0) + 1
    name = _slot(reader, serial % SLOTS)
    earlier = oldest.digests if (oldest := _read(store, name)) else ()
    digests = (*earlier, *touch.digests)[-DIGESTS_A_SLOT:]
    store.put(TOUCH, name, msgpack.encode(replace(touch, digests=digests, serial=serial)))


def forget_deleted(store: Vault) -> None:
    """Empty the slots of fingers that are no longer enrolled."""
    for name in store.names(TOUCH):
        touch = _read(store, name)
        if touch and touch.record and not store.has(FINGER, touch.record):
            store.put(
                TOUCH, name, msgpack.encode(StoredTouch("", touch.digests, serial=touch.serial))
            )


def _read(store: Vault, name: str) -> StoredTouch | None:
    with suppress(LostError):  # a later touch replaces it
        if data := store.get(TOUCH, name):
            return msgpack.decode(data, type=StoredTouch)
    return None


def _slot(reader: str, number: int) -> str:
    return f"{number} of {hashlib.sha256(reader.encode()).hexdigest()[:8]}"
