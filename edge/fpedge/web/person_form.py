"""A person's form. It carries what it showed, so that saving changes only what was edited."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, get_args

import msgspec
from flask import abort
from werkzeug.datastructures import MultiDict

from fpedge.access.dates import local, parse_end, parse_start
from fpedge.access.model import Person, Role
from fpedge.access.names import clean_groups, clean_name
from fpedge.admin.changes import Changes
from fpedge.errors import InputError
from fpedge.recognition.finger_names import FINGERS

Values = dict[str, str]  # by the field's name in the form
Form = MultiDict[str, str]

TEXTS: dict[str, tuple[str, Callable[[str], Any]]] = {  # what each sets; an empty one clears it
    "member_id": ("member_id", clean_name),
    "from": ("start", parse_start),
    "until": ("end", parse_end),
    "schedule": ("schedule", clean_name),
}


def values_of(person: Person) -> Values:
    return {
        "label": person.name,
        "member_id": person.member_id or "",
        "from": _on_the_wall(person.start),
        "until": _on_the_wall(person.end),
        "schedule": person.schedule or "",
        "groups": ",".join(person.groups),
        "disabled": ",".join(sorted(person.suspensions)),
    } | {finger: person.credential(finger).role for finger in FINGERS}


def read_limits(form: Form) -> Changes:
    """Those of a new person."""
    fields = _texts(form, [key for key in TEXTS if form.get(key)])
    if "groups" in form:
        fields["groups"] = _ticked(form)
    return Changes(**fields)


def read_edits(form: Form) -> tuple[Changes, Callable[[Person], None]]:
    """What was edited, and a check that nobody else has changed those fields since."""
    try:
        shown = msgspec.json.decode(form.get("was", ""), type=Values)
    except msgspec.DecodeError:
        raise InputError("this form is out of date, so nothing was saved. Load it again.") from None
    sent = {key: form[key] for key in ("label", *TEXTS, *FINGERS) if key in form}
    if "groups" in form:
        sent["groups"] = ",".join(_ticked(form))
    if ("disabled" in form) != bool(shown.get("disabled")):
        sent["disabled"] = "hand" if "disabled" in form else ""
    edited = [key for key, text in sent.items() if text != shown.get(key)]

    fields = _texts(form, [key for key in edited if key in TEXTS])
    fields["roles"] = {key: _role(sent[key]) for key in edited if key in FINGERS}
    if "label" in edited:
        fields["name"] = clean_name(sent["label"])
    if "groups" in edited:
        fields["groups"] = _ticked(form)
    if "disabled" in edited:
        fields["suspended"] = "disabled" in form

    def check(person: Person) -> None:
        now = values_of(person)
        # A form with no edit is saved to confirm what it shows, so all of that must still hold.
        if any(now[key] != shown.get(key) for key in edited or now):
            raise InputError(
                f"{person.name} was changed since this form was loaded, so nothing was saved. "
                "Load it again."
            )

    return Changes(**fields), check


def _texts(form: Form, keys: Iterable[str]) -> dict[str, Any]:
    return {TEXTS[key][0]: TEXTS[key][1](form[key]) if form[key] else None for key in keys}


def _ticked(form: Form) -> tuple[str, ...]:
    return clean_groups(",".join(form.getlist("groups")))


def _role(text: str) -> Any:
    return text if text in get_args(Role) else abort(400)


def _on_the_wall(moment: datetime | None) -> str:
    """As a `datetime-local` field holds it. Browsers blank a year of under four digits."""
    return local(moment).replace(tzinfo=None).isoformat(timespec="minutes") if moment else ""
