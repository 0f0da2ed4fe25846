"""A reader's name, as `--reader` takes it: KIND:PLACE?OPTION=VALUE&..."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from fpedge_sensors.errors import ReaderError

KINDS = ("serial", "usb", "folder", "replay", "sim")
SIMULATED_FINGER = 2  # the generated finger that touches a `sim:` reader


@dataclass(frozen=True)
class Spec:
    kind: str = "auto"
    place: str = ""
    baud: int | None = None
    address: int | None = None
    password: int | None = None
    wake: int | None = None  # a GPIO number
    wake_active: str | None = None  # high or low, if not what is usual for the module's family
    expect: tuple[int, ...] = ()  # rates to keep asking at, for a module that wakes when touched
    dpi: tuple[float, float] | None = None
    size: tuple[int, int] | None = None  # width and height, for a module that does not say


def parse_spec(text: str) -> Spec:
    name, _, query = (text, "", "") if Path(text).exists() else text.strip().partition("?")
    kind, _, place = name.partition(":")
    if name in ("", "auto"):
        kind, place = "auto", ""
    elif kind not in KINDS:
        kind, place = "folder" if Path(name).is_dir() else "serial", name
    spec = Spec(kind, place)
    for option, value in parse_qsl(query, keep_blank_values=True):
        if option not in OPTIONS:
            raise ReaderError(f"a reader has no option {option!r}. Use {', '.join(OPTIONS)}.")
        spec = replace(spec, **{option: parse_option(option, value)})
    return spec


def parse_option(option: str, value: str) -> Any:
    parse, example = OPTIONS[option]
    try:
        return parse(value.strip().lower())
    except ValueError:
        raise ReaderError(f"that is not a valid {option}. Give {example}.") from None


def _within(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not low <= int(text) <= high:
            raise ValueError
        return int(text)

    return parse


def _word(text: str) -> int:
    if not re.fullmatch(r"(0x)?[0-9a-f]{8}", text):
        raise ValueError
    return int(text, 16)


def _level(text: str) -> str:
    if text not in ("high", "low"):
        raise ValueError
    return text


def _rates(text: str) -> tuple[int, ...]:
    return tuple(map(_within(9600, 115200), text.split(",")))


def _pair(low: int, high: int) -> Callable[[str], tuple[int, int]]:
    def parse(text: str) -> tuple[int, int]:
        across, _, down = text.partition("x")
        return _within(low, high)(across), _within(low, high)(down or across)

    return parse


OPTIONS: dict[str, tuple[Callable[[str], Any], str]] = {
    "baud": (_within(9600, 115200), "9600 to 115200"),
    "address": (_word, "8 hexadecimal digits"),
    "password": (_word, "8 hexadecimal digits"),
    "wake": (_within(0, 53), "a GPIO number, such as 17"),
    "wake_active": (_level, "high or low"),
    "expect": (_rates, "rates such as 57600,115200"),
    "dpi": (_pair(250, 1000), "250 to 1000, or ACROSSxDOWN such as 560x415"),
    "size": (_pair(32, 512), "WIDTHxHEIGHT, such as 256x288"),
}
