"""Take fingers out of the store, with everything else that it holds of them."""

from fpedge.store import Store
from fpedge.store.contents import FINGER, is_of, not_enrolled
from fpedge.store.traces import forget_traces


def delete(store: Store, user: str, finger: str | None = None) -> int:
    keys = [key for key in store.names(FINGER) if is_of(key, user, finger)]
    if not keys:
        raise not_enrolled(user, finger)
    for key in keys:
        store.drop(FINGER, key)
    forget_traces(store, keys)
    store.drop_snapshots()
    return len(keys)


def delete_damaged(store: Store) -> int:
    lost = store.audit()
    for kind, name in lost:
        if name:
            store.drop(kind, name)
        else:
            store.abandon(kind)
    return len(lost)
