"""The pages for groups."""

from flask import abort, render_template, request
from flask import url_for as url
from flask.typing import ResponseReturnValue as Reply

from fpedge.access.description import describe_group
from fpedge.access.model import Group, describe_place
from fpedge.access.names import clean_name
from fpedge.admin import groups as admin
from fpedge.admin.people_search import Query, group_sizes, search_people
from fpedge.admin.places import places
from fpedge.errors import InputError
from fpedge.store import Repository
from fpedge.web.owner import ask, done, location, owner, stale

SHOWN_MEMBERS = 20

owner.add_app_template_filter(describe_place)


@owner.get("/groups")
def groups() -> Reply:
    rules, sizes = location().read(lambda store: (store.rules(), group_sizes(store)))
    return render_template("groups.html", rules=rules, sizes=sizes)


@owner.get("/group")
def group() -> Reply:
    found = _named(request.args["name"]) if "name" in request.args else None
    rules, offered = location().read(lambda store: (store.rules(), places(store)))
    chosen = {door.casefold(): door for door in found.doors} if found else {}
    offered += [door for key, door in chosen.items() if key not in map(str.casefold, offered)]
    members = found and search_people(location(), Query(group=found.name), limit=SHOWN_MEMBERS)
    return render_template(
        "group.html",
        group=found,
        rules=rules,
        places={place: place.casefold() in chosen for place in offered},
        members=members,
    )


@owner.post("/groups")
def save_group() -> Reply:
    form, name = request.form, clean_name(request.form["name"])
    doors = [] if form["where"] == "every" else form.getlist("doors")
    if form["where"] != "every" and not doors:
        raise InputError("no door is ticked. Tick one, or choose every door.")
    if form["where"] == "every" and "doors" in form:
        raise InputError("some doors are ticked, but every door is chosen. Choose one of the two.")

    def check(held: Group | None) -> None:
        if held and "was" not in form:
            raise InputError(f"there is already a group {held.name}. Choose another name.")
        if form.get("was") != (describe_group(held) if held else None):
            raise stale(name)

    schedule, pin, lockdown = form["schedule"] or None, "asks_pin" in form, "lockdown" in form
    effects = admin.set_group(location(), name, doors, schedule, pin, lockdown, check)
    return done(".group", f"Saved {name}: {describe_group(_named(name))}.", *effects, name=name)


@owner.get("/group/delete")
def ask_to_delete_group() -> Reply:
    found = _named(request.args["name"])
    return ask(
        f"Delete the group {found.name}?",
        "Only a group with no members can be deleted. This cannot be undone.",
        button="Delete the group",
        back=url(".group", name=found.name),
        fields={"name": found.name},
    )


@owner.post("/group/delete")
def delete_group() -> Reply:
    admin.delete_group(location(), name := clean_name(request.form["name"]))
    return done(".groups", f"Deleted the group {name}.")


def _named(name: str) -> Group:
    found = location().read(Repository.rules).groups.get(name.casefold())
    return found or abort(404, f"There is no group {name}. It may have been deleted.")
