"""Signing in and out, and the check that stands before every other page."""

import time
from contextlib import suppress

from flask import abort, g, redirect, render_template, request
from flask import url_for as url
from flask.typing import ResponseReturnValue as Reply

from fpedge.access.names import LONGEST_NAME, clean_name, fold_name
from fpedge.admin.accounts import FIRST, Account, accounts_in, renew_hash
from fpedge.errors import StoreError
from fpedge.store import Location
from fpedge.web import guard
from fpedge.web.owner import (
    LARGEST_UPLOAD,
    OPEN_TO_ENROLLERS,
    done,
    for_enrollers,
    is_poll,
    owner,
    shared,
)
from fpedge.web.sessions import Notice, Session, Unsaved

UNSAVED = "unsaved"  # a cookie: a form was sent with no open session
NOTHING_TO_SAVE = ("owner.logout", "owner.cancel_enrolment")
UPLOADS = ("owner.plan_roster", "owner.import_holidays")
SECRETS = {"password", "new_password", "pin", "phrase"}  # a form with one of these is never kept


@owner.before_request
def require_login() -> Reply | None:
    state = shared()
    g.accounts = state.remembered(_accounts) if is_poll() else _accounts(state.service.location)
    session = state.sessions.find(request.cookies.get(_cookie(), ""))
    is_open = session and session.is_open(g.accounts)
    if request.endpoint == "owner.login":
        return redirect(url(".home"), 303) if is_open and request.method != "POST" else None
    if not (session and is_open):
        return _to_login(session)
    g.session = session
    if not is_poll():  # or a phone that lies on a table would stay signed in
        session.used = time.monotonic()
    if not (session.account.is_owner or request.endpoint in OPEN_TO_ENROLLERS):
        abort(403, "Only an owner may do that. Nothing was changed.")
    if request.endpoint in UPLOADS:
        request.max_content_length = request.max_form_memory_size = LARGEST_UPLOAD
    if request.method == "POST" and not guard.has_token(session.token):
        abort(403, "This form is out of date, so nothing was saved. Load its page again.")
    return None


@owner.route("/login", methods=["GET", "POST"])
def login() -> Reply:
    unsaved, sessions = UNSAVED in request.cookies, shared().sessions
    if request.method != "POST" or not g.accounts:
        return render_template(
            "login.html", unsaved=unsaved, had_session=_cookie() in request.cookies
        )
    typed = request.form.get("account", "").strip()[:LONGEST_NAME]
    account = g.accounts.get(key := fold_name(clean_name(typed or FIRST)))
    if not sessions.is_right(account, request.form["password"], (request.remote_addr or "", key)):
        return render_template("login.html", unsaved=unsaved, wrong=True), 403
    with suppress(StoreError, OSError):  # a full disk must not shut the owner out
        account = renew_hash(shared().service.location, account, request.form["password"])
    earlier = sessions.close(request.cookies.get(_cookie(), ""))
    cookie, session = sessions.open(account)
    if earlier and earlier.account == account:
        session.unsaved = earlier.unsaved
    if unsaved and not session.unsaved:
        session.notices.append(
            Notice(["Your last change was not saved. Make it again."], "warning")
        )
    response = redirect(url(".offer_unsaved" if session.unsaved else ".home"), 303)
    response.set_cookie(
        _cookie(), cookie, secure=request.is_secure, httponly=True, samesite="Strict"
    )
    if unsaved:
        response.delete_cookie(UNSAVED)
    return response


@owner.get("/unsaved")
@for_enrollers
def offer_unsaved() -> Reply:
    unsaved, g.session.unsaved = g.session.unsaved, None
    return render_template("unsaved.html", unsaved=unsaved) if unsaved else done(".home")


@owner.post("/logout")
@for_enrollers
def logout() -> Reply:
    if (enrolling := shared().enrolments.under_way()) and enrolling.starter is g.session:
        enrolling.cancel()
    shared().sessions.close(request.cookies[_cookie()])
    response = redirect(url(".login", out=1), 303)
    response.delete_cookie(_cookie(), secure=request.is_secure)
    return response


def _accounts(location: Location) -> dict[str, Account]:
    return location.read(accounts_in)


def _to_login(ended: Session | None) -> Reply:
    response = redirect(url(".login"), 303)
    if request.method == "POST" and request.endpoint not in NOTHING_TO_SAVE:
        response.set_cookie(UNSAVED, "1", httponly=True, samesite="Strict")
        if ended:
            ended.unsaved = _worth_keeping(ended)
    return response


def _worth_keeping(ended: Session) -> Unsaved | None:
    # After a new password, the form may be that of whoever knew the old one.
    if request.endpoint in UPLOADS or not ended.is_current(g.accounts):
        return None
    if not guard.has_token(ended.token) or SECRETS & request.form.keys():
        return None
    return Unsaved(
        request.path, [one for one in request.form.items(multi=True) if one[0] != "token"]
    )


def _cookie() -> str:
    return "__Host-owner" if request.is_secure else "owner"
