"""Grant, limit and judge a person's access."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from fpedge.errors import InputError
from fpedge.names import clean_name, person_key
from fpedge.schedule import covers, parse_schedule
from fpedge.store import Store
from fpedge.store.clock import Moment, local
from fpedge.store.contents import not_enrolled
from fpedge.store.log import note_change
from fpedge.store.people import (
    AWAITING,
    EVERYWHERE,
    GROUP,
    SCHEDULE,
    Access,
    Group,
    Role,
    access_of,
    set_access,
    standing_of,
)
from fpedge.store.records import owner_of
from fpedge.store.vault import PERSON
from fpedge.workflows.sharing import ledger_of


@dataclass(frozen=True)
class Terms:
    """Changes to a person's access."""

    limits: Mapping[str, Any] = field(default_factory=dict)  # fields of `Access`
    roles: Mapping[str, Role] = field(default_factory=dict)


def change_access(store: Store, user: str, terms: Terms) -> None:
    fingers = {owner_of(key)[1] for key in store.fingers_of(user)}
    for finger in terms.roles.keys() - fingers if fingers else [None]:
        raise not_enrolled(user, finger)
    require_known(store, terms)
    before = access_of(store, user)
    roles: dict[str, Role] = {
        f: role for f, role in {**before.roles, **terms.roles}.items() if role != "open"
    }
    after = replace(before, **terms.limits, roles=roles)
    if after != before:
        set_access(store, user, after)
        if ledger := ledger_of(store):
            ledger.share_access(user)
        note_change(store, "access", user=user, detail=describe_access(after))


def require_known(store: Store, terms: Terms) -> None:
    if (name := terms.limits.get("schedule")) and person_key(name) not in store.names(SCHEDULE):
        raise InputError(f"there is no schedule {name}. `fpedge schedule` lists and makes them.")
    for name in {*terms.limits.get("groups", ())} - {EVERYWHERE, *store.names(GROUP)}:
        raise InputError(f"there is no group {name}. `fpedge group` lists and makes them.")


def refusal(store: Store, access: Access, now: Moment) -> str | None:
    """Why this person may not enter here, now."""
    standing = standing_of(store)
    if standing.awaiting:
        return AWAITING
    if access.disabled:
        return "disabled"
    if access.until and now.time >= datetime.fromisoformat(access.until):
        return "expired"
    kept = filter(None, (store.fact(name, kind=GROUP) for name in access.groups))
    groups = [Group(**one) for one in kept] + [Group(EVERYWHERE)] * (EVERYWHERE in access.groups)
    here = [
        g for g in groups if not g.doors or person_key(standing.door) in map(person_key, g.doors)
    ]
    reasons = [_outside(store, group.schedule, now) for group in here] or ["not at this door"]
    return reasons[0] if all(reasons) else _outside(store, access.schedule, now)


def _outside(store: Store, schedule: str | None, now: Moment) -> str | None:
    if not schedule:
        return None
    if not now.trusted:
        return "the time is unknown"
    kept = store.fact(person_key(schedule), kind=SCHEDULE)
    within = kept and covers(parse_schedule(kept["hours"]), local(now.time))
    return None if within else "outside the schedule"


def keep_shared(store: Store, kind: str, name: str, fact: Any) -> None:
    """A group or schedule; None deletes it."""
    if fact is None:
        store.drop(kind, person_key(name))
    else:
        store.keep(person_key(name), fact, kind)
    if ledger := ledger_of(store):
        ledger.share_fact(kind, person_key(name))


def describe_access(access: Access) -> str:
    parts = [
        access.disabled and "disabled",
        access.groups != [EVERYWHERE] and f"in {' + '.join(access.groups) or 'no group'}",
        access.until and f"until {local(datetime.fromisoformat(access.until)):%Y-%m-%d %H:%M}",
        access.schedule and f"on schedule {access.schedule}",
        *(f"{finger} for {role}" for finger, role in access.roles.items()),
    ]
    return ", ".join(part for part in parts if part) or "always"


def schedules(store: Store) -> dict[str, str]:
    kept = [store.fact(key, kind=SCHEDULE) for key in sorted(store.names(SCHEDULE))]
    return {one["name"]: one["hours"] for one in kept}


def set_schedule(store: Store, name: str, hours: str) -> None:
    parse_schedule(hours)
    name, hours = clean_name(name), " ".join(hours.strip().replace("\n", "; ").split())
    keep_shared(store, SCHEDULE, name, {"name": name, "hours": hours})
    note_change(store, "schedule", detail=f"{name}: {hours}")


def delete_schedule(store: Store, name: str) -> None:
    require_known(store, Terms({"schedule": name}))
    for user in store.names(PERSON):
        if person_key(access_of(store, user).schedule or "") == person_key(name):
            raise InputError(f"{user} is on the schedule {name}. Give them another first.")
    for group in (Group(**store.fact(key, kind=GROUP)) for key in store.names(GROUP)):
        if person_key(group.schedule or "") == person_key(name):
            raise InputError(f"the group {group.name} is on the schedule {name}. Change it first.")
    keep_shared(store, SCHEDULE, name, None)
    note_change(store, "schedule", detail=f"{name}: deleted")
