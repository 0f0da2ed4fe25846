"""The words of the owner's view: for events, times, and messages that were written for commands."""

import re
from datetime import date, datetime, timedelta

from markupsafe import Markup, escape

from fpedge.access.dates import local
from fpedge.access.decision import Reason
from fpedge.access.events import Event, Kind

EVENTS = {  # where the kind's own name would not do
    Kind.OPENED: "Opened",
    Kind.RELOCKED: "Locked again at once",
    Kind.VERIFIED: "Verified by a command",
    Kind.SIGNAL: "Signal finger",
    Kind.DURESS: "Duress alarm",
    Kind.DENIED: "Refused",
    Kind.UNKNOWN: "Unknown finger",
    Kind.PAUSED: "Paused after failures",
    Kind.HELD_OPEN: "Left open",
    Kind.FORCED: "Forced open",
    Kind.WRONG_PIN: "Wrong PIN",
    Kind.RETRIES: "Many retries",
    Kind.FALLING: "Scores falling",
    Kind.MODE: "Mode changed",
    Kind.STARTED: "Service started",
    Kind.STOPPED: "Service stopped",
    Kind.ACCESS: "Access changed",
    Kind.SCHEDULE: "Schedule changed",
    Kind.GROUP: "Group changed",
    Kind.HOLIDAY: "Holidays changed",
    Kind.DOOR: "Order to the door",
    Kind.TOKEN: "Token changed",
    Kind.ACCOUNT: "Account changed",
    Kind.PAIRED: "Reader paired",
    Kind.PAGE: "Page changed",
    Kind.EXPORTED: "Data downloaded",
    Kind.ROTATED: "Key changed",
    Kind.MODEL: "Networks changed",
    Kind.SITE: "Site changed",
}
TONES = {
    "good": {Kind.OPENED, Kind.VERIFIED, Kind.MENDED, Kind.ENROLLED},
    "warning": {Kind.DENIED, Kind.UNKNOWN, Kind.PAUSED, Kind.WRONG_PIN, Kind.RETRIES}
    | {Kind.FALLING, Kind.HELD_OPEN, Kind.RELOCKED},
    "bad": {Kind.DURESS, Kind.FORCED, Kind.FAULT},
}
REFUSALS = {  # where the log's own words are too short
    Reason.SUSPENDED.value: "they were suspended",
    "disabled": "they were suspended",  # as the first release logged it
    Reason.EXPIRED.value: "their access had ended",
    Reason.NOT_STARTED.value: "their access had not yet started",
    Reason.OTHER_DOOR.value: "none of their groups includes this door",
    Reason.OUTSIDE_SCHEDULE.value: "it was outside their hours",
    Reason.LOCKDOWN.value: "the door was in a lockdown",
}
# A command's advice, and the page's. Any other sentence that names a command is left out.
ADVICE = {
    r"Name another finger with -f, or add --replace\.": "Choose another finger, or tick Replace.",
    r"Change them with `fpedge people set`; or, for": "Open their page to change them; or, for",
    r"add --groups, with any of [^;]*; or with everywhere, or none": "tick their groups",
    r"Say what it is with --column '[^']*', where that is one of": (
        "Under “Columns and encoding”, say what it is: one of"
    ),
    r"add --column 'HEADING=ignore'": "have it ignored, under “Columns and encoding”",
    r"Check --column": "Check “Columns and encoding”",
    r"name its encoding, as with --encoding \w+": "choose its encoding, in “Columns and encoding”",
    r"Run `fpedge reader selftest`": "Clean the sensor, and try again",
    r"Run `fpedge doctor`": "See Health",
    r"End that first: `fpedge door normal --site`": "End that first",
    r"Run `fpedge backup FILE` once": "Download one backup, under Backup",
}
SYSTEM_ERRORS = {
    r"\(+\d+, '([^']*)'\)+": r"(\1)",
    r"\[Errno \d+\] | \(device reports readiness[^)]*\)+": "",
    r"there is no such port or folder\.": r"\g<0> Check that the reader is plugged in.",
}
_FOR_A_COMMAND = re.compile(r"`(sudo )?fpedge|(^|\s)--[a-z]")
_DATE = re.compile(r"(?<=until |since )(\d{4}-\d\d-\d\d)( \d\d:\d\d)?")


def plain(message: str) -> str:
    """An error's message for someone who has no command line."""
    for advice, instead in ADVICE.items():
        message = re.sub(advice, instead, message)
    cause, *rest = re.split(r"(?<=[.?]) (?=[A-Z`])", _in_words(message))
    kept = [one for one in rest if not _FOR_A_COMMAND.search(one)]
    return sentence(" ".join([cause, *kept]))


def with_commands(advice: str) -> Markup:
    """`doctor`'s own advice, with its commands set apart."""
    parts = re.sub("Run: (.+)", r"Run `\1`", sentence(_in_words(advice))).split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if number % 2 else escape(part)
        for number, part in enumerate(parts)
    )


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or f'{one}s'}"


def finger_name(finger: str) -> str:
    return finger.replace("-", " ")


def initials(name: str) -> str:
    words = re.findall(r"\w+", name) or ["?"]
    return (words[0][0] + (words[-1][0] if len(words) > 1 else "")).upper()


def event_name(kind: Kind) -> str:
    return EVENTS.get(kind) or sentence(kind.replace("_", " "))


def event_tone(kind: Kind) -> str:
    return next((tone for tone, kinds in TONES.items() if kind in kinds), "plain")


def event_detail(event: Event) -> str:
    detail = event.detail or ""
    return REFUSALS.get(detail, detail) if event.event is Kind.DENIED else _in_words(detail)


def on_the_wall(moment: str | datetime) -> datetime:
    return local(datetime.fromisoformat(moment) if isinstance(moment, str) else moment)


def day_name(day: date) -> str:
    """Such as `today`, or `Tue 5 Jan`. Another year is named."""
    today = date.today()
    near = {today: "today", today - timedelta(1): "yesterday", today + timedelta(1): "tomorrow"}
    year = "" if day.year == today.year else f" {day.year}"
    return near.get(day) or f"{day:%a} {day.day} {day:%b}{year}"


def when(moment: str | datetime) -> str:
    time = on_the_wall(moment)
    return f"{day_name(time.date())} at {time:%H:%M}"


def with_days_named(text: str) -> str:
    """The door's own sentence, with `tomorrow` or `Tue 5 Jan` in place of each date."""

    def named(found: re.Match[str]) -> str:
        try:
            day = day_name(date.fromisoformat(found[1]))
        except ValueError:  # part of a name
            return found[0]
        return f"{day} at{found[2]}" if found[2] else day

    return _DATE.sub(named, text)


def _in_words(message: str) -> str:
    """With the system's errors in plain words."""
    for pattern, instead in SYSTEM_ERRORS.items():
        message = re.sub(pattern, instead, message)
    return message


FILTERS = (
    *(plain, with_commands, sentence, counted, finger_name, initials),
    *(event_name, event_tone, event_detail, on_the_wall, day_name, when, with_days_named),
)
