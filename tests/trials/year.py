"""A door's year, in simulated time: no output may be on without a logged reason that still holds.

    PYTHONPATH=tests python -m trials.year SEED MINUTES [FIRST_DAY DAYS]

The real service, store and commands run under a simulated clock in Berlin's zone, with no reader
and no threads. The outputs are looked at every MINUTES, and around all that happens: fingers,
orders, holidays, kills, and reboots that lose the clock. A model that goes by the true time, and
shares no code with fpedge, says what must be on.
"""

import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from fpedge.access.model import Holiday, Person
from fpedge.admin import door, groups, holidays
from fpedge.door import controller, pulses
from fpedge.door.config import Config, NamedOutput, Relay
from fpedge.door.outputs import Outputs
from fpedge.door.service import Service
from fpedge.errors import RefusedError
from fpedge.fingerprints.verifier import Verdict
from fpedge.store import Location, Record, clock, log

ZONE = ZoneInfo("Europe/Berlin")
FIRST_DAY, DAYS = sys.argv[3:] or ("2027-01-01", 365)
START = datetime.fromisoformat(FIRST_DAY).replace(tzinfo=ZONE).timestamp()
END = START + int(DAYS) * 86400
PULSE = 5
RELAY = {"active": "high", "seconds": PULSE, "may_hold": True}
CONFIG = Config(
    log_days=400,
    relay=Relay(gpio=23, **RELAY),
    output=(
        NamedOutput(name="yard", gpio=24, **RELAY),
        NamedOutput(name="safe", gpio=25, active="high", seconds=PULSE),
    ),
)
OUTPUTS = ("main", "yard", "safe")
# The yard's hours end, and those of the main door begin, in the hour that summer time moves.
HOURS = {"main": "mon-fri 08:00-18:00; sun 02:30-05:00", "yard": "daily,holidays 01:00-02:30"}
PEOPLE = {"warden": ("wardens",), "clerk": ("clerks",), "visitor": ()}


class World:
    """The true time, and what the board's clock makes of it."""

    def __init__(self):
        self.now, self.booted, self.error, self.is_synchronised = START, START - 60, 0, True
        simulated = SimpleNamespace(
            **vars(time)
            | {
                "time": lambda: self.now + self.error,
                "monotonic": lambda: self.now - self.booted,
                "clock_gettime": lambda _: self.now - self.booted,
            }
        )
        clock.time = pulses.time = controller.time = simulated
        clock.is_synchronised, clock._boot = lambda: self.is_synchronised, lambda: str(self.booted)
        pulses.Thread = lambda **_: SimpleNamespace(start=lambda: None)

    @property
    def wall(self):
        return datetime.fromtimestamp(self.now, ZONE)


class Wires(Outputs):
    """Each relay's level is in `levels`. A relay that is not driven falls off."""

    def __init__(self):
        self.levels = dict.fromkeys(OUTPUTS, False)
        super().__init__(CONFIG)

    def settle(self):
        for pulser in self._pulsers.values():
            pulser._update()

    def _claim(self, name, pin, stack):
        switch = partial(self.levels.__setitem__, getattr(pin, "name", "main"))
        self._pulsers[name] = pulses.Pulser(name, switch)


class Model:
    def __init__(self, world):
        self.world, self.lockdown, self.knows_time, self.holidays = world, False, True, set()
        self.pulses, self.holds, self.arrivals, self.cancelled = {}, {}, {}, set()
        self.untimed = set()  # outputs whose hold began with no trusted time
        self.is_unsure = False  # told to stop with no time to go by, it may hold or not today

    def in_hours(self, output):
        wall = self.world.wall
        hour, is_holiday = wall.hour + wall.minute / 60, wall.date() in self.holidays
        if output == "yard":
            return 1 <= hour < 2.5
        is_open = (wall.weekday() < 5 and 8 <= hour < 18) or (
            wall.weekday() == 6 and 2.5 <= hour < 5
        )
        return output == "main" and is_open and not is_holiday

    def admits(self, name):
        if name == "clerk":
            return self.knows_time and self.in_hours("main") and not self.lockdown
        return name == "warden"

    def reason(self, output):
        """Why it may be on, if it may."""
        now, today = self.world.now, self.world.wall.date()
        if now < self.pulses.get(output, 0):
            return "pulse"
        if self.lockdown:
            return None
        if now < self.holds.get(output, 0):
            return "hold"
        has_come = output == "yard" or self.arrivals.get(output) == today
        is_due = self.knows_time and has_come and self.in_hours(output)
        return "schedule" if is_due and (output, today) not in self.cancelled else None


class Year:
    def __init__(self, seed):
        self.rng, self.world, self.tally = random.Random(seed), World(), Counter()
        self.location, self.model = Location.within(Path.cwd()), Model(self.world)
        self.entries = []
        for output, hours in HOURS.items():
            groups.set_schedule(self.location, output, hours)
        groups.set_group(self.location, "wardens", [], lockdown=True)
        groups.set_group(self.location, "clerks", [], "main")
        with self.location.open(write=True) as store:
            self.keys = {name: store.new_person(name).key for name in PEOPLE}
            for name, own in PEOPLE.items():
                store.save_person(Person(self.keys[name], name, own))
        self.start()
        for output in HOURS:
            door.hold_on_schedule(self.location, output, output == "yard", output)

    def start(self):
        self.wires, self.logged = Wires(), {}
        self.service = service = Service(self.location, self.wires, None)
        service.housekeeping._aside = lambda *_: None
        service.listeners.append(self.hear)
        service.housekeeping.tend()
        self.model.pulses.clear()
        if not self.model.knows_time:
            self.model.holds.clear()

    def hear(self, entry):
        self.entries.append(entry)
        output = entry.output or "main"
        if entry.event == "opened":
            self.logged["opened", output] = self.world.now
        elif entry.event == "mode" and entry.detail.startswith("lockdown"):
            self.logged = {key: at for key, at in self.logged.items() if key[0] == "opened"}
        elif entry.event == "mode":
            self.logged["mode", output] = entry

    def is_logged(self, output):
        if self.world.now < self.logged.get(("opened", output), 0) + PULSE:
            return True
        if not ((entry := self.logged.get(("mode", output))) and entry.detail.startswith("held")):
            return False
        until = datetime.fromisoformat(entry.detail[len("held until ") :][:16])
        last = max(until.replace(tzinfo=ZONE, fold=fold).timestamp() for fold in (0, 1))
        return not entry.certain or self.world.now < last + 60

    def look(self):
        self.service.controller.turn()
        self.wires.settle()
        for output, is_on in self.wires.levels.items():
            reason, where = self.model.reason(output), (output, self.world.wall, self.entries[-3:])
            assert not is_on or reason, ("on with no reason", *where)
            assert not is_on or self.is_logged(output), ("on, and not logged", *where)
            is_free = reason == "schedule" and self.model.is_unsure
            assert is_on or not reason or is_free, ("off", reason, *where)
            self.tally[f"looks: {reason if is_on else 'off'}"] += 1
        if self.service.recorder.has_news() or self.service.recorder.clock.is_due():
            self.service.housekeeping.tend()

    def finger(self):
        name, output = self.rng.choice(list(PEOPLE)), self.rng.choice(["main", *OUTPUTS])
        decider, record = self.service._decider, Record(self.keys[name], "right-index", "", ())
        judge = partial(decider._check._apply_rules, Verdict("match", 99, record), output)
        attempt = self.service._settle(
            lambda: decider._answers.to(self.location.read(judge), "r"), "r"
        )
        assert (attempt.outcome == "opened") == self.model.admits(name), (name, self.world.wall)
        if self.model.admits(name):
            self.model.pulses[output] = self.world.now + PULSE
            if self.model.knows_time and not self.model.lockdown:
                self.model.arrivals[output] = self.world.wall.date()

    def exit_button(self):
        self.service.controller._let_out()
        self.model.pulses["main"] = self.world.now + PULSE

    def open_once(self):
        with suppress(RefusedError):
            self.service.controller.open_once("a courier", output := self.rng.choice(OUTPUTS))
            assert not self.model.lockdown
            self.model.pulses[output] = self.world.now + PULSE

    def hold(self):
        output, seconds = self.rng.choice(OUTPUTS), self.rng.choice([30, 600, 7200, 86400])
        with suppress(RefusedError):
            door.hold(self.location, seconds, output)
            assert output != "safe"
            assert not self.model.lockdown
            self.model.holds[output] = self.world.now + seconds
            self.model.untimed.discard(output)
            if not self.model.knows_time:
                self.model.untimed.add(output)

    def lock_down(self):
        door.lock_down(self.location)
        self.model.lockdown, self.model.holds = True, {}

    def return_to_normal(self):
        door.return_to_normal(self.location)
        model = self.model
        model.lockdown, model.holds = False, {}
        if model.knows_time:
            model.cancelled |= {
                (one, self.world.wall.date()) for one in HOURS if model.in_hours(one)
            }
        else:
            model.is_unsure = True

    def add_holiday(self):
        day = self.world.wall.date() + timedelta(self.rng.choice([0, 1, 9]))
        holidays.add_holidays(self.location, [Holiday(day, day)])
        self.model.holidays.add(day)

    def restart(self):
        """As after a kill: nothing is wound down."""
        self.world.now += self.rng.uniform(1, 30)
        self.start()

    def reboot(self):
        world = self.world
        world.now += self.rng.choice([40, 600, 40_000])
        world.booted, world.is_synchronised = world.now - 20, self.rng.random() < 0.25
        world.error = (
            0 if world.is_synchronised else self.rng.choice([-world.booted, -9e4, 3e3, 3e8])
        )
        self.model.knows_time = world.is_synchronised
        for output in self.model.untimed:  # only the uptime said how long those had left
            self.model.holds.pop(output, None)
        self.start()

    def synchronise(self):
        self.world.error, self.world.is_synchronised, self.model.knows_time = 0, True, True

    def lose_the_network(self):
        """The clock then drifts or is set wrong, and the uptime still counts."""
        self.service.housekeeping.tend()
        self.world.error, self.world.is_synchronised = self.rng.choice([0, -9e4, 9e4]), False

    def run(self, minutes):
        a_day = {self.finger: 10, self.exit_button: 2, self.open_once: 1, self.hold: 2}
        a_day |= {self.lock_down: 0.2, self.return_to_normal: 0.8, self.add_holiday: 0.08}
        a_day |= {
            self.restart: 1,
            self.reboot: 1,
            self.synchronise: 0.8,
            self.lose_the_network: 0.2,
        }
        world, step = self.world, 60 * minutes
        while world.now < END:
            due = world.now + self.rng.expovariate(sum(a_day.values()) / 86400)
            while (world.now // step + 1) * step < due:
                world.now = (world.now // step + 1) * step + 0.001  # counted time is rounded
                self.look()
                self.model.is_unsure &= not self.model.knows_time or any(
                    map(self.model.in_hours, HOURS)
                )
            world.now = due
            (happening,) = self.rng.choices(list(a_day), list(a_day.values()))
            happening()
            self.tally[happening.__name__] += 1
            for seconds in (0, PULSE - 0.5, 1):
                world.now += seconds
                self.look()
        stored = self.location.read(lambda store: list(log.all_events(store)))
        kinds = ("opened", "mode")
        assert [(e.time, e.detail) for e in stored if e.event in kinds] == [
            (e.time, e.detail) for e in self.entries if e.event in kinds
        ]
        return dict(sorted(self.tally.items()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        os.chdir(folder)
        os.environ.update(HOME=folder, TZ=ZONE.key)
        print(json.dumps(Year(int(sys.argv[1])).run(float(sys.argv[2]))))
