"""Make, change and delete groups and schedules."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import UNSET, UnsetType

from fpedge.access.comparison import widens
from fpedge.access.description import describe_access
from fpedge.access.model import EVERYWHERE, Group, Schedule
from fpedge.access.names import NOWHERE, clean_name
from fpedge.access.schedule import parse_schedule
from fpedge.admin.changes import require_schedule
from fpedge.errors import InputError
from fpedge.store import Location, Repository
from fpedge.store.contents import GROUP
from fpedge.store.settings import STANDING

SEPARATORS = ",;|"
MOST_DESCRIBED = 10  # people, of those whose access a change alters


def set_group(
    location: Location,
    name: str,
    doors: Sequence[str] | UnsetType = UNSET,
    schedule: str | UnsetType | None = UNSET,
) -> list[str]:
    """No `doors` are every door. What is not given stays. Returns what its members may now do."""
    if name.casefold() in (EVERYWHERE, NOWHERE) or set(name) & set(SEPARATORS):
        raise InputError(
            f"a group cannot be called {EVERYWHERE} or {NOWHERE}, or have {SEPARATORS} in its name."
        )
    with location.open(write=True) as store, _effects(store) as effects:
        before = store.value(GROUP, name.casefold(), Group)
        if doors is not UNSET:
            _require_doors(store, doors)
        elif before:
            doors = before.doors
        else:
            raise InputError(f"there is no group {name}. Give a new one --door or --every-door.")
        if schedule is UNSET:
            schedule = before.schedule if before else None
        elif schedule:
            require_schedule(store, schedule)
        store.save_group(Group(name, tuple(doors), schedule))
    return effects


def delete_group(location: Location, name: str) -> None:
    with location.open(write=True) as store:
        if not store.has(GROUP, name.casefold()):
            raise InputError(f"there is no group {name}. `fpedge group` lists them.")
        for person in store.people():
            if name.casefold() in person.groups:
                raise InputError(f"{person.name} is in the group {name}. Take them out first.")
        store.delete_group(name)


def set_schedule(
    location: Location,
    name: str,
    hours: str,
    check: Callable[[Schedule | None], None] = lambda _: None,
) -> list[str]:
    """Returns what its people may now do. `check` sees the schedule as it is, and may refuse."""
    parse_schedule(hours)
    name, hours = clean_name(name), " ".join(hours.strip().replace("\n", "; ").split())
    with location.open(write=True) as store, _effects(store) as effects:
        check(store.rules().schedules.get(name.casefold()))
        store.save_schedule(Schedule(name, hours))
    return effects


def delete_schedule(location: Location, name: str) -> None:
    with location.open(write=True) as store:
        require_schedule(store, name)
        for person in store.people():
            if (person.schedule or "").casefold() == name.casefold():
                raise InputError(f"{person.name} is on the schedule {name}. Change that first.")
        for group in store.rules().groups.values():
            if (group.schedule or "").casefold() == name.casefold():
                raise InputError(
                    f"the group {group.name} is on the schedule {name}. Change that first."
                )
        store.delete_schedule(name)


@contextmanager
def _effects(store: Repository) -> Iterator[list[str]]:
    """A list that, once the block has changed the rules, says whose access that altered."""
    lines, before = list[str](), store.rules()
    yield lines
    after, altered, wider = store.rules(), [], 0
    for person in store.people():
        is_wider = widens(person, before, person, after)
        if is_wider or widens(person, after, person, before):
            altered.append(person)
            wider += is_wider
    if wider:
        lines.append(f"This widens the access of {wider} person(s).")
    lines += [describe_access(person, after, store.now) for person in altered[:MOST_DESCRIBED]]
    if len(altered) > MOST_DESCRIBED:
        lines.append(f"It changes the access of {len(altered) - MOST_DESCRIBED} more.")


def _require_doors(store: Repository, doors: Sequence[str]) -> None:
    standing = store.setting(STANDING)
    for door in doors:
        if door.casefold() == standing.door.casefold():
            continue
        if not standing.in_site:
            raise InputError("only a site's doors have names. Use --every-door, or create a site.")
        from fpedge.sync.membership import Membership

        if not Membership.required(store).member_list.member_named(door):
            raise InputError(f"the site has no door {door}. `fpedge site` lists them.")
