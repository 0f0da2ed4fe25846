"""Is the store sound, and can it be brought back if the card dies?"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Literal

from fpedge.errors import FpedgeError
from fpedge.inference.loading import backend_for, current_manifest, current_networks, current_skin
from fpedge.store import Site, Store, backup
from fpedge.store.contents import DAMAGE
from fpedge.store.log import note_change
from fpedge.store.vault import FINGER, describe
from fpedge.workflows.roll import Roll

STALE_BACKUP = timedelta(days=30)


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "fault"]
    detail: str  # unless all is well, it ends with the mend


def check_models() -> Finding:
    try:
        current_networks(), current_skin()
    except FpedgeError as error:
        return Finding("models", "fault", str(error))
    manifest = current_manifest()
    return Finding(
        "models", "ok", f"generation {manifest.generation}, on {backend_for(manifest).describe()}"
    )


def check_store(site: Site) -> Iterator[Finding]:
    try:
        with site.open() as store:
            if not store.seal:
                yield Finding("store", "warning", f"none in {site.folder}. Run `fpedge enroll`.")
                return
            source = "a passphrase" if store.seal.lock == "passphrase" else site.keys.ring.path
            yield Finding("key", "ok", f"from {source}")
            yield from _check_entries(store)
            yield _check_backup(store)
    except (FpedgeError, OSError) as error:
        yield Finding("store", "fault", str(error))


def _check_entries(store: Store) -> Iterator[Finding]:
    lost = store.audit()
    for fault in dict.fromkeys(store.faults):
        yield Finding("store", "fault", f"{fault}. Run `fpedge doctor --repair`.")
    for fault in store.fact(DAMAGE, []):
        mend = "Back up, consider a new card, and run `fpedge doctor --repair`"
        yield Finding("store", "fault", f"{fault}; that has been mended. {mend}.")
    for entry in lost:
        mend = "Restore a backup, or run `fpedge delete --damaged` and enrol again"
        yield Finding("store", "fault", f"{describe(*entry)} is lost. {mend}.")
    roll, keys = Roll(store), store.names(FINGER)
    if not (lost or store.faults):
        behind = sum(not roll.is_current(record) for record in store.records(keys, set()))
        carrying = f"; {behind} still being carried over to the current networks" * bool(behind)
        yield Finding("store", "ok", f"{len(keys)} finger(s) in {store.folder}{carrying}")
    store.faults.clear()  # they have been told
    roll.require_complete()


def _check_backup(store: Store) -> Finding:
    last, mend = store.fact(backup.LAST), "Run `fpedge backup FILE`, to another disk."
    if not last:
        return Finding("backup", "warning", f"none has been made. {mend}")
    if datetime.now(timezone.utc) - datetime.fromisoformat(last) > STALE_BACKUP:
        return Finding("backup", "warning", f"the last is of {last}. {mend}")
    return Finding("backup", "ok", f"the last is of {last}")


def repair(site: Site) -> None:
    """Write both files again from whatever either has whole."""
    with site.open(write=True) as store:
        store.audit()
        if found := [*store.fact(DAMAGE, []), *store.faults]:
            note_change(store, "repaired", detail=found[0])
            store.forget_damage()
