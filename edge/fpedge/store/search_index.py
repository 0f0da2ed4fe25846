"""Sketches of the enrolled fingers, in pages, so that a search opens only a few records."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from fpedge.store.engine.vault import share_of
from fpedge.store.records import Record

CATALOGUE = "catalogue"  # the kind of entry
PAGES = 256  # for each generation of networks


@dataclass(frozen=True)
class Page:
    keys: list[str] = field(default_factory=list)  # for each sketch, its record's
    views: list[int] = field(default_factory=list)  # that each sketch stands for
    sketches: bytes = field(default=b"", repr=False)

    @classmethod
    def from_bytes(cls, data: bytes) -> Page:
        line, _, sketches = data.partition(b"\n")
        keys, views = json.loads(line)
        return cls(keys, views, sketches)

    def to_bytes(self) -> bytes:
        return json.dumps([self.keys, self.views]).encode() + b"\n" + self.sketches

    @classmethod
    def of(cls, rows: Collection[Row]) -> Page:
        keys, views, sketches = zip(*rows, strict=True) if rows else ((), (), ())
        return cls(list(keys), list(views), b"".join(sketches))

    def rows(self) -> Iterator[Row]:
        size = len(self.sketches) // max(len(self.keys), 1)
        for number, (key, views) in enumerate(zip(self.keys, self.views, strict=True)):
            yield key, views, self.sketches[number * size : (number + 1) * size]


Row = tuple[str, int, bytes]  # a record's key, the views that the sketch stands for, the sketch


def page_number(key: str) -> int:
    return share_of(key, PAGES)


def pages_of(records: Iterable[Record]) -> dict[str, Page]:
    """A page of their sketches for each generation. A mosaic stands for large impressions."""
    rows: dict[str, list[Row]] = {}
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
    return {generation: Page.of(own) for generation, own in rows.items()}
