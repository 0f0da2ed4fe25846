"""Which doors have yet to confirm a deletion, a suspension, or an order such as a lockdown."""

from collections.abc import Callable, Container, Iterable

from msgspec import Struct
from msgspec.structs import replace

from fpedge.store import Repository
from fpedge.store.contents import ASKS_PIN, HOLDS, LOCKDOWN, SCHEDULED
from fpedge.store.doors import SITE, key_of
from fpedge.store.settings import Setting
from fpedge.sync.changes import Item
from fpedge.sync.membership import Membership

ORDERS = (LOCKDOWN, ASKS_PIN, HOLDS, SCHEDULED)


class Unconfirmed(Struct, frozen=True):
    subject: str
    change: str  # deleted, suspended, or one of ORDERS
    user: str  # kept until every door has confirmed, or they are erased; or an order's key
    doors: frozenset[str]  # ids


UNCONFIRMED: Setting[list[Unconfirmed]] = Setting("unconfirmed", list[Unconfirmed], [])


def expect(store: Repository, own: Membership, name: str, withdrawals: Iterable[Item]) -> None:
    for item in withdrawals:
        if doors := frozenset(own.other_doors - {item.author}):
            waiting = store.setting(UNCONFIRMED) or []
            waiting.append(Unconfirmed(item.subject, item.kind, name, doors))
            store.set_setting(UNCONFIRMED, waiting)


def expect_order(
    store: Repository, own: Membership, kind: str, key: str, items: list[Item]
) -> None:
    """Wait for each door whose access those items narrow, in place of any earlier order's wait."""
    before, members = store.setting(UNCONFIRMED), own.member_list.terms.members
    waiting = [one for one in before if (one.change, one.user) != (kind, key)]
    doors = {door for door in own.other_doors if key in (SITE, key_of(members[door].name))}
    strict = [item for item in items if item.strict]
    if strict and (doors := doors - {item.author for item in strict}):
        waiting.append(Unconfirmed(strict[0].subject, kind, key, frozenset(doors)))
    if waiting != before:
        store.set_setting(UNCONFIRMED, waiting)


def without_lockdown(store: Repository, keys: Container[str] | None = None) -> list[str]:
    """The names of the doors that have not confirmed the lockdowns with those keys, or any."""
    lockdowns = (one for one in store.setting(UNCONFIRMED) if one.change == LOCKDOWN)
    doors = {door for one in lockdowns if keys is None or one.user in keys for door in one.doors}
    return Membership.required(store).member_list.names(doors)


def confirm(store: Repository, has_it: Callable[[str, str], bool]) -> None:
    """Stop waiting for each door that holds the change. `has_it` takes its id and a subject."""
    waiting = (
        replace(one, doors=frozenset(door for door in one.doors if not has_it(door, one.subject)))
        for one in store.setting(UNCONFIRMED)
    )
    store.set_setting(UNCONFIRMED, [one for one in waiting if one.doors])


def forget_names(store: Repository, subjects: set[str]) -> None:
    waiting = [
        replace(one, user="someone erased") if one.subject in subjects else one
        for one in store.setting(UNCONFIRMED)
    ]
    store.set_setting(UNCONFIRMED, waiting)
