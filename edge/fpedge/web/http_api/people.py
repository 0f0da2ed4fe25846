"""`/people`: list, read, add, change and delete people."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, convert, field
from msgspec.structs import asdict

from fpedge.access.dates import parse_end, parse_start
from fpedge.access.model import Person as StoredPerson
from fpedge.access.model import Role
from fpedge.access.names import BY_ID, clean_groups, clean_name
from fpedge.admin import people as admin
from fpedge.admin.changes import Changes
from fpedge.admin.people_search import Query, search_people
from fpedge.admin.pins import hash_pin
from fpedge.errors import InputError, NotFoundError
from fpedge.recognition.finger_names import FINGERS
from fpedge.store import Location, Repository
from fpedge.web.http_api.limits import LARGEST_PAGE
from fpedge.web.http_api.problems import read_field
from fpedge.web.http_api.routes import Call, Date, Input, Name, Routes, Time, tag_of

Finger: Any = Literal[*FINGERS]
Groups = Annotated[list[Name], Meta(max_length=100)]
Id = Annotated[Name, Meta(description="A person's `id`.")]
Limit = Annotated[int, Meta(ge=1, le=LARGEST_PAGE)]
Pin = Annotated[str, Meta(description="6 to 16 digits. No route gives it back.")]

routes = Routes()


class Limits(Struct, frozen=True):
    """Who a person is, and when they may enter."""

    user: str
    id: str
    disabled: Annotated[bool, Meta(description="Whether they are suspended.")]
    start: Time | None = field(name="from")
    until: Time | None
    schedule: str | None
    groups: list[str]
    roles: dict[str, Role]
    outputs: dict[str, str]
    has_pin: bool
    pin_entry: bool


class Person(Limits, frozen=True):
    """A person, as `fpedge people --json` gives them."""

    fingers: list[str]
    last_seen: Time | None


class People(Struct, frozen=True):
    """One page, by name. `next` is the `offset` of the next one."""

    people: list[Person]
    total: int
    next: int | None


class PeopleQuery(Input, frozen=True):
    search: Annotated[str, Meta(max_length=200, description="Parts of a name or an id.")] = ""
    group: Name | UnsetType = UNSET
    disabled: bool | UnsetType = UNSET
    has_finger: bool | UnsetType = UNSET
    expired: bool | UnsetType = UNSET
    offset: Annotated[int, Meta(ge=0, le=1 << 31)] = 0
    limit: Limit = 100


class _Settable(Input, frozen=True, kw_only=True):
    id: Name | UnsetType | None = UNSET
    disabled: bool | UnsetType = UNSET
    start: Date | UnsetType | None = field(name="from", default=UNSET)
    until: Date | UnsetType | None = UNSET
    schedule: Name | UnsetType | None = UNSET
    groups: Groups | UnsetType = UNSET
    pin: Pin | UnsetType | None = UNSET
    pin_entry: bool | UnsetType = UNSET


class NewPerson(_Settable, frozen=True, kw_only=True):
    """A person to add. Once the store has groups, they start in none."""

    user: Name


class PersonChanges(_Settable, frozen=True, kw_only=True):
    """What is not named stays as it is, and null clears."""

    user: Name | UnsetType = UNSET
    add_groups: Groups | UnsetType = UNSET
    remove_groups: Groups | UnsetType = UNSET
    roles: dict[Finger, Role] | UnsetType = UNSET
    outputs: dict[Finger, Name | None] | UnsetType = UNSET


class Deleted(Struct, frozen=True):
    result: Literal["deleted"]


@routes.add("GET /people")
def list_people(call: Call, query: PeopleQuery) -> People:
    """List or search people."""
    given = {name: value for name, value in asdict(query).items() if value is not UNSET}
    wanted = Query(
        query.search,
        given.get("group"),
        suspended=given.get("disabled"),
        has_finger=given.get("has_finger"),
        expired=given.get("expired"),
    )
    profiles, total = search_people(call.location(), wanted, query.offset, query.limit)
    following = query.offset + query.limit
    people = convert([profile.fields() for profile in profiles], list[Person])
    return People(people, total, following if following < total else None)


@routes.add("POST /people", "people", status=201, tagged=True)
def add_person(call: Call, body: NewPerson) -> Person:
    """Add a person, before any finger."""
    name = read_field("user", clean_name, body.user)
    return _shown(call, admin.add_person(call.location(), name, _changes(body)))


@routes.add("GET /people/{id}", tagged=True)
def get_person(call: Call, id: Id) -> Person:
    """Read one person."""
    profiles = call.location().read(lambda store: admin.profiles(store, [person_with(store, id)]))
    return _shown(call, profiles[0])


@routes.add("PATCH /people/{id}", "people", tagged=True)
def change_person(call: Call, id: Id, body: PersonChanges) -> Person:
    """Change a person."""
    return _shown(call, admin.change_person(_location(call, id), BY_ID + id, _changes(body)))


@routes.add("DELETE /people/{id}", "people", tagged=True)
def delete_person(call: Call, id: Id) -> Deleted:
    """Delete a person, with every finger and limit."""
    admin.delete_person(_location(call, id), BY_ID + id)
    return Deleted("deleted")


@routes.add("DELETE /people/{id}/fingers/{finger}", "people", tagged=True)
def delete_finger(call: Call, id: Id, finger: Finger) -> Person:
    """Delete one finger. The person and their limits stay."""

    def require_finger(store: Repository) -> None:
        if finger not in store.fingers_of((person := person_with(store, id)).key):
            raise NotFoundError(f"{person.name} has no {finger}. See their fingers.", "finger")

    location = _location(call, id, require_finger)
    return _shown(call, admin.delete_finger(location, BY_ID + id, finger))


def person_with(store: Repository, its_id: str) -> StoredPerson:
    if not (person := store.find_person(BY_ID + its_id)):
        raise NotFoundError(f"nobody has the id {its_id}. GET people lists them.", "id")
    return person


def _location(call: Call, its_id: str, *checks: Callable[[Repository], None]) -> Location:
    def state(store: Repository) -> object:
        person = person_with(store, its_id)
        return person, store.fingers_of(person.key)

    return call.location(call.if_match(state), *checks)


def _shown(call: Call, profile: admin.Profile) -> Person:
    """The tag leaves out when they were last seen, so that a touch fails nobody's write."""
    call.tag = tag_of((profile.person, profile.fingers))
    return convert(profile.fields(), Person)


def _group_keys(names: list[str]) -> tuple[str, ...]:
    if not all(name.strip() for name in names):
        raise InputError("a group's name is blank. Leave it out.")
    return clean_groups(",".join(names))


def _as_given(value: object) -> object:
    return value


# For each field of a body: its name there, its name in `Changes`, and how it is read.
_FIELDS: dict[str, tuple[str, str, Callable[[Any], object]]] = {
    "user": ("user", "name", clean_name),
    "id": ("id", "member_id", clean_name),
    "disabled": ("disabled", "suspended", _as_given),
    "start": ("from", "start", parse_start),
    "until": ("until", "end", parse_end),
    "schedule": ("schedule", "schedule", clean_name),
    "pin": ("pin", "pin", hash_pin),
    **{name: (name, name, _group_keys) for name in ("groups", "add_groups", "remove_groups")},
    **{name: (name, name, _as_given) for name in ("pin_entry", "roles", "outputs")},
}


def _changes(body: _Settable) -> Changes:
    changes: dict[str, Any] = {}
    for attribute, value in asdict(body).items():
        name, change, read = _FIELDS[attribute]
        if value is not UNSET:
            changes[change] = None if value is None else read_field(name, read, value)
    return Changes(**changes)
