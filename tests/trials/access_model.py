"""A small model of who may enter. It shares no code with fpedge.

A member's state is a table of cells. Each cell remembers the changes that led to it, so that two
members' tables can be merged: the later change holds, and of two made apart, either may.
"""

import itertools
from collections import namedtuple
from copy import deepcopy
from datetime import datetime

FINGERS = ("right-index", "left-ring")
GROUPS, SCHEDULES = ("staff", "porters"), ("early", "late")
HOLIDAY = 7  # in place of a day of the week
HOURS = {  # as typed, and whether they take in a day of the week and an hour
    "daily": lambda day, hour: day < HOLIDAY,
    "mon-fri 08:00-18:00": lambda day, hour: day < 5 and 8 <= hour < 18,
    "sat,sun": lambda day, hour: day in (5, 6),
    "daily 22:00-02:00": lambda day, hour: day < HOLIDAY and (hour >= 22 or hour < 2),
    "sat,holidays 09:00-12:00": lambda day, hour: day in (5, HOLIDAY) and 9 <= hour < 12,
}
HOLIDAYS = ("2026-06-06", "2027-06-07", "2028-06-01..2028-06-05")
OUTPUTS, PINS = ("main", "garage"), ("493817", "702159")
WHOLE = ("group", "schedule", "holiday", "hold", "scheduled")  # cells that every change writes anew
DATES = ("2027-01-01", "2028-01-01")
# A weekday's morning and night and a Saturday, before, between and after those dates.
TIMES = [
    datetime.fromisoformat(f"{day}T{hour}:00+00:00")
    for monday, saturday in (
        ("2026-06-01", "2026-06-06"),
        ("2027-06-07", "2027-06-12"),
        ("2028-06-05", "2028-06-10"),
    )
    for day, hour in ((monday, 10), (monday, 23), (saturday, 10))
]

Cell = namedtuple("Cell", "value history deletions", defaults=(None, frozenset(), frozenset()))
Group = namedtuple("Group", "doors schedule pin lockdown")
_changes = itertools.count()


class Model:
    """Cells are named (person, field), or by one of WHOLE and a name.

    A lockdown, and a door's asking for a PIN, are kept as suspensions are.
    """

    def __init__(self, door):
        self.door, self.awaiting, self.cells = door, False, {}
        self.deleted, self.suspensions, self.lifted = set(), set(), set()

    def __getitem__(self, name):
        return self.cells.get(name, Cell()).value

    def __setitem__(self, name, value):
        cell = self.cells.get(name, Cell())
        if (
            value != cell.value
            or name[0] in WHOLE
            or name[1] in FINGERS
            or (value and name[1] == "pin")
        ):
            self.cells[name] = cell._replace(value=value, history=cell.history | {next(_changes)})

    def copy(self):
        return deepcopy(self)

    def people(self):
        return sorted({who for who, field in self.cells if field == "name"} - self.deleted)

    def named(self, name):
        return [who for who in self.people() if self[who, "name"] == name]

    def has_groups(self):
        return any(self["group", name] for name in GROUPS)

    def add(self, who, name):
        self[who, "name"] = name
        self.set_groups(who, [] if self.has_groups() else ["everywhere"])

    def groups(self, who):
        own = [name for name in GROUPS if self[who, f"in {name}"]]
        return own if self[who, "confined"] else [*own, "everywhere"]

    def set_groups(self, who, groups):
        self[who, "confined"] = "everywhere" not in groups or None
        for name in GROUPS:
            self[who, f"in {name}"] = name in groups or None

    def delete_finger(self, who, finger):
        self[who, f"role {finger}"] = self[who, f"output {finger}"] = self[who, finger] = None
        cell = self.cells[who, finger]
        self.cells[who, finger] = cell._replace(deletions=cell.deletions | {next(_changes)})

    def suspended(self, who):
        return {by for own, by, _ in self.suspensions - self.lifted if own == who}

    def suspend(self, who, by, anew=False):
        if anew or by not in self.suspended(who):
            self.suspensions.add((who, by, next(_changes)))

    def lift(self, who, *makers):
        self.lifted |= {one for one in self.suspensions if one[0] == who and one[1] in makers}

    def merge(self, other, outcome):
        """`outcome` gives a cell's value in the real store, for where either may hold."""
        self.deleted |= other.deleted
        self.suspensions |= other.suspensions
        self.lifted |= other.lifted
        for name in {*self.cells, *other.cells}:
            both = self.cells.get(name, Cell()), other.cells.get(name, Cell())
            history, deletions = (frozenset().union(*(cell[n] for cell in both)) for n in (1, 2))
            live = [cell for cell in both if cell.deletions == deletions]
            values = {c.value for c in live if c.history == history} or {c.value for c in live}
            value = next(iter(values), None)
            if len(values) > 1 and name[0] not in self.deleted:
                value = outcome(name)
                assert value in values, (name, value, values)
            self.cells[name] = Cell(value, history, deletions)

    def is_locked_down(self, door):
        return "lockdown" in self.suspended("site") | self.suspended(door)

    def allowed(self):
        """Who may enter here: with which skin, when, at which output, and having typed what.

        No skin stands for a finger that is not yet given. "anyone" enters while an output is held.
        """
        found = set()
        for who, output, time in itertools.product(self.people(), OUTPUTS, TIMES):
            needs_pin = self._needs_pin(who, output, time)
            if needs_pin is None:
                continue
            skins = [None] + [
                self[who, f]
                for f in FINGERS
                if self[who, f]
                and self[who, f"role {f}"] != "signal"
                and self[who, f"output {f}"] in (None, output)
            ]
            own = [self[who, "pin"]] if self[who, "pin"] else []
            ways = list(itertools.product(skins, own if needs_pin else [None, *PINS]))
            ways += [("number", pin) for pin in own if self[who, "pin entry"]]
            found.update((who, skin, time, output, pin) for skin, pin in ways)
        if not (self.awaiting or self.is_locked_down(self.door)):
            schedule = self["scheduled", self.door]
            times = [time for time in TIMES if schedule and self._is_on(schedule, time)]
            if self["schedule", schedule] and self["schedule", schedule][0] == "daily":
                times = []  # it would never end
            found.update(("anyone", time) for time in times)
            if self["hold", self.door]:
                found.add(("anyone", "now"))
        return found

    def _is_on(self, schedule, time):
        if not (schedule and (rule := self["schedule", schedule])):
            return not schedule
        date = time.date().isoformat()
        days = [key.split("..") for key in HOLIDAYS if self["holiday", key]]
        is_holiday = any(span[0] <= date <= span[-1] for span in days)
        return HOURS[rule[0]](HOLIDAY if is_holiday else time.weekday(), time.hour)

    def _needs_pin(self, who, output, time):
        """None if they may not enter even with one."""
        if self.awaiting or self.suspended(who) or not self._is_on(self[who, "schedule"], time):
            return None
        if not (self[who, "from"] or "") <= time.isoformat() <= (self[who, "until"] or "9"):
            return None
        place = (self.door or "main") if output == "main" else f"{self.door}/{output}".lstrip("/")
        asked = []
        for name in self.groups(who):
            group = Group((), None, False, False) if name == "everywhere" else self["group", name]
            if (
                group
                and (group.lockdown or not self.is_locked_down(self.door))
                and place in (group.doors or [place])
                and self._is_on(group.schedule, time)
            ):
                schedules = filter(None, (group.schedule, self[who, "schedule"]))
                asked.append(group.pin or any(self["schedule", one][1] for one in schedules))
        return "pin" in self.suspended(self.door) or all(asked) if asked else None
