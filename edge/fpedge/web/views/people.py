"""The list of people: a search with filters and pages, and changes to many at once."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from flask import g, render_template, request
from flask import url_for as url
from flask.typing import ResponseReturnValue as Reply

from fpedge.access.dates import describe_end, parse_end
from fpedge.access.decision import has_expired
from fpedge.access.names import clean_name
from fpedge.admin import people as admin
from fpedge.admin.changes import Changes
from fpedge.admin.people_search import Query, matching, search_people
from fpedge.errors import InputError
from fpedge.store import Repository
from fpedge.web import person_form
from fpedge.web.attention import SOON
from fpedge.web.owner import ask, done, for_enrollers, location, owner
from fpedge.web.person_form import address
from fpedge.web.views.person import warn_of_past_end
from fpedge.web.wording import counted

PAGE, MOST_NAMED = 30, 10
SEARCH = ("find", "show", "group", "schedule", "page")
SHOWN = {
    "active": ("Not suspended or ended", Query(suspended=False, expired=False)),
    "suspended": ("Suspended", Query(suspended=True)),
    "ending": ("Ending within a week", Query(ends_within=SOON)),
    "ended": ("Ended", Query(expired=True)),
    "no-finger": ("With no finger", Query(has_finger=False)),
}

owner.add_app_template_global(has_expired)
owner.add_app_template_filter(describe_end)


class Action(NamedTuple):
    """A change to many. Its two texts have `{}` in place of the people."""

    question: str
    result: str
    changes: Changes | None  # None deletes them
    detail: str = ""  # follows either text; it may hold anything that was typed


@owner.get("/people")
@for_enrollers
def people() -> Reply:
    search = g.session.people_query = _search(request.args)
    page = max(request.args.get("page", 1, int), 1)
    profiles, total = search_people(location(), _query(search), (page - 1) * PAGE, PAGE)
    if page > (pages := max(-(-total // PAGE), 1)):
        return done(".people", **search | {"page": str(pages)})
    rules, now = location().read(lambda store: (store.rules(), store.now))
    return render_template(
        "people.html",
        profiles=profiles,
        total=total,
        page=page,
        pages=pages,
        search=search,
        shown={key: label for key, (label, _) in SHOWN.items()},
        now=now,
        **person_form.choices(rules),
    )


@owner.post("/people")
@for_enrollers
def change_people() -> Reply:
    """It asks first. The answer holds only for the very people whom the question named."""
    form, search = request.form, _search(request.form)
    action, chosen = _action(form.get("action", "")), location().read(_chosen)
    if not chosen:
        raise InputError("nobody is ticked, so nothing was changed. Tick some people first.")
    digest = hashlib.sha256(" ".join(sorted(chosen)).encode()).hexdigest()
    names = list(chosen.values())
    whom = names[0] if len(names) == 1 else counted(len(names), "person", "people")
    if "confirmed" not in form:
        rest = f", and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
        lines = [f"That is {', '.join(names[:MOST_NAMED])}{rest}."] if len(names) > 1 else []
        if not action.changes:
            lines.append("Their fingers and limits are deleted for good.")
        return ask(
            f"{action.question.format(whom)}{action.detail}?",
            *lines,
            button="Make the change" if action.changes else f"Delete {whom}",
            back=url(".people", **search),
            fields={
                key: ",".join(form.getlist(key)) for key in form if key not in ("token", "about")
            }
            | {"confirmed": digest},
        )
    if form["confirmed"] != digest:
        raise InputError(
            "those people are no longer the same, so nothing was changed. Start again."
        )
    if action.changes:
        admin.change_people(location(), list(map(address, chosen)), action.changes)
        warn_of_past_end(action.changes)
    else:
        admin.delete_people(location(), list(map(address, chosen)))
    return done(".people", f"{action.result.format(whom)}{action.detail}.", **search)


def _search(given: Mapping[str, str]) -> dict[str, Any]:
    return {key: text[:200] for key in SEARCH if (text := given.get(key, "").strip())}


def _query(search: Mapping[str, str]) -> Query:
    if "show" in search and search["show"] not in SHOWN:
        raise InputError("there is no such filter. Choose one from the list.")
    base = SHOWN[search["show"]][1] if "show" in search else Query()
    text, group, schedule = search.get("find", ""), search.get("group"), search.get("schedule")
    return replace(base, text=text, group=group, schedule=schedule)


def _chosen(store: Repository) -> dict[str, str]:
    """By key, the names of those who are ticked, or of all who match."""
    if "all" in request.form:
        keys = matching(store, _query(_search(request.form)))
    else:
        keys = ",".join(request.form.getlist("who")).split(",")
    return {key: label.name for key in keys if (label := store.directory.label(key))}


def _action(chosen: str) -> Action:
    match chosen.split(":", 1):
        case ["suspend"]:
            return Action("Suspend {}", "Suspended {}", Changes(suspended=True))
        case ["resume"]:
            changes = Changes(suspended=False)
            return Action("End any suspension of {}", "Ended any suspension of {}", changes)
        case ["join", group]:
            changes = Changes(add_groups=(group.casefold(),))
            return Action("Add {}", "Added {}", changes, f" to {group}")
        case ["leave", group]:
            changes = Changes(remove_groups=(group.casefold(),))
            return Action("Take {}", "Took {}", changes, f" out of {group}")
        case ["schedule", name]:
            changes = Changes(schedule=clean_name(name))
            return Action("Put {}", "Put {}", changes, f" on the schedule {name}")
        case ["no-schedule"]:
            return Action("Take {}", "Took {}", Changes(schedule=None), " off their own schedule")
        case ["end"]:
            if not request.form.get("until"):
                raise InputError("choose the last day too.")
            end = parse_end(request.form["until"])
            words, detail = "Set the last day of {}", f" to {describe_end(end)}"
            return Action(words, words, Changes(end=end), detail)
        case ["no-end"]:
            return Action(
                "Remove the last day of {}", "Removed the last day of {}", Changes(end=None)
            )
        case ["delete"]:
            return Action("Delete {}", "Deleted {}", None)
    raise InputError("choose what to do with them.")
