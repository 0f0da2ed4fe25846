"""The owner's pages for schedules, the log and the door's health."""

from datetime import datetime

from flask import render_template, request
from flask.typing import ResponseReturnValue as Reply

from fpedge.access.dates import local
from fpedge.access.model import Schedule
from fpedge.access.names import clean_name
from fpedge.access.schedule import EXAMPLE, describe_hours
from fpedge.admin import alarms, export, groups, people
from fpedge.errors import InputError
from fpedge.store.log import Filter
from fpedge.store.settings import LAST_BACKUP
from fpedge.web.owner import done, download, location, owner, shared

SHOWN_ENTRIES = 200


@owner.get("/schedules")
def schedules() -> Reply:
    found = location().read(lambda store: store.rules().schedules.values())
    return render_template("schedules.html", found=found, example=EXAMPLE)


@owner.post("/schedules")
def change_schedule() -> Reply:
    form, name = request.form, clean_name(request.form["name"])
    if "delete" in form:
        groups.delete_schedule(location(), name)
        return done(".schedules", f"Deleted the schedule {name}.")

    def check(held: Schedule | None) -> None:
        if held and "was" not in form:
            raise InputError(f"there is already a schedule {held.name}. Choose another name.")
        if form.get("was") != (held.hours if held else None):
            raise InputError(
                f"{name} was changed since this form was loaded, so nothing was saved. "
                "Load it again."
            )

    effects = groups.set_schedule(location(), name, form["hours"], check)
    return done(".schedules", f"Saved {name}: {describe_hours(form['hours'])}.", *effects)


@owner.get("/log")
def log() -> Reply:
    user, event = (request.args.get(key, "").strip() for key in ("user", "event"))
    wanted = Filter(clean_name(user) if user else None, (event,) if event else ())
    events, lost, _ = export.search_log(location(), wanted)
    if "csv" in request.args:
        return download(export.as_csv(events), "log.csv")
    rows = [export.cells(event) for event in events[::-1][:SHOWN_ENTRIES]]
    return render_template("log.html", rows=rows, lost=lost, total=len(events), user=wanted.user)


@owner.post("/log/erase")
def erase() -> Reply:
    count = people.erase(location(), clean_name(request.form["name"]))
    return done(".log", f"Erased them from {count} entries. Nobody's access has changed.")


@owner.post("/alarm")
def clear_alarm() -> Reply:
    alarms.clear_alarm(location())
    location().read(shared().service.recorder.follow)
    return done(".log", "The alarm is cleared.")


@owner.get("/health")
def health() -> Reply:
    service = shared().service
    backed_up = location().read(lambda store: store.setting(LAST_BACKUP))
    return render_template(
        "health.html",
        problems=service.health.parts(),
        now=local(service.recorder.clock.now().time),
        backed_up=backed_up and local(datetime.fromisoformat(backed_up)),
    )
