"""Is the store sound, and can it be brought back if the card dies?"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from fpedge.access.schedule import LOST_HOLIDAYS
from fpedge.admin import holidays
from fpedge.admin.repair import audit
from fpedge.admin.site import site_problems
from fpedge.errors import FpedgeError
from fpedge.fingerprints.search import Searcher
from fpedge.inference.loading import backend_for, current_manifest, current_networks, current_skin
from fpedge.store import Location, Repository, score_trends, settings
from fpedge.store.engine.vault import describe
from fpedge.store.records import FINGER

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


def check_store(location: Location) -> list[Finding]:
    findings: list[Finding] = []
    try:
        with location.open() as store:
            if not store.seal:
                return [
                    Finding("store", "warning", f"none in {store.folder}. Run `fpedge enroll`.")
                ]
            source = "a passphrase" if store.seal.lock == "passphrase" else location.keys.ring.path
            findings.append(Finding("key", "ok", f"from {source}"))
            findings.extend(_check_entries(store))
            findings += [Finding("people", "warning", text) for text in site_problems(store)]
            findings += check_door_rules(store)
            findings.append(check_backup(store))
    except (FpedgeError, OSError) as error:
        findings.append(Finding("store", "fault", str(error)))
    return findings


def _check_entries(store: Repository) -> Iterator[Finding]:
    def fault(text: str) -> Finding:
        return Finding("store", "fault", store.directory.with_names(text))

    lost, faults = audit(store), list(dict.fromkeys(store.faults))
    for text in faults:
        yield fault(f"{text}. Run `fpedge doctor --repair`.")
    for entry in lost:
        yield fault(
            f"{describe(*entry)} is lost. Restore a backup, or run `fpedge delete --damaged`."
        )
    for text in store.setting(settings.DAMAGE):
        mend = "Back up, consider a new card, and run `fpedge doctor --repair`"
        yield fault(f"{text}; that has been mended. {mend}.")
    searcher, keys = Searcher(store), store.names(FINGER)
    if not (lost or faults):
        detail = f"{len(keys)} finger(s) in {store.folder}"
        if behind := sum(not searcher.is_current(record) for record in store.records(keys)):
            detail += f"; {behind} still being carried over to the current networks"
        yield Finding("store", "ok", detail)
    store.faults.clear()  # they have been told
    searcher.require_networks()


def check_door_rules(store: Repository) -> Iterator[Finding]:
    """What may leave someone outside: lost holidays, and fingers whose scores are falling."""
    if LOST_HOLIDAYS in store.rules().holidays:
        yield Finding("holidays", "fault", holidays.UNKNOWN)
    for key, finger in score_trends.falling(store):
        mend = "Enrol it again, or another finger."
        name = store.directory.name(key)
        yield Finding(
            "people", "warning", f"the scores of the {finger} of {name} are falling. {mend}"
        )


def check_backup(store: Repository) -> Finding:
    last, mend = store.setting(settings.LAST_BACKUP), "Run `fpedge backup FILE`, to another disk."
    if not last:
        return Finding("backup", "warning", f"none has been made. {mend}")
    if datetime.now(UTC) - datetime.fromisoformat(last) > STALE_BACKUP:
        return Finding("backup", "warning", f"the last is of {last}. {mend}")
    return Finding("backup", "ok", f"the last is of {last}")
