"""Start and end dates, as people write them, in the system's time zone."""

from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from time import monotonic, tzset

from fpedge.errors import InputError

FIRST_YEAR = 1900  # an earlier one is a slip, such as 0027 for 2027


def parse_start(text: str) -> datetime:
    """In UTC. A date means the start of that day."""
    return _parse(text, timedelta(0))


def parse_end(text: str) -> datetime:
    """In UTC. A date means the end of that day."""
    return _parse(text, timedelta(days=1))


def describe_start(start: datetime) -> str:
    return _on_the_wall(start).removesuffix(" 00:00")


def describe_end(end: datetime) -> str:
    """As it was typed: the last day, if access ends with that day."""
    last = _shown(end - timedelta(seconds=1))
    return last.date().isoformat() if last.time() == time(23, 59, 59) else _on_the_wall(end)


def describe_time(text: str) -> str:
    """A time that `iso` wrote, by the clock on the wall."""
    return _on_the_wall(datetime.fromisoformat(text))


def local(moment: datetime) -> datetime:
    tzset()  # the zone may have been changed since this process began
    return moment.astimezone()


def iso(moment: datetime) -> str:
    """ISO 8601 in UTC, as JSON and the log give a time."""
    return moment.astimezone(UTC).isoformat(timespec="seconds")


def _on_the_wall(moment: datetime) -> str:
    return _shown(moment).isoformat(" ", "minutes")[: len("2000-01-01 00:00")]


def _shown(moment: datetime) -> datetime:
    """As `local`, but a long list does not read the zone again for every row."""
    _read_zone(int(monotonic()))
    return moment.astimezone()


@lru_cache(maxsize=1)
def _read_zone(_second: int) -> None:
    tzset()


def _parse(text: str, after_a_date: timedelta) -> datetime:
    text = text.strip()
    try:
        if len(text) <= len("2000-01-01"):
            given = datetime.combine(date.fromisoformat(text) + after_a_date, time())
        else:
            given = datetime.fromisoformat(text).replace(microsecond=0)
        if given.year < FIRST_YEAR:
            raise ValueError
        return given.astimezone(UTC) if given.tzinfo else from_the_wall(given)
    except ValueError, OverflowError:
        raise InputError(
            f"{text[:40]!r} is not a date. Write it as 2027-03-31, or '2027-03-31 18:00'."
        ) from None


def from_the_wall(wall: datetime) -> datetime:
    """In UTC. A time that summer time skips has two readings, and one is an hour early."""
    tzset()
    readings = [wall.replace(fold=fold).astimezone(UTC) for fold in (0, 1)]
    return min(one for one in readings if one.astimezone().replace(tzinfo=None) >= wall)
