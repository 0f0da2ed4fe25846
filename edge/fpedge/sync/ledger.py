"""The site's items, as this store holds them: written here, or merged from other members."""

import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace as replace_field
from functools import cached_property

from msgspec import msgpack
from msgspec.structs import replace

from fpedge.access.comparison import widens
from fpedge.access.events import Kind
from fpedge.access.model import Person
from fpedge.errors import InputError, LostError, RefusedError
from fpedge.recognition.finger_names import FINGERS
from fpedge.store import Record, Repository, log
from fpedge.store.contents import DAMAGED, NETWORKS, SHARED
from fpedge.store.directory import PERSON
from fpedge.store.migrations import pseudonym
from fpedge.sync import confirmations, fields, projection
from fpedge.sync.changes import (
    ACCESS,
    DELETED,
    ERASED,
    FINGER,
    LABEL,
    LIMIT,
    PROTOCOL_OF,
    SUSPENDED,
    Item,
    settle,
    withdrawals,
)
from fpedge.sync.edit import Edit
from fpedge.sync.members import PROTOCOL, RELEASED_PROTOCOL
from fpedge.sync.membership import Membership

_ITEMS = msgpack.Decoder(list[Item])


class Ledger:
    """The `share` methods follow a change to the store, in the same transaction.

    A person's subject is their key.
    """

    def __init__(self, store: Repository, membership: Membership, yielding: bool = False) -> None:
        """If `yielding`, what it writes loses to whatever the site already has in that slot."""
        self._store, self._own, self._yielding = store, membership, yielding

    def items(self, subject: str) -> list[Item]:
        with suppress(LostError):  # other members send it again
            return self._whole_items(subject)
        return []

    def protocol_of(self, member: str) -> int:
        """The version that a member was last known to speak."""
        for item in self.items(self._subject(PROTOCOL_OF, member)):
            if item.value.isdigit():
                return int(item.value)
        return RELEASED_PROTOCOL

    def share_protocol(self, member: str, protocol: int) -> None:
        subject = self._subject(PROTOCOL_OF, member)
        edit = Edit(self._own, subject, "", self.items(subject))
        edit.write(PROTOCOL_OF, "", b"%d" % protocol)
        self._keep(subject, edit.settled())

    @cached_property
    def to_upgrade(self) -> list[str]:
        """The names of the other members that still run the first release."""
        old = {member for member in self._own.others if self.protocol_of(member) < PROTOCOL}
        return self._own.member_list.names(old)

    def key_for(self, name: str) -> str | None:
        """A released door finds a person only under the subject of their name."""
        subject = self._subject(PERSON, name.casefold())
        return subject if self.to_upgrade and not self._store.directory.label(subject) else None

    def require_enforceable(self, person: Person) -> None:
        """Refuse a new limit that a released door would ignore."""
        if not ((person.start or person.outputs) and self.to_upgrade):
            return
        held = fields.person_in(person.key, self.items(person.key), person.name) or person
        if person.start and person.start != held.start:
            raise InputError(
                f"{person.name} cannot have a start date yet, since {', '.join(self.to_upgrade)} "
                "would not enforce it. Upgrade fpedge there, or suspend them until then.",
                "from",
            )
        if not person.outputs.items() <= held.outputs.items():
            self.require_upgraded("a finger's output")

    def require_upgraded(self, rule: str, door: str | None = None) -> None:
        if old := [name for name in self.to_upgrade if door in (None, name)]:
            raise RefusedError(
                f"{', '.join(old)} would not enforce {rule}, so nothing was changed. Upgrade "
                "fpedge there, or revoke it. A door that is upgraded can be named with --door."
            )

    def share_person(self, person: Person) -> None:
        edit = self._edit(person)
        held, unreadable = fields.fields_in(edit.items)
        wanted, implied = fields.fields_of(person), projection.released_name(edit.items)
        if edit.name and not (held.get(fields.NAME) or implied or self._yielding):
            edit.write(LABEL, fields.ADDED + secrets.token_hex(8), b"null")
        for slot in sorted({*held, *wanted, *unreadable} - self._idle_roles(person)):
            value = wanted.get(slot)
            if slot[1] in person.unreadable or (value == held.get(slot) and slot not in unreadable):
                continue
            # Writing down the name that their fingers imply must not undo a rename elsewhere.
            yields = slot == fields.NAME and slot not in held and value == implied
            edit.write(*slot, fields.encode(value), fields.is_strict(slot, value), yields)
        standing = fields.suspensions_in(edit.items)
        for by in sorted(person.suspensions - {*standing.values()}):
            edit.write(SUSPENDED, secrets.token_hex(8), fields.SUSPENSIONS[by])
        for token, by in standing.items():
            if by not in person.suspensions:
                edit.write(SUSPENDED, token, b"")
        self._save(edit, person.name)
        if not person.unreadable:
            projection.note_unreadable(self._store, person.key, None)

    def share_suspension(self, person: Person) -> None:
        """A new one by hand, which no resumption that was made elsewhere has lifted."""
        edit = self._edit(person)
        edit.write(SUSPENDED, secrets.token_hex(8), fields.SUSPENSIONS["hand"])
        self._save(edit, person.name)

    def share_finger(self, person: Person, record: Record) -> None:
        """What a door learns from touches stays its own, since it suits that door's reader."""
        from fpedge.recognition.template import generation_of
        from fpedge.sync.released import as_released

        self.share_person(person)  # their name may be only in the item that this one replaces
        edit, record = self._edit(person), replace_field(record, carried=(), learned=())
        value = record.to_bytes()
        if edit.name and self.to_upgrade:
            name = person.name if person.name.casefold() == edit.name else edit.name
            value = as_released(record, name) + value
        edit.write(FINGER, record.finger, value)
        self._save(edit, person.name)
        generation = generation_of(record.templates[0])
        if self._store.has(NETWORKS, generation) and not self._holds(NETWORKS, generation):
            self.share_rule(NETWORKS, generation)

    def share_deletion(self, person: Person, finger: str | None) -> None:
        if finger:
            self.share_person(person)  # their name may be only in that finger
        edit = Edit(self._own, person.key, "", self.items(person.key))
        edit.write(DELETED, secrets.token_hex(8), (finger or "").encode())
        self._save(edit, person.name)
        if not finger:
            projection.note_unreadable(self._store, person.key, None)

    def share_erasure(self, name: str, keys: set[str]) -> None:
        """Under their name too, since another member's log may be the only one with their key."""
        by_name = self._subject(PERSON, name.casefold())
        subjects = keys if self._store.directory.label(by_name) else keys | {by_name}
        for subject in subjects:
            edit = Edit(self._own, subject, "", self.items(subject))
            edit.write(ERASED, secrets.token_hex(8), b"")
            self._keep(subject, edit.settled())
        confirmations.forget_names(self._store, subjects)

    def share_rule(self, kind: str, key: str) -> None:
        subject, value = self._subject(kind, key), self._store.get(kind, key) or b""
        is_released = kind in projection.RELEASED_RULES  # a released door skips what has no name
        name, detail = (key, "") if is_released else ("", key)
        edit = Edit(self._own, subject, name, self._whole_items(subject), self._yielding)
        if kind not in projection.UNTIL_LIFTED:
            edit.write(kind, detail, value, projection.is_strict(kind, value))
        elif value:
            edit.write(kind, f"{secrets.token_hex(8)} {key}", value, strict=True)
        else:
            for item in edit.items:
                if item.value:
                    edit.write(kind, item.detail, b"")
        self._keep(subject, items := edit.settled())
        if kind in confirmations.ORDERS:
            confirmations.expect_order(self._store, self._own, kind, key, items)
        projection.note_unreadable(self._store, subject, None)

    def share_missing(self) -> None:
        """Share each person and rule of the store that the ledger does not have."""
        self._share_missing_rules(projection.RULES)
        for person in self._store.people():
            if DAMAGED not in person.unreadable and not self.items(person.key):
                self.share_person(person)
                for record in self._store.records_of(person.key):
                    self.share_finger(person, record)

    def merge(self, incoming: Iterable[Item]) -> None:
        by_subject: dict[str, list[Item]] = {}
        for item in incoming:
            by_subject.setdefault(item.subject, []).append(item)
        for subject, offered in by_subject.items():
            before, members = self.items(subject), self._own.member_list
            new = [item for item in offered if item not in before and item.is_trusted(members)]
            if (after := settle([*before, *new])) != before:
                self._take(subject, before, after)

    def keep_only(self, wanted: Callable[[Item], bool]) -> None:
        for subject in self._store.names(SHARED):
            before = self.items(subject)
            if (after := list(filter(wanted, before))) != before:
                self._keep(subject, after)
                projection.apply(self._store, subject, after, before)

    def enforce(self) -> None:
        """Make the store say what the ledger does. Beyond that, only UNTIL_LIFTED stay."""
        for subject in {*self._store.names(SHARED), *dict(self._store.directory.labels())}:
            projection.apply(self._store, subject, self.items(subject), [])
        self._share_missing_rules(projection.UNTIL_LIFTED)
        for kind in projection.RULES:
            for key in self._store.names(kind):
                if not self._holds(kind, key):
                    self._store.drop(kind, key)

    def adopt_migrated(self) -> None:
        """Apply what this store only passed on while it ran the first release."""
        for subject in self._store.names(SHARED):
            if items := self.items(subject):
                person = self._store.person(subject)
                projection.apply(self._store, subject, items, [])
                if person and DAMAGED not in person.unreadable:
                    self._keep_limits(person)
        self.share_protocol(self._own.id, PROTOCOL)

    def _share_missing_rules(self, kinds: Iterable[str]) -> None:
        for kind in kinds:
            for key in self._store.names(kind):
                if not self._holds(kind, key):
                    self.share_rule(kind, key)

    def _idle_roles(self, person: Person) -> set[fields.Slot]:
        """Absent fingers' roles and outputs. Clearing one could undo an enrolment elsewhere."""
        was = self._store.person(person.key) or person
        in_use = {*self._store.fingers_of(person.key), *person.roles, *was.roles}
        idle = {*FINGERS} - {*in_use, *person.outputs, *was.outputs}
        slots = ((ACCESS, fields.ROLE), (LIMIT, fields.OUTPUT))
        return {(kind, prefix + finger) for kind, prefix in slots for finger in idle}

    def _take(self, subject: str, before: list[Item], after: list[Item]) -> None:
        store, news = self._store, [item for item in after if item not in before]
        person, had_fingers = store.person(subject), bool(store.fingers_of(subject))
        self._keep(subject, after)
        projection.apply(store, subject, after, before)
        if after and (kind := after[0].kind) in confirmations.ORDERS:
            if self._own.me.desk or not any(item.strict for item in after):
                key = projection.key_in(after[0])
                confirmations.expect_order(store, self._own, kind, key, after)
        elif self._own.me.desk and (known := store.person(subject) or person):
            confirmations.expect(store, self._own, known.name, withdrawals(news))
        if any(item.kind == ERASED for item in news):
            self._erase(subject)
        enrollers = {item.author for item in news if item.kind == FINGER}
        was_deleted = any(item.kind == DELETED and not item.value for item in news)
        if person and not (had_fingers or was_deleted) and self._are_released(enrollers):
            # To a released door someone with no finger is new, so it enrolled them with no limits.
            self._keep_limits(person)
            edit = self._edit(person)
            edit.write(LABEL, "sent again", b"null")  # on any change, it reads all their items
            self._keep(subject, edit.settled())

    def _keep_limits(self, was: Person) -> None:
        """Give the person back the limits that they had, if they have just lost any."""
        now, rules = self._store.person(was.key), self._store.rules()
        if now and not was.unreadable and widens(was, rules, now, rules):
            kept = replace(now, groups=was.groups, end=was.end, schedule=was.schedule)
            self._store.write_person(kept := replace(kept, suspensions=was.suspensions))
            self.share_person(kept)
            self._store.note(Kind.ACCESS, kept, detail="kept limits that an older door had dropped")

    def _are_released(self, members: set[str]) -> bool:
        return any(self.protocol_of(member) < PROTOCOL for member in members)

    def _erase(self, subject: str) -> None:
        keys = {subject} | {
            key
            for key, name in log.names_in(self._store).items()
            if self._subject(PERSON, name.casefold()) == subject
        }
        log.erase(self._store, keys)
        confirmations.forget_names(self._store, keys)

    def _edit(self, person: Person) -> Edit:
        """Its name is empty for someone whom released doors cannot find, so that they skip them."""
        items, folded = self._whole_items(person.key), person.name.casefold()
        name = next((item.name for item in items if item.name), "")
        if not name and self._subject(PERSON, folded) == person.key:
            name = folded
        return Edit(self._own, person.key, name, items, self._yielding)

    def _save(self, edit: Edit, name: str) -> None:
        if edit.written:
            self._keep(edit.subject, edit.settled())
            confirmations.expect(self._store, self._own, name, withdrawals(edit.written))

    def _whole_items(self, subject: str) -> list[Item]:
        """For a change, which could not outrank items that are lost."""
        data = self._store.get(SHARED, subject)
        return _ITEMS.decode(data) if data else []

    def _holds(self, kind: str, key: str) -> bool:
        return bool(self.items(self._subject(kind, key)))

    def _keep(self, subject: str, items: list[Item]) -> None:
        if items:
            self._store.put(SHARED, subject, msgpack.encode(items))
        else:
            self._store.drop(SHARED, subject)

    def _subject(self, kind: str, name: str) -> str:
        return pseudonym(self._own.member_list.terms.naming, kind, name)
