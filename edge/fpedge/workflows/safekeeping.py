"""Back a store up, and bring it back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fpedge.errors import InputError, LostError
from fpedge.store import Site, Store, backup, phrase
from fpedge.store.contents import FINGER
from fpedge.store.log import note_change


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
        if not store.seal:
            raise InputError(f"there is no store in {site.folder}. Enrol someone first.")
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
    with site.open(write=not dry_run, anew=True) as store:
        present = _present(store)
        if not dry_run:
            if site.exists() and (present or not store.seal):
                if not replace:
                    raise InputError(f"{site.folder} holds a store. Add --replace to replace it.")
                store.snapshot("before-restore")
            backup.restore(store, kept)
            note_change(store, "restored", detail=f"the backup of {kept.made}")
    if not dry_run:
        site.finish_restoring()
    people: dict[str, Holder] = {}
    for record in sorted(kept.records(), key=lambda r: (r.user.casefold(), r.finger)):
        so_far = people.get(record.user, Holder(record.user, [], False))
        regained = so_far.regained or record.key not in present
        people[record.user] = Holder(record.user, [*so_far.fingers, record.finger], regained)
    return list(people.values())


def _present(store: Store) -> set[str]:
    try:
        return set(store.names(FINGER))
    except LostError:
        return {"unknown"}
