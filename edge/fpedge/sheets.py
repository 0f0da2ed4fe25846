"""Read a table as spreadsheets save it."""

import csv
import io
import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from fpedge.errors import InputError

LARGEST = 1 << 24
DELIMITERS = ",;\t"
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
    text = re.sub(r"\Asep=.(?=[\r\n])", "", text)  # Excel's hint; the heading tells as much
    for delimiter in DELIMITERS:
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        filled = ((line, cells) for line, cells in rows if any(cells))
        try:
            typed = [cell.lower() for cell in next(filled, (0, []))[1]]
        except csv.Error:
            continue
        heading = [(aliases or {}).get(cell, cell) for cell in typed]
        if set(needed) <= set(heading):
            try:
                return [(line, _named(heading, cells)) for line, cells in filled]
            except (csv.Error, ValueError) as error:
                cause = (
                    "a quotation mark is out of place" if isinstance(error, csv.Error) else error
                )
                raise InputError(
                    f"{path}, line {reader.line_num}: {cause}. Mend that row."
                ) from error
    raise InputError(f"{path} needs a first row with the heading {' and '.join(needed)}. {RESAVE}")


def _named(heading: list[str], cells: list[str]) -> dict[str, str]:
    if any(cells[len(heading) :]):
        raise ValueError("it has more cells than there are headings")
    if twice := [name for name in heading if name and heading.count(name) > 1]:
        raise ValueError(f"two columns are headed {twice[0]}")
    return dict(zip(heading, [*cells, *[""] * len(heading)], strict=False))
