"""`people` and `schedule`: who may enter when, and what is held of them."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fpedge.cli.options import PATH, checked_by, json_option, store_option
from fpedge.cli.output import Output, table
from fpedge.cli.place import chosen_store
from fpedge.names import clean_finger, clean_name
from fpedge.private import create_private
from fpedge.schedule import parse_end

if TYPE_CHECKING:
    from fpedge.store import Store

name_argument = click.argument("name", callback=checked_by(clean_name))
until_option = click.option(
    "--until",
    metavar="DATE",
    callback=checked_by(parse_end),
    help="Access ends after this day, or at this time, as '2027-03-31 18:00'.",
)
schedule_option = click.option(
    "--schedule", metavar="NAME", callback=checked_by(clean_name), help="Only in its hours."
)


def _groups(typed: str) -> list[str]:
    from fpedge.store.people import clean_groups

    return clean_groups(typed)


groups_option = click.option(
    "--groups",
    metavar="A,B",
    callback=checked_by(_groups),
    help="In these groups and no others; or `everywhere`, as at first; or `none`.",
)
ROLES = {
    "open": "This finger opens the door.",
    "duress": "This finger opens the door, and silently raises an alarm.",
    "signal": "This finger only raises an event.",
}


def _role_option(role: str) -> Callable[..., Any]:
    check = checked_by(clean_finger)
    return click.option(f"--{role}", metavar="FINGER", callback=check, help=ROLES[role])


@click.group(invoke_without_command=True)
@store_option
@json_option
@click.pass_context
def people(context: click.Context) -> None:
    """List each person's access; or change it, export their data, or erase them from the log."""
    if context.invoked_subcommand is None:
        from fpedge.store.vault import FINGER

        with chosen_store() as store:
            users = {record.user for record in store.records(store.names(FINGER), set())}
            _report(context.obj, store, sorted(users, key=str.casefold))


@people.command("set")
@name_argument
@until_option
@click.option("--no-end", is_flag=True, help="Access does not end.")
@schedule_option
@click.option("--any-hour", is_flag=True, help="No schedule.")
@click.option("--disable/--enable", "--suspend/--resume", "disabled", default=None)
@groups_option
@_role_option("open")
@_role_option("duress")
@_role_option("signal")
@store_option
@json_option
@click.pass_obj
def set_access(out: Output, /, name: str, no_end: bool, any_hour: bool, **given: Any) -> None:
    """Change when NAME may enter, and what their fingers do."""
    from fpedge.workflows.access import Terms, change_access

    roles: dict[str, Any] = {finger: role for role in ROLES if (finger := given.pop(role))}
    limits = {key: value for key, value in given.items() if value is not None}
    cleared = {key: None for key, flag in (("until", no_end), ("schedule", any_hour)) if flag}
    if limits.keys() & cleared or not (limits or cleared or roles):
        raise click.UsageError("Give something to change, and not its opposite too.")
    with chosen_store(write=True) as store:
        change_access(store, name, Terms(limits | cleared, roles))
    with chosen_store() as store:
        _report(out, store, [name])


def _report(out: Output, store: "Store", users: list[str]) -> None:
    from fpedge.store.people import access_of
    from fpedge.workflows.access import describe_access

    found = {user: access_of(store, user) for user in users}
    for user, access in found.items():
        out.result({"user": user, **vars(access)})
    rows = [[user, describe_access(access)] for user, access in found.items()]
    out.text(*table(rows) or ["Nobody is enrolled."])


@people.command("import")
@click.argument("file", type=PATH)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@store_option
@json_option
@click.pass_obj
def import_roster(out: Output, file: Path, dry_run: bool) -> None:
    """Set access from a CSV FILE with the columns name, and groups, until, schedule or suspended.

    An empty cell changes nothing; `none` clears. If any row is wrong, none is applied.
    """
    from fpedge.workflows.access import describe_access
    from fpedge.workflows.roster_sheet import apply_roster, read_roster

    rows = read_roster(file)
    with chosen_store(write=not dry_run) as store:
        changes = apply_roster(store, rows)
    count = 0
    for change in changes:
        if not (change.before and change.after):
            out.result({"user": change.user, "result": "not-enrolled"})
            out.warn(f"{change.user} is not enrolled, and was left out. Check the spelling.")
            continue
        count += (differs := change.before != change.after)
        line = f"{change.user}: {describe_access(change.before)} -> {describe_access(change.after)}"
        result = ("would-change" if dry_run else "changed") if differs else "unchanged"
        out.result({"user": change.user, "result": result, **vars(change.after)}, *[line] * differs)
    out.text(f"{count} of {len(changes)} people {'would change' if dry_run else 'changed'}.")


@people.command()
@name_argument
@click.option("-o", "--output", type=PATH, required=True, help="The new JSON file to write.")
@store_option
@json_option
@click.pass_obj
def export(out: Output, name: str, output: Path) -> None:
    """Write all that the store holds of NAME, templates included, unencrypted."""
    from fpedge.workflows.disclosure import disclose

    with chosen_store(write=True) as store:
        dossier = disclose(store, name)
        with create_private(output, "x") as file:
            json.dump(dossier, file, indent=2)
    out.result({"result": "exported", "file": str(output)}, f"Wrote {output}")


@people.command()
@name_argument
@store_option
@json_option
@click.pass_obj
def erase(out: Output, name: str) -> None:
    """Take NAME out of the log. `fpedge delete` takes out their fingers; run that first."""
    from fpedge.workflows import delete

    with chosen_store(write=True) as store:
        count = delete.erase(store, name)
    out.result({"result": "erased", "entries": count}, f"Erased {name} from {count} entries.")


@click.command()
@click.argument("name", required=False, callback=checked_by(clean_name))
@click.argument("hours", nargs=-1)
@click.option("--delete", is_flag=True, help="Delete the schedule NAME.")
@store_option
@json_option
@click.pass_obj
def schedule(out: Output, name: str | None, hours: tuple[str, ...], delete: bool) -> None:
    """List the schedules, or give NAME its HOURS, in local time.

    For example: fpedge schedule cleaners "mon,thu 08:00-12:00; sat 22:00-02:00"
    """
    from fpedge.workflows import access

    if bool(name) != (delete != bool(hours)) or (delete and hours):
        raise click.UsageError("Give NAME with either HOURS or --delete, or nothing.")
    if name:
        with chosen_store(write=True) as store:
            if delete:
                access.delete_schedule(store, name)
            else:
                access.set_schedule(store, name, " ".join(hours))
    with chosen_store() as store:
        found = access.schedules(store)
    for one, text in found.items():
        out.result({"schedule": one, "hours": text})
    out.text(*table(list(found.items())) or ["There is no schedule."])


@click.command()
@click.argument("name", required=False, callback=checked_by(clean_name))
@click.option(
    "--door", "doors", multiple=True, metavar="NAME", help="Of the site; repeat it for more."
)
@click.option("--every-door", is_flag=True, help="Those that join later, too.")
@schedule_option
@click.option("--delete", is_flag=True, help="Delete the group NAME.")
@store_option
@json_option
@click.pass_obj
def group(
    out: Output,
    name: str | None,
    doors: list[str],
    every_door: bool,
    schedule: str | None,
    delete: bool,
) -> None:
    """List the groups, or say at which doors and in which hours NAME's members may enter."""
    from fpedge.store.people import Group
    from fpedge.workflows import groups

    if bool(doors) + every_door + delete != bool(name) or (schedule and (delete or not name)):
        raise click.UsageError(
            "Give NAME with one of --door, --every-door and --delete, or nothing."
        )
    if name:
        with chosen_store(write=True) as store:
            if delete:
                groups.delete_group(store, name)
            else:
                groups.set_group(store, Group(name, list(map(clean_name, doors)), schedule))
    with chosen_store() as store:
        found = groups.groups(store)
    for one in found:
        out.result({"group": one.name, "doors": one.doors, "schedule": one.schedule})
    out.text(
        *table([[one.name, groups.describe_group(one)] for one in found]) or ["There is no group."]
    )
