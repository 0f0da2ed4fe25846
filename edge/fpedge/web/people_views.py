"""The owner's pages for people and their enrolment."""

import io
import json
from dataclasses import replace
from typing import Any

from flask import abort, g, render_template, request
from flask.typing import ResponseReturnValue as Reply
from msgspec import UNSET
from msgspec.structs import replace as replace_field
from PIL import Image

from fpedge.access.dates import describe_time
from fpedge.access.description import list_limits
from fpedge.access.model import EVERYWHERE, Person, generated_id
from fpedge.access.names import BY_ID, clean_name, fold_name
from fpedge.admin import export
from fpedge.admin import people as admin
from fpedge.admin.enrolment import Request
from fpedge.errors import InputError
from fpedge.proxy.glyphs import picture
from fpedge.recognition.finger_names import FINGERS, clean_finger
from fpedge.store import Repository
from fpedge.web import person_form
from fpedge.web.owner import done, download, location, owner, shared

SHOWN_PEOPLE = 60
CONSENT = "given, as confirmed in the owner's view"

owner.add_app_template_filter(list_limits, "limits")
owner.add_app_template_filter(describe_time, "time")


@owner.app_template_filter()
def address(person: Person) -> str:
    """What a link or a form calls them. A name or a member id may have become someone else's."""
    return BY_ID + generated_id(person.key)


@owner.get("/")
def people() -> Reply:
    typed = request.args.get("find", "").strip()
    sought = fold_name(clean_name(typed)) if typed else ""
    with location().open() as store:
        labels = store.directory.labels()
        found = sorted(
            (name, key) for key, one in labels if sought in (name := fold_name(one.name))
        )
        shown = filter(None, (store.person(key) for _, key in found[:SHOWN_PEOPLE]))
        profiles = admin.profiles(store, shown)
    return render_template("people.html", profiles=profiles, total=len(found))


@owner.get("/proxy")
def proxy() -> Reply:
    record = location().read(lambda store: store.record(request.args["key"])) or abort(404)
    Image.fromarray(picture(record.proxy)).convert("1").save(png := io.BytesIO(), "PNG")
    return png.getvalue(), {"Content-Type": "image/png"}


@owner.get("/person")
def person() -> Reply:
    with location().open() as store:
        (profile,) = admin.profiles(store, [found := store.require_person(request.args["name"])])
        records, choices = store.records_of(found.key), _choices(store, found)
    values = person_form.values_of(found)
    return render_template(
        "person.html", profile=profile, records=records, values=values, **choices
    )


@owner.post("/person")
def change_person() -> Reply:
    changes, check = person_form.read_edits(request.form)
    profile = admin.change_person(location(), request.form["name"], changes, check)
    return done(".people", f"Saved. {profile.access}")


@owner.post("/person/delete")
def delete_person() -> Reply:
    if finger := request.form.get("finger"):
        profile = admin.delete_finger(location(), request.form["name"], finger)
        return done(".people", f"Deleted the {finger} of {profile.person.name}. {profile.access}")
    name = admin.delete_person(location(), request.form["name"])[0].name
    advice = "To erase their entries too, find their name in the log."
    return done(".people", f"Deleted {name}, who may no longer enter. {advice}")


@owner.post("/person/export")
def export_person() -> Reply:
    held = export.export_person(location(), request.form["name"], templates=False)
    return download(json.dumps(held, indent=2).encode(), "person.json")


@owner.get("/enrol")
def enrol_form() -> Reply:
    if shared().enrolments.under_way():
        return done(".enrolment")
    with location().open() as store:
        known = store.require_person(request.args["name"]) if "name" in request.args else None
        choices = _choices(store, known)
    return render_template("enrol.html", known=known, fingers=FINGERS, **choices)


@owner.post("/enrol")
def enrol() -> Reply:
    form, state = request.form, shared()
    if "consent" not in form:
        raise InputError("a finger is enrolled only with its owner's consent. Ask for it.")
    wanted = Request("", clean_finger(form["finger"]), "replace" in form, CONSENT)
    with location().open() as store:
        if "person" in form:  # a further finger changes no limit
            known = store.require_person(form["person"])
            wanted = replace(wanted, name=known.name, key=known.key)
        elif keys := store.directory.named(name := clean_name(form["name"])):
            namesakes = admin.profiles(store, filter(None, map(store.person, keys)))
            return render_template("namesake.html", name=name, namesakes=namesakes), 409
        else:
            changes = person_form.read_limits(form)
            if changes.groups is UNSET and not store.starting_groups():
                changes = replace_field(changes, groups=())
            wanted = replace(wanted, name=name, changes=changes, is_new=True)
    if state.enrolments.under_way():
        return done(".enrolment", "This enrolment is under way. Finish or cancel it first.")
    state.enrolments.start(location(), wanted, g.session, form.get("reader"))
    return done(".enrolment")


@owner.get("/enrolment")
def enrolment() -> Reply:
    page = "progress.html" if "part" in request.args else "enrolment.html"
    return render_template(page, enrolling=shared().enrolling or abort(404))


@owner.post("/enrolment")
def cancel_enrolment() -> Reply:
    (shared().enrolling or abort(404)).cancel()
    return done(".enrolment")


def _choices(store: Repository, person: Person | None) -> dict[str, Any]:
    """Groups by key, and schedules. One that the person has is offered even if it is gone."""
    rules = store.rules()
    groups = {key: group.name for key, group in rules.groups.items()}
    schedules = {key: schedule.name for key, schedule in rules.schedules.items()}
    if person:
        groups = {key: key for key in person.groups} | groups
        if person.schedule:
            schedules[person.schedule.casefold()] = person.schedule
    if rules.groups or (person and person.groups != (EVERYWHERE,)):
        groups[EVERYWHERE] = "Everywhere"
    else:
        groups = {}
    return {"groups": groups, "schedules": list(schedules.values())}
