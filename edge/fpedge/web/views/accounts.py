"""The pages for accounts, and for changing one's own password."""

from flask import abort, g, render_template, request
from flask import url_for as url
from flask.typing import ResponseReturnValue as Reply

from fpedge.admin import accounts as admin
from fpedge.errors import InputError
from fpedge.web.owner import ask, done, for_enrollers, location, owner, shared


@owner.get("/accounts")
def accounts() -> Reply:
    return render_template("accounts.html")


@owner.post("/accounts")
def add_account() -> Reply:
    added = admin.add_account(location(), request.form["name"], _kind(), _new_password())
    return done(".accounts", f"{added.name} can now sign in, as an {added.kind}.")


@owner.get("/account")
def account() -> Reply:
    return render_template("account.html", account=_named(request.args["name"]))


@owner.post("/account/kind")
def change_account_kind() -> Reply:
    name, kind = request.form["name"], _kind()
    if not admin.set_kind(location(), name, kind):
        return done(".accounts", f"Nothing was changed: {name} is already an {kind}.")
    return done(".accounts", f"{name} is now an {kind}, and has to sign in again.")


@owner.post("/account/password")
def reset_password() -> Reply:
    if (name := _named(request.form["name"]).name) == g.session.account.name:
        raise InputError("change your own under “Your password”, which asks for the present one.")
    admin.set_password(location(), name, _new_password())
    return done(".accounts", f"{name} has a new password, and has to sign in again.")


@owner.get("/account/delete")
def ask_to_delete_account() -> Reply:
    name = _named(request.args["name"]).name
    return ask(
        f"Delete the account {name}?",
        "It is signed out everywhere at once. The log keeps what it did.",
        button="Delete the account",
        back=url(".account", name=name),
        fields={"name": name},
    )


@owner.post("/account/delete")
def delete_account() -> Reply:
    gone = admin.delete_account(location(), request.form["name"])
    return done(".accounts", f"Deleted the account {gone.name}.")


@owner.get("/password")
@for_enrollers
def own_password() -> Reply:
    return render_template("password.html")


@owner.post("/password")
@for_enrollers
def change_own_password() -> Reply:
    own, password = g.session.account, _new_password()
    client = request.remote_addr or "", own.key
    if not shared().sessions.is_right(own, request.form["password"], client):
        raise InputError("that is not your present password, so nothing was changed.")
    g.session.account = admin.change_own_password(location(), own, password)
    return done(".more", "Your password is changed. Your other sessions have ended.")


def _named(name: str) -> admin.Account:
    return location().read(lambda store: admin.require_account(store, name))


def _kind() -> admin.AccountKind:
    return next((one for one in admin.KINDS if one == request.form["kind"]), None) or abort(400)


def _new_password() -> str:
    if request.form["new_password"] != request.form["again"]:
        raise InputError("the two new passwords differ, so nothing was changed. Type them again.")
    return request.form["new_password"]
