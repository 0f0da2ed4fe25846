"""The owner's view: people, enrolment, schedules, the log and the door's health."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, get_args

from flask import Blueprint, abort, current_app, g, redirect, render_template, request, send_file
from flask import url_for as url
from flask.typing import ResponseReturnValue as Reply
from PIL import Image

from fpedge.door.service import Service
from fpedge.door.web import guard
from fpedge.door.web.credentials import PASSWORD
from fpedge.door.web.enrolling import ACTOR, Enrolling
from fpedge.errors import InputError
from fpedge.names import FINGERS, clean_finger, clean_name, person_key
from fpedge.proxy.glyphs import picture
from fpedge.schedule import EXAMPLE, parse_end
from fpedge.store import Record, Site, Store, backup
from fpedge.store.clock import local
from fpedge.store.log import Filter, search
from fpedge.store.people import Role, access_of, clean_groups
from fpedge.store.records import owner_of
from fpedge.store.vault import FINGER
from fpedge.workflows import access, delete, disclosure
from fpedge.workflows.enrol import Request, require_possible
from fpedge.workflows.groups import groups

SHOWN_ENTRIES, SHOWN_PEOPLE = 200, 60

owner = Blueprint("owner", __name__, url_prefix="/owner")


@dataclass
class Shared:
    """By the page on loopback and the one on the LAN."""

    service: Service
    sessions: guard.Sessions = field(default_factory=guard.Sessions)
    enrolling: Enrolling | None = None


def shared() -> Shared:
    found: Shared = current_app.extensions["fpedge"]
    return found


def _site() -> Site:
    return replace(shared().service.site, actor=ACTOR)


def _cookie() -> str:
    return "__Host-owner" if request.is_secure else "owner"


@owner.before_request
def require_login() -> Reply | None:
    with _site().open() as store:
        g.password = store.fact(PASSWORD)
    if request.endpoint == "owner.login":
        return None
    g.session = shared().sessions.find(request.cookies.get(_cookie(), ""), g.password)
    if not g.session:
        return redirect(url(".login"), 303)
    guard.require_token(g.session)
    return None


@owner.route("/login", methods=["GET", "POST"])
def login() -> Reply:
    if request.method == "GET" or not g.password:
        return render_template("login.html")
    if not (name := shared().sessions.log_in(g.password, request.form["password"])):
        return render_template("login.html", wrong=True), 403
    response = redirect(url(".people"), 303)
    response.set_cookie(_cookie(), name, secure=request.is_secure, httponly=True, samesite="Strict")
    return response


@owner.post("/logout")
def logout() -> Reply:
    shared().sessions.log_out(request.cookies[_cookie()])
    return redirect(url(".login"), 303)


@owner.get("/")
def people() -> Reply:
    fingers: dict[str, list[Record]] = {}
    sought = person_key(request.args.get("find", "").strip())
    with _site().open() as store:
        found = sorted({p for p, _ in map(owner_of, store.names(FINGER)) if sought in p})
        for person in found[:SHOWN_PEOPLE]:
            for record in store.records(store.fingers_of(person), set()):
                fingers.setdefault(record.user, []).append(record)
        terms = {user: access.describe_access(access_of(store, user)) for user in fingers}
    return render_template("people.html", fingers=fingers, terms=terms, total=len(found))


@owner.get("/proxy")
def proxy() -> Reply:
    with _site().open() as store:
        record = store.record(request.args["key"]) or abort(404)
    Image.fromarray(picture(record.proxy)).convert("1").save(png := io.BytesIO(), "PNG")
    return png.getvalue(), {"Content-Type": "image/png"}


@owner.get("/person")
def person() -> Reply:
    with _site().open() as store:
        records = store.require_owned_by(request.args["name"])
        terms, choices = access_of(store, records[0].user), _choices(store)
    until = f"{local(datetime.fromisoformat(terms.until)):%Y-%m-%dT%H:%M}" if terms.until else ""
    return render_template("person.html", records=records, terms=terms, until=until, **choices)


@owner.post("/person")
def change_person() -> Reply:
    roles = {finger: _role(request.form[finger]) for finger in FINGERS if finger in request.form}
    limits = {"until": None, "schedule": None, "disabled": "disabled" in request.form} | _limits()
    with _site().open(write=True) as store:
        access.change_access(store, request.form["name"], access.Terms(limits, roles))
    return redirect(url(".people"), 303)


@owner.post("/person/delete")
def delete_person() -> Reply:
    with _site().open(write=True) as store:
        delete.delete(store, request.form["name"], request.form.get("finger") or None)
        if "erase" in request.form:
            delete.erase(store, request.form["name"])
    return redirect(url(".people"), 303)


@owner.post("/person/export")
def export_person() -> Reply:
    with _site().open(write=True) as store:
        dossier = disclosure.disclose(store, request.form["name"], templates=False)
    return _download(json.dumps(dossier, indent=2).encode(), "person.json")


@owner.get("/enrol")
def enrol_form() -> Reply:
    if (under_way := shared().enrolling) and not under_way.ended:
        return redirect(url(".enrolment"), 303)
    with _site().open() as store:
        return render_template("enrol.html", fingers=FINGERS, **_choices(store))


@owner.post("/enrol")
def enrol() -> Reply:
    form, state = request.form, shared()
    if "consent" not in form:
        raise InputError("a finger is enrolled only with its owner's consent. Ask for it.")
    if state.enrolling and not state.enrolling.ended:
        raise InputError("another enrolment is under way. Finish or cancel it.")
    name, finger = clean_name(form["name"]), clean_finger(form["finger"])
    consent = "given, as confirmed in the owner's view"
    wanted = Request(name, finger, "replace" in form, consent, access.Terms(_limits()))
    with _site().open() as store:
        require_possible(store, wanted)
    post = state.service.post_for(form.get("reader")) or abort(400)
    state.enrolling = Enrolling(wanted)
    state.enrolling.start(state.service, post)
    return redirect(url(".enrolment"), 303)


@owner.get("/enrolment")
def enrolment() -> Reply:
    page = "progress.html" if "part" in request.args else "enrolment.html"
    return render_template(page, enrolling=shared().enrolling or abort(404))


@owner.post("/enrolment")
def cancel_enrolment() -> Reply:
    (shared().enrolling or abort(404)).cancelled = True
    return redirect(url(".enrolment"), 303)


@owner.route("/schedules", methods=["GET", "POST"])
def schedules() -> Reply:
    with _site().open(write=request.method == "POST") as store:
        if request.method == "GET":
            return render_template("schedules.html", found=access.schedules(store), example=EXAMPLE)
        if "delete" in request.form:
            access.delete_schedule(store, request.form["name"])
        else:
            access.set_schedule(store, request.form["name"], request.form["hours"])
    return redirect(url(".schedules"), 303)


@owner.get("/log")
def log() -> Reply:
    user, event = (request.args.get(key, "").strip() for key in ("user", "event"))
    wanted = Filter(user and clean_name(user), (event,) * bool(event))
    with _site().open() as store:
        entries, lost = search(store, wanted)
    if "csv" in request.args:
        return _download(disclosure.as_csv(entries), "log.csv")
    rows = [disclosure.cells(entry) for entry in entries[::-1][:SHOWN_ENTRIES]]
    return render_template("log.html", rows=rows, lost=lost, total=len(entries))


@owner.get("/health")
def health() -> Reply:
    service = shared().service
    with _site().open() as store:
        backed_up = store.fact(backup.LAST)
    return render_template(
        "health.html",
        problems=service.health.parts(),
        now=local(service.gate.clock.now().time),
        backed_up=backed_up and local(datetime.fromisoformat(backed_up)),
    )


def _choices(store: Store) -> dict[str, Any]:
    return {"schedules": access.schedules(store), "groups": groups(store)}


def _limits() -> dict[str, Any]:
    parsers: dict[str, Callable[[str], Any]] = {
        "until": parse_end,
        "schedule": clean_name,
        "groups": clean_groups,
    }
    given = {key: ",".join(request.form.getlist(key)) for key in parsers}
    return {key: parsers[key](text) for key, text in given.items() if text}


def _role(text: str) -> Any:
    return text if text in get_args(Role) else abort(400)


def _download(data: bytes, name: str) -> Reply:
    return send_file(io.BytesIO(data), as_attachment=True, download_name=name)
