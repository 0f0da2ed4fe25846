"""The page for holidays, which are typed or come from a calendar's file."""

from datetime import date

from flask import abort, render_template, request
from flask import url_for as url
from flask.typing import ResponseReturnValue as Reply

from fpedge.access.model import Holiday
from fpedge.admin import holidays as admin
from fpedge.errors import InputError
from fpedge.web.owner import ask, done, location, owner, warn
from fpedge.web.wording import counted, day_name, sentence


@owner.app_template_filter()
def days_of(holiday: Holiday) -> str:
    days = dict.fromkeys(map(day_name, (holiday.first, holiday.last)))
    return sentence(" to ".join(days))


def coming_holidays() -> list[Holiday]:
    return [one for one in admin.list_holidays(location()) if one.last >= date.today()]


@owner.get("/holidays")
def holidays() -> Reply:
    return render_template("holidays.html", holidays=coming_holidays())


@owner.post("/holidays")
def add_holiday() -> Reply:
    form = request.form
    days = f"{form['first']}..{form.get('last') or form['first']}"
    holiday = admin.parse_holiday(days, form.get("name", ""))
    if holiday.first <= holiday.last < date.today():
        raise InputError("that day is over, so nothing was added. Check its year.")
    return _add([holiday])


@owner.post("/holidays/import")
def import_holidays() -> Reply:
    from fpedge.admin.calendar_file import read_calendar  # its libraries are large

    file = request.files["file"]
    calendar = read_calendar(file.stream, file.filename or "the file", date.today())
    if calendar.left_out:
        warn("Not all of the file was taken.", *calendar.left_out)
    return _add(calendar.holidays)


@owner.get("/holiday/delete")
def ask_to_delete_holiday() -> Reply:
    found = _with_key(request.args["key"])
    return ask(
        f"Delete the holiday {found.name or found.key}?",
        f"{days_of(found)}: schedules will keep their usual hours, so people may enter.",
        button="Delete the holiday",
        back=url(".holidays"),
        fields={"key": found.key},
    )


@owner.post("/holiday/delete")
def delete_holiday() -> Reply:
    found = _with_key(request.form["key"])
    admin.delete_holiday(location(), found.key)
    return done(".holidays", f"Deleted the holiday {found.name or found.key}.")


def _add(wanted: list[Holiday]) -> Reply:
    if not (new := admin.add_holidays(location(), wanted)):
        return done(".holidays", "Nothing was added: there is no new holiday in that.")
    added = f"a holiday: {days_of(new[0])}" if len(new) == 1 else counted(len(new), "holiday")
    return done(".holidays", f"Added {added}.")


def _with_key(key: str) -> Holiday:
    found = next((one for one in admin.list_holidays(location()) if one.key == key), None)
    return found or abort(404, "There is no such holiday. It may have been deleted.")
