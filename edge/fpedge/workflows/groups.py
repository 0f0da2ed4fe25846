"""A group lets its members in at some doors, in some hours."""

from collections.abc import Sequence

from fpedge.errors import InputError
from fpedge.names import person_key
from fpedge.store import Store
from fpedge.store.log import note_change
from fpedge.store.people import EVERYWHERE, GROUP, NOWHERE, Group, access_of, standing_of
from fpedge.store.vault import PERSON
from fpedge.workflows.access import Terms, keep_shared, require_known

SEPARATORS = ",;|"


def groups(store: Store) -> list[Group]:
    return [Group(**store.fact(key, kind=GROUP)) for key in sorted(store.names(GROUP))]


def set_group(store: Store, group: Group) -> None:
    if person_key(group.name) in (EVERYWHERE, NOWHERE) or set(group.name) & set(SEPARATORS):
        raise InputError(
            f"a group cannot be called {EVERYWHERE} or {NOWHERE}, or have {SEPARATORS} in its name."
        )
    require_known(store, Terms({"schedule": group.schedule}))
    _require_doors(store, group.doors)
    keep_shared(store, GROUP, group.name, vars(group))
    note_change(store, "group", detail=f"{group.name}: {describe_group(group)}")


def delete_group(store: Store, name: str) -> None:
    if person_key(name) not in store.names(GROUP):
        raise InputError(f"there is no group {name}. `fpedge group` lists them.")
    for user in store.names(PERSON):
        if person_key(name) in access_of(store, user).groups:
            raise InputError(f"{user} is in the group {name}. Take them out first.")
    keep_shared(store, GROUP, name, None)
    note_change(store, "group", detail=f"{name}: deleted")


def describe_group(group: Group) -> str:
    hours = f"on schedule {group.schedule}" if group.schedule else "at any hour"
    return f"{', '.join(group.doors) or 'every door'}; {hours}"


def _require_doors(store: Store, doors: Sequence[str]) -> None:
    if doors and not standing_of(store).door:
        raise InputError("only a site's doors have names. Leave --door out, or create a site.")
    for door in doors:
        from fpedge.sync.membership import Membership

        if not Membership.required(store).roster.member_named(door):
            raise InputError(f"the site has no door {door}. `fpedge site` lists them.")
