"""From a subject's settled items to the people, records and rules that the door decides by."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace as replace_field
from typing import Any

import msgspec
from msgspec import json

from fpedge.access.model import Group, Holiday, Schedule
from fpedge.access.modes import Holds, Lockdown, Output, ScheduledHold
from fpedge.access.names import clean_name
from fpedge.access.schedule import parse_schedule
from fpedge.errors import FpedgeError
from fpedge.store import Record, Repository, doors
from fpedge.store.contents import (
    ASKS_PIN,
    GROUP,
    HOLDS,
    HOLIDAY,
    LOCKDOWN,
    NETWORKS,
    OUTPUTS,
    RESTRICTIONS,
    SCHEDULE,
    SCHEDULED,
)
from fpedge.store.directory import KEY
from fpedge.store.records import read_record, record_key
from fpedge.store.settings import Setting
from fpedge.sync import fields
from fpedge.sync.changes import FINGER, Item

RELEASED_RULES = (SCHEDULE, GROUP, NETWORKS)
RULES = (SCHEDULE, GROUP, HOLIDAY, *doors.KINDS)
# As with a suspension, each order holds until a member that has heard of it lifts it.
UNTIL_LIFTED = (LOCKDOWN, ASKS_PIN)
_TYPES: dict[str, Any] = {
    SCHEDULE: Schedule,
    GROUP: Group,
    NETWORKS: None,
    HOLIDAY: Holiday,
    LOCKDOWN: Lockdown,
    ASKS_PIN: bool,
    HOLDS: Holds,
    SCHEDULED: dict[str, ScheduledHold],
    OUTPUTS: tuple[Output, ...],
}
# By subject, what another member sent that this one cannot read. It lets nobody in.
UNREADABLE: Setting[dict[str, str]] = Setting("unreadable changes", dict[str, str], {})


def apply(store: Repository, subject: str, items: Sequence[Item], before: Sequence[Item]) -> None:
    """Make the store say what `items` do. `before` are the items that they replace."""
    if named := next((item for item in (*items, *before) if item.kind in _TYPES), None):
        value = next((item.value for item in items if item.kind == named.kind and item.value), b"")
        problem = _apply_rule(store, named.kind, key_in(named), value)
    else:
        problem = _apply_person(store, subject, items) if KEY.fullmatch(subject) else None
    note_unreadable(store, subject, problem)


def key_in(item: Item) -> str:
    """The key of the rule that it is about."""
    if item.kind in RELEASED_RULES:
        return item.name
    return item.detail.partition(" ")[2] if item.kind in UNTIL_LIFTED else item.detail


def is_strict(kind: str, value: bytes) -> bool:
    """Whether that value of a rule takes access away."""
    if kind == HOLDS and value:
        return not json.decode(value, type=Holds).by_output
    return bool(value) == (kind in RESTRICTIONS)


def note_unreadable(store: Repository, subject: str, problem: str | None) -> None:
    if (known := store.setting(UNREADABLE)).get(subject) != problem:
        others = {other: text for other, text in known.items() if other != subject}
        store.set_setting(UNREADABLE, others | {subject: problem} if problem else others)


def released_name(items: Sequence[Item]) -> str | None:
    """The name of someone whom the first release enrolled: it is only in their fingers."""
    for item in items:
        if item.kind == FINGER and item.name:
            with suppress(ValueError, KeyError, TypeError):
                if (name := Record.from_bytes(item.value).person).casefold() == item.name:
                    return clean_name(name)
            return item.name
    return None


def _apply_rule(store: Repository, kind: str, key: str, value: bytes) -> str | None:
    if not key:
        return f"a {kind} with no name"
    ended = doors.holds_of(store, key).ended if kind == HOLDS else None
    store.drop(kind, key)
    if not value:
        return None
    try:
        if kind == NETWORKS:
            from fpedge.inference.generations import shipped_manifest

            if shipped_manifest(key):
                return None
        elif isinstance(rule := json.decode(value, type=_TYPES[kind]), Schedule):
            parse_schedule(rule.hours)
    except msgspec.DecodeError, ValueError:
        if kind in RESTRICTIONS:  # it holds all the same
            store.set_value(kind, key, doors.plain_restriction(kind))
        return f"the {kind} {key}"
    store.put(kind, key, value)
    if ended is not None:
        doors.follow_ending(store, key, ended)
    return None


def _apply_person(store: Repository, key: str, items: Sequence[Item]) -> str | None:
    if not (person := fields.person_in(key, items, released_name(items))):
        store.remove_person(key)
        return None
    wanted = {item.detail: _record_in(item) for item in items if item.kind == FINGER}
    for finger in store.fingers_of(key):
        if not wanted.get(finger):
            store.remove_record(record_key(key, finger))
    for record in filter(None, wanted.values()):
        held = store.record(record.key)
        if not held or held.templates != record.templates:  # else it keeps what it has learned
            store.write_record(record)
    store.write_person(person.with_fingers(wanted))
    parts = [*person.unreadable, *(finger for finger, record in wanted.items() if not record)]
    return f"a change to {key} ({', '.join(parts)})" if parts else None


def _record_in(item: Item) -> Record | None:
    """One that this release cannot read opens nothing here, and is still passed on."""
    from fpedge.recognition.template import Template

    with suppress(FpedgeError, ValueError, KeyError, TypeError):
        record, rest = read_record(item.value)
        if rest:  # the first was for released doors
            record = Record.from_bytes(rest)
        views = list(map(Template.from_bytes, record.views))
        if record.templates and views and record.finger == item.detail:
            return replace_field(record, person=item.subject)
    return None
