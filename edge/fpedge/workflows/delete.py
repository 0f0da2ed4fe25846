"""Take fingers out of the store, with everything else that it holds of them."""

from dataclasses import replace

from fpedge.names import person_key
from fpedge.store import Store, log
from fpedge.store.contents import DAMAGE, FINGER, SETTING, is_of, not_enrolled
from fpedge.store.people import PERSON, Access, access_of, set_access
from fpedge.store.records import owner_of
from fpedge.store.traces import forget_traces


def delete(store: Store, user: str, finger: str | None = None) -> int:
    keys = [key for key in store.names(FINGER) if is_of(key, user, finger)]
    if not keys:
        raise not_enrolled(user, finger)
    for key in keys:
        store.drop(FINGER, key)
    if any(is_of(key, user) for key in store.names(FINGER)):
        access = access_of(store, user)
        roles = {other: role for other, role in access.roles.items() if other != finger}
        set_access(store, user, replace(access, roles=roles))
    else:
        store.drop(PERSON, person_key(user))
    forget_traces(store, keys)
    store.drop_snapshots()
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
        if (PERSON, person) in lost or (PERSON, "") in lost:  # their limits are no longer known
            set_access(store, person, Access(disabled=True))
    if lost:
        store.faults.clear()
        store.drop(SETTING, DAMAGE)
        store.renew()
        log.note_change(store, "deleted", detail=f"{len(lost)} damaged entries")
    return len(lost)


def erase(store: Store, user: str) -> int:
    """From the log. A person who is still enrolled stays so."""
    if count := log.erase(store, user):
        store.drop_snapshots()
        log.note_change(store, "erased", detail=f"one person, from {count} entries")
    return count
