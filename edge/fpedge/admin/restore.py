"""Restore a backup. Over a store that is in use, nobody gets more than they have now."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import json
from msgspec.structs import replace

from fpedge.access.comparison import widens
from fpedge.access.description import (
    describe_access,
    describe_group,
    describe_schedule,
    list_limits,
)
from fpedge.access.events import Kind
from fpedge.access.model import Person, Rules
from fpedge.access.schedule import LOST_HOLIDAYS
from fpedge.admin.accounts import ACCOUNTS, accounts_in
from fpedge.admin.backup import LOST
from fpedge.admin.repair import mend
from fpedge.admin.tokens import TOKENS
from fpedge.errors import InputError, LostError
from fpedge.store import Location, Repository, doors, log, migrations, settings
from fpedge.store.backup_file import RELEASED_VERSION, Backup
from fpedge.store.clock import MARK, Mark
from fpedge.store.contents import DAMAGED, HOLDS, HOLIDAY, RESTRICTIONS, SCHEDULED, SHARED
from fpedge.store.directory import PERSON
from fpedge.store.engine.spill import Spill
from fpedge.store.engine.vault import INDEXES, kind_of
from fpedge.store.log_pages import Reading
from fpedge.store.log_seen import SEEN
from fpedge.store.packed import PackedList, PackedMapping
from fpedge.store.records import FINGER, record_key
from fpedge.store.settings import (
    FAILURES,
    MEMBERSHIP,
    RECENT,
    SETTING,
    SETTINGS_FILE,
    STANDING,
    Standing,
)
from fpedge.store.touches import TOUCH, forget_deleted
from fpedge.system.progress import progress
from fpedge_sensors.files import write_whole

# Which of the backup's settings files are written. `if_new` is for a store that is not in use.
Files = Literal["all", "if_new", "if_missing", "none"]


@dataclass(frozen=True)
class Restored:
    """One person, as the restore leaves them."""

    person: Person
    fingers: list[str]
    regained: bool  # the store that was here did not have all of those fingers
    access: str  # what they may now do, in plain words
    change: str | None  # how they differ from how they were


@dataclass
class Report:
    people: PackedList[Restored] = field(default_factory=lambda: PackedList(Restored))  # by name
    removed: list[str] = field(
        default_factory=list
    )  # the names of those who were added since the backup
    notes: list[str] = field(default_factory=list)  # every other difference


class _Holder(NamedTuple):
    person: Person
    impressions: dict[str, int | None]  # a hash for each finger; None if it is damaged


@dataclass(frozen=True)
class _State:
    """Who could enter before the restore."""

    holders: Mapping[str, _Holder]
    rules: Rules


def restore(
    location: Location, backup: Backup, overwrite: bool, dry_run: bool, files: Files = "if_new"
) -> Report:
    """All or nothing. A dry run does the same, and keeps none of it."""
    report = Report()
    with (
        closing(Spill(location.folder)) as spill,
        location.open(write=not dry_run, anew=True) as store,
    ):
        store.spill, store.shows_progress = None if dry_run else spill, True
        in_use, unreadable = _is_in_use(store), location.exists() and not store.seal
        if (any(store.directory.labels()) or unreadable) and not (overwrite or dry_run):
            raise InputError(f"{location.folder} holds a store. Add --replace to replace it.")
        before = _state_of(store) if in_use else None
        if unreadable:
            report.notes.append(
                "The store that was here cannot be opened, so whoever was deleted or suspended "
                "since the backup is not known. Check everyone."
            )
        kept = _loaded(backup, store)
        _replace_contents(store, kept, in_use, report)
        _choose_files(location, store, "none" if in_use and files != "all" else files, report)
        _limit(store, before, report)
        if before and not store.site:
            _end_changed_holds(store, before.rules, report)
        del before  # the commit needs its memory
        store.note(Kind.RESTORED, detail=f"the backup of {backup.made}")
        if (in_use or unreadable) and not dry_run:
            store.snapshot("before-restore")
    if not dry_run:
        write_settings_files(location)
    return report


def write_settings_files(location: Location) -> None:
    """They are restored into the store with all else, and written out from there."""
    with location.open() as store:
        waiting = {name: store.get(SETTINGS_FILE, name) for name in store.names(SETTINGS_FILE)}
    for name, data in waiting.items():
        if (path := location.settings.get(name)) and data is not None:
            if _differs(path, data):
                write_whole(Path(f"{path}.before-restore"), path.read_bytes())
            write_whole(path, data)
    if waiting:
        with location.open(write=True) as store:
            for name in waiting:
                store.drop(SETTINGS_FILE, name)


def _is_in_use(store: Repository) -> bool:
    with suppress(LostError):
        return store.has(SETTING, settings.HAS_HELD_PEOPLE.name) or store.has(SETTING, MEMBERSHIP)
    return True


def _state_of(store: Repository) -> _State:
    def keys() -> Iterator[str]:
        for share in range(INDEXES):
            yield from store.directory.keys_in(share)
            for kind in (PERSON, FINGER):
                store.release(f"{kind}/{share}")

    counted = progress(keys(), "reading the store", sum(1 for _ in store.directory.labels()))
    holders = ((one.person.key, one) for one in _holders(store, counted, with_hashes=True))
    return _State(PackedMapping(_Holder, holders), store.rules())


def _holders(store: Repository, keys: Iterable[str], with_hashes: bool) -> Iterator[_Holder]:
    for person in filter(None, map(store.person, keys)):
        impressions: dict[str, int | None] = {}
        with suppress(LostError):
            for finger in store.fingers_of(person.key):
                record = store.record(record_key(person.key, finger)) if with_hashes else None
                impressions[finger] = hash(record.templates) if record else None
        yield _Holder(person, impressions)


def _loaded(backup: Backup, present: Repository) -> Repository:
    """The backup as a store, in today's format, with what it lacks listed as lost."""
    kept = Repository.in_memory()
    kept.spill = present.spill
    for index, positions in backup.indexes.items():
        kept.adopt(index, positions, backup.value)
    door = kept.setting(STANDING).door
    for kind, name in json.decode(kept.get(LOST, "") or b"[]"):
        if name:
            kept.put_lost(kind, name)
        elif kind in RESTRICTIONS:
            kept.put_lost(kind, LOST_HOLIDAYS if kind == HOLIDAY else doors.key_of(door))
    kept.abandon(LOST)
    if backup.version == RELEASED_VERSION:
        origin = present.name
        with suppress(LostError):
            origin = present.origin
        migrations.migrate_backup(kept, origin)
    return kept


def _replace_contents(store: Repository, kept: Repository, in_use: bool, report: Report) -> None:
    """People, fingers and rules come from the backup. What the device has decided since stays."""
    present_id, restored_id = _member_id(store), _member_id(kept)
    if present_id and present_id != restored_id:
        raise InputError(
            f"that backup is not of {store.setting(STANDING).door} in this site, so nothing was "
            "restored. Run `fpedge site leave` first."
        )
    has_left = in_use and not _was_in_site(store)
    staying = {SETTING, RECENT, TOUCH, FAILURES, HOLDS, *RESTRICTIONS}
    if in_use:
        staying.update(doors.KINDS)
    if present_id or (in_use and not has_left and restored_id):
        staying.add(SHARED)
    if keeps_log := _log_continues(store, kept):
        staying |= {log.LOG, SEEN}
    later_mark = _later_mark(store, kept)
    lost = store.audit([index for index in store.indexes() if kind_of(index) in staying])
    for index in store.indexes():
        if kind_of(index) not in staying or (index, "") in lost:
            store.abandon(index)
    store.forget_decoded()
    had_tokens = store.has(SETTING, TOKENS.name)
    had_accounts = in_use or store.has(SETTING, ACCOUNTS.name)
    for index in filter(kept.listed, kept.indexes()):
        kind, wanted = kind_of(index), []
        if kind == SETTING:
            names = kept.names(kind)
            wanted = [n for n in names if _restores_setting(store, n, in_use, (kind, n) in lost)]
        elif kind == RECENT and kept.has(kind, log.LOG) and not keeps_log:
            wanted = [log.LOG]
        elif kind in RESTRICTIONS and not in_use:
            wanted = kept.names(kind)
        elif kind not in staying and not (kind == SHARED and has_left):
            store.take_from(kept, index)
        for name in wanted:
            store.put(kind, name, kept.reader(kind, name))
    if later_mark:
        store.set_setting(MARK, later_mark)
    if has_left and restored_id:
        report.notes.append("This door has left its site since the backup, and stays out of it.")
    elif restored_id and not present_id:
        store.put(SETTING, MEMBERSHIP, kept.reader(SETTING, MEMBERSHIP))
        store.set_setting(STANDING, Standing(awaiting=True))
    elif not in_use and _was_in_site(kept):
        store.set_setting(STANDING, Standing("unknown", awaiting=True))
    damaged = [name for name in store.audit(store.indexes()) if name[0] != TOUCH]
    report.notes += mend(store, [*damaged, *(name for name in lost if not name[1])], stale=True)
    forget_deleted(store)
    revived = {
        "tokens": [] if had_tokens else [token.name for token in store.setting(TOKENS)],
        "accounts": [] if had_accounts else [one.name for one in accounts_in(store).values()],
    }
    for what, names in revived.items():
        if names:
            report.notes.append(
                f"These {what} work again: {', '.join(names)}. Delete any that you had deleted "
                "since the backup."
            )
    if store.setting(STANDING).awaiting:
        report.notes.append(
            "This door awaits its site: it opens for nobody until it has caught up with another "
            "member. If none is left, run `fpedge site trust-backup`."
        )


def _restores_setting(store: Repository, name: str, in_use: bool, is_lost: bool) -> bool:
    """A password or phrase that was changed since, or may have been, must not come back."""
    if name in (settings.DAMAGE.name, MEMBERSHIP):
        return False
    if in_use:
        return is_lost and name in (settings.PAIRED.name, settings.ORIGIN.name)
    return name == settings.ORIGIN.name or not store.has(SETTING, name)


def _member_id(store: Repository) -> str | None:
    from fpedge.sync.membership import Membership

    with suppress(LostError):
        return own.id if (own := Membership.of(store)) else None
    return None


def _was_in_site(store: Repository) -> bool:
    """If that cannot be told, it may have been."""
    with suppress(LostError):
        return store.has(SETTING, MEMBERSHIP) or store.setting(STANDING).in_site
    return True


def _log_continues(store: Repository, kept: Repository) -> bool:
    """Whether the store's log is whole, and goes on from the backup's. It then stays."""
    last = next(Reading(kept).events(backwards=True), None)
    with suppress(LostError):
        (reading := Reading(store)).check_the_rest()
        if last and (own := next(reading.events(last.number - 1, last.number + 1), None)):
            return not reading.lost and (own.time, own.event) == (last.time, last.event)
    return False


def _later_mark(store: Repository, kept: Repository) -> Mark | None:
    """Were the clock's mark to go back, a guest who has expired could enter again."""
    marks = []
    for one in (store, kept):
        with suppress(LostError):
            marks.append(one.setting(MARK))
    trusted = [mark for mark in marks if mark and mark.trusted_at is not None]
    return max(trusted, key=Mark.counted, default=None)


def _choose_files(location: Location, store: Repository, files: Files, report: Report) -> None:
    for name in store.names(SETTINGS_FILE):
        path, data = location.settings.get(name), store.get(SETTINGS_FILE, name) or b""
        if path and files != "none" and not (files == "if_missing" and path.exists()):
            continue
        store.drop(SETTINGS_FILE, name)
        if path and (not path.exists() or _differs(path, data)):
            report.notes.append(f"{path} was left as it is. Add --settings to restore it too.")


def _differs(path: Path, data: bytes) -> bool:
    return path.exists() and path.read_bytes() != data


def _limit(store: Repository, before: _State | None, report: Report) -> None:
    """Suspend whoever the backup would give more than they had, and list every difference."""
    rules, keys = store.rules(), progress(store.directory.by_name(), "checking people")
    for person, fingers in _holders(store, keys, with_hashes=bool(before)):
        change, regained = None, True
        if before:
            earlier = before.holders.get(person.key)
            held = earlier.impressions if earlier else {}
            regained = any(held.get(f, 0) not in (None, own) for f, own in fingers.items())
            if not store.site:  # else the site's own items have just decided
                store.save_person(
                    person := _limited(person, list(fingers), before, rules, regained)
                )
            change = _difference(person, list(fingers), before)
        access = describe_access(person, rules, store.now)
        if store.setting(STANDING).awaiting:
            access = f"{person.name} may not enter until this door has heard from its site."
        report.people.append(Restored(person, list(fingers), regained, access, change))
    if before:
        for key in before.holders:
            if not store.directory.label(key):
                report.removed.append((person := before.holders[key].person).name)
                store.note(Kind.DELETED, person, detail="not in the backup")
        report.removed.sort(key=str.casefold)
        report.notes += _rule_differences(before.rules, rules)


def _limited(
    person: Person, fingers: list[str], before: _State, rules: Rules, regained: bool
) -> Person:
    if not (earlier := before.holders.get(person.key)):
        return replace(person, suspensions=person.suspensions | {"hand"})
    was, held = earlier
    if DAMAGED not in was.unreadable:  # a PIN that was changed since must not come back
        person = replace(person, pin=was.pin, pin_entry=person.pin_entry and was.pin_entry)
    outputs = {finger: output for finger, output in was.outputs.items() if finger in fingers}
    person = replace(person, outputs=person.outputs | outputs)  # or it would open another one
    was_free, is_free = (replace(one, suspensions=frozenset()) for one in (was, person))
    gains = regained or widens(was_free, before.rules, is_free, rules) or DAMAGED in was.unreadable
    gains |= any(role == "signal" != person.roles.get(f) for f, role in was.roles.items())
    alarms = {f: role for f, role in was.roles.items() if role == "duress" and f in held}
    suspensions = person.suspensions | was.suspensions | ({"hand"} if gains else set())
    return replace(person, suspensions=suspensions, roles=alarms | person.roles)


def _end_changed_holds(store: Repository, before: Rules, report: Report) -> None:
    key, schedules = doors.own_key(store), store.rules().schedules
    holds = doors.scheduled_holds(store, key)
    kept = {
        output: hold
        for output, hold in holds.items()
        if schedules.get(name := hold.schedule.casefold()) == before.schedules.get(name)
    }
    if kept != holds:
        doors.change(store, SCHEDULED, key, kept, "hold on no schedule that a restore changed")
        report.notes.append("A schedule that held the door open has changed, and holds it no more.")


def _difference(person: Person, fingers: list[str], before: _State) -> str | None:
    if not (earlier := before.holders.get(person.key)):
        return "had been deleted"
    was, parts = earlier.person, []
    if (was.name, was.id) != (person.name, person.id):
        parts.append(f"was {was.name}, with the id {was.id}")
    if list_limits(was) != list_limits(person):
        parts.append(f"access was: {list_limits(was)}")
    if (held := list(earlier.impressions)) != fingers:
        parts.append(f"fingers were: {', '.join(held) or 'none'}")
    return "; ".join(parts) or None


def _rule_differences(before: Rules, after: Rules) -> list[str]:
    def described(rules: Rules) -> dict[str, str]:
        groups = {f"group {key}": describe_group(one) for key, one in rules.groups.items()}
        return groups | {
            f"schedule {key}": describe_schedule(one) for key, one in rules.schedules.items()
        }

    old, new = described(before), described(after)
    return [
        f"The {name} was ({old.get(name, 'absent')}), and is now ({new.get(name, 'absent')})."
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]
