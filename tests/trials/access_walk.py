"""Change access at random, and compare who may enter with a small model after every step.

    PYTHONPATH=tests python -m trials.access_walk STEPS SEED

Each run of 150 steps starts afresh, at one door or a site of three. Changes go through the commands
and the owner's view; one that is refused is checked too, and not counted. Members exchange their
ledgers directly, and an enrolment that the page starts gets its touches from files, steps later.
"""

import io
import json
import logging
import os
import random
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from datetime import timedelta
from functools import cache
from itertools import product
from pathlib import Path

from msgspec.structs import replace
from PIL import Image

import fpedge.admin.enrolment
import fpedge.admin.site_sync
import fpedge.cli.location
import fpedge.cli.main
import fpedge.store.clock
import fpedge.store.engine.keys
from fakes.doors import damage, sql, usual_location
from fakes.pages import Visitor
from fakes.sites import exchange, found_site
from fpedge.access.decision import decide
from fpedge.access.model import Moment
from fpedge.access.modes import Output, held_outputs
from fpedge.door.config import Config
from fpedge.door.outputs import Outputs
from fpedge.door.service import Service
from fpedge.errors import EnrolmentError, InputError
from fpedge.fingerprints.sample import Sample
from fpedge.inference.loading import current_manifest
from fpedge.store import doors
from fpedge.store.clock import Tick
from fpedge.store.settings import STANDING
from fpedge.synthetic.samples import sample_images
from fpedge.web.enrolling import Enrolling
from trials.access_model import (
    DATES,
    FINGERS,
    GROUPS,
    HOLIDAYS,
    HOURS,
    OUTPUTS,
    PINS,
    SCHEDULES,
    TIMES,
    Group,
    Model,
)

RUN = 150
NAMES, SKINS = ("ann", "ben", "cleo", "dora", "eve"), range(1, 9)
DAMAGED = (
    "person",
    "person",
    "finger",
    "group",
    "schedule",
    "directory",
    "catalogue",
    "holiday",
    "lockdown",
    "pin",
)
ASKED, NEVER = True, False  # whether a step may widen access
STEPS = []


def step(weight, may_widen):
    def add(method):
        STEPS.append((method, weight, may_widen))
        return method

    return add


class Refused(Exception):
    """The step was not carried out, so nothing may have changed."""


@cache
def made(finger, skin):
    return PREPARE(
        "", finger, {str(skin): Sample.read(Path(f"{skin}.png"), None)}, current_manifest()
    )


def skin_of(record):
    return next(n for n in SKINS if made(record.finger, n).record.templates == record.templates)


@cache
def pin_behind(kept):
    return next((pin for pin in PINS if kept and fpedge.admin.pins.is_pin(kept, pin)), None)


class Member:
    """A real store, and its model."""

    def __init__(self, name, door):
        self.location = usual_location(Path("run", name).absolute())
        self.model, self.backup, self.enrolling = Model(door), None, None
        self.cli("page", "--password")
        with self.location.open(write=True) as store:
            doors.declare_outputs(store, tuple(Output(name, True) for name in OUTPUTS))
        self.page = Visitor.of(Service(self.location, Outputs(Config()), None))
        self.forms = []

    def cli(self, *arguments, statuses=(0,)):
        arguments = ["--store", self.location.folder, "--json", *arguments]
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            status = fpedge.cli.main.run(list(map(str, arguments)))
        assert status in (0, 4) and "unexpected" not in err.getvalue(), err.getvalue()  # noqa: PT018
        if status not in statuses:
            raise Refused
        return [json.loads(line) for line in out.getvalue().splitlines()]

    def post(self, path, form):
        status = self.page.post(path, form).status_code
        assert status in (303, 400, 409), (path, form, status)
        if status != 303:
            raise Refused

    def allowed(self):
        found = set()
        with self.location.open() as store:
            rules, door = store.rules(), doors.door_state(store, OUTPUTS)
            for person in store.people():
                skins = {r.finger: skin_of(r) for r in store.records_of(person.key)}
                ways = [("not given", None), (None, "number"), *skins.items()]
                own = pin_behind(person.pin)
                for (finger, skin), output, is_right in product(ways, OUTPUTS, (False, True)):
                    credential = person.credential(finger, output, is_right)
                    typed = [pin for pin in (None, *PINS) if bool(pin and pin == own) == is_right]
                    found.update(
                        (person.key, skin, time, credential.output, pin)
                        for time in (TIMES if typed else ())
                        if decide(person, credential, rules, door, Moment(time, True)).opens
                        for pin in typed
                    )
            orders = doors.orders_of(store, doors.own_key(store))
            timed, tick = replace(orders, scheduled={}), Tick.now()
            scheduled = replace(orders, holds={}, cancelled={})
            found |= {
                ("anyone", t) for t in TIMES if held_outputs(scheduled, Moment(t, True), tick)
            }
            if held_outputs(timed, store.now, tick):
                found.add(("anyone", "now"))
        return found

    def cell(self, name):
        """What the real store holds in a cell of the model."""
        who, field = name
        with self.location.open() as store:
            rules, key = store.rules(), doors.key_of(field)
            group, schedule = rules.groups.get(field), rules.schedules.get(field)
            scheduled = doors.scheduled_holds(store, key).get("main")
            whole = {
                "group": group and Group(group.doors, group.schedule, group.pin, group.lockdown),
                "schedule": schedule and (schedule.hours, schedule.pin),
                "holiday": field in rules.holidays or None,
                "hold": bool(doors.holds_of(store, key).by_output) or None,
                "scheduled": scheduled and scheduled.schedule,
            }
            if who in whole:
                return whole[who]
            person, records = store.person(who), store.records_of(who)
        cells = {"name": person.name, "schedule": person.schedule}
        cells["from"] = person.start and str(person.start.date())
        cells["until"] = person.end and str((person.end - timedelta(seconds=1)).date())
        cells["confined"] = "everywhere" not in person.groups or None
        cells |= {"pin": pin_behind(person.pin), "pin entry": person.pin_entry or None}
        cells |= {f"in {key}": True for key in person.groups}
        cells |= {f"role {finger}": role for finger, role in person.roles.items()}
        cells |= {f"output {finger}": output for finger, output in person.outputs.items()}
        return (cells | {record.finger: skin_of(record) for record in records}).get(field)

    def newcomer(self, name):
        with self.location.open() as store:
            (who,) = set(store.directory.named(name)) - set(self.model.people())
        self.model.add(who, name)
        return who


class Run:
    def __init__(self, rng, is_site):
        shutil.rmtree("run", ignore_errors=True)
        Path(os.environ["FPEDGE_KEY_FILE"]).unlink(missing_ok=True)
        self.rng, self.pick, self.doors = rng, rng.choice, ("a", "b", "c") if is_site else ()
        self.members = [Member(door, door) for door in self.doors] or [Member("home", "")]
        if is_site:
            found_site(*(member.location for member in self.members))

    def take_step(self, tally):
        """True unless it was refused. A step is tried more often until it has once been taken."""
        weights = [weight if tally[method.__name__] else 15 for method, weight, _ in STEPS]
        ((method, _, may_widen),) = self.rng.choices(STEPS, weights)
        self.at = self.pick(self.members)
        self.model, before = self.at.model, self.at.model.allowed()
        try:
            name = method.__name__
            method(self)
        except Refused:
            name, may_widen = "refused", False
        after = self.at.allowed()
        assert may_widen or after <= before, (method.__name__, "widened", after - before)
        assert after == self.at.model.allowed(), (method.__name__, after ^ self.at.model.allowed())
        tally["widened, as asked"] += bool(after - before)
        tally["narrowed"] += bool(before - after)
        tally[name] += 1
        return name != "refused"

    def someone(self):
        """Their key, and what a command calls them."""
        if not (people := self.model.people()):
            raise Refused
        name = self.model[who := self.pick(people), "name"]
        return who, self.pick([name, name.upper(), f"id:p{who[:10]}"])

    def some_groups(self):
        return self.rng.sample([*GROUPS, "everywhere"], self.rng.randrange(3))

    def some_limits(self):
        limits = {"from": self.pick(DATES), "until": self.pick(DATES)}
        limits |= {
            "schedule": self.pick(SCHEDULES),
            "groups": ",".join(self.some_groups()) or "none",
        }
        return {field: value for field, value in limits.items() if self.rng.random() < 0.2}

    def limit(self, who, limits):
        for field, value in limits.items():
            if field == "groups":
                self.model.set_groups(who, value.split(","))
            else:
                self.model[who, field] = None if value in ("", "none") else value

    def give_finger(self, who, finger, skin):
        if not self.model[who, finger]:
            self.model[who, f"role {finger}"] = self.model[who, f"output {finger}"] = None
        self.model[who, finger] = skin

    @step(6, ASKED)
    def add(self):
        self.at.cli(
            "people", "add", name := self.pick(NAMES), *options(limits := self.some_limits())
        )
        self.limit(self.at.newcomer(name), limits)

    @step(10, ASKED)
    def enroll(self):
        name, finger, skin = self.pick(NAMES), self.pick(FINGERS), self.pick(SKINS)
        limits, known = self.some_limits(), self.model.named(name)
        replacing = self.pick([[], ["--replace"]])
        self.at.cli("enroll", name, "-f", finger, f"{skin}.png", *options(limits), *replacing)
        assert known or "groups" in limits or not self.model.has_groups()
        self.limit(who := known[0] if known else self.at.newcomer(name), limits)
        self.give_finger(who, finger, skin)

    @step(5, ASKED)
    def set_limits(self):
        (who, name), limits = self.someone(), self.some_limits() or {"until": self.pick(DATES)}
        self.at.cli("people", "set", name, *options(limits))
        self.limit(who, limits)

    @step(5, ASKED)
    def clear_limit(self):
        flags = {"from": "--no-start", "until": "--no-end", "schedule": "--any-hour"}
        (who, name), field = self.someone(), self.pick(list(flags))
        self.at.cli("people", "set", name, flags[field])
        self.model[who, field] = None

    @step(10, ASKED)
    def add_group(self):
        (who, name), group = self.someone(), self.pick([*GROUPS, "everywhere"])
        self.at.cli("people", "set", name, "--add-group", group)
        self.model.set_groups(who, [*self.model.groups(who), group])

    @step(2, NEVER)
    def remove_group(self):
        (who, name), group = self.someone(), self.pick([*GROUPS, "everywhere"])
        self.at.cli("people", "set", name, "--remove-group", group)
        self.model.set_groups(who, set(self.model.groups(who)) - {group})

    @step(3, NEVER)
    def suspend(self):
        who, name = self.someone()
        self.at.cli("people", "set", name, "--suspend")
        self.model.suspend(who, "hand", anew=True)

    @step(7, ASKED)
    def resume(self):
        who, name = self.someone()
        self.at.cli("people", "set", name, "--resume")
        self.model.lift(who, "hand", "roster", "absence")

    @step(4, ASKED)
    def set_role(self):
        (who, name), finger = self.someone(), self.pick(FINGERS)
        self.at.cli(
            "people", "set", name, f"--{(role := self.pick(['open', 'duress', 'signal']))}", finger
        )
        self.model[who, f"role {finger}"] = None if role == "open" else role

    @step(2, NEVER)
    def rename(self):
        (who, name), new = self.someone(), self.pick(NAMES)
        self.at.cli("people", "rename", name, new)
        self.model[who, "name"] = new

    @step(3, NEVER)
    def change_no_access(self):
        _, name = self.someone()
        changes = [["people", "erase", name], ["people", "set", name, "--id", self.pick("123")]]
        self.at.cli(*self.pick([*changes, ["rotate"], ["doctor", "--repair"]]), statuses=(0, 4))

    @step(2, NEVER)
    def delete(self):
        who, name = self.someone()
        if self.pick([True, False]):
            self.at.cli("delete", name)
        else:
            self.at.post("person/delete", {"name": name})
        self.model.deleted.add(who)

    @step(4, NEVER)
    def delete_finger(self):
        (who, name), finger = self.someone(), self.pick(FINGERS)
        if self.pick([True, False]):
            self.at.cli("delete", name, "-f", finger)
        else:
            self.at.post("person/delete", {"name": name, "finger": finger})
        self.model.delete_finger(who, finger)

    @step(8, ASKED)
    def set_group(self):
        name, part = self.pick(GROUPS), self.pick(["doors", "doors", "schedule", "pin", "lockdown"])
        if part == "doors":
            places = [*self.doors, *(f"{door}/garage" for door in self.doors)] or OUTPUTS
            value = tuple(self.rng.sample(places, self.rng.randrange(len(places))))
            given = [f"--door={door}" for door in value] or ["--every-door"]
        elif part == "schedule":
            value = self.pick([None, *SCHEDULES])
            given = [f"--schedule={value}" if value else "--any-hour"]
        else:
            given = [f"--{part}" if (value := self.pick([True, False])) else f"--no-{part}"]
        self.at.cli("group", name, *given)
        group = self.model["group", name] or Group(None, None, False, False)
        self.model["group", name] = group._replace(**{part: value})

    @step(5, ASKED)
    def set_schedule(self):
        name, hours = self.pick(SCHEDULES), self.pick(list(HOURS))
        before, pin = self.model["schedule", name] or (None, False)
        way = self.pick(["hours", "pin", "page"])
        if way == "hours":
            self.at.cli("schedule", name, hours)
        elif way == "pin":
            self.at.cli("schedule", name, "--pin" if (pin := not pin) else "--no-pin")
            hours = before
        else:
            was = self.pick([{}, {"was": self.pick(list(HOURS))}])
            self.at.post("schedules", {"name": name, "hours": hours} | was)
            assert before == was.get("was")
        self.model["schedule", name] = hours, pin

    @step(5, ASKED)
    def set_pin(self):
        (who, name), pin = self.someone(), self.pick(PINS)
        sys.stdin = io.TextIOWrapper(io.BytesIO(pin.encode()))
        self.at.cli("people", "set", name, "--pin")
        if not self.model[who, "pin"]:
            self.model[who, "pin entry"] = None
        self.model[who, "pin"] = pin

    @step(1, NEVER)
    def remove_pin(self):
        who, name = self.someone()
        self.at.cli("people", "set", name, "--no-pin")
        self.model[who, "pin"] = self.model[who, "pin entry"] = None

    @step(4, ASKED)
    def give_pin_entry(self):
        who, name = self.someone()
        self.at.cli("people", "set", name, "--pin-entry", "--id", self.rng.randrange(10, 99))
        self.model[who, "pin entry"] = True

    @step(4, ASKED)
    def set_output(self):
        (who, name), finger, output = self.someone(), self.pick(FINGERS), self.pick(["", *OUTPUTS])
        self.at.cli("people", "set", name, "--output", f"{finger}={output}")
        self.model[who, f"output {finger}"] = output or None

    @step(3, ASKED)
    def change_holiday(self):
        if self.model["holiday", key := self.pick(HOLIDAYS)]:
            self.at.cli("holiday", "delete", key)
        else:
            self.at.cli("holiday", "add", key)
        self.model["holiday", key] = not self.model["holiday", key] or None

    def some_door(self):
        """Its name, and the options that name it."""
        door = self.pick([self.model.door, *self.doors])
        return door, [] if door == self.model.door else ["--door", door]

    def some_scope(self):
        if self.doors and self.pick([True, False]):
            return "site", self.doors, ["--site"]
        door, given = self.some_door()
        return door, [door], given

    @step(1.5, NEVER)
    def lock_down(self):
        scope, names, given = self.some_scope()
        self.at.cli("door", "lockdown", *given, statuses=(0, 4))  # nobody confirms it here
        self.model.suspend(scope, "lockdown", anew=True)
        for door in filter(lambda door: self.model["hold", door], names):
            self.model["hold", door] = None

    @step(5, ASKED)
    def return_to_normal(self):
        scope, names, given = self.some_scope()
        self.at.cli("door", "normal", *given)
        assert scope == "site" or not self.model.suspended("site")
        self.model.lift(scope, "lockdown")
        for door in names:
            self.model["hold", door] = None

    @step(2, ASKED)
    def hold(self):
        door, given = self.some_door()
        self.at.cli("door", "hold", "--for", "24h", *given)
        assert not self.model.is_locked_down(door)
        self.model["hold", door] = True

    @step(2, ASKED)
    def hold_on_schedule(self):
        (door, given), schedule = self.some_door(), self.pick([None, *SCHEDULES])
        order = ["--unattended", "--schedule", schedule] if schedule else ["--no-schedule"]
        self.at.cli("door", "hold", *order, *given)
        self.model["scheduled", door] = schedule

    @step(1, NEVER)
    def ask_for_pin(self):
        door, given = self.some_door()
        self.at.cli("door", "pin", "on", *given)
        self.model.suspend(door, "pin", anew=True)

    @step(3, ASKED)
    def ask_for_no_pin(self):
        door, given = self.some_door()
        self.at.cli("door", "pin", "off", *given)
        self.model.lift(door, "pin")

    @step(6, NEVER)
    def delete_rule(self):
        kind, name = self.pick([*product(["group"], GROUPS), *product(["schedule"], SCHEDULES)])
        self.at.cli(kind, name, "--delete")
        self.model[kind, name] = None

    @step(4, ASKED)
    def import_roster(self):
        whole, columns = (
            self.rng.random() < 0.3,
            ["from", "until", "schedule", "groups", "suspended"],
        )
        rows = {
            name: self.some_limits() for name in self.rng.sample(NAMES, self.rng.randrange(1, 6))
        }
        said = {name: self.pick(["", "no", "no", "yes"]) for name in rows}
        lines = [
            [name, *(row.get(c, "") for c in columns[:-1]), said[name]]
            for name, row in rows.items()
        ]
        Path("roster.csv").write_text("\n".join(map(";".join, [["name", *columns], *lines])))
        self.at.cli("people", "import", "roster.csv", "--yes", *["--whole-list"] * whole)
        listed = set()
        for name, limits in rows.items():
            listed.add(who := (self.model.named(name) or [self.at.newcomer(name)])[0])
            self.limit(who, limits)
            if whole or said[name]:
                self.model.lift(who, "absence")
            if said[name] == "yes":
                self.model.suspend(who, "roster")
            elif said[name]:
                self.model.lift(who, "roster")
        for who in set(self.model.people()) - listed if whole else ():
            self.model.suspend(who, "absence")

    @step(4, NEVER)
    def load_form(self):
        who, _ = self.someone()
        form = self.at.page.form(f"person?name=id:p{who[:10]}", "/owner/person")
        self.at.forms = [*self.at.forms[-2:], (who, form, self.model.copy())]

    @step(5, NEVER)
    def save_form_unedited(self):
        self.at.post("person", self.pick(self.at.forms or self.refuse())[1])

    @step(6, ASKED)
    def save_form(self):
        who, form, shown = self.pick(self.at.forms or self.refuse())
        form, field = dict(form), self.pick(["until", "schedule", "groups", "disabled"])
        if field == "disabled":
            if not form.pop("disabled", None):
                form["disabled"] = "on"
            self.at.post("person", form)
            assert self.model.suspended(who) == shown.suspended(who)
            if "disabled" in form:
                self.model.suspend(who, "hand")
            else:
                self.model.lift(who, "hand", "roster", "absence")
        elif field == "groups":
            self.at.post("person", form | {"groups": ["none", *(groups := self.some_groups())]})
            assert self.model.groups(who) == shown.groups(who)
            self.model.set_groups(who, groups)
        else:
            value = self.pick(["", *SCHEDULES] if field == "schedule" else ["", *DATES])
            self.at.post("person", form | {field: value})
            assert self.model[who, field] == shown[who, field]
            self.limit(who, {field: value})

    @step(4, NEVER)
    def start_enrolment(self):
        if self.at.enrolling:
            raise Refused
        who, name, path = None, self.pick(NAMES), "enrol"
        if self.pick([True, False]):
            path = f"enrol?name=id:p{(who := self.someone()[0])[:10]}"
        form, finger = self.at.page.form(path, "/owner/enrol"), self.pick(FINGERS)
        self.at.post("enrol", form | {"name": name, "finger": finger, "consent": "on"})
        self.at.enrolling = who, name, finger, "groups" in form

    @step(4, ASKED)
    def finish_enrolment(self):
        who, name, finger, had_groups = self.at.enrolling or self.refuse()
        enrolling, skin = self.at.page.shared.enrolling, self.pick(SKINS)
        self.at.enrolling, enrolling.ended = None, True
        try:
            fpedge.admin.enrolment.enrol(self.at.location, enrolling.request, {f"{skin}.png": None})
        except EnrolmentError, InputError:
            raise Refused from None
        if not who:
            assert not self.model.named(name)
            who = self.at.newcomer(name)
            if had_groups:
                self.model.set_groups(who, [])
        assert who in self.model.people()
        self.give_finger(who, finger, skin)

    @step(3, NEVER)
    def back_up(self):
        file = f"{self.at.location.folder}.backup"
        phrase = self.at.cli("backup", file, statuses=(0, 4))[0]["phrase"]
        self.at.backup = file, phrase or self.at.backup[1], self.model.copy()

    def restore_with(self, *options):
        file, os.environ["FPEDGE_RECOVERY_PHRASE"], kept = self.at.backup
        return self.at.cli("restore", file, *options)[0]["people"], kept.copy()

    @step(3, NEVER)
    def restore(self):
        _ = self.at.backup or self.refuse()
        (foretold, _), (people, kept) = (
            self.restore_with("--dry-run"),
            self.restore_with("--replace"),
        )
        assert foretold == people
        if self.doors:  # what the member knows of its site stays
            return
        for who in kept.people():
            for by in self.model.suspended(who) if who in self.model.people() else ():
                kept.suspend(who, by)
            with self.at.location.open() as store:
                if "hand" in store.person(who).suspensions - kept.suspended(who):
                    cells = [
                        n
                        for n in {*kept.cells, *self.model.cells}
                        if n[0] in (who, "group", "schedule")
                    ]
                    assert who in self.model.deleted or any(kept[n] != self.model[n] for n in cells)
                    kept.suspend(who, "hand")
            for role in (f"role {finger}" for finger in FINGERS):
                if self.model[who, role] == "duress" and not kept[who, role]:
                    kept[who, role] = self.at.cell((who, role))
            if who in self.model.people():
                kept[who, "pin"] = self.model[who, "pin"]
                kept[who, "pin entry"] = kept[who, "pin entry"] and self.model[who, "pin entry"]
                for finger in (one for one in FINGERS if kept[who, one]):
                    chosen = who, f"output {finger}"
                    kept[chosen] = self.model[chosen] or kept[chosen]
        for name in (*product(["holiday"], HOLIDAYS), ("hold", ""), ("scheduled", "")):
            kept[name] = self.model[name]
        if kept["schedule", kept["scheduled", ""]] != self.model["schedule", kept["scheduled", ""]]:
            kept["scheduled", ""] = None
        kept.lift("", "lockdown", "pin")
        for order in self.model.suspended(""):
            kept.suspend("", order)
        self.at.model = kept

    @step(0.7, ASKED)
    def restore_on_a_blank_card(self):
        _ = self.at.backup or self.refuse()
        shutil.rmtree(self.at.location.folder)
        self.at.model = self.restore_with()[1]
        self.at.model.awaiting = bool(self.doors)
        if not self.doors:
            self.at.model["hold", ""] = None

    @step(2, NEVER)
    def damage_one_copy(self):
        file = self.pick(["store.db", "mirror.db"])
        rows = sql(self.at.location.folder, "SELECT id FROM sealed ORDER BY id", files=[file])
        sql(
            self.at.location.folder,
            "UPDATE sealed SET value = '' WHERE id = ?",
            *self.pick(rows),
            files=[file],
        )
        assert self.at.allowed() == self.model.allowed()
        self.at.cli("doctor", "--repair", statuses=(0, 4))

    @step(3, NEVER)
    def damage_both_copies(self):
        kind = self.pick(DAMAGED)
        with self.at.location.open() as store:
            name = self.pick(sorted(store.names(kind)) or self.refuse())
        damage(self.at.location, kind, name)
        assert self.at.allowed() <= self.model.allowed()
        if self.doors:  # the ledger says it all again
            pass
        elif kind == "person":
            self.limit(name, dict.fromkeys(["from", "until", "schedule"], ""))
            self.limit(name, {f"role {finger}": "" for finger in FINGERS})
            self.limit(
                name, dict.fromkeys(["pin", "pin entry", *(f"output {f}" for f in FINGERS)], "")
            )
            self.model.add(name, self.model[name, "name"])
            self.model.lift(name, "roster", "absence")
            self.model.suspend(name, "hand")
        elif kind == "finger":
            self.model.delete_finger(*name.split(" of ")[::-1])
        elif kind in ("group", "schedule"):
            self.model[kind, name] = None
        if self.pick([True, False]):
            self.back_up()
        self.at.cli("delete", "--damaged")

    @step(25, ASKED)
    def hear(self):
        other = self.pick([one for one in self.members if one is not self.at] or self.refuse())
        exchange(other.location, self.at.location)
        if self.model.awaiting and not other.model.awaiting:
            with self.at.location.open(write=True) as store:
                store.set_setting(STANDING, replace(store.setting(STANDING), awaiting=False))
            self.model.awaiting = False
        self.model.merge(other.model, self.at.cell)

    def refuse(self):
        raise Refused


def options(limits):
    return [f"--{field}={value}" for field, value in limits.items()]


def walk(steps, seed):
    for skin in SKINS:
        Image.fromarray(sample_images(skin, 1)[0]).save(f"{skin}.png")
    tally = Counter()
    for number in range(0, steps, RUN):
        run = Run(random.Random(f"{seed} {number}"), is_site=number // RUN % 2)
        for done in range(number, min(number + RUN, steps)):
            try:
                while not run.take_step(tally):
                    pass
            except Exception:
                print(f"At step {done} of seed {seed}:", file=sys.stderr)
                raise
    return dict(sorted(tally.items()))


PREPARE = fpedge.admin.enrolment.prepare

if __name__ == "__main__":
    logging.disable()  # of the damage that it does itself
    fpedge.store.engine.keys.LIGHT_COST = 2
    fpedge.store.clock.is_synchronised = lambda: True  # or no door could hold another
    fpedge.admin.site_sync.pass_on_changes = lambda _: None
    Sample.read = cache(Sample.read)
    fpedge.admin.enrolment.prepare = lambda _, finger, samples, __: made(
        finger, int(min(samples)[0])
    )
    fpedge.cli.main.pass_on_changes = fpedge.cli.location.catch_up = Enrolling.start = lambda *_: (
        None
    )
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(HOME=folder, TZ="UTC", FPEDGE_OWNER_PASSWORD=Visitor.PASSWORD)
        os.environ["FPEDGE_KEY_FILE"] = str(usual_location().keys.ring.path)
        print(json.dumps(walk(*map(int, sys.argv[1:]))))
