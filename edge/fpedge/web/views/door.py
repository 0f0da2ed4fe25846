"""Open the door, change its mode and its rules, and acknowledge its alarms.

Where a request names a `door`, that is another one of the site.
"""

from flask import render_template, request
from flask import url_for as url
from flask.typing import ResponseReturnValue as Reply

from fpedge.access.model import MAIN
from fpedge.admin import alarms
from fpedge.admin import door as admin
from fpedge.admin.people_search import group_sizes
from fpedge.errors import RefusedError
from fpedge.store import Repository
from fpedge.store.settings import STANDING, Standing
from fpedge.web.owner import ask, done, location, owner, shared, stale, warn
from fpedge.web.wording import counted, with_days_named

HOLDS = {"10m": "10 minutes", "30m": "30 minutes", "1h": "1 hour", "2h": "2 hours"}
HOLDS |= {"4h": "4 hours", "8h": "8 hours"}


@owner.get("/door/open")
def ask_to_open() -> Reply:
    return render_template("open.html", status=admin.door_status(location()))


@owner.post("/door/open")
def open_once() -> Reply:
    output = request.form.get("output", MAIN)
    shared().service.controller.open_once(location().actor, output)
    return done(".home", f"Opened {'the door' if output == MAIN else output}. It locks by itself.")


@owner.get("/door/hold")
def ask_to_hold() -> Reply:
    return render_template("hold.html", status=_status(), lengths=HOLDS, name=_name())


@owner.post("/door/hold")
def hold() -> Reply:
    seconds, output = admin.parse_duration(request.form["for"]), request.form.get("output", MAIN)
    return _changed(admin.hold(location(), seconds, output, _door()))


@owner.get("/door/lockdown")
def ask_to_lock_down() -> Reply:
    def read(store: Repository) -> tuple[dict[str, int], Standing]:
        groups, sizes = store.rules().groups, group_sizes(store)
        passing = {one.name: sizes.get(key, 0) for key, one in groups.items() if one.lockdown}
        return passing, store.setting(STANDING)

    passing, standing = location().read(read)
    if standing.in_site and standing.desk and not _door():  # it has no lock of its own
        return render_template("lockdown.html", passing=passing, name="the whole site")
    return render_template("lockdown.html", passing=passing, in_site=standing.in_site, name=_name())


@owner.post("/door/lockdown")
def lock_down() -> Reply:
    whole_site = request.form.get("scope") == "site"
    return _changed(admin.lock_down(location(), whole_site, None if whole_site else _door()))


@owner.get("/door/normal")
def ask_to_return_to_normal() -> Reply:
    status = _status()
    if status.mode == "normal":
        return _changed(status, "Nothing was changed.")
    whose = "the whole site" if status.orders.whole_site else _name()
    return ask(
        f"End the {'lockdown' if status.mode == 'lockdown' else 'hold'} of {whose}?",
        status.describe(),
        "It then opens for whoever may enter, and is locked otherwise.",
        button="Return to normal",
        back=url(".site" if _door() else ".home"),
        fields={"door": _door() or "", "was": _lockdown(status)},
    )


@owner.post("/door/normal")
def return_to_normal() -> Reply:
    status = _status()
    if status.orders.lockdown and request.form.get("was") != _lockdown(status):
        raise RefusedError("a lockdown began after you were asked, so nothing was changed.")
    whole_site = status.orders.whole_site
    return _changed(admin.return_to_normal(location(), whole_site, None if whole_site else _door()))


@owner.get("/door")
def door_rules() -> Reply:
    schedules = location().read(Repository.rules).schedules.values()
    status = _status()
    return render_template(
        "door.html", status=status, was=_rules(status), schedules=schedules, name=_name()
    )


@owner.post("/door/schedule")
def hold_on_schedule() -> Reply:
    _require_rules_as_shown()
    form = request.form
    schedule, unattended = form["schedule"] or None, "unattended" in form
    status = admin.hold_on_schedule(location(), schedule, unattended, form["output"], _door())
    return done(".door_rules", f"Saved. {status.describe()}", door=_door())


@owner.post("/door/pin")
def ask_for_pin() -> Reply:
    _require_rules_as_shown()
    wanted = request.form["wanted"] == "yes"
    admin.ask_for_pin(location(), wanted, _door())
    if wanted and (count := admin.count_without_pin(location())):
        warn(f"{counted(count, 'person has', 'people have')} no PIN, and will be refused.")
    said = "everyone for a PIN" if wanted else "for a PIN only where a group or a schedule does"
    return done(".door_rules", f"{_name()} now asks {said}.", door=_door())


@owner.post("/alarms")
def clear_alarms() -> Reply:
    shared().service.housekeeping.flush()
    if any(one.time > request.form["seen"] for one in alarms.raised_alarms(location())):
        raise stale("The list of alarms")
    cleared = alarms.clear_alarms(location())
    location().read(shared().service.recorder.follow)
    return done(
        ".home", "Acknowledged. It stays in the log." if cleared else "No alarm was raised."
    )


def _door() -> str | None:
    return request.values.get("door") or None


def _name() -> str:
    return _door() or shared().service.config.name


def _status() -> admin.DoorStatus:
    return admin.door_status(location(), _door())


def _lockdown(status: admin.DoorStatus) -> str:
    """Tells one lockdown from the next."""
    lockdown = status.orders.lockdown
    return f"{status.orders.whole_site} {lockdown.time} {lockdown.by}" if lockdown else ""


def _rules(status: admin.DoorStatus) -> str:
    holds = status.orders.scheduled.items()
    return repr(
        (status.asks_pin, sorted((key, one.schedule, one.unattended) for key, one in holds))
    )


def _require_rules_as_shown() -> None:
    if request.form["was"] != _rules(_status()):
        raise stale(_name())


def _changed(status: admin.DoorStatus, *first: str) -> Reply:
    shared().service.controller.modes.update()  # so that the next page shows it
    return done(".site" if _door() else ".home", *first, with_days_named(status.describe()))
