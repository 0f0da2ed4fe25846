"""Upload a roster, see what it would change, and then apply it."""

import io
from collections.abc import Callable

from flask import render_template, request
from flask.typing import ResponseReturnValue as Reply

from fpedge.admin.people_import import Imported, import_people
from fpedge.admin.roster import HEADINGS, IGNORE, Roster, read_roster
from fpedge.errors import InputError
from fpedge.web.owner import Upload, done, for_enrollers, location, owner, shared
from fpedge.web.wording import counted

MOST_SHOWN = 100  # of those who would be added, and of those who would change
ENCODINGS = {"cp1252": "Western European", "cp1250": "Central European", "cp1251": "Cyrillic"}


@owner.get("/roster")
@for_enrollers
def roster() -> Reply:
    return render_template("roster.html", meanings=[IGNORE, *HEADINGS], encodings=ENCODINGS)


@owner.post("/roster")
@for_enrollers
def plan_roster() -> Reply:
    file = request.files["file"]
    upload = Upload(file.filename or "the file", file.read())
    read = _read(upload)
    plan = _import(read, dry_run=True)
    shared().roster = upload
    by_result = {
        result: [one for one in plan.outcomes if one.result == result][:MOST_SHOWN]
        for result in ("changed", "added", "absent")
    }
    return render_template("roster_plan.html", roster=read, plan=plan, upload=upload, **by_result)


@owner.post("/roster/apply")
@for_enrollers
def apply_roster() -> Reply:
    upload = shared().roster
    if not upload or upload.id != request.form["upload"]:
        raise InputError("that roster is no longer held, so nothing was changed. Upload it again.")

    def check(result: Imported) -> None:
        if result.digest() != request.form["digest"]:
            raise InputError(
                "people were changed since you saw this, so nothing was applied. Upload it again."
            )
        if result.questions and "sure" not in request.form:
            raise InputError("answer the questions first, by ticking that all of this is meant.")

    counts = _import(_read(upload), check=check).counts()
    shared().roster = None
    added = counted(counts["added"], "person", "people")
    return done(
        ".people", f"Applied {upload.name}: added {added}, and changed {counts['changed']:,}."
    )


def _read(upload: Upload) -> Roster:
    form = request.form
    told = dict(zip(form.getlist("heading"), form.getlist("meaning"), strict=False))
    told = {heading: meaning for heading, meaning in told.items() if heading.strip()}
    encoding = form["encoding"] if form.get("encoding") in ENCODINGS else None
    return read_roster(io.BytesIO(upload.data), upload.name, told, encoding)


def _import(
    read: Roster, dry_run: bool = False, check: Callable[[Imported], None] = lambda _: None
) -> Imported:
    whole_list, pause = "whole_list" in request.form, shared().service.priority.give_way
    return import_people(location(), read, whole_list, dry_run, "all", check, pause)
