"""Which doors have yet to confirm a deletion or a suspension."""

from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from fpedge.store import Repository
from fpedge.store.settings import Setting
from fpedge.sync.changes import Item
from fpedge.sync.membership import Membership


class Unconfirmed(Struct, frozen=True):
    subject: str
    change: str  # deleted or suspended
    user: str  # kept until every door has confirmed, or they are erased
    doors: frozenset[str]  # ids


UNCONFIRMED: Setting[list[Unconfirmed]] = Setting("unconfirmed", list[Unconfirmed], [])


def expect(store: Repository, own: Membership, name: str, withdrawals: Iterable[Item]) -> None:
    for item in withdrawals:
        if doors := frozenset(own.other_doors - {item.author}):
            waiting = store.setting(UNCONFIRMED) or []
            waiting.append(Unconfirmed(item.subject, item.kind, name, doors))
            store.set_setting(UNCONFIRMED, waiting)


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
