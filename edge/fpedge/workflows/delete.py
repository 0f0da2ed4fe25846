"""Take fingers out of the store, with everything else that it holds of them."""

from dataclasses import replace

from fpedge.names import person_key
from fpedge.store import Store, log
from fpedge.store.contents import not_enrolled
from fpedge.store.people import Access, access_of, set_access
from fpedge.store.records import owner_of
from fpedge.store.traces import remove_fingers
from fpedge.store.vault import FINGER, PERSON, index_of
from fpedge.workflows.sharing import ledger_of


def delete(store: Store, user: str, finger: str | None = None) -> int:
    keys = store.fingers_of(user, finger)
    if not keys:
        raise not_enrolled(user, finger)
    remove_fingers(store, keys)
    if remains := bool(store.fingers_of(user)):
        access = access_of(store, user)
        roles = {other: role for other, role in access.roles.items() if other != finger}
        set_access(store, user, replace(access, roles=roles))
    else:
        store.drop(PERSON, person_key(user))
    if ledger := ledger_of(store):
        ledger.share_deletion(user, finger if remains else None)
        if remains:
            ledger.share_access(user)
    log.note_change(store, "deleted", user=user, finger=finger)
    return len(keys)


def delete_damaged(store: Store) -> int:
    lost = store.audit()
    for kind, name in lost:
        if name:
            store.drop(kind, name)
        else:
            store.abandon(kind)
    for person in {owner_of(key)[0] for key in store.names(FINGER)}:
        if (PERSON, person) in lost or (index_of(PERSON, person), "") in lost:
            set_access(store, person, Access(disabled=True))  # their limits are no longer known
    if lost:
        store.catalogue_anew()
        if ledger := ledger_of(store):
            ledger.enforce()
        store.forget_damage()
        log.note_change(store, "deleted", detail=f"{len(lost)} damaged entries")
    return len(lost)


def erase(store: Store, user: str) -> int:
    """From the log. A person who is still enrolled stays so."""
    if ledger := ledger_of(store):
        ledger.share_erasure(user)
    if count := log.erase(store, user):
        store.drop_snapshots()
        log.note_change(store, "erased", detail=f"one person, from {count} entries")
    return count
