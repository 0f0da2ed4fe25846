"""The doors and outputs that an owner can name."""

from fpedge.access.model import describe_place, place_of
from fpedge.errors import InputError
from fpedge.store import Repository, doors
from fpedge.store.settings import STANDING


def door_names(store: Repository) -> list[str]:
    """Those of a site's doors. A door that is in no site has one of its own, usually empty."""
    if not (standing := store.setting(STANDING)).in_site:
        return [standing.door]
    from fpedge.sync.membership import Membership

    members = Membership.required(store).member_list.terms.members.values()
    return sorted(member.name for member in members if not member.desk)


def places(store: Repository) -> list[str]:
    """Every output of every door, as groups name them."""
    return [place_of(*one) for one in _outputs(store)]


def find_door(store: Repository, typed: str | None) -> str:
    """The door of that name; with none, this one."""
    standing, names = store.setting(STANDING), door_names(store)
    if typed is None and not standing.desk:
        return standing.door
    for name in names:
        if typed and name.casefold() == typed.casefold():
            return name
    if not standing.in_site:
        raise InputError("only a site's doors have names. Leave out --door.")
    lacking = f"the site has no door {typed}" if typed else "this desk has no lock"
    raise InputError(f"{lacking}. Add --door, with one of: {', '.join(names) or 'none yet'}.")


def find_place(store: Repository, typed: str) -> str:
    """A door, DOOR/OUTPUT, or an output that only one door has."""
    wanted, own = typed.casefold(), store.setting(STANDING)
    if own.door.casefold() == wanted:
        return typed
    every = _outputs(store)
    found = [
        place_of(*one)
        for one in every
        if wanted in (place_of(*one).casefold(), "/".join(one).casefold())
    ] or [place_of(door, output) for door, output in every if output == wanted]
    if len(found) > 1:
        raise InputError(f"{typed} could be {' or '.join(found)}. Name one of those.", "doors")
    if found:
        return found[0]
    lacking = f"only a site's doors have names, and there is no output {typed}"
    if own.in_site:
        lacking = f"the site has no door {typed}, and no such output"
    choices = ", ".join(map(describe_place, places(store)))
    raise InputError(f"{lacking}. Use --every-door, or one of: {choices}.", "doors")


def find_output(
    store: Repository, typed: str, door: str | None = None, field: str = "output"
) -> str:
    """An output of that door, or else of any."""
    names = {output for name, output in _outputs(store) if door in (None, name)}
    if typed.casefold() not in names:
        raise InputError(
            f"there is no output {typed}. Use one of: {', '.join(sorted(names))}. "
            "A new one is known once its service has been restarted.",
            field,
        )
    return typed.casefold()


def _outputs(store: Repository) -> list[tuple[str, str]]:
    return [
        (door, output.name)
        for door in door_names(store)
        for output in doors.outputs_of(store, doors.key_of(door))
    ]
