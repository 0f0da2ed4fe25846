"""Apply a roster: add the people who are new, and change those whom it lists."""

import hashlib
import sys
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from msgspec import UNSET, json
from msgspec.structs import replace

from fpedge.access.description import describe_access, list_limits
from fpedge.access.model import Person, Suspension
from fpedge.access.names import fold_id, fold_name
from fpedge.admin.changes import changed, new_person
from fpedge.admin.roster import Roster, Row, duplicate
from fpedge.errors import InputError
from fpedge.store import Location, Repository
from fpedge.store.entries import compact

MANY, ONE_IN = 50, 10  # a whole list that suspends so many, or more than this share, is doubted


class Outcome(NamedTuple):
    """What became of one person. It is kept small, since a roster may have very many."""

    result: Literal["added", "changed", "unchanged", "absent"]
    encoded: bytes
    before: str = ""  # how they were, if they have changed

    @classmethod
    def of(cls, before: Person | None, after: Person) -> Outcome:
        if before and before != after:
            return cls("changed", compact(after), _as_it_was(before, after))
        return cls("unchanged" if before else "added", compact(after))

    @property
    def person(self) -> Person:
        return json.decode(self.encoded, type=Person)


class Imported(NamedTuple):
    outcomes: list[Outcome]
    describe: Callable[[Person], str]  # what they may now do, in plain words
    questions: list[str]  # about what may be a mistake

    def counts(self) -> Counter[str]:
        """How many people had each result."""
        return Counter(outcome.result for outcome in self.outcomes)

    def digest(self, pause: Callable[[], None] = lambda: None) -> str:
        """It is the same for a dry run and for an import that changes the same things."""
        found = hashlib.sha256()
        for one in self.outcomes:
            pause()
            if one.result in ("added", "changed"):
                person = replace(one.person, key="") if one.result == "added" else one.person
                found.update(json.encode((person, one.before), order="deterministic"))
        return found.hexdigest()[:32]


@dataclass
class Unconfirmed(Exception):
    """The roster does something that may be a mistake. Nothing was changed."""

    questions: list[str]


def import_people(
    location: Location,
    roster: Roster,
    whole_list: bool = False,
    dry_run: bool = False,
    confirmed: Collection[str] | Literal["all"] = (),
    check: Callable[[Imported], None] = lambda _: None,
    pause: Callable[[], None] = lambda: None,
) -> Imported:
    """All rows are applied, or none. To go on after `Unconfirmed`, pass its questions back.

    `check` sees the result before it is saved, and may refuse. `pause` is called between rows.
    """
    with location.open(write=not dry_run) as store:
        outcomes, questions, keys = [], [], _match(store, roster, pause)
        known = {key for key in keys if key}
        absent = []
        for person in store.people(but=known):
            pause()
            absent.append(_absent(store, person, whole_list))
        for row, key in zip(roster.rows, keys, strict=True):
            pause()
            before = store.person(key) if key else None
            try:
                after = _apply(store, row, before, whole_list)
            except InputError as error:
                raise _mistake(roster, row, error) from error
            outcomes.append(Outcome.of(before, after))
            if before and before.name != after.name:
                questions.append(
                    f"Is {after.name} the same person as {before.name}, who has the id "
                    f"{before.id}? They would keep that person's fingers."
                )
        count = sum(outcome.result == "changed" for outcome in absent)
        share = (len(known) + len(absent)) / ONE_IN
        if count and (not known or count >= MANY or count > max(1, share)):
            questions.append(f"Suspend {count} person(s) who are not in {roster.source}?")
        describe = partial(describe_access, rules=store.rules(), now=store.now)
        check(imported := Imported(outcomes + absent, describe, questions))
        if not dry_run and confirmed != "all" and not {*questions} <= {*confirmed}:
            raise Unconfirmed(questions)
        return imported


def _as_it_was(before: Person, after: Person) -> str:
    limits = sys.intern(list_limits(before))  # most people's are alike
    return limits if before.name == after.name else f"{before.name}, {limits}"


def _match(store: Repository, roster: Roster, pause: Callable[[], None]) -> list[str | None]:
    """For each row, the key of its person; None if they are new. Ids are matched first."""
    found: list[str | None] = [None] * len(roster.rows)
    lines: dict[str, int] = {}  # by key
    for match in (_by_id, _by_name):
        for at, row in enumerate(roster.rows):
            pause()
            try:
                if not found[at] and (key := match(store, row)):
                    if key in lines:
                        who = store.directory.name(key)
                        raise InputError(duplicate(who, roster.source, lines[key]))
                    found[at], lines[key] = key, row.line
            except InputError as error:
                raise _mistake(roster, row, error) from error
    with_ids = {fold_name(row.name): row.line for row in roster.rows if row.name and row.member_id}
    for row, key in zip(roster.rows, found, strict=True):
        if not (key or row.member_id) and (line := with_ids.get(fold_name(row.name or ""))):
            raise _mistake(roster, row, duplicate(row.name, roster.source, line))
    return found


def _by_id(store: Repository, row: Row) -> str | None:
    keys = store.directory.with_id(row.member_id) if row.member_id else []
    if len(keys) > 1:
        raise InputError(f"{len(keys)} people have the id {row.member_id}. See `fpedge people`.")
    return keys[0] if keys else None


def _by_name(store: Repository, row: Row) -> str | None:
    """A new id goes to a namesake only if they have none: ids tell two people apart."""
    if not row.name:
        raise InputError(f"nobody has the id {row.member_id}, and the row has no name to add.")
    if not row.member_id:
        return store.directory.find(row.name)
    labels = {key: store.directory.label(key) for key in store.directory.named(row.name)}
    keys = [key for key, label in labels.items() if label and not label.member_id]
    if len(keys) > 1:
        raise InputError(f"{len(keys)} people are called {row.name}. Give each an id first.")
    return keys[0] if keys else None


def _apply(store: Repository, row: Row, before: Person | None, whole_list: bool) -> Person:
    person = before or new_person(store, row.name or "")
    renamed = row.name and fold_name(row.name) != fold_name(person.name)
    new_id = row.member_id and not (person.member_id or fold_id(row.member_id) == person.id)
    changes = replace(
        row.limits,
        name=row.name if renamed else UNSET,
        member_id=row.member_id if new_id else UNSET,
    )
    suspensions = set[Suspension](person.suspensions)
    if whole_list or row.suspended is not None:
        suspensions.discard("absence")
    if row.suspended:
        suspensions.add("roster")
    elif row.suspended is not None:
        suspensions.discard("roster")
    after = changed(store, person, changes)
    if suspensions != person.suspensions:
        after = replace(after, suspensions=frozenset(suspensions))
    if after != before:
        store.save_person(after)
    return after


def _absent(store: Repository, person: Person, whole_list: bool) -> Outcome:
    if not whole_list or "absence" in person.suspensions:
        return Outcome("absent", compact(person))
    store.save_person(after := replace(person, suspensions=person.suspensions | {"absence"}))
    return Outcome.of(person, after)


def _mistake(roster: Roster, row: Row, cause: object) -> InputError:
    return InputError(f"{roster.source}, line {row.line}: {cause} Nothing was changed.")
