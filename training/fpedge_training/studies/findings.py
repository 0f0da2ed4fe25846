"""What a study finds: tables, as Markdown and as JSON, and plots."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from fpedge_training.card import markdown_table

Row = dict[str, Any]


@dataclass
class Findings:
    """Each table is written as soon as it is known, so a study that is cut short leaves them."""

    folder: Path
    tables: dict[str, list[Row]] = field(default_factory=dict)
    plots: list[Path] = field(default_factory=list)

    def table(self, title: str, rows: list[Row]) -> None:
        self.tables[title] = rows
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "tables.json").write_text(json.dumps(self.tables, indent=1) + "\n")
        (self.folder / "tables.md").write_text("\n".join(self.lines()), "utf-8")

    @contextmanager
    def plot(self, name: str, rows: int = 1, columns: int = 1, size: float = 4) -> Iterator[Any]:
        """Gives the axes, as a flat array."""
        figure = Figure((1.2 * size * columns, size * rows), layout="constrained")
        yield figure.subplots(rows, columns, squeeze=False).ravel()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.plots.append(self.folder / f"{name}.png")
        figure.savefig(self.plots[-1], dpi=100)

    def lines(self) -> list[str]:
        lines = []
        for title, rows in self.tables.items():
            cells = ([_cell(value) for value in row.values()] for row in rows)
            lines += [f"## {title}", "", *markdown_table(list(rows[0]), cells), ""]
        return lines


def per_cent(share: Any, digits: int = 2) -> float:
    return round(100 * float(share), digits)


def _cell(value: Any) -> str:
    if isinstance(value, tuple):
        return "{:g} ({:g} to {:g})".format(*value)
    return f"{value:,}" if isinstance(value, int) else str(value).replace("|", "\\|")
