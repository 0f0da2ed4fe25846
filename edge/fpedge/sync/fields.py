"""A person as separate fields, so that changes to different ones at two doors both hold."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, json

from fpedge.access.dates import iso
from fpedge.access.model import EVERYWHERE, Person, Role, Suspension
from fpedge.access.names import clean_name
from fpedge.sync.changes import ACCESS, LABEL, LIMIT, SUSPENDED, Item

Slot = tuple[str, str]  # an item's kind and detail

NAME, MEMBER_ID = (LABEL, "name"), (LABEL, "id")
START, END, SCHEDULE = (LIMIT, "from"), (ACCESS, "until"), (ACCESS, "schedule")
CONFINED = ACCESS, "confined"  # to their groups, and so not in `everywhere`
PIN, PIN_ENTRY = (LIMIT, "pin"), (LIMIT, "pin entry")
ROLE, GROUP, OUTPUT = "role ", "group ", "output "  # how the details of those slots begin
ADDED = "added "  # and of a label that each addition leaves, where keys come from names
ADDED_TWICE = "added at two members at once"
# What a suspension's item holds. The first release's is one by hand, as is any that is unknown.
SUSPENSIONS: dict[Suspension, bytes] = {
    "hand": b"in force",
    "roster": b"by a roster",
    "absence": b"absent",
}

_Time = Annotated[datetime, Meta(tz=True)]
_TYPES: dict[Slot, Any] = {
    NAME: str,
    MEMBER_ID: str,
    START: _Time,
    END: _Time,
    SCHEDULE: str,
    CONFINED: bool,
    PIN: str,
    PIN_ENTRY: bool,
}


def fields_of(person: Person) -> dict[Slot, Any]:
    """A field that has its default is left out."""
    fields: dict[Slot, Any] = {NAME: person.name, MEMBER_ID: person.member_id}
    fields |= {START: person.start, END: person.end, SCHEDULE: person.schedule}
    fields |= {CONFINED: EVERYWHERE not in person.groups}
    fields |= {PIN: person.pin, PIN_ENTRY: person.pin_entry}
    fields |= {(LIMIT, OUTPUT + finger): output for finger, output in person.outputs.items()}
    fields |= {(ACCESS, ROLE + finger): role for finger, role in person.roles.items()}
    fields |= {(ACCESS, GROUP + key): True for key in person.groups if key != EVERYWHERE}
    return {slot: value for slot, value in fields.items() if value}


def fields_in(items: Sequence[Item]) -> tuple[dict[Slot, Any], list[Slot]]:
    """The fields that those items give, and the slots of limits that cannot be read."""
    fields, unreadable = {}, []
    for item in items:
        slot = item.kind, item.detail
        if item.kind not in (ACCESS, LIMIT, LABEL) or item.value == b"null":
            continue
        try:
            if value := json.decode(item.value, type=_type_of(slot)):
                fields[slot] = clean_name(value) if item.kind == LABEL else value
        except msgspec.DecodeError, ValueError, KeyError:
            if item.kind != LABEL:
                unreadable.append(slot)
    return fields, unreadable


def person_in(key: str, items: Sequence[Item], name: str | None) -> Person | None:
    """`name` stands in where no item gives one. With neither, there is no such person."""
    fields, unreadable = fields_in(items)
    if not (name := fields.get(NAME, name)):
        return None

    def under(prefix: str) -> dict[str, Any]:
        own = {detail: value for (_, detail), value in fields.items() if detail.startswith(prefix)}
        return {detail.removeprefix(prefix): value for detail, value in own.items()}

    groups, problems = list(under(GROUP)), [detail for _, detail in unreadable]
    if CONFINED not in fields:
        groups.append(EVERYWHERE)
    if sum(item.kind == LABEL and item.detail.startswith(ADDED) for item in items) > 1:
        problems.append(ADDED_TWICE)
    return Person(
        key,
        name,
        groups=tuple(sorted(groups)),
        member_id=fields.get(MEMBER_ID),
        start=fields.get(START),
        end=fields.get(END),
        schedule=fields.get(SCHEDULE),
        suspensions=frozenset(suspensions_in(items).values()),
        roles={finger: role for finger, role in under(ROLE).items() if role != "open"},
        unreadable=tuple(problems),
        outputs=under(OUTPUT),
        pin=fields.get(PIN),
        pin_entry=PIN_ENTRY in fields,
    )


def suspensions_in(items: Sequence[Item]) -> dict[str, Suspension]:
    """By token, who made each suspension that has not been lifted."""
    makers = {value: by for by, value in SUSPENSIONS.items()}
    standing = (item for item in items if item.kind == SUSPENDED and item.value)
    return {item.detail: makers.get(item.value, "hand") for item in standing}


def encode(value: Any) -> bytes:
    return json.encode(iso(value) if isinstance(value, datetime) else value)


def is_strict(slot: Slot, value: Any) -> bool:
    """Whether that value takes access away."""
    return bool(value) != (slot[1].startswith(GROUP) or slot in (PIN, PIN_ENTRY))


def _type_of(slot: Slot) -> Any:
    kind, detail = slot
    if kind == ACCESS and detail.startswith(ROLE):
        return Role
    if kind == ACCESS and detail.startswith(GROUP):
        return bool
    if kind == LIMIT and detail.startswith(OUTPUT):
        return str
    return _TYPES[slot]
