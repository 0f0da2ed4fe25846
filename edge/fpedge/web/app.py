"""The application behind the display and the owner's view."""

from collections.abc import Collection

from flask import Flask, redirect, render_template
from flask.typing import ResponseReturnValue as Reply
from werkzeug.exceptions import HTTPException

from fpedge.access.events import Kind
from fpedge.errors import EnrolmentError, InputError, explain
from fpedge.web import display_views, door_views, guard, people_views  # noqa: F401  (they add their routes)
from fpedge.web.owner import Shared, owner

LARGEST_REQUEST = 1 << 15


def make_app(shared: Shared, names: Collection[str], display: bool) -> Flask:
    app, service = Flask(__package__), shared.service
    app.extensions["fpedge"] = shared
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST
    app.jinja_env.globals.update(service=service, shared=shared, events=list(Kind))
    app.before_request(lambda: guard.require_own_site(names))
    app.after_request(guard.add_headers)
    app.register_blueprint(owner)

    if display:
        app.register_blueprint(display_views.display)
    else:
        app.add_url_rule("/", "home", lambda: redirect("/owner/"))

    @app.errorhandler(Exception)
    def failure(error: Exception) -> Reply:
        if isinstance(error, HTTPException):
            return render_template("error.html", message=error.description), error.code or 500
        status = 400 if isinstance(error, InputError | EnrolmentError) else 500
        return render_template("error.html", message=explain(error)), status

    return app
