"""Read a table as spreadsheets save it, a row at a time."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO

from fpedge.errors import InputError

LARGEST, LONGEST_ROW = 1 << 24, 1 << 20  # bytes; characters
MOST_LINES = 1_100_000  # a little over a spreadsheet's own limit
DELIMITERS = ",;\t|"
TITLES = 20  # rows that may stand above the headings
WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
RESAVE = "Save it as CSV UTF-8"

Row = tuple[int, list[str]]  # its line, and its trimmed cells


class Sheet:
    """The rows under the first one that `is_heading` accepts. `needed` says what that looks for."""

    def __init__(
        self,
        file: IO[bytes],
        name: str,
        is_heading: Callable[[list[str]], bool],
        needed: str,
        encoding: str | None = None,
    ) -> None:
        self.name, self._data = name, file.read(LARGEST + 1)
        if len(self._data) > LARGEST:
            raise InputError(f"{name} is over {LARGEST >> 20} MB. Leave out the unused columns.")
        if self._data.startswith(WORKBOOKS):
            raise InputError(f"{name} is a workbook, not text. {RESAVE}.")
        self._encoding = encoding or json.detect_encoding(self._data)
        for delimiter in DELIMITERS:
            self._rows = self._read(delimiter)
            with suppress(_QuotingError):
                for _, cells in islice(self._rows, TITLES):
                    if is_heading(cells):
                        self.headings = cells
                        return
        raise InputError(f"{name} needs a row with the heading {needed}. {RESAVE}.")

    def rows(self) -> Iterator[Row]:
        """Those that are not empty. One may have fewer cells than there are headings."""
        for line, cells in self._rows:
            if any(cells[len(self.headings) :]):
                raise self.mistake(
                    line, "it has more cells than there are headings. Mend that row."
                )
            yield line, cells

    def mistake(self, line: int, cause: object) -> InputError:
        return InputError(f"{self.name}, line {line}: {cause}")

    def _read(self, delimiter: str) -> Iterator[Row]:
        text = io.TextIOWrapper(io.BytesIO(self._data), self._encoding, newline="")
        length = 0  # of the row so far, which quoted line breaks can spread over many lines

        def lines() -> Iterator[str]:
            nonlocal length
            for number in range(1, MOST_LINES + 1):
                if not (line := text.readline(LONGEST_ROW + 1)):
                    return
                if (length := length + len(line)) > LONGEST_ROW:
                    raise self.mistake(number, "the row is over a million characters. Mend it.")
                yield line
            raise InputError(f"{self.name} has over {MOST_LINES:,} lines. Split it.")

        reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                length = 0
                if any(cells := [cell.strip() for cell in row]):
                    yield reader.line_num, cells
        except csv.Error:
            cause = "a quotation mark is out of place. Mend that row."
            raise _QuotingError(str(self.mistake(reader.line_num, cause))) from None
        except UnicodeError:
            raise InputError(
                f"{self.name} is not {self._encoding.upper()} text, so its accents are unsure. "
                f"{RESAVE}, or name its encoding, as with --encoding cp1252."
            ) from None


class _QuotingError(InputError):
    """Above the headings, it only shows that the delimiter is another."""
