"""Sketches of the enrolled fingers, in pages, so that a search opens only a few records."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from fpedge.store.records import Record
from fpedge.store.vault import share_of

PAGES = 256  # for each generation of networks


@dataclass(frozen=True)
class Page:
    keys: list[str] = field(default_factory=list)  # for each sketch, its record's
    views: list[int] = field(default_factory=list)  # that each sketch stands for
    sketches: bytes = field(default=b"", repr=False)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Page":
        line, _, sketches = data.partition(b"\n")
        keys, views = json.loads(line)
        return cls(keys, views, sketches)

    def to_bytes(self) -> bytes:
        return json.dumps([self.keys, self.views]).encode() + b"\n" + self.sketches

    def without(self, keys: Collection[str]) -> "Page":
        kept = [row for row, key in enumerate(self.keys) if key not in keys]
        size = len(self.sketches) // max(len(self.keys), 1)
        sketches = b"".join(self.sketches[row * size : (row + 1) * size] for row in kept)
        return Page([self.keys[row] for row in kept], [self.views[row] for row in kept], sketches)

    def __add__(self, other: "Page") -> "Page":
        return Page(
            self.keys + other.keys, self.views + other.views, self.sketches + other.sketches
        )


def page_number(key: str) -> int:
    return share_of(key, PAGES)


def pages_of(records: Iterable[Record]) -> dict[str, Page]:
    """By generation. A mosaic stands for its impressions, unless they are small."""
    rows: dict[str, list[tuple[str, int, bytes]]] = {}
    for record in records:
        # Only here, so that listing and deleting load no numerical library.
        from fpedge.recognition.sketch import sketch_of
        from fpedge.recognition.template import Template, generation_of

        uncounted = list(map(generation_of, record.views))
        impressions = list(map(Template.from_bytes, record.templates))
        if record.mosaics:
            impressions = [one for one in impressions if one.texture and not one.is_large]
        others = map(Template.from_bytes, record.mosaics + record.carried + record.learned)
        for view in (*impressions, *others):
            row = record.key, uncounted.count(view.generation), sketch_of(view)
            rows.setdefault(view.generation, []).append(row)
            uncounted = [other for other in uncounted if other != view.generation]
    columns = {generation: zip(*own, strict=True) for generation, own in rows.items()}
    return {
        generation: Page(list(keys), list(views), b"".join(sketches))
        for generation, (keys, views, sketches) in columns.items()
    }
