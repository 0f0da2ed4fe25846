"""Changes go to the site's other members, if the store is in one."""

from typing import TYPE_CHECKING

from fpedge.store import Store
from fpedge.store.people import standing_of

if TYPE_CHECKING:
    from fpedge.sync.ledger import Ledger


def ledger_of(store: Store) -> "Ledger | None":
    if not standing_of(store).door:
        return None
    from fpedge.sync.ledger import Ledger
    from fpedge.sync.membership import Membership

    return Ledger(store, Membership.required(store))
