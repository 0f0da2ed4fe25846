"""A person's form. It carries what it showed, so that saving changes only what was edited."""

from collections.abc import Callable, Iterable
from typing import Any, get_args

import msgspec
from flask import abort
from werkzeug.datastructures import MultiDict

from fpedge.access.dates import describe_end, describe_start, parse_end, parse_start
from fpedge.access.model import EVERYWHERE, Person, Role, Rules, generated_id
from fpedge.access.names import BY_ID, clean_groups, clean_name
from fpedge.admin.changes import Changes
from fpedge.errors import InputError
from fpedge.recognition.finger_names import FINGERS
from fpedge.web.owner import stale

Values = dict[str, str]  # by the field's name in the form
Form = MultiDict[str, str]

TEXTS: dict[str, tuple[str, Callable[[str], Any]]] = {  # what each sets; an empty one clears it
    "member_id": ("member_id", clean_name),
    "from": ("start", parse_start),
    "until": ("end", parse_end),
    "schedule": ("schedule", clean_name),
}
OUTPUTS = {f"output-{finger}": finger for finger in FINGERS}


def address(key: str) -> str:
    """What a link or a form calls someone. A name or a member id may become another's."""
    return BY_ID + generated_id(key)


def values_of(person: Person) -> Values:
    values = {
        "label": person.name,
        "member_id": person.member_id or "",
        "from": describe_start(person.start) if person.start else "",
        "until": describe_end(person.end) if person.end else "",
        "schedule": person.schedule or "",
        "groups": ",".join(person.groups),
        "disabled": ",".join(sorted(person.suspensions)),
    }
    values |= {finger: person.credential(finger).role for finger in FINGERS}
    return values | {key: person.outputs.get(finger, "") for key, finger in OUTPUTS.items()}


def choices(rules: Rules, person: Person | None = None) -> dict[str, Any]:
    """Groups by key, and schedules. One that the person has is offered even if it is gone."""
    groups = {key: group.name for key, group in rules.groups.items()}
    schedules = {key: schedule.name for key, schedule in rules.schedules.items()}
    if person:
        groups |= {key: key for key in person.groups if key not in groups}
        if person.schedule:
            schedules[person.schedule.casefold()] = person.schedule
    if rules.groups or (person and person.groups != (EVERYWHERE,)):
        groups[EVERYWHERE] = "Everywhere"
    else:
        groups = {}
    return {"groups": groups, "schedules": list(schedules.values()), "rules": rules}


def read_limits(form: Form) -> Changes:
    """Those of a new person."""
    sent = _sent(form, TEXTS)
    fields = _texts(sent, [key for key in sent if sent[key]])
    if "groups" in form:
        fields["groups"] = _ticked(form)
    return Changes(**fields)


def read_edits(form: Form) -> tuple[Changes, Callable[[Person], None]]:
    """What was edited, and a check that nobody else has changed those fields since."""
    try:
        shown = msgspec.json.decode(form.get("was", ""), type=Values)
    except msgspec.DecodeError:
        raise InputError("this form is out of date, so nothing was saved. Load it again.") from None
    sent = _sent(form, ("label", *TEXTS, *FINGERS, *OUTPUTS))
    if "groups" in form:
        sent["groups"] = ",".join(_ticked(form))
    if ("disabled" in form) != bool(shown.get("disabled")):
        sent["disabled"] = "hand" if "disabled" in form else ""
    edited = [key for key, text in sent.items() if text != shown.get(key)]

    fields = _texts(sent, [key for key in edited if key in TEXTS])
    fields["roles"] = {key: _role(sent[key]) for key in edited if key in FINGERS}
    fields["outputs"] = {OUTPUTS[key]: sent[key] or None for key in edited if key in OUTPUTS}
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
            raise stale(person.name)

    return Changes(**fields), check


def _sent(form: Form, keys: Iterable[str]) -> Values:
    """Those fields. A date's optional time, which has a field of its own, is joined to it."""
    sent = {key: form[key] for key in keys if key in form}
    for key in ("from", "until"):
        if time := form.get(f"{key}_time"):
            if not sent.get(key):
                raise InputError(f"the time {time[:8]} has no day. Give it one, or clear it too.")
            sent[key] += f" {time}"
    return sent


def _texts(sent: Values, keys: Iterable[str]) -> dict[str, Any]:
    return {TEXTS[key][0]: TEXTS[key][1](sent[key]) if sent[key] else None for key in keys}


def _ticked(form: Form) -> tuple[str, ...]:
    return clean_groups(",".join(form.getlist("groups")))


def _role(text: str) -> Any:
    return text if text in get_args(Role) else abort(400)
