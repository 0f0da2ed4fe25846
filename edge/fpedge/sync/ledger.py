"""The site's items, as this store holds them: written here, or merged from other members."""

import hmac
import json
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from msgspec import msgpack

from fpedge.errors import LostError
from fpedge.inference.generations import manifests_for, pack
from fpedge.names import person_key
from fpedge.recognition.template import generation_of
from fpedge.store import Record, Store, log
from fpedge.store.contents import NETWORKS
from fpedge.store.people import GROUP, SCHEDULE, access_of
from fpedge.store.records import owner_of
from fpedge.store.vault import FINGER as FINGERS
from fpedge.store.vault import PERSON, SHARED
from fpedge.sync import confirmations, effects
from fpedge.sync.items import (
    ACCESS,
    DELETED,
    ERASED,
    FINGER,
    SUSPENDED,
    Item,
    deletions,
    settle,
    withdrawals,
)
from fpedge.sync.membership import Membership

_ITEMS = msgpack.Decoder(list[Item])


class Ledger:
    """The `share` methods follow a change to the store, in the same transaction."""

    def __init__(self, store: Store, membership: Membership) -> None:
        self._store, self._membership = store, membership

    def share_finger(self, record: Record) -> None:
        """What a door learns from touches stays its own, since it suits that door's reader."""
        enrolled = replace(record, carried=(), learned=())
        self._write(PERSON, person_key(record.user), FINGER, record.finger, enrolled.to_bytes())
        generation = generation_of(record.templates[0])
        if not self.items(self._subject(NETWORKS, generation)):
            for manifest in manifests_for([generation], lambda of: self._store.get(NETWORKS, of)):
                if manifest.generation == generation:
                    self._write(NETWORKS, generation, NETWORKS, "", pack(manifest))

    def share_access(self, user: str) -> None:
        person, access = person_key(user), access_of(self._store, user)
        items = self.items(self._subject(PERSON, person))
        before, after = effects.fields_in(items), effects.fields_of(access)
        for field in sorted(before.keys() | after.keys()):
            if (value := after.get(field)) != before.get(field):
                strict = effects.is_strict(field, value)
                self._write(PERSON, person, ACCESS, field, json.dumps(value).encode(), strict)
        suspensions = [item for item in withdrawals(items) if item.kind == SUSPENDED]
        if access.disabled and not suspensions:
            self._write(PERSON, person, SUSPENDED, secrets.token_hex(8), b"in force")
        for item in [] if access.disabled else suspensions:
            self._write(PERSON, person, SUSPENDED, item.detail, b"")

    def share_deletion(self, user: str, finger: str | None) -> None:
        token = secrets.token_hex(8)
        self._write(PERSON, person_key(user), DELETED, token, (finger or "").encode())

    def share_erasure(self, user: str) -> None:
        self._write(PERSON, person_key(user), ERASED, secrets.token_hex(8), b"")
        confirmations.forget_name(self._store, self._subject(PERSON, person_key(user)))

    def share_fact(self, kind: str, name: str) -> None:
        value = self._store.get(kind, name) or b""
        self._write(kind, name, kind, "", value, strict=not value)

    def share_everything(self) -> None:
        for kind in (SCHEDULE, GROUP):
            for name in self._store.names(kind):
                self.share_fact(kind, name)
        for record in self._store.records(self._store.names(FINGERS), set()):
            self.share_finger(record)
            self.share_access(record.user)

    def items(self, subject: str) -> list[Item]:
        with suppress(LostError):  # other members send it again
            if data := self._store.get(SHARED, subject):
                return _ITEMS.decode(data)
        return []

    def merge(self, incoming: Iterable[Item]) -> None:
        by_subject: dict[str, list[Item]] = {}
        for item in incoming:
            by_subject.setdefault(item.subject, []).append(item)
        for subject, offered in by_subject.items():
            before, roster = self.items(subject), self._membership.roster
            new = [item for item in offered if item not in before and item.is_trusted(roster)]
            if (after := settle([*before, *new])) != before:
                self._change(subject, before, after, self._membership.me.desk)

    def keep_only(self, wanted: Callable[[Item], bool]) -> None:
        for subject in self._store.names(SHARED):
            before = self.items(subject)
            if (after := list(filter(wanted, before))) != before:
                self._change(subject, before, after, follow=False)

    def enforce(self) -> None:
        """Make the store say what the ledger does, and no more."""
        for subject in self._store.names(SHARED):
            effects.apply(self._store, self._name(subject, items := self.items(subject)), items)
        for person in self._people():
            if not self.items(self._subject(PERSON, person)):
                effects.apply(self._store, person, [])

    def _write(
        self, of: str, name: str, kind: str, detail: str, value: bytes, strict: bool = False
    ) -> None:
        own = self._membership
        before = self.items(subject := self._subject(of, name))
        count = max((i.count for i in before if (i.kind, i.detail) == (kind, detail)), default=0)
        shown = "" if kind in (DELETED, ERASED) else name  # these two are kept for good
        seen = deletions(before, kind, detail)
        item = Item(subject, kind, detail, seen, count + 1, strict, shown, value, own.id)
        self._keep(subject, settle([*before, item.signed(own.secrets)]))
        confirmations.expect(self._store, own, name, withdrawals([item]))

    def _change(self, subject: str, before: list[Item], after: list[Item], follow: bool) -> None:
        self._keep(subject, after)
        name, news = self._name(subject, [*before, *after]), [i for i in after if i not in before]
        effects.apply(self._store, name, after, before)
        if follow and name:
            confirmations.expect(self._store, self._membership, name, withdrawals(news))
        if any(item.kind == ERASED for item in news):
            for user in {entry.user for entry in log.entries(self._store, []) if entry.user}:
                if self._subject(PERSON, person_key(user)) == subject:
                    log.erase(self._store, user)
            confirmations.forget_name(self._store, subject)

    def _keep(self, subject: str, items: list[Item]) -> None:
        if items:
            self._store.put(SHARED, subject, msgpack.encode(items))
        else:
            self._store.drop(SHARED, subject)

    def _name(self, subject: str, items: list[Item]) -> str:
        """A deletion has none. Its person may still be here, if their items were damaged."""
        if named := [item.name for item in items if item.name]:
            return named[0]
        return self._pseudonyms.get(subject, "")

    @cached_property
    def _pseudonyms(self) -> dict[str, str]:
        return {self._subject(PERSON, person): person for person in self._people()}

    def _people(self) -> set[str]:
        return {owner_of(key)[0] for key in self._store.names(FINGERS)}

    def _subject(self, kind: str, name: str) -> str:
        naming = self._membership.roster.terms.naming
        return hmac.digest(naming, f"{kind} {name}".encode(), "sha256")[:12].hex()
