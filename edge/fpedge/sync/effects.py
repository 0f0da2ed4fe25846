"""From a subject's settled items to the records and facts that the door decides by."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from fpedge.errors import FpedgeError
from fpedge.inference.generations import shipped_manifest
from fpedge.recognition.template import Template
from fpedge.store import Record, Store
from fpedge.store.contents import NETWORKS
from fpedge.store.people import EVERYWHERE, GROUP, SCHEDULE, Access, set_access
from fpedge.store.traces import remove_fingers
from fpedge.store.vault import PERSON
from fpedge.sync.items import ACCESS, FINGER, SUSPENDED, Item, withdrawals

CONFINED = "confined"  # to their groups. A field that is absent has its default


def fields_of(access: Access) -> dict[str, Any]:
    """Apart, so that changes to different ones at two doors both hold."""
    fields = {"until": access.until, "schedule": access.schedule}
    fields |= {f"role {finger}": role for finger, role in access.roles.items()}
    groups = {f"group {name}": True for name in access.groups if name != EVERYWHERE}
    return {
        k: v
        for k, v in {**fields, **groups, CONFINED: EVERYWHERE not in access.groups}.items()
        if v
    }


def fields_in(items: Sequence[Item]) -> dict[str, Any]:
    fields = {item.detail: json.loads(item.value) for item in items if item.kind == ACCESS}
    return {field: value for field, value in fields.items() if value}


def is_strict(field: str, value: Any) -> bool:
    return bool(value) != field.startswith("group ")


def apply(store: Store, name: str, items: Sequence[Item], before: Sequence[Item] = ()) -> None:
    if not name:  # only deletions, of someone who was never here
        return
    kinds = {item.kind for item in (*before, *items)}
    if kind := next(iter(kinds & {GROUP, SCHEDULE, NETWORKS}), None):
        if not (items and items[0].value):
            store.drop(kind, name)
        elif kind != NETWORKS or not shipped_manifest(name):
            store.put(kind, name, items[0].value)
    else:
        _apply_person(store, name, items)


def _apply_person(store: Store, person: str, items: Sequence[Item]) -> None:
    found = (_record_in(item) for item in items if item.kind == FINGER)
    wanted = {one.key: one for one in found if one and one.belongs_to(person)}
    held = store.fingers_of(person)
    remove_fingers(store, [key for key in held if key not in wanted])
    same = {
        r.key for r in store.records(held, set()) if r.templates == wanted.get(r.key, r).templates
    }
    for key in wanted.keys() - same:
        store.add(wanted[key])
    if wanted and (access := _access_in(items)) != Access():
        set_access(store, person, access)
    else:
        store.drop(PERSON, person)


def _record_in(item: Item) -> Record | None:
    """One that this release cannot read opens nothing here, and is still passed on."""
    with suppress(FpedgeError, ValueError, KeyError, TypeError):
        record = Record.from_bytes(item.value)
        if record.templates and all(map(Template.from_bytes, record.views)):
            return record
    return None


def _access_in(items: Sequence[Item]) -> Access:
    fields = fields_in(items)

    def under(prefix: str) -> dict[str, Any]:
        return {k.removeprefix(prefix): v for k, v in fields.items() if k.startswith(prefix)}

    return Access(
        disabled=any(item.kind == SUSPENDED for item in withdrawals(items)),
        until=fields.get("until"),
        schedule=fields.get("schedule"),
        roles=under("role "),
        groups=sorted([*under("group "), *[EVERYWHERE] * (CONFINED not in fields)]),
    )
