"""Mend a damaged store. What cannot be known again is replaced by the narrower choice."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from fpedge.access.events import Kind
from fpedge.access.schedule import LOST_HOLIDAYS
from fpedge.admin import holidays, pairing
from fpedge.errors import LostError
from fpedge.store import Location, Repository, doors, log, settings
from fpedge.store.clock import MARK, Clock, Mark, Tick
from fpedge.store.contents import ASKS_PIN, DAMAGED, HOLIDAY, LOCKDOWN, RESTRICTIONS, SHARED
from fpedge.store.engine.vault import describe, index_of, kind_of
from fpedge.store.settings import MEMBERSHIP, SETTING, STANDING, Setting, Standing
from fpedge.system.progress import progress

Lost = Sequence[tuple[str, str]]  # as `audit` gives them


def audit(store: Repository) -> Lost:
    """Read both copies of everything, and return what neither holds."""
    store.check_files()
    return store.audit(progress(store.indexes(), "checking the store"))


def repair(location: Location) -> None:
    """Write both files again from whatever either has whole."""
    with location.open(write=True) as store:
        audit(store)
        if found := [*store.setting(settings.DAMAGE), *store.faults]:
            store.note(Kind.REPAIRED, detail=found[0])
            _forget_damage(store)


def delete_damaged(location: Location) -> tuple[int, list[str]]:
    """Returns how many entries were lost, and what that has done to the door."""
    with location.open(write=True) as store:
        if not (lost := audit(store)):
            return 0, []
        notes = mend(store, lost)
        _forget_damage(store)
        store.note(Kind.DELETED, detail=f"{len(lost)} damaged entries")
    return len(lost), notes


def reset_clock(location: Location) -> None:
    """Believe the system's clock, whatever time the store has counted."""
    with location.open(write=True) as store:
        store.set_setting(MARK, Clock.of(store).reset_mark())
        store.note(Kind.REPAIRED, detail="reset the clock's mark")


def mend(store: Repository, lost: Lost, stale: bool = False) -> list[str]:
    """Drop what is lost, and rebuild what follows from the rest. Returns what to tell the owner.

    If `stale`, the people and rules are from a backup, and must not be offered to a site.
    """
    notes = [f"Lost: {store.directory.with_names(describe(*name))}." for name in lost]
    for kind, name in lost:
        if name:
            store.drop(kind, name)
        else:
            store.abandon(kind)
    notes += _keep_restrictions(store, lost)
    notes += _mend_standing(store, lost)
    if _includes(lost, settings.PAIRED):
        store.set_setting(settings.PAIRED, [pairing.LOST])
        notes.append("No reader is trusted until you run `fpedge reader pair`.")
    if _includes(lost, MARK):
        _mend_clock(store)
    everyone = filter(None, map(store.person, store.directory.by_name()))
    unknown = [person.key for person in everyone if DAMAGED in person.unreadable]
    store.rebuild()
    if store.setting(STANDING).in_site:
        _mend_from_site(store, stale)
        if any(kind_of(kind) == SHARED for kind, _ in lost):
            notes.append("A change that this member had not passed on may be lost. Check it.")
    for person in filter(None, map(store.person, unknown)):
        if person.suspensions:
            notes.append(f"{person.name} is suspended. Check their limits before resuming them.")
    return notes


def _keep_restrictions(store: Repository, lost: Lost) -> list[str]:
    """A holiday, a lockdown or a door's PIN must not end because its entry is lost."""
    from fpedge.sync.membership import Membership

    for kind, name in lost:
        if kind in RESTRICTIONS and name:
            store.set_value(kind, name, doors.plain_restriction(kind))
    if Membership.of(store):  # its ledger has the rest
        return []
    notes, own = [], doors.own_key(store)
    for kind, key, note in (
        (HOLIDAY, LOST_HOLIDAYS, holidays.UNKNOWN.capitalize()),
        (LOCKDOWN, own, "The door may have been locked down, so it is. See `fpedge door normal`."),
        (ASKS_PIN, own, "The door may have asked for a PIN, so it does. See `fpedge door pin`."),
    ):
        name_is_lost = kind != HOLIDAY and _includes(lost, STANDING) and store.names(kind)
        if (kind, "") in lost or name_is_lost:
            store.set_value(kind, key, doors.plain_restriction(kind))
            notes.append(note)
    return notes


def _mend_standing(store: Repository, lost: Lost) -> list[str]:
    from fpedge.sync.member_changes import leave
    from fpedge.sync.membership import Membership

    standing = store.setting(STANDING)
    if own := Membership.of(store):
        # With its standing lost, it may have been awaiting its site.
        doubted = _includes(lost, STANDING) and bool(own.others)
        doors.rename(store, standing.door, own.me.name)
        store.set_setting(
            STANDING, Standing(own.me.name, own.me.desk, standing.awaiting or doubted)
        )
        return ["This door opens again once it has heard from its site."] if doubted else []
    if not (standing.in_site or store.indexes(SHARED) or (SETTING, MEMBERSHIP) in lost):
        return []
    leave(store, "left, since its keys were lost")
    return [
        "This store has lost its keys to its site, and hears no more of it. Revoke it at the desk, "
        "and rejoin with `fpedge site join`. A desk needs its backup, restored to an empty folder."
    ]


def _mend_from_site(store: Repository, stale: bool) -> None:
    from fpedge.sync.ledger import Ledger
    from fpedge.sync.membership import Membership

    ledger = Ledger(store, Membership.required(store), yielding=True)
    if not stale:
        ledger.share_missing()
    ledger.enforce()


def _mend_clock(store: Repository) -> None:
    """It is no earlier than the log's last certain entry."""
    with suppress(LostError):
        if certain := [event.time for event in log.all_events(store) if event.certain]:
            seconds = datetime.fromisoformat(certain[-1]).timestamp()
            store.set_setting(MARK, Mark(seconds, False, Tick.now(), seconds))


def _includes(lost: Lost, setting: Setting[Any]) -> bool:
    return (setting.kind, setting.name) in lost or (index_of(setting.kind, ""), "") in lost


def _forget_damage(store: Repository) -> None:
    store.faults.clear()
    store.drop_setting(settings.DAMAGE)
    store.renew()
