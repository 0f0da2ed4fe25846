"""Check what a program passes, as the commands check what is typed."""

import math
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from numbers import Real
from typing import Any, TypedDict, get_args

from fpedge.access.dates import parse_end, parse_start
from fpedge.access.model import Role
from fpedge.access.names import clean_groups, clean_name
from fpedge.admin.changes import Changes
from fpedge.admin.pins import hash_pin
from fpedge.errors import InputError
from fpedge.recognition.finger_names import clean_finger

type When = str | date | datetime


class Settings(TypedDict, total=False):
    """What can be set of a person. Whatever is left out stays, and None clears a limit."""

    id: str | None
    start: When | None
    until: When | None
    schedule: str | None
    groups: Iterable[str]
    add_groups: Iterable[str]
    remove_groups: Iterable[str]
    suspended: bool
    roles: Mapping[str, Role]
    outputs: Mapping[str, str | None]
    pin: str | None
    pin_entry: bool


def changes_in(settings: Mapping[str, object]) -> Changes:
    fields: dict[str, Any] = {}
    for keyword, value in settings.items():
        if keyword not in _CHECKS:
            raise InputError(f"a person has no setting {keyword!r}. Use {', '.join(_CHECKS)}.")
        try:
            fields[_FIELDS.get(keyword, keyword)] = _CHECKS[keyword](value)
        except InputError as error:
            raise InputError(f"{keyword}: {error}", keyword) from None
    return Changes(**fields)


def text(value: object) -> str:
    if not isinstance(value, str):
        raise _wrong_type(value, "a str")
    return value


def name(value: object) -> str:
    return clean_name(text(value))


def finger(value: object) -> str:
    return clean_finger(text(value))


def flag(value: object) -> bool:
    """Strict, since "no" is true to Python, and None false."""
    if not isinstance(value, bool):
        raise _wrong_type(value, "True or False")
    return value


def function[T](value: T) -> T:
    if not callable(value):
        raise _wrong_type(value, "a function")
    return value


def whole_number(value: object, least: int, most: float = math.inf) -> int:
    if not (isinstance(value, int) and least <= value <= most):
        span = f"from {least} up" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{value!r} is out of range. Give a whole number {span}.")
    return value


def seconds(value: object) -> float:
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 < float(value) <= 24 * 3600):
        raise InputError(f"{value!r} is not a usable time. Give seconds, over 0 and up to a day.")
    return float(value)


def start(value: object) -> datetime:
    return parse_start(as_typed(value))


def end(value: object) -> datetime:
    return parse_end(as_typed(value))


def as_typed(moment: object) -> str:
    return moment.isoformat() if isinstance(moment, date) else text(moment)


def texts(values: object) -> list[str]:
    """One str, or any number of them."""
    if isinstance(values, str):
        return [values]
    if not isinstance(values, Iterable):
        raise _wrong_type(values, "a list of str")
    return list(map(text, values))


def optional[T](check: Callable[[object], T], value: object) -> T | None:
    return None if value is None else check(value)


def _groups(values: object) -> tuple[str, ...]:
    return clean_groups(",".join(texts(values)))


def _role(value: object) -> str:
    if value not in get_args(Role):
        raise InputError(f"{value!r} is not a role. Use {', '.join(get_args(Role))}.")
    return text(value)


def _by_finger[T](check: Callable[[object], T], values: object) -> dict[str, T]:
    if not isinstance(values, Mapping):
        raise _wrong_type(values, "a dict, by finger")
    return {finger(key): check(value) for key, value in values.items()}


def _wrong_type(value: object, wanted: str) -> InputError:
    return InputError(f"the type {type(value).__name__} will not do here. Pass {wanted}.")


_FIELDS = {"id": "member_id", "until": "end"}  # where `Changes` has another name
_CHECKS: dict[str, Callable[[object], object]] = {
    "id": lambda value: optional(name, value),
    "start": lambda value: optional(start, value),
    "until": lambda value: optional(end, value),
    "schedule": lambda value: optional(name, value),
    "groups": _groups,
    "add_groups": _groups,
    "remove_groups": _groups,
    "suspended": flag,
    "roles": lambda values: _by_finger(_role, values),
    "outputs": lambda values: _by_finger(lambda value: optional(name, value), values),
    "pin": lambda value: optional(lambda pin: hash_pin(text(pin)), value),
    "pin_entry": flag,
}
