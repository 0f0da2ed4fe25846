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
from fpedge.store.contents import FINGER, is_of, not_enrolled
from fpedge.store.log import note_change
from fpedge.store.people import PERSON, SCHEDULE, Access, Role, access_of, set_access
from fpedge.store.records import owner_of


@dataclass(frozen=True)
class Terms:
    """Changes to a person's access."""

    limits: Mapping[str, Any] = field(default_factory=dict)  # fields of `Access`
    roles: Mapping[str, Role] = field(default_factory=dict)


def change_access(store: Store, user: str, terms: Terms) -> Access:
    fingers = {owner_of(key)[1] for key in store.names(FINGER) if is_of(key, user)}
    for finger in terms.roles.keys() - fingers if fingers else [None]:
        raise not_enrolled(user, finger)
    require_known_schedule(store, terms)
    before = access_of(store, user)
    roles: dict[str, Role] = {
        f: role for f, role in {**before.roles, **terms.roles}.items() if role != "open"
    }
    after = replace(before, **terms.limits, roles=roles)
    if after != before:
        set_access(store, user, after)
        note_change(store, "access", user=user, detail=describe_access(after))
    return after


def require_known_schedule(store: Store, terms: Terms) -> None:
    if (name := terms.limits.get("schedule")) and person_key(name) not in store.names(SCHEDULE):
        raise InputError(f"there is no schedule {name}. `fpedge schedule` lists and makes them.")


def refusal(store: Store, access: Access, now: Moment) -> str | None:
    """Why this person may not enter now."""
    if access.disabled:
        return "disabled"
    if access.until and now.time >= datetime.fromisoformat(access.until):
        return "expired"
    if access.schedule:
        if not now.trusted:
            return "the time is unknown"
        kept = store.fact(person_key(access.schedule), kind=SCHEDULE)
        if not (kept and covers(parse_schedule(kept["hours"]), local(now.time))):
            return "outside the schedule"
    return None


def describe_access(access: Access) -> str:
    parts = [
        access.disabled and "disabled",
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
    store.keep(person_key(name), {"name": name, "hours": hours}, SCHEDULE)
    note_change(store, "schedule", detail=f"{name}: {hours}")


def delete_schedule(store: Store, name: str) -> None:
    require_known_schedule(store, Terms({"schedule": name}))
    for user in store.names(PERSON):
        if person_key(access_of(store, user).schedule or "") == person_key(name):
            raise InputError(f"{user} is on the schedule {name}. Give them another first.")
    store.drop(SCHEDULE, person_key(name))
    note_change(store, "schedule", detail=f"{name}: deleted")
