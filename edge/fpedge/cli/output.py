"""What a command prints, for a person or as JSON, and the status that it ends with."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from fpedge.quality.assessment import Quality


class Status(IntEnum):
    DONE = 0
    NO_MATCH = 1
    USAGE = 2
    UNUSABLE = 3
    FAILURE = 4


@dataclass
class Output:
    as_json: bool = False

    def result(self, fields: dict[str, Any], *lines: str) -> None:
        if self.as_json:
            click.echo(json.dumps(fields))
        self.text(*lines)

    def text(self, *lines: str) -> None:
        if not self.as_json:
            for line in lines:
                click.echo(_inert(line))

    def fail(self, message: str, **fields: Any) -> None:
        self.result({**fields, "error": message})
        self.warn(message)

    def warn(self, message: str) -> None:
        click.echo(f"fpedge: {_inert(message)}", err=True)


def describe_quality(quality: "Quality") -> str:
    judged = "" if quality.fault else f"Quality {quality.score}, {quality.condition} skin."
    return f"{judged} {quality.hint or ''}".strip()


def quality_fields(quality: "Quality") -> dict[str, Any]:
    fields = {"score": quality.score, "condition": quality.condition}
    return {**fields, "usable": quality.usable, "hint": quality.hint}


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return [
        "  ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]


def _inert(line: str) -> str:
    """A file's name must not be able to forge a line or steer the terminal."""
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in line)
