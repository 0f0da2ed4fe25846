"""Keep a sure match as a further view of its finger, which follows the skin as it changes.

Only the enrolled views vouch for a new one, and only for minutiae close to those they pair with.
So no chain of touches can carry a record off to other skin.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fpedge.recognition.matcher import Gallery, paired_minutiae
from fpedge.recognition.template import Template
from fpedge.store import Record, Store
from fpedge.workflows.roll import Roll

MARGIN = 30  # over the threshold: a thousand times rarer than a false accept
FAMILIAR = 400  # a touch that scores this against any view has nothing to teach
REACH = 50.0  # pixels from a paired minutia
MOST_LEARNED = 4  # then the oldest goes


def new_view(probe: Template, record: Record, roll: Roll) -> Template | None:
    """What there is to learn from a `probe` that matched `record`."""
    views = list(map(Template.from_bytes, record.views))
    scores = roll.manifest.calibration.score(Gallery(views).evidence(probe))
    enrolled = scores[: len(record.enrolled_views)]
    if enrolled.max() < roll.threshold + MARGIN or scores.max() >= FAMILIAR:
        return None
    vouching = [views[index] for index in np.flatnonzero(enrolled >= roll.threshold)]
    paired = [ours for view in vouching for ours, _ in paired_minutiae(probe, view)]
    places = probe.poses[0]
    near = np.abs(places[:, None] - places[paired]).min(axis=1) <= REACH
    return replace(probe, packed=probe.rows[near].tobytes())


def with_view(record: Record, view: Template) -> Record:
    learned = tuple(dict.fromkeys([*record.learned, view.to_bytes()]))
    return replace(record, learned=learned[-MOST_LEARNED:])


def remember(store: Store, lessons: Iterable[tuple[Record, Template]]) -> None:
    """A record that was deleted or replaced since it matched stays so."""
    records = store.read().records
    for matched, view in lessons:
        for row, record in records.items():
            if record.templates == matched.templates:
                records[row] = with_view(record, view)
                store.update(row, records[row])
