"""Read a table as spreadsheets save it."""

import csv
import io
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from fpedge.errors import InputError

LARGEST = 1 << 24
DELIMITERS = ",;\t"
TITLES = 20  # rows that may stand above the heading
RESAVE = "Save it as CSV UTF-8."


def read_sheet(
    path: Path, needed: Collection[str], aliases: Mapping[str, str] | None = None
) -> list[tuple[int, dict[str, str]]]:
    """Each row's line, and its trimmed cells by their heading in lower case."""
    with path.open("rb") as file:
        data = file.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise InputError(f"{path} is over {LARGEST >> 20} MB. Split it.")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text, so its accents are unsure. {RESAVE}") from None
    for delimiter in DELIMITERS:
        with suppress(_NoHeadingError):
            return _rows(path, text, delimiter, needed, aliases or {})
    raise InputError(f"{path} needs a row with the heading {' and '.join(needed)}. {RESAVE}")


class _NoHeadingError(Exception):
    pass


def _rows(
    path: Path, text: str, delimiter: str, needed: Collection[str], aliases: Mapping[str, str]
) -> list[tuple[int, dict[str, str]]]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = filter(any, ([cell.strip() for cell in row] for row in reader))
    heading = None
    try:
        above = ([aliases.get(c.lower(), c.lower()) for c in row] for row in islice(rows, TITLES))
        if heading := next((row for row in above if {*needed} <= {*row}), None):
            return [(reader.line_num, _named(heading, cells)) for cells in rows]
    except (csv.Error, ValueError) as error:
        if heading:
            cause = "a quotation mark is out of place" if isinstance(error, csv.Error) else error
            raise InputError(f"{path}, line {reader.line_num}: {cause}. Mend that row.") from error
    raise _NoHeadingError


def _named(heading: list[str], cells: list[str]) -> dict[str, str]:
    if any(cells[len(heading) :]):
        raise ValueError("it has more cells than there are headings")
    if twice := [name for name in heading if name and heading.count(name) > 1]:
        raise ValueError(f"two columns are headed {twice[0]}")
    return dict(zip(heading, [*cells, *[""] * len(heading)], strict=False))
