"""A backup must not bring back anyone whom the site has since deleted or suspended."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fpedge.errors import InputError, LostError
from fpedge.store import Store
from fpedge.store.people import Standing, set_standing, standing_of
from fpedge.store.vault import SHARED
from fpedge.sync.confirmations import UNCONFIRMED
from fpedge.sync.ledger import Ledger
from fpedge.sync.membership import Membership


@contextmanager
def keeping_the_site(store: Store) -> Iterator[None]:
    """Round a restore. What this store knew of its site stays; if that is lost, the door waits."""
    present, entries, awaiting, waiting = None, {}, True, []
    with suppress(LostError):
        present = Membership.of(store)
        entries = {subject: store.get(SHARED, subject) or b"" for subject in store.names(SHARED)}
        waiting, awaiting = store.fact(UNCONFIRMED, []), standing_of(store).awaiting or not present
    yield
    restored = Membership.of(store)
    if present and not (restored and restored.id == present.id):
        raise InputError(
            f"that backup is not of {present.me.name} in this site, so nothing was restored. "
            "Run `fpedge site leave` first."
        )
    if own := present or restored:
        own.keep(store)
        if not awaiting:
            store.abandon_all(SHARED)
            store.keep(UNCONFIRMED, waiting)
        for subject, data in entries.items():
            store.put(SHARED, subject, data)
        Ledger(store, own).enforce()
        alone = len(own.roster.terms.members) == 1 and bool(present)
        set_standing(store, Standing(own.me.name, own.me.desk, awaiting and not alone))
