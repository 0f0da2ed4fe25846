"""Names and ids, as they are typed and as they are compared."""

import re
import unicodedata

from fpedge.errors import InputError

LONGEST_NAME = 100
BY_ID = "id:"  # where a name is due, this and an id name the person too
NOWHERE = "none"  # in place of a list of groups


def clean_name(typed: str) -> str:
    """One spelling for a name, however its accents, apostrophes and spaces were typed."""
    name = unicodedata.normalize("NFC", typed.strip()).replace("\u2019", "'")
    name = re.sub(r"[^\S\x00-\x1f]+", " ", name)
    # The two joiners are invisible too, but Persian and Indic names need them.
    visible = name.replace("\u200c", "").replace("\u200d", "")
    if not (visible.strip() and visible.isprintable() and len(name) <= LONGEST_NAME):
        raise InputError(
            f"{typed[: LONGEST_NAME + 1]!r} cannot be a name or an id. "
            f"Use 1 to {LONGEST_NAME} printable characters."
        )
    return name


def fold_name(name: str) -> str:
    """The form in which people's names are compared: without case, in any language.

    Turkish has a dotless and a dotted i, whose capitals `casefold` does not map back to them.
    """
    return name.casefold().replace("\u0131", "i").replace("i\u0307", "i")


def fold_id(member_id: str) -> str:
    """The form in which ids are compared. A spreadsheet saves 007 as 7, or as 7.00."""
    if member_id.isascii() and member_id.isdigit():
        return member_id.lstrip("0") or "0"
    if number := re.fullmatch(r"0*(\d+)(\.0+)?", member_id, re.ASCII):
        return number[1]
    return member_id.casefold()


def clean_groups(typed: str) -> tuple[str, ...]:
    """The keys of the groups in a list, in order."""
    keys = {clean_name(one).casefold() for one in re.split(r"[,;|\n]", typed) if one.strip()}
    return tuple(sorted(keys - {NOWHERE}))
