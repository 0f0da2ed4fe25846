"""Changes to a store. Each call changes its entries, logs that, and tells the site."""

import secrets
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from fpedge.access.description import describe_group, describe_schedule, list_limits
from fpedge.access.events import Event, Kind
from fpedge.access.model import EVERYWHERE, Group, Holiday, Moment, Person, Schedule
from fpedge.access.schedule import names_holidays
from fpedge.errors import StoreError
from fpedge.store import door_rights, log, score_trends, settings
from fpedge.store.clock import Clock
from fpedge.store.contents import DAMAGED, GROUP, HOLIDAY, SCHEDULE, Contents
from fpedge.store.engine.keyring import Keyring
from fpedge.store.engine.keys import Keys
from fpedge.store.records import Record, record_key


class Sharing(Protocol):
    """How changes reach a site's other members, in the transaction that makes them."""

    def key_for(self, name: str) -> str | None: ...
    def require_enforceable(self, person: Person) -> None: ...
    def require_upgraded(self, rule: str, door: str | None = None) -> None: ...
    def share_person(self, person: Person) -> None: ...
    def share_suspension(self, person: Person) -> None: ...
    def share_finger(self, person: Person, record: Record) -> None: ...
    def share_deletion(self, person: Person, finger: str | None) -> None: ...
    def share_erasure(self, name: str, keys: set[str]) -> None: ...
    def share_rule(self, kind: str, key: str) -> None: ...
    def adopt_migrated(self) -> None: ...


def no_sharing(_store: Repository) -> Sharing:
    raise StoreError("this store is in a site, which would not hear of the change. Use `fpedge`.")


class Repository(Contents):
    actor = ""  # whom the log names for a change
    may_run_door = True
    open_sharing: Callable[[Repository], Sharing] = staticmethod(no_sharing)

    @classmethod
    def in_memory(cls) -> Repository:
        """An empty store that is never committed."""
        return cls(Path(), Keys(Keyring(Path())), [])

    @cached_property
    def now(self) -> Moment:
        return Clock.of(self).now()

    @cached_property
    def site(self) -> Sharing | None:
        return self.open_sharing(self) if self.setting(settings.STANDING).in_site else None

    def forget_decoded(self) -> None:
        """Read everything anew, after entries were replaced wholesale."""
        for name in ("directory", "lost", "now", "site"):
            vars(self).pop(name, None)

    def drop_cycles(self) -> None:
        """Let go of what refers back to it, and is made anew on use. Else memory is freed late."""
        for name in ("directory", "site"):
            vars(self).pop(name, None)

    def note(
        self,
        kind: Kind,
        person: Person | None = None,
        finger: str | None = None,
        detail: str | None = None,
    ) -> None:
        """Log a change, under the actor's name."""
        log.append(self, [Event.at(self.now, kind, person, finger, self.actor, detail)])

    def new_person(self, name: str) -> Person:
        """Someone who is not yet saved, with the access that a newcomer has."""
        key = self.site.key_for(name) if self.site else None
        return Person(key or secrets.token_hex(12), name, self.starting_groups())

    def save_person(self, person: Person) -> None:
        if before := self._write(person):
            self._note_differences(before, person)
        else:
            self.note(Kind.ADDED, person, detail=list_limits(person))

    def renew_suspension(self, person: Person) -> None:
        """Suspend someone again, in case another member of the site has resumed them unheard."""
        if self.site:
            self.site.share_suspension(person)

    def save_finger(self, person: Person, record: Record) -> None:
        """Save the person too, who may be new."""
        before = self._write(person, enrols=True)
        self.write_record(record)
        score_trends.forget(self, record.key)
        if self.site:
            self.site.share_finger(person, record)
        self.note(Kind.ENROLLED, person, record.finger, f"consent: {record.consent}")
        self._note_differences(before or Person(person.key, person.name, (EVERYWHERE,)), person)

    def delete_finger(self, person: Person, finger: str) -> None:
        """The person stays, with every limit."""
        self._require_readable(person)
        self.remove_record(record_key(person.key, finger))
        if self.site:
            self.site.share_deletion(person, finger)
        if finger in person.roles or finger in person.outputs:
            self._write(person.with_fingers({*person.roles, *person.outputs} - {finger}))
        self.note(Kind.DELETED, person, finger)

    def delete_person(self, person: Person) -> None:
        self.remove_person(person.key)
        if self.site:
            self.site.share_deletion(person, None)
        self.note(Kind.DELETED, person)

    def erase(self, name: str, keys: set[str]) -> int:
        """Take those people out of the log, and return from how many entries."""
        if self.site:
            self.site.share_erasure(name, keys)
        if count := log.erase(self, keys):
            self.note(Kind.ERASED, detail=f"one person, from {count} entries")
        return count

    def save_group(self, group: Group) -> None:
        if group.pin or group.lockdown:
            self.require_upgraded("a PIN or a lockdown")
        self._change_group(group.name, group, describe_group(group))

    def delete_group(self, name: str) -> None:
        self._change_group(name, None, "deleted")

    def save_schedule(self, schedule: Schedule) -> None:
        if schedule.pin or names_holidays(schedule.hours):
            self.require_upgraded("a PIN or holidays")
        self._change_schedule(schedule.name, schedule, describe_schedule(schedule))

    def delete_schedule(self, name: str) -> None:
        self._change_schedule(name, None, "deleted")

    def save_holiday(self, holiday: Holiday) -> None:
        self.require_upgraded("a holiday")
        self._change_holiday(holiday.key, holiday, holiday.name or "added")

    def delete_holiday(self, key: str) -> None:
        self._change_holiday(key, None, "deleted")

    def require_upgraded(self, rule: str, door: str | None = None) -> None:
        """Refuse a rule if that door, or else any member of the site, is too old to enforce it."""
        if self.site:
            self.site.require_upgraded(rule, door)

    def put_rule(self, kind: str, key: str, rule: object | None) -> None:
        """Write a rule, or with None drop it, and tell the site. The caller logs that."""
        if rule:
            self.set_value(kind, key, rule)
        else:
            self.drop(kind, key)
        if self.site:
            self.site.share_rule(kind, key)

    def _write(self, person: Person, enrols: bool = False) -> Person | None:
        """Write and share the person, and return how they were."""
        self._require_readable(person)
        before = self.person(person.key)
        if not self.may_run_door:
            door_rights.check_person(self, before, person, enrols)
        if before != person:
            if self.site:
                self.site.require_enforceable(person)
                self.site.share_person(person)
            self.write_person(person)
        return before

    def _require_readable(self, person: Person) -> None:
        if DAMAGED in person.unreadable:
            self.require_whole()

    def _note_differences(self, before: Person, after: Person) -> None:
        if before.name != after.name:
            self.note(Kind.RENAMED, after, detail=f"from {before.name}")
        if before.member_id != after.member_id:
            self.note(Kind.ACCESS, after, detail=f"id {after.id}")
        if before.pin != after.pin:
            self.note(Kind.ACCESS, after, detail="a new PIN" if after.pin else "no PIN")
        if replace(before, name=after.name, member_id=after.member_id, pin=after.pin) != after:
            self.note(Kind.ACCESS, after, detail=list_limits(after))

    def _change_group(self, name: str, group: Group | None, detail: str) -> None:
        if not self.may_run_door:
            door_rights.check_group(self, name.casefold(), group)
        self._change_rule(GROUP, name, group, detail)

    def _change_schedule(self, name: str, schedule: Schedule | None, detail: str) -> None:
        if not self.may_run_door:
            door_rights.check_schedule(self, name.casefold())
        self._change_rule(SCHEDULE, name, schedule, detail)

    def _change_holiday(self, key: str, holiday: Holiday | None, detail: str) -> None:
        if not self.may_run_door:
            door_rights.check_holidays(self)
        self._change_rule(HOLIDAY, key, holiday, detail)

    def _change_rule(self, kind: str, name: str, rule: object | None, detail: str) -> None:
        self.put_rule(kind, name.casefold(), rule)
        self.note(Kind(kind), detail=f"{name}: {detail}")
