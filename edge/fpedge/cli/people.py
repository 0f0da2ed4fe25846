"""`people` and `delete`: who may enter when, and what is held of them."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fpedge.access.names import clean_name
from fpedge.cli.limit_options import ROLES, change_options, changes_in, options
from fpedge.cli.location import chosen_location, chosen_paths
from fpedge.cli.options import PATH, checked_by, json_option, name_argument, store_option
from fpedge.cli.output import Output, table
from fpedge.cli.pin_input import read_pin
from fpedge.cli.roster import import_roster
from fpedge.errors import InputError
from fpedge.recognition.finger_names import clean_finger
from fpedge.system.private_files import create_private

if TYPE_CHECKING:
    from fpedge.admin.people import Profile

role_options = options(
    *(
        click.option(f"--{role}", metavar="FINGER", callback=checked_by(clean_finger), help=text)
        for role, text in ROLES.items()
    )
)


pin_options = options(
    click.option(
        "--pin/--no-pin", default=None, help="Type a new PIN, or send it on standard input."
    ),
    click.option(
        "--pin-entry/--no-pin-entry",
        default=None,
        help="Their id and PIN let them in, with no finger.",
    ),
)
ANY_ARGUMENTS = {"allow_extra_args": True}  # click's own error would repeat a PIN among them


def _outputs(given: tuple[str, ...]) -> dict[str, str | None] | None:
    if not all("=" in one for one in given):
        raise InputError("write it as FINGER=OUTPUT, such as left-index=garage.")
    pairs = (one.partition("=")[::2] for one in given)
    return {clean_finger(finger): name.strip() or None for finger, name in pairs} or None


@click.group(invoke_without_command=True, commands=[import_roster])
@click.option("--falling", is_flag=True, help="Only fingers whose scores are falling at this door.")
@store_option
@json_option
@click.pass_context
def people(context: click.Context, falling: bool) -> None:
    """List everyone; or add, change, export or erase someone.

    Where a NAME is due, id:ID names a person too.
    """
    if context.invoked_subcommand is None:
        (_list_falling if falling else _list)(context.obj)


def _list_falling(out: Output) -> None:
    from fpedge.store import score_trends

    with chosen_location().open() as store:
        found = [(store.person(key), finger) for key, finger in score_trends.falling(store)]
    rows = [[person.name, person.id, finger] for person, finger in found if person]
    for row in rows:
        out.result(dict(zip(("user", "id", "finger"), row, strict=True)))
    if rows:
        advice = "Enrol each again with --replace, or add another finger."
        out.text(*table([["NAME", "ID", "FINGER"], *rows]), advice)
    else:
        out.text("Nobody's scores are falling.")


def _list(out: Output) -> None:
    from fpedge.access.dates import describe_time
    from fpedge.access.description import list_limits
    from fpedge.admin.people import profiles
    from fpedge.admin.site import site_problems

    with chosen_location().open() as store:
        found, problems = profiles(store, store.people()), site_problems(store)
    rows: list[list[object]] = [["NAME", "ACCESS", "ID", "FINGERS", "LAST SEEN"]]
    for one in found:
        if out.as_json:
            out.result(one.fields())
            continue
        person, seen = one.person, describe_time(one.last_seen) if one.last_seen else ""
        rows.append([person.name, list_limits(person), person.id, len(one.fingers), seen])
    out.text(*(table(rows) if found else ["Nobody is enrolled."]))
    for problem in problems:
        out.warn(problem)
    store.require_whole()


@people.command(context_settings=ANY_ARGUMENTS)
@name_argument
@change_options
@pin_options
@store_option
@json_option
@click.pass_obj
def add(out: Output, /, name: str, **given: Any) -> None:
    """Add NAME, before any finger. Once there are groups, they start in none."""
    from fpedge.admin.people import add_person

    changes = changes_in(_with_pin(given))
    _report(out, add_person(chosen_location(create=True), name, changes))


@people.command("set", context_settings=ANY_ARGUMENTS)
@name_argument
@change_options
@role_options
@pin_options
@click.option(
    "--output",
    "outputs",
    metavar="FINGER=OUTPUT",
    multiple=True,
    callback=checked_by(_outputs),
    help="This finger opens that output. With nothing after the =, it opens its reader's.",
)
@store_option
@json_option
@click.pass_obj
def set_limits(out: Output, /, name: str, **given: Any) -> None:
    """Change when NAME may enter, and what their fingers do. What is not given stays."""
    from fpedge.admin.changes import Changes
    from fpedge.admin.people import change_person

    asked = [(finger, role) for role in ROLES if (finger := given.pop(role))]
    changes = changes_in(_with_pin(given) | {"roles": dict(asked)})
    if changes == Changes() or len(asked) > len(changes.roles):
        raise click.UsageError("Give something to change, and not its opposite too.")
    if changes.outputs:
        from fpedge.door.requests import learn_outputs

        learn_outputs(chosen_location(), chosen_paths())
    _report(out, change_person(chosen_location(), name, changes))


def _with_pin(given: dict[str, Any]) -> dict[str, Any]:
    """The options, with the hash of a PIN if one is to be set."""
    from fpedge.admin.pins import hash_pin

    if click.get_current_context().args:
        raise click.UsageError(
            "Give one NAME, in quotes if it has a space. A PIN is never an argument: --pin asks."
        )
    wanted = given.pop("pin")
    if wanted:
        return given | {"pin": hash_pin(read_pin("The new PIN", twice=True))}
    return given | {"no_pin": wanted is False}


@people.command()
@click.argument("old", callback=checked_by(clean_name))
@click.argument("new", callback=checked_by(clean_name))
@store_option
@json_option
@click.pass_obj
def rename(out: Output, old: str, new: str) -> None:
    """Give OLD the name NEW. Their fingers, limits and entries in the log follow."""
    from fpedge.admin.changes import Changes
    from fpedge.admin.people import change_person

    _report(out, change_person(chosen_location(), old, Changes(name=new)))


def _report(out: Output, profile: Profile) -> None:
    out.result(profile.fields(), profile.access)


@people.command()
@name_argument
@click.option("-o", "--output", type=PATH, required=True, help="The new JSON file to write.")
@store_option
@json_option
@click.pass_obj
def export(out: Output, name: str, output: Path) -> None:
    """Write all that the store holds of NAME, templates included, unencrypted."""
    from fpedge.admin.export import export_person

    if output.exists():  # before the log says that it was written
        raise InputError(f"{output} exists. Name a new file.")
    held = export_person(chosen_location(), name)
    with create_private(output, "x") as file:
        json.dump(held, file, indent=2)
    out.result({"result": "exported", "file": str(output)}, f"Wrote {output}")
    if away := held["log_lacks"]:
        out.warn(
            f"it lacks their entries at {', '.join(away)}. Export there too, or at a desk that "
            "reaches them."
        )


@people.command()
@name_argument
@store_option
@json_option
@click.pass_obj
def erase(out: Output, name: str) -> None:
    """Take NAME out of the log. `fpedge delete` takes out the person; run that first."""
    from fpedge.admin import people as admin

    count = admin.erase(chosen_location(), name)
    out.result({"result": "erased", "entries": count}, f"Erased {name} from {count} entries.")


@click.command()
@click.argument("name", required=False, callback=checked_by(clean_name))
@click.option("-f", "--finger", callback=checked_by(clean_finger), help="Only this finger.")
@click.option("--damaged", is_flag=True, help="Delete the records that cannot be read, not NAME.")
@store_option
@json_option
@click.pass_obj
def delete(out: Output, name: str | None, finger: str | None, damaged: bool) -> None:
    """Delete NAME, with every finger and limit. With -f, the person and their limits stay."""
    from fpedge.admin.people import delete_finger, delete_person

    if damaged == bool(name):
        raise click.UsageError("Give either NAME or --damaged.")
    if not name:
        from fpedge.admin.repair import delete_damaged

        count, notes = delete_damaged(chosen_location())
        lines = [f"Deleted {count} damaged record(s).", *notes]
    elif finger:
        profile, count = delete_finger(chosen_location(), name, finger), 1
        lines = [f"Deleted the {finger} of {profile.person.name}.", profile.access]
    else:
        person, count = delete_person(chosen_location(), name)
        lines = [f"Deleted {person.name}, with {count} finger(s). They may no longer enter."]
    out.result({"result": "deleted", "user": name, "records": count, "notes": lines[1:]}, *lines)
