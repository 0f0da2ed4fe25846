"""One event of an iCalendar file (RFC 5545), reduced to the whole days that it covers."""

import re
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from difflib import get_close_matches
from typing import Any

import icalendar

from fpedge.access.dates import local
from fpedge.access.names import LONGEST_NAME, clean_name

DAY = timedelta(days=1)
MOST_RULES = 4
LONGEST_LISTS = 50_000  # letters, in all of its rules and lists of dates
YEARS = range(1600, 2500)  # Outlook and Apple put a birthday with no year in 1601 and 1604
NAMELESS = "Holiday"
TIMES = ("DTSTART", "DTEND", "DURATION", "RECURRENCE-ID")  # an event has at most one of each
LISTS = ("RRULE", "RDATE", "EXDATE")
ALL_DAY_FLAGS = ("X-MICROSOFT-CDO-ALLDAYEVENT", "X-MICROSOFT-MSNCALENDAR-ALLDAYEVENT")
ZONE = re.compile(r';TZID=(?!"?(?:Etc/)?UTC\b)(?:"[^"]*"|[^";:]*)', re.I)
FURTHEST_EAST = timedelta(hours=13)  # of UTC, as New Zealand is in summer
LAST_MINUTE = time(23, 59)  # some programs end a day there
# Google's, in any language: "Observance\nTo hide observances, go to Google Calendar Settings > …"
OBSERVANCE = re.compile(
    r"(Observance|Gedenktag|Journée d'observance|Celebración)\Z|[^\n]{1,200}\n.{0,200}Google.*\s>\s"
)


@dataclass
class CalendarEvent:
    name: str
    uid: str
    start: date  # the day on which it begins, from which its rules count
    end: date  # the day after its last whole one
    starts_late: bool = False  # after midnight, so that `start` is not a whole day
    ends_late: bool = False  # it runs on into the day `end`
    rules: list[icalendar.vRecur] = field(default_factory=list)
    added: list[date] = field(default_factory=list)
    excepted: list[date] = field(default_factory=list)
    replaces: date | None = None  # that occurrence of the event with the same `uid`
    replaces_later: bool = False  # and every one after it
    is_cancelled: bool = False
    is_observance: bool = False
    has_unread_lines: bool = False

    @property
    def has_whole_days(self) -> bool:
        return (self.end - self.start).days > self.starts_late

    def is_over(self, today: date) -> bool:
        if any(rule.get("UNTIL", [date.max])[0] >= today for rule in self.rules):
            return False
        starts = [self.start, *self.added, *(rule["UNTIL"][0] for rule in self.rules)]
        return (today - max(starts)).days >= (self.end - self.start).days + self.ends_late


def read_event(lines: list[str]) -> CalendarEvent:
    """From the unfolded lines between its BEGIN and END. Raises ValueError if it has no dates."""
    if sum(len(line) for line in lines if line[:6].upper().startswith(LISTS)) > LONGEST_LISTS:
        raise ValueError("it lists too many dates")
    # A day is the same day in every zone, and some feeds give each event an empty rule.
    plain = [ZONE.sub("", line, count=1) for line in lines if line.upper() != "RRULE:"]
    text = "\r\n".join(["BEGIN:VEVENT", *plain, "END:VEVENT"])
    event: Any = icalendar.Event.from_ical(text.encode())  # its types allow any value anywhere
    broken = {name for name, _ in event.errors}
    if broken & {*TIMES, *LISTS} or any(isinstance(event.get(name), list) for name in TIMES):
        raise ValueError("a date is damaged")
    start, end = _span(event)
    is_flagged = any(str(event.get(flag)).upper() == "TRUE" for flag in ALL_DAY_FLAGS)
    is_at_midnight = _wall(start).time() == _wall(end).time() == time()

    def on_the_wall(moment: date) -> datetime:
        if not _is_utc(moment) or is_at_midnight:
            return _wall(moment)
        if is_flagged:  # midnight, in a zone that the file does not name
            return _wall((_wall(moment) + FURTHEST_EAST).date())
        return _wall(local(moment))  # type: ignore[arg-type]

    begins, ends = on_the_wall(start), on_the_wall(end)
    if ends < begins:
        raise ValueError("it ends before it starts")
    if ends.time() >= LAST_MINUTE or (is_flagged and ends.time() > time()):
        ends = _wall(ends.date() + DAY)
    if ends == begins and (is_flagged or not isinstance(start, datetime)):
        ends += DAY
    replaced = event.get("RECURRENCE-ID")
    if len(event.rrules) > MOST_RULES or begins.year not in YEARS:
        raise ValueError("it would take too long to write out")
    if replaced and replaced.dt.year not in YEARS:
        raise ValueError("it replaces a day that is too far off")
    return CalendarEvent(
        name=name_in(lines),
        uid=str(event.get("UID", "")),
        start=begins.date(),
        end=ends.date(),
        starts_late=begins.time() > time() and not is_flagged,
        ends_late=ends.time() > time(),
        rules=[_by_days(rule) for rule in event.rrules],
        added=[on_the_wall(one).date() for one, _ in event.rdates],
        excepted=[on_the_wall(one).date() for one in event.exdates],
        replaces=on_the_wall(replaced.dt).date() if replaced else None,
        replaces_later=bool(replaced and "RANGE" in replaced.params),
        is_cancelled=str(event.get("STATUS")).upper() == "CANCELLED",
        is_observance=bool(OBSERVANCE.match(str(event.get("DESCRIPTION", "")))),
        has_unread_lines=None in broken or any(map(_is_misspelt, event)),
    )


def name_in(lines: list[str]) -> str:
    """The event's title, fit to be a name. It is found in a damaged event too."""
    titles = (re.match(r'SUMMARY(?:;(?:"[^"]*"|[^":])*+)?:(.*)', one, re.I) for one in lines)
    title = next((found[1] for found in titles if found), "")
    title = re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nN" else escape[1], title)
    printable = "".join(letter if letter.isprintable() else " " for letter in title)
    # Room is left for the few letters that grow when they are normalised.
    return clean_name(" ".join(printable.split())[: LONGEST_NAME - 20] or NAMELESS)


def _span(event: Any) -> tuple[date, date]:
    """Thunderbird can write both an end and a DURATION of nothing, which the library refuses."""
    start = event["DTSTART"].dt
    if "DTEND" in event:
        return start, event["DTEND"].dt
    return start, start + event["DURATION"].dt if "DURATION" in event else start


def _by_days(rule: icalendar.vRecur) -> icalendar.vRecur:
    """The same rule with no time of day, and with a date for its end."""
    parts: dict[str, Any] = {
        key: value for key, value in rule.items() if key not in ("BYHOUR", "BYMINUTE", "BYSECOND")
    }
    if parts.get("COUNT") == [-1]:  # as some servers say that there is none
        del parts["COUNT"]
    if min(parts.get("INTERVAL", []) + parts.get("COUNT", []), default=1) < 1:
        raise ValueError("its rule never advances")
    if "UNTIL" in parts:
        parts["UNTIL"] = [_last_day(parts["UNTIL"][0])]
    return icalendar.vRecur(parts)


def _last_day(until: date) -> date:
    """Programs give, in UTC, either the last day's first second or its last one."""
    wall = _wall(until)
    if not _is_utc(until):
        return wall.date()
    if wall.second == 59:
        wall -= DAY - timedelta(seconds=1)
    return (min(wall, datetime.max - DAY) + FURTHEST_EAST).date()


def _wall(moment: date) -> datetime:
    if isinstance(moment, datetime):
        return moment.replace(tzinfo=None)
    return datetime.combine(moment, time())


def _is_utc(moment: date) -> bool:
    return isinstance(moment, datetime) and moment.tzname() == "UTC"


def _is_misspelt(name: str) -> bool:
    """Whether it may be what damage has left of a name such as DTEND or RRULE."""
    is_known = name.startswith("X-") or name in icalendar.TypesFactory.types_map
    return not is_known and (len(name) < 4 or bool(get_close_matches(name[:20], TIMES + LISTS)))
