"""The page for the tokens with which programs use the HTTP API."""

from flask import abort, render_template, request
from flask import url_for as url
from flask.typing import ResponseReturnValue as Reply

from fpedge.admin import tokens as admin
from fpedge.web.owner import ask, done, location, owner

SCOPES: dict[admin.Scope, str] = {
    "read": "Reads people, the log and the door's state.",
    "people": "Reads, and also adds, changes and enrols people.",
    "door": "Reads, and also opens the door and changes its mode.",
}


@owner.get("/tokens")
def tokens() -> Reply:
    return render_template("tokens.html", tokens=admin.list_tokens(location()), scopes=SCOPES)


@owner.post("/tokens")
def add_token() -> Reply:
    scope = next((one for one in SCOPES if one == request.form["scope"]), None) or abort(400)
    made, secret = admin.add_token(location(), request.form["name"], scope)
    return render_template("token_made.html", made=made, secret=secret)


@owner.get("/token/delete")
def ask_to_delete_token() -> Reply:
    name = request.args["name"]
    return ask(
        f"Delete the token {name}?",
        "Whatever uses it is refused from then on. It cannot be brought back.",
        button="Delete the token",
        back=url(".tokens"),
        fields={"name": name},
    )


@owner.post("/token/delete")
def delete_token() -> Reply:
    gone = admin.delete_token(location(), request.form["name"])
    return done(".tokens", f"Deleted the token {gone.name}.")
