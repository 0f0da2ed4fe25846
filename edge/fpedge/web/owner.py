"""The owner's view: logging in, and what all of its pages share."""

import io
import time
from dataclasses import replace

from flask import Blueprint, abort, current_app, g, redirect, render_template, request, send_file
from flask import url_for as url
from flask.typing import ResponseReturnValue as Reply

from fpedge.door.service import Service
from fpedge.store import Location
from fpedge.store.settings import PASSWORD
from fpedge.web import guard
from fpedge.web.enrolling import Enrolling, Enrolments
from fpedge.web.sessions import Session, Sessions, Unsaved

ACTOR = "the owner's view"
UNSAVED = "unsaved"  # a cookie: a form was sent with no open session
NOTHING_TO_SAVE = ("owner.logout", "owner.cancel_enrolment")

owner = Blueprint("owner", __name__, url_prefix="/owner")


class Shared:
    """What the page on loopback and the one on the LAN have in common."""

    def __init__(self, service: Service) -> None:
        self.service, self.sessions, self.enrolments = service, Sessions(), Enrolments(service)

    @property
    def enrolling(self) -> Enrolling | None:
        return self.enrolments.latest


def shared() -> Shared:
    found: Shared = current_app.extensions["fpedge"]
    return found


def location() -> Location:
    return replace(shared().service.location, actor=ACTOR)


def done(view: str, *notices: str) -> Reply:
    """Go to that view, which says what was done."""
    g.session.notices += notices
    return redirect(url(view), 303)


def download(data: bytes, name: str) -> Reply:
    return send_file(io.BytesIO(data), as_attachment=True, download_name=name)


@owner.before_request
def require_login() -> Reply | None:
    g.password = location().read(lambda store: store.setting(PASSWORD))
    if request.endpoint == "owner.login":
        return None
    session = shared().sessions.find(request.cookies.get(_cookie(), ""))
    if not (session and session.is_open(g.password)):
        return _to_login(session)
    g.session, session.used = session, time.monotonic()
    if (enrolling := shared().enrolling) and enrolling.starter is session:
        enrolling.watch()
    if request.method == "POST" and not guard.has_token(session.token):
        abort(403, "This form is out of date, so nothing was saved. Load its page again.")
    return None


@owner.route("/login", methods=["GET", "POST"])
def login() -> Reply:
    unsaved, sessions = UNSAVED in request.cookies, shared().sessions
    if request.method == "GET" or not g.password:
        return render_template("login.html", unsaved=unsaved)
    opened = sessions.log_in(g.password, request.form["password"], request.remote_addr or "")
    if not opened:
        return render_template("login.html", unsaved=unsaved, wrong=True), 403
    (cookie, session), earlier = opened, sessions.log_out(request.cookies.get(_cookie(), ""))
    session.unsaved = earlier.unsaved if earlier else None
    if unsaved and not session.unsaved:
        session.notices.append("Your last change was not saved. Make it again.")
    response = redirect(url(".offer_unsaved" if session.unsaved else ".people"), 303)
    response.set_cookie(
        _cookie(), cookie, secure=request.is_secure, httponly=True, samesite="Strict"
    )
    if unsaved:
        response.delete_cookie(UNSAVED)
    return response


@owner.get("/unsaved")
def offer_unsaved() -> Reply:
    unsaved, g.session.unsaved = g.session.unsaved, None
    return render_template("unsaved.html", unsaved=unsaved) if unsaved else done(".people")


@owner.post("/logout")
def logout() -> Reply:
    if (enrolling := shared().enrolments.under_way()) and enrolling.starter is g.session:
        enrolling.cancel()
    shared().sessions.log_out(request.cookies[_cookie()])
    return redirect(url(".login"), 303)


def _to_login(ended: Session | None) -> Reply:
    response = redirect(url(".login"), 303)
    if request.method == "POST" and request.endpoint not in NOTHING_TO_SAVE:
        response.set_cookie(UNSAVED, "1", httponly=True, samesite="Strict")
        # After a new password, the form may be that of whoever knew the old one.
        if ended and ended.password == g.password and guard.has_token(ended.token):
            fields = [field for field in request.form.items(multi=True) if field[0] != "token"]
            ended.unsaved = Unsaved(request.path, fields)
    return response


def _cookie() -> str:
    return "__Host-owner" if request.is_secure else "owner"
