"""A request to change a person. Whatever it does not name stays as it is."""

from datetime import datetime
from typing import Any

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from fpedge.access.model import EVERYWHERE, Person, Role
from fpedge.access.names import BY_ID
from fpedge.access.pins import LONGEST, is_number
from fpedge.admin.places import find_output
from fpedge.errors import ConflictError, InputError
from fpedge.store import Repository
from fpedge.store.contents import GROUP, SCHEDULE

# For each field that another member may have sent in an unreadable form, the site's name for it.
SITE_FIELDS = {"start": "from", "end": "until", "schedule": "schedule", "pin": "pin"}


class Changes(Struct, frozen=True, kw_only=True):
    name: str | UnsetType = UNSET
    member_id: str | UnsetType | None = UNSET
    start: datetime | UnsetType | None = UNSET
    end: datetime | UnsetType | None = UNSET
    schedule: str | UnsetType | None = UNSET
    groups: tuple[str, ...] | UnsetType = UNSET  # these and no others
    add_groups: tuple[str, ...] = ()
    remove_groups: tuple[str, ...] = ()
    suspended: bool | UnsetType = UNSET  # by hand; False lifts every suspension
    roles: dict[str, Role] = {}
    outputs: dict[str, str | None] = {}  # by finger; with None it opens its reader's
    pin: str | UnsetType | None = UNSET  # from `hash_pin`; None ends entry by number too
    pin_entry: bool | UnsetType = UNSET


def changed(store: Repository, person: Person, changes: Changes, new_finger: str = "") -> Person:
    """The person with those changes, which are checked against the store. Nothing is saved."""
    _check(store, person, changes, new_finger)
    fields: dict[str, Any] = {
        field: value
        for field in ("name", "member_id", "start", "end", "schedule", "groups", "pin")
        if (value := getattr(changes, field)) is not UNSET
    }
    if fields.get("member_id") == person.id:  # a generated id that comes back is no member id
        del fields["member_id"]
    mended = {SITE_FIELDS.get(field) for field in fields}
    if changes.add_groups or changes.remove_groups:
        groups = {*fields.get("groups", person.groups), *changes.add_groups}
        fields["groups"] = tuple(sorted(groups.difference(changes.remove_groups)))
    fields["unreadable"] = tuple(one for one in person.unreadable if one not in mended)
    if changes.roles:
        roles = person.roles | changes.roles
        fields["roles"] = {finger: role for finger, role in roles.items() if role != "open"}
    if changes.suspended is not UNSET:
        fields["suspensions"] = person.suspensions | {"hand"} if changes.suspended else frozenset()
    if changes.outputs:
        chosen = {
            f: name and find_output(store, name, field="outputs")
            for f, name in changes.outputs.items()
        }
        fields["outputs"] = {f: name for f, name in (person.outputs | chosen).items() if name}
    if changes.pin_entry is not UNSET:
        fields["pin_entry"] = changes.pin_entry
    elif changes.pin is None or (changes.pin and not person.pin):
        fields["pin_entry"] = False
    after = replace(person, **fields)
    is_at_stake = changes.pin_entry or (after.pin_entry and after.member_id != person.member_id)
    if is_at_stake and not (after.pin and is_number(after.member_id)):
        raise InputError(
            f"to enter with no finger, {after.name} needs a PIN and an id of up to "
            f"{LONGEST} digits. Give them both.",
            "pin_entry",
        )
    return after


def new_person(store: Repository, name: str) -> Person:
    _require_plain(name)
    return store.new_person(name)


def require_schedule(store: Repository, name: str) -> None:
    if not store.has(SCHEDULE, name.casefold()):
        raise InputError(
            f"there is no schedule {name}. `fpedge schedule` lists and makes them.", "schedule"
        )


def _check(store: Repository, person: Person, changes: Changes, new_finger: str) -> None:
    if changes.name:
        _require_plain(changes.name)
    if changes.member_id and (
        holders := {*store.directory.with_id(changes.member_id)} - {person.key}
    ):
        holder = store.directory.name(holders.pop())
        raise ConflictError(
            f"{holder} has the id {changes.member_id}. Give each person their own.", "id"
        )
    end = person.end if changes.end is UNSET else changes.end
    # Giving only an early end is a way to shut someone out, and must not be refused.
    is_new = changes.start != person.start or end != person.end
    if is_new and changes.start and end and changes.start >= end:
        raise InputError("that access would end before it starts. Check the two dates.", "until")
    if changes.schedule:
        require_schedule(store, changes.schedule)
    given = {*(changes.groups or ()), *changes.add_groups}
    if both := given.intersection(changes.remove_groups):
        raise InputError(
            f"the group {min(both)} is both added and removed. Give one of the two.", "groups"
        )
    for key in sorted(given.union(changes.remove_groups) - {EVERYWHERE, *person.groups}):
        if not store.has(GROUP, key):
            raise InputError(
                f"there is no group {key}. `fpedge group` lists and makes them.", "groups"
            )
    for finger in (*changes.roles, *changes.outputs):
        if finger not in (new_finger, *store.fingers_of(person.key)):
            raise not_enrolled(person, finger, "roles" if finger in changes.roles else "outputs")


def not_enrolled(person: Person, finger: str | None, field: str = "finger") -> InputError:
    missing = f"the {finger} of {person.name} is not" if finger else f"{person.name} has no finger"
    return InputError(f"{missing} enrolled. `fpedge list` shows the fingers that are.", field)


def _require_plain(name: str) -> None:
    if name.startswith(BY_ID):
        raise InputError(
            f"nobody has the id in {name}, and a name cannot begin with {BY_ID}", "user"
        )
