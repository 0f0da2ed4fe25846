"""The application behind the display and the owner's view."""

from collections.abc import Collection

from flask import Flask, Response, redirect, render_template, request
from flask.typing import ResponseReturnValue as Reply
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from fpedge.errors import (
    BusyError,
    EnrolmentError,
    ForbiddenError,
    InputError,
    RefusedError,
    explain,
)
from fpedge.web import display_views, guard, views, wording  # noqa: F401  (views adds the routes)
from fpedge.web.owner import LARGEST_UPLOAD, Shared, owner

__all__ = ["LARGEST_REQUEST", "LARGEST_UPLOAD", "make_app"]

LARGEST_REQUEST = 1 << 15
STATUSES = {
    InputError: 400,
    EnrolmentError: 400,
    ForbiddenError: 403,
    RefusedError: 409,
    BusyError: 503,
}
TOO_LARGE = f"That is too large, so nothing was changed. A file may have {LARGEST_UPLOAD >> 20} MB."


def make_app(shared: Shared, names: Collection[str], display: bool) -> Flask:
    app = Flask(__package__)
    app.extensions["fpedge"] = shared
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST
    app.jinja_env.globals.update(service=shared.service, shared=shared)
    app.jinja_env.filters.update({one.__name__: one for one in wording.FILTERS})
    app.before_request(lambda: guard.require_own_site(names))
    app.after_request(guard.add_headers)
    app.after_request(_hand_redirect_to_script)
    app.register_error_handler(Exception, _failure)
    app.register_blueprint(owner)
    if display:
        app.register_blueprint(display_views.display)
    else:
        app.add_url_rule("/", "home", lambda: redirect("/owner/"))
    return app


def _failure(error: Exception) -> Reply:
    if isinstance(error, RequestEntityTooLarge):
        message, status = TOO_LARGE, 413
    elif isinstance(error, HTTPException):
        message, status = error.description or error.name, error.code or 500
    else:
        message = wording.plain(explain(error))
        status = next((code for kind, code in STATUSES.items() if isinstance(error, kind)), 500)
    if "X-Script" in request.headers:  # it goes into the form, which keeps what was typed
        return {"problem": message}, status
    return render_template("error.html", message=message), status


def _hand_redirect_to_script(response: Response) -> Response:
    """`fetch` would follow it unseen, and so use up the next page's notices."""
    if response.status_code == 303 and "X-Script" in request.headers:
        response.status_code = 204
    return response
