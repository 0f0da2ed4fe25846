"""A lived-in store for the calls to work on: people with a finger each, rules and a full log."""

import random
import secrets
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from msgspec import structs
from PIL import Image

from fpedge.access.dates import iso
from fpedge.access.events import Event, Kind
from fpedge.access.model import Group, Person, Schedule
from fpedge.admin.accounts import reset_first_owner
from fpedge.admin.tokens import add_token
from fpedge.fingerprints.enrol import prepare
from fpedge.fingerprints.sample import Sample
from fpedge.inference.loading import current_manifest
from fpedge.store import Location, Record, Repository, log
from fpedge.synthetic.samples import sample_images

LOG_DAYS = 80  # over which the entries are spread
EVENTS = {Kind.OPENED: 90, Kind.DENIED: 4, Kind.UNKNOWN: 5, Kind.ACCESS: 1}  # in each hundred
FIRST_NAMES = "Ada", "Ben", "Chloé", "Dmitri", "Eun-ji", "Farah", "Gus"
CALENDAR = """BEGIN:VCALENDAR
VERSION:2.0
BEGIN:VEVENT
UID:1
DTSTART;VALUE=DATE:{day:%Y%m%d}
SUMMARY:Closed
END:VEVENT
END:VCALENDAR
"""


class Fixture:
    """People have the ids 1, 2 and so on. Calls that add someone call them `guest`."""

    address = ""  # of the service's page, once it runs

    def __init__(self, folder: Path, people: int) -> None:
        self.folder, self.people, self.location = folder, people, Location.within(folder)
        self._record = _generated_record()
        with self.location.open(write=True) as store:
            store.save_schedule(Schedule("days", "mon-fri 08:00-18:00"))
            store.save_group(Group("members"))
            store.save_group(Group("staff", schedule="days"))
            everyone = [self._add_member(store, number + 1) for number in range(people)]
            _fill_log(store, everyone)
            self.today = store.now.time.date()
        self.member = everyone[0]
        self.holiday = self.today + timedelta(days=30)
        self.password = secrets.token_urlsafe()
        reset_first_owner(self.location, self.password)
        self.tokens = {one: add_token(self.location, one, one)[1] for one in ("people", "door")}
        self._write_files(everyone)

    def give_finger(self, name: str) -> None:
        """A right index, for a call that deletes one."""
        with self.location.open(write=True) as store:
            person = store.require_person(name)
            store.save_finger(person, replace(self._record, person=person.key))

    def _add_member(self, store: Repository, number: int) -> Person:
        person = structs.replace(
            store.new_person(f"{FIRST_NAMES[number % len(FIRST_NAMES)]} Member {number}"),
            member_id=str(number),
            groups=("members",) if number % 5 else ("staff",),
            end=store.now.time + timedelta(days=1 + number % 365),
        )
        store.write_person(person)
        store.write_record(replace(self._record, person=person.key))
        return person

    def _write_files(self, everyone: list[Person]) -> None:
        self.images = [self.folder / f"{number}.png" for number in range(5)]
        for path, image in zip(self.images, sample_images(0, len(self.images)), strict=True):
            Image.fromarray(image).save(path)
        self.idle_reader = self.folder / "idle"
        self.idle_reader.mkdir()
        Image.new("L", (64, 64), 255).save(self.idle_reader / "blank.png")
        # As most nights: everyone is listed, and nearly nobody has changed.
        rows = [f"{person.member_id},{person.name}" for person in everyone]
        self.roster = self.folder / "roster.csv"
        self.roster.write_text("\n".join(["id,name", *rows, "0,guest"]), "utf-8")
        self.calendar = self.folder / "holidays.ics"
        self.calendar.write_text(CALENDAR.format(day=self.holiday))


def _generated_record() -> Record:
    """All members share it. Searches among distinct fingers are what plain `fpedge bench` times."""
    samples = {str(n): Sample.read(image) for n, image in enumerate(sample_images(1, 4))}
    return prepare("", "right-index", samples, current_manifest()).record


def _fill_log(store: Repository, everyone: list[Person]) -> None:
    chance, count = random.Random(0), log.MOST_PAGES * log.PAGE
    step = timedelta(LOG_DAYS) / count

    def entry(number: int, kind: Kind) -> Event:
        person = None if kind is Kind.UNKNOWN else chance.choice(everyone)
        event = Event.at(store.now, kind, person, "right-index" if person else None, "Door")
        return structs.replace(event, time=iso(store.now.time - (count - number) * step))

    kinds = chance.choices(list(EVENTS), list(EVENTS.values()), k=count)
    log.append(store, (entry(number, kind) for number, kind in enumerate(kinds)))
