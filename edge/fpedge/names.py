"""Names of people, fingers and the log's events, as they are typed and as they are kept."""

import re
import unicodedata

from fpedge.errors import InputError

FINGERS = tuple(
    f"{hand}-{finger}"
    for hand in ("right", "left")
    for finger in ("thumb", "index", "middle", "ring", "little")
)
EVENTS = (
    *("opened", "signal", "duress", "denied", "unknown", "paused", "held_open", "fault", "mended"),
    *("started", "stopped", "enrolled", "deleted", "access", "schedule", "paired", "page"),
    *(
        "exported",
        "erased",
        "backed_up",
        "restored",
        "rotated",
        "repaired",
        "model",
        "group",
        "site",
    ),
)
LONGEST_NAME = 100


def clean_name(typed: str) -> str:
    """One spelling for a name, however its accents, apostrophes and spaces were typed."""
    name = unicodedata.normalize("NFC", typed.strip()).replace("\u2019", "'")
    name = re.sub(r"[^\S\x00-\x1f]+", " ", name)
    # The two joiners are invisible too, but Persian and Indic names need them.
    visible = name.replace("\u200c", "").replace("\u200d", "")
    if not (visible.strip() and visible.isprintable() and len(name) <= LONGEST_NAME):
        raise InputError(
            f"{typed[: LONGEST_NAME + 1]!r} cannot be a name. "
            f"Use 1 to {LONGEST_NAME} printable characters."
        )
    return name


def person_key(name: str) -> str:
    """Case is ignored, or deleting `alice` would leave `Alice` with a key to the door."""
    return name.casefold()


def same_name(a: str, b: str) -> bool:
    return person_key(a) == person_key(b)


def clean_finger(typed: str) -> str:
    finger = re.sub(r"[\s_]+", "-", typed.strip().lower())
    if finger not in FINGERS:
        raise InputError(f"{typed!r} is not a finger. Use one of: {', '.join(FINGERS)}.")
    return finger
