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
HOURS = {  # as typed, and whether they take in a day of the week and an hour
    "daily": lambda day, hour: True,
    "mon-fri 08:00-18:00": lambda day, hour: day < 5 and 8 <= hour < 18,
    "sat,sun": lambda day, hour: day >= 5,
    "daily 22:00-02:00": lambda day, hour: hour >= 22 or hour < 2,
}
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
_changes = itertools.count()


class Model:
    """Cells are named (person, field), ("group", name) or ("schedule", name)."""

    def __init__(self, door):
        self.door, self.awaiting, self.cells = door, False, {}
        self.deleted, self.suspensions, self.lifted = set(), set(), set()

    def __getitem__(self, name):
        return self.cells.get(name, Cell()).value

    def __setitem__(self, name, value):
        cell = self.cells.get(name, Cell())
        if value != cell.value or name[0] in ("group", "schedule") or name[1] in FINGERS:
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
        self[who, f"role {finger}"] = self[who, finger] = None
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

    def allowed(self):
        """Who may enter here, with which skin, and when. No skin stands for one not yet given."""
        found = set()
        for who in self.people():
            held = [f for f in FINGERS if self[who, f] and self[who, f"role {f}"] != "signal"]
            times = [time for time in TIMES if self._may_enter(who, time)]
            found.update(itertools.product([who], [None, *(self[who, f] for f in held)], times))
        return found

    def _may_enter(self, who, time):
        def on(schedule):
            hours = self["schedule", schedule]
            return not schedule or (hours and HOURS[hours](time.weekday(), time.hour))

        groups = [((), None) if g == "everywhere" else self["group", g] for g in self.groups(who)]
        return (
            not (self.awaiting or self.suspended(who))
            and (self[who, "from"] or "") <= time.isoformat() <= (self[who, "until"] or "9")
            and on(self[who, "schedule"])
            and any(
                self.door in (doors or [self.door]) and on(s) for doors, s in filter(None, groups)
            )
        )
