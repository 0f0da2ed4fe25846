"""The pages for schedules."""

from flask import abort, render_template, request
from flask import url_for as url
from flask.typing import ResponseReturnValue as Reply

from fpedge.access.description import describe_schedule
from fpedge.access.model import Schedule
from fpedge.access.names import clean_name
from fpedge.access.schedule import describe_hours
from fpedge.admin import groups as admin
from fpedge.errors import InputError
from fpedge.web import week
from fpedge.web.owner import ask, done, location, owner, stale
from fpedge.web.views.holidays import coming_holidays

SHOWN_HOLIDAYS = 5

owner.add_app_template_filter(describe_hours)
owner.add_app_template_filter(describe_schedule)
owner.add_app_template_filter(week.spans_of)


@owner.app_template_test()
def same_name(name: str, key: str) -> bool:
    return name.casefold() == key


@owner.get("/schedules")
def schedules() -> Reply:
    rules, holidays = location().read(lambda store: store.rules()), coming_holidays()
    return render_template(
        "schedules.html", week=week, rules=rules, holidays=holidays[:SHOWN_HOLIDAYS]
    )


@owner.get("/schedule")
def schedule() -> Reply:
    found = _named(request.args["name"]) if "name" in request.args else None
    periods = week.periods_of(found.hours) if found else [week.USUAL]
    holidays = coming_holidays()[:SHOWN_HOLIDAYS]
    return render_template(
        "schedule.html", week=week, schedule=found, periods=periods, holidays=holidays
    )


@owner.post("/schedules")
def save_schedule() -> Reply:
    form, name = request.form, clean_name(request.form["name"])
    hours, pin = form.get("hours") or week.read_hours(form), "asks_pin" in form

    def check(held: Schedule | None) -> None:
        if held and "was" not in form:
            raise InputError(f"there is already a schedule {held.name}. Choose another name.")
        if form.get("was") != (describe_schedule(held) if held else None):
            raise stale(name)

    effects = admin.set_schedule(location(), name, hours, check=check, pin=pin)
    saved = f"Saved {name}: {describe_hours(hours)}{', with a PIN' if pin else ''}."
    return done(".schedules", saved, *effects)


@owner.get("/schedule/delete")
def ask_to_delete_schedule() -> Reply:
    found = _named(request.args["name"])
    return ask(
        f"Delete the schedule {found.name}?",
        f"Its hours are {describe_hours(found.hours)}. This cannot be undone.",
        button="Delete the schedule",
        back=url(".schedule", name=found.name),
        fields={"name": found.name},
    )


@owner.post("/schedule/delete")
def delete_schedule() -> Reply:
    admin.delete_schedule(location(), name := clean_name(request.form["name"]))
    return done(".schedules", f"Deleted the schedule {name}.")


def _named(name: str) -> Schedule:
    found = location().read(lambda store: store.rules().schedules.get(name.casefold()))
    return found or abort(404, f"There is no schedule {name}. It may have been deleted.")
