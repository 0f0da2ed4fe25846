"""Back a store up, and bring it back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fpedge.errors import InputError, LostError
from fpedge.store import Site, Store, backup, phrase
from fpedge.store.log import note_change
from fpedge.store.records import owner_of
from fpedge.store.vault import FINGER


@dataclass(frozen=True)
class Holder:
    user: str
    fingers: list[str]
    regained: bool  # the store that was here did not have all of them


def back_up(
    site: Site, file: Path, show: Callable[[str | None, int], None], new_phrase: bool = False
) -> list[str]:
    """Returns what was too damaged to go in. `show` gets any new phrase, and the fingers' count."""
    with site.open() as store:
        store.require_seal()
        known = None if new_phrase else store.fact(backup.RECIPIENT)
        words = None if known else phrase.new_phrase()
        recipient = phrase.public_key(words) if words else str(known)
        with backup.written(site, store, file, recipient) as (made, lost):
            # Shown before it takes effect: no backup may depend on a phrase that nobody saw.
            show(words, len(store.names(FINGER)))
    with site.open(write=True) as store:
        if words:
            store.keep(backup.RECIPIENT, recipient)
        store.keep(backup.LAST, made)
        note_change(store, "backed_up", detail="under a new phrase" if words else None)
    return lost


def restore(site: Site, kept: backup.Backup, replace: bool, dry_run: bool) -> list[Holder]:
    from fpedge.sync.restoring import keeping_the_site

    with site.open(write=not dry_run, anew=True) as store:
        present = _present(store)
        replacing = not dry_run and site.exists() and (present != set() or not store.seal)
        if replacing and not replace:
            raise InputError(f"{site.folder} holds a store. Add --replace to replace it.")
        with keeping_the_site(store):
            backup.restore(store, kept)
        if replacing:
            store.snapshot("before-restore")
        note_change(store, "restored", detail=f"the backup of {kept.made}")
        restored = [(r.user, r.finger, r.key) for r in store.records(store.names(FINGER), set())]
    if not dry_run:
        site.finish_restoring()
    people: dict[str, Holder] = {}
    for user, finger, key in sorted(restored, key=lambda one: owner_of(one[2])):
        so_far = people.get(user, Holder(user, [], False))
        regained = so_far.regained or key not in (present or ())
        people[user] = Holder(user, [*so_far.fingers, finger], regained)
    return list(people.values())


def _present(store: Store) -> set[str] | None:
    try:
        return set(store.names(FINGER))
    except LostError:
        return None  # there are some, but which is not known
