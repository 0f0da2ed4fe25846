"""What a command prints, for a person or as JSON, and the status that it ends with."""

import json
import logging
import os
import queue
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import IntEnum
from threading import Thread
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from fpedge.quality.assessment import Quality

MOST_WAITING = 10_000  # lines


class Status(IntEnum):
    DONE = 0
    NO_MATCH = 1
    USAGE = 2
    UNUSABLE = 3
    FAILURE = 4


def _echo(text: str, to_errors: bool) -> None:
    click.echo(text, err=to_errors)


@dataclass
class Output:
    as_json: bool = False
    with_progress: bool = False
    write: Callable[[str, bool], None] = _echo

    def result(self, fields: dict[str, Any], *lines: str) -> None:
        if self.as_json:
            self.write(json.dumps(fields), False)
        self.text(*lines)

    def text(self, *lines: str) -> None:
        if lines and not self.as_json:
            self.write("\n".join(map(_inert, lines)), False)

    def fail(self, message: str, **fields: Any) -> None:
        self.result({**fields, "error": message})
        self.warn(message)

    def warn(self, message: str) -> None:
        self.write(f"fpedge: {_inert(message)}", True)


class _LogHandler(logging.Handler):
    """Prints each warning once, and the trace with its time and module."""

    def __init__(self, out: Output) -> None:
        super().__init__()
        self._out, self._warned = out, set[str]()
        self.setFormatter(logging.Formatter("%(relativeCreated)6d ms %(name)s: %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.WARNING:
            self._out.write("\n".join(map(_inert, self.format(record).splitlines())), True)
        elif (message := record.getMessage()) not in self._warned:
            self._warned.add(message)
            self._out.warn(message)


@contextmanager
def logging_to(out: Output) -> Iterator[None]:
    """Show the package's warnings; with FPEDGE_DEBUG, its trace too."""
    logger, handler = logging.getLogger("fpedge"), _LogHandler(out)
    logger.setLevel(logging.DEBUG if os.environ.get("FPEDGE_DEBUG") else logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def never_blocking(out: Output) -> Iterator[None]:
    """Print from another thread, and drop what finds no room, so that a full pipe stops nothing."""
    waiting: queue.Queue[tuple[str, bool] | None] = queue.Queue(MOST_WAITING)

    def put(line: tuple[str, bool] | None) -> None:
        with suppress(queue.Full):
            waiting.put_nowait(line)

    def print_all() -> None:
        for text, to_errors in iter(waiting.get, None):
            stream = sys.stderr if to_errors else sys.stdout
            with suppress(OSError):  # unbuffered, so that no lock is held if it never returns
                os.write(stream.fileno(), f"{text}\n".encode(stream.encoding, "backslashreplace"))

    (thread := Thread(target=print_all, daemon=True)).start()
    out.write = lambda *line: put(line)
    try:
        yield
    finally:
        out.write = _echo
        put(None)
        thread.join(1)


def describe_quality(quality: Quality) -> str:
    judged = "" if quality.fault else f"Quality {quality.score}, {quality.condition} skin."
    return f"{judged} {quality.hint or ''}".strip()


def quality_fields(quality: Quality) -> dict[str, Any]:
    fields = {"score": quality.score, "condition": quality.condition}
    return {**fields, "usable": quality.usable, "hint": quality.hint}


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    widths = [max(map(len, map(str, column))) for column in zip(*rows, strict=True)]
    line = "  ".join(f"%-{width}s" for width in widths)
    return [(line % tuple(row)).rstrip() for row in rows]


def _inert(line: str) -> str:
    """A file's name must not be able to forge a line or steer the terminal."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in line)
