"""Which doors have yet to confirm a deletion or a suspension."""

from collections.abc import Callable, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fpedge.store import Store
from fpedge.sync.items import Item
from fpedge.sync.membership import Membership

UNCONFIRMED = "unconfirmed"


class Unconfirmed(Struct, frozen=True):
    subject: str
    change: str  # deleted or suspended
    user: str  # kept until every door has confirmed, or they are erased
    doors: frozenset[str]  # ids


def unconfirmed(store: Store) -> list[Unconfirmed]:
    return msgspec.convert(store.fact(UNCONFIRMED, []), list[Unconfirmed])


def expect(store: Store, own: Membership, user: str, withdrawals: Sequence[Item]) -> None:
    doors = own.other_doors
    if new := [
        Unconfirmed(i.subject, i.kind, user, frozenset(doors - {i.author})) for i in withdrawals
    ]:
        _keep(store, [*unconfirmed(store), *new])


def strike(store: Store, has_it: Callable[[str, str], bool]) -> None:
    """`has_it` takes a door's id and a subject."""
    waiting = unconfirmed(store)
    _keep(
        store,
        [
            replace(w, doors=frozenset(d for d in w.doors if not has_it(d, w.subject)))
            for w in waiting
        ],
    )


def forget_name(store: Store, subject: str) -> None:
    waiting = unconfirmed(store)
    _keep(
        store, [replace(w, user="someone erased") if w.subject == subject else w for w in waiting]
    )


def _keep(store: Store, waiting: list[Unconfirmed]) -> None:
    store.keep(UNCONFIRMED, msgspec.to_builtins([one for one in waiting if one.doors]))
