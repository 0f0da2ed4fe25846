"""The pages that start an enrolment, and follow it."""

from dataclasses import replace

from flask import g, render_template, request
from flask.typing import ResponseReturnValue as Reply

from fpedge.access.names import clean_name
from fpedge.admin.enrolment import Request
from fpedge.errors import InputError
from fpedge.recognition.finger_names import FINGERS, clean_finger
from fpedge.store import Repository
from fpedge.web import person_form
from fpedge.web.enrolling import Enrolling
from fpedge.web.owner import done, for_enrollers, location, owner, shared, warn
from fpedge.web.views.person import named, namesakes, new_limits, warn_of_past_end

CONSENT = "given, as confirmed in the owner's view"
EASIEST = ("right-index", "left-index", "right-thumb", "left-thumb")  # offered first, in turn


@owner.get("/enrol")
@for_enrollers
def enrol_form() -> Reply:
    if running := shared().enrolments.under_way():
        return _to_running(running)
    known = named(request.args["name"]) if "name" in request.args else None
    held = location().read(lambda store: store.fingers_of(known.key)) if known else []
    free = next((finger for finger in (*EASIEST, *FINGERS) if finger not in held), EASIEST[0])
    return render_template(
        "enrol.html",
        known=known,
        fingers=FINGERS,
        held=held,
        chosen=request.args.get("finger", free),
        **person_form.choices(location().read(Repository.rules)),
    )


@owner.post("/enrol")
@for_enrollers
def enrol() -> Reply:
    form, enrolments = request.form, shared().enrolments
    if running := enrolments.under_way():
        return _to_running(running)
    if "consent" not in form:
        raise InputError("a finger is enrolled only with its owner's consent. Ask for it.")
    wanted = Request("", clean_finger(form["finger"]), "replace" in form, CONSENT)
    if "person" in form:  # a further finger changes no limit
        known = location().read(lambda store: store.require_person(form["person"]))
        wanted = replace(wanted, name=known.name, key=known.key)
    elif alike := namesakes(name := clean_name(form["name"])):
        return render_template("namesake.html", name=name, namesakes=alike), 409
    else:
        wanted = replace(wanted, name=name, changes=new_limits(), is_new=True)
    started = enrolments.start(location(), wanted, g.session, form.get("reader"))
    warn_of_past_end(wanted.changes)
    return done(".enrolment", id=started.id)


@owner.get("/enrolment")
@for_enrollers
def enrolment() -> Reply:
    if not (enrolling := _meant(request.args.get("id"))):
        warn("That enrolment is over. If it had not finished, nothing was enrolled.")
        return done(".people")
    if enrolling.starter is g.session:
        enrolling.watch()
    return render_template("enrolment.html", enrolling=enrolling)


@owner.post("/enrolment")
@for_enrollers
def cancel_enrolment() -> Reply:
    if not (enrolling := _meant(request.form.get("id"))):
        return done(".people", "That enrolment was already over.")
    enrolling.cancel()
    return done(".enrolment", id=enrolling.id)


def _meant(its_id: str | None) -> Enrolling | None:
    return shared().enrolments.find(its_id) if its_id else shared().enrolments.latest


def _to_running(running: Enrolling) -> Reply:
    warn(f"{running.request.name} is already being enrolled. Nothing else was started.")
    return done(".enrolment", id=running.id)
