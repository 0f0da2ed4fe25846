"""One person's pages: add, show, change and delete them, and set their PIN."""

import io
import json
from datetime import UTC, datetime

from flask import abort, g, render_template, request
from flask import url_for as url
from flask.typing import ResponseReturnValue as Reply
from msgspec import UNSET
from msgspec.structs import replace
from PIL import Image

from fpedge.access.description import describe_group
from fpedge.access.model import Person
from fpedge.access.names import clean_name
from fpedge.admin import export
from fpedge.admin import people as admin
from fpedge.admin.changes import Changes
from fpedge.admin.pins import hash_pin
from fpedge.admin.places import door_names
from fpedge.errors import InputError
from fpedge.proxy.glyphs import picture
from fpedge.store import Repository, doors, log, score_trends
from fpedge.web import person_form
from fpedge.web.owner import ask, done, download, for_enrollers, location, owner, say, stale, warn
from fpedge.web.person_form import address
from fpedge.web.wording import counted, finger_name

GONE = "That person is not here. They may have been deleted."

owner.add_app_template_filter(address)
owner.add_app_template_filter(describe_group)


def named(who: str) -> Person:
    return location().read(lambda store: store.find_person(who)) or abort(404, GONE)


def namesakes(name: str) -> list[admin.Profile]:
    def read(store: Repository) -> list[admin.Profile]:
        found = filter(None, map(store.person, store.directory.named(name)))
        return admin.profiles(store, list(found))

    return location().read(read)


def new_limits() -> Changes:
    """A new person's. If a first group was made since the form was loaded, they join none."""
    changes = person_form.read_limits(request.form)
    if changes.groups is UNSET and not location().read(Repository.starting_groups):
        changes = replace(changes, groups=())
    return changes


def warn_of_past_end(changes: Changes) -> None:
    if changes.end and changes.end <= datetime.now(UTC):
        warn("That end is in the past, so they are refused from now on. Check its date.")


@owner.get("/people/new")
@for_enrollers
def new_person() -> Reply:
    return render_template(
        "new_person.html", **person_form.choices(location().read(Repository.rules))
    )


@owner.post("/people/new")
@for_enrollers
def add_person() -> Reply:
    name, changes = clean_name(request.form["name"]), new_limits()
    profile = admin.add_person(location(), name, changes)
    warn_of_past_end(changes)
    added = f"Added {name}. {profile.access}"
    return done(".enrol_form", added, name=address(profile.person.key))


@owner.get("/person")
@for_enrollers
def person() -> Reply:
    def read(store: Repository) -> dict[str, object]:
        found = store.find_person(request.args["name"]) or abort(404, GONE)
        records = store.records_of(found.key)
        trends = {one.finger: score_trends.trend_of(store, one.key) for one in records}
        return person_form.choices(store.rules(), found) | {
            "profile": admin.profiles(store, [found])[0],
            "records": records,
            "struggling": [finger for finger, one in trends.items() if one and one.is_falling],
            "refusal": log.last_refusal(store, found.key),
            "outputs": sorted({*_output_names(store), *found.outputs.values()}),
            "values": person_form.values_of(found),
        }

    return render_template("person.html", **location().read(read))


@owner.get("/proxy")
@for_enrollers
def proxy() -> Reply:
    record = location().read(lambda store: store.record(request.args["key"])) or abort(404)
    Image.fromarray(picture(record.proxy)).convert("1").save(png := io.BytesIO(), "PNG")
    return png.getvalue(), {"Content-Type": "image/png"}


@owner.post("/person")
@for_enrollers
def change_person() -> Reply:
    changes, check = person_form.read_edits(request.form)
    profile = admin.change_person(location(), request.form["name"], changes, check)
    warn_of_past_end(changes)
    said = "Nothing was edited, so nothing has changed." if changes == Changes() else "Saved."
    return _to_page(profile, said)


@owner.post("/person/suspension")
@for_enrollers
def suspend_person() -> Reply:
    return change_person()


@owner.post("/person/pin")
@for_enrollers
def set_pin() -> Reply:
    if request.form["pin"] != request.form["again"]:
        raise InputError("the two PINs differ, so nothing was saved. Type them again.")
    changes = Changes(pin=hash_pin(request.form["pin"]))
    profile = admin.change_person(location(), request.form["name"], changes)
    return _to_page(profile, f"{profile.person.name} has a new PIN.")


@owner.post("/person/pin/entry")
@for_enrollers
def set_pin_entry() -> Reply:
    wanted = request.form["allowed"] == "yes"

    def check(found: Person) -> None:
        if wanted and (found.member_id or "") != request.form["number"]:
            raise stale(found.name)

    changes = Changes(pin_entry=wanted)
    return _to_page(admin.change_person(location(), request.form["name"], changes, check), "Saved.")


@owner.get("/person/pin/delete")
@for_enrollers
def ask_to_delete_pin() -> Reply:
    found = named(request.args["name"])
    return ask(
        f"Delete the PIN of {found.name}?",
        "Wherever a PIN is asked for, they are refused until they have a new one.",
        button="Delete the PIN",
        back=url(".person", name=address(found.key)),
        fields={"name": address(found.key)},
    )


@owner.post("/person/pin/delete")
@for_enrollers
def delete_pin() -> Reply:
    profile = admin.change_person(location(), request.form["name"], Changes(pin=None))
    return _to_page(profile, f"Deleted the PIN of {profile.person.name}.")


@owner.get("/person/delete")
@for_enrollers
def ask_to_delete_person() -> Reply:
    found = named(request.args["name"])
    back, fields = url(".person", name=address(found.key)), {"name": address(found.key)}
    if finger := request.args.get("finger"):
        return ask(
            f"Delete the {finger_name(finger)} finger of {found.name}?",
            "It opens nothing from then on, and can only be enrolled anew. Their limits, their "
            "other fingers and their entries in the log stay.",
            button="Delete the finger",
            back=back,
            fields=fields | {"finger": finger},
        )
    fingers = location().read(lambda store: store.fingers_of(found.key))
    return ask(
        f"Delete {found.name}?",
        f"Their limits and {counted(len(fingers), 'finger')} are deleted for good. Their entries "
        "stay in the log. To keep them out for a while, suspend them instead.",
        button=f"Delete {found.name}",
        back=back,
        fields=fields,
    )


@owner.post("/person/delete")
@for_enrollers
def delete_person() -> Reply:
    if finger := request.form.get("finger"):
        profile = admin.delete_finger(location(), request.form["name"], finger)
        return _to_page(profile, f"Deleted the {finger_name(finger)} of {profile.person.name}.")
    name = admin.delete_person(location(), request.form["name"])[0].name
    said = f"Deleted {name}, who may no longer enter. Their entries stay in the log."
    return done(".people", said, **g.session.people_query)


@owner.post("/person/export")
def export_person() -> Reply:
    held = export.export_person(location(), request.form["name"], templates=False)
    say(f"Downloaded all that the door holds of {held['user']}, but for templates.")
    return download([json.dumps(held, indent=2).encode()], "person.json")


def _output_names(store: Repository) -> list[str]:
    keys = map(doors.key_of, door_names(store))
    return [output.name for key in keys for output in doors.outputs_of(store, key)]


def _to_page(profile: admin.Profile, said: str) -> Reply:
    return done(".person", f"{said} {profile.access}", name=address(profile.person.key))
