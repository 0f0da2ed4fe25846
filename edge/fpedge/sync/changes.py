"""Signed changes, and the rule that settles them alike everywhere, in any order, with no clock.

A subject (such as a person or a group) has slots, and each slot keeps the item of highest rank.
Each deletion, suspension and lockdown has a slot of its own, so that no other change displaces it.
"""

import hashlib
from collections.abc import Iterable

from msgspec import Struct, msgpack
from msgspec.structs import replace

from fpedge.store.contents import LOCKDOWN
from fpedge.sync.members import MemberList, Secrets

DELETED, ERASED, SUSPENDED, FINGER, ACCESS = "deleted", "erased", "suspended", "finger", "access"
# The first release passes these on untouched, whereas it resets an `access` that it does not know.
LIMIT, LABEL, PROTOCOL_OF = "limit", "label", "protocol"


class Item(Struct, frozen=True, array_like=True):
    subject: str  # a pseudonym
    kind: str
    detail: str  # with the kind, its slot: a finger, a field, or a random token
    seen: tuple[str, ...]  # the tokens of the deletions that its author knew of
    count: int  # one more than the item that it replaces
    strict: bool  # it takes access away, and so wins a tie
    name: str  # of a group or schedule; for a person, the one that a released door knows them by
    value: bytes
    author: str
    signature: bytes = b""

    def signed(self, secrets: Secrets) -> Item:
        return replace(self, signature=secrets.sign("item", msgpack.encode(self)))

    def digest(self) -> bytes:
        return hashlib.sha256(msgpack.encode(self)).digest()[:16]

    def is_trusted(self, member_list: MemberList) -> bool:
        """A revoked member's items stand only if the desk had them when it revoked."""
        if author := member_list.terms.members.get(self.author):
            unsigned = msgpack.encode(replace(self, signature=b""))
            return author.has_signed("item", unsigned, self.signature)
        return self.digest() in member_list.terms.vouched


def settle(items: Iterable[Item]) -> list[Item]:
    """A deletion undoes every item that was written without knowing of it."""
    items = list(items)
    live = (item for item in items if set(deletions(items, item.kind, item.detail)) <= {*item.seen})
    # Each of these has seen every deletion that stands. One that was undone gives it no rank.
    ranked = sorted(live, key=lambda item: (item.count, item.strict, item.signature))
    slots = {(item.kind, item.detail): item for item in ranked}
    return [slots[slot] for slot in sorted(slots)]


def deletions(items: Iterable[Item], kind: str, detail: str) -> tuple[str, ...]:
    """The tokens of those that bear on that slot. A deletion's value is its finger, or empty."""
    if kind in (DELETED, ERASED):
        return ()
    scopes = {b"", detail.encode() if kind == FINGER else b""}
    return tuple(sorted({i.detail for i in items if i.kind == DELETED and i.value in scopes}))


def withdrawals(items: Iterable[Item]) -> list[Item]:
    """Deletions, and the suspensions and lockdowns that have not been lifted."""
    return [
        item
        for item in items
        if item.kind == DELETED or (item.kind in (SUSPENDED, LOCKDOWN) and item.value)
    ]
