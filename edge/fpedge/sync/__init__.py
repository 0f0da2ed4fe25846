"""Keep the doors of a site in step, through a broker that is trusted with nothing."""

from fpedge.store.repository import Repository, Sharing


def open_ledger(store: Repository) -> Sharing:
    """For `Location.sharing`. A door that is in no site never loads the rest of this package."""
    from fpedge.sync.ledger import Ledger
    from fpedge.sync.membership import Membership

    return Ledger(store, Membership.required(store))
