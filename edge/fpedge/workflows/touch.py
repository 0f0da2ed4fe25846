"""Take impressions from a reader, and tell the person what to do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from fpedge.api import extract
from fpedge.errors import UnusableCaptureError
from fpedge.recognition.template import Template
from fpedge.workflows.verify import capture_fault
from fpedge_sensors.reader import Capture, Reader

TOUCHES_AN_IMPRESSION = 3  # before an enrolment gives up


@dataclass(frozen=True)
class Event:
    kind: Literal["place", "lift", "receiving", "again"]
    done: float = 0.0  # the share of the image that has arrived
    label: str = ""  # which touch this is, or why it must be repeated


Guide = Callable[[Event], None]


def touch(
    reader: Reader,
    timeout: float,
    guide: Guide,
    label: str = "",
    taken: Callable[[], None] = lambda: None,
) -> Capture:
    """`taken` runs between the picture being taken and its being fetched."""

    def lift() -> None:
        guide(Event("lift"))
        taken()

    guide(Event("place", label=label))
    return reader.capture(timeout, lift, lambda done: guide(Event("receiving", done)))


def touches(reader: Reader, labels: list[str], timeout: float, guide: Guide) -> list[Capture]:
    captures: list[Capture] = []
    for label in labels:
        if captures:
            reader.wait_for_lift(timeout)
        captures.append(touch(reader, timeout, guide, label))
    return captures


def impressions(reader: Reader, count: int, timeout: float, guide: Guide) -> dict[str, Template]:
    """A touch that shows no finger, or two, is asked for again."""
    kept: dict[str, Template] = {}
    for attempt in range(count * TOUCHES_AN_IMPRESSION):
        if attempt:
            reader.wait_for_lift(timeout)
        capture = touch(reader, timeout, guide, f"{len(kept) + 1} of {count}")
        template = extract(capture.image, capture.dpi)
        if fault := capture_fault(template):
            reader.signal("refused")
            guide(Event("again", label=fault))
        else:
            kept[f"touch {len(kept) + 1}"] = template
        if len(kept) == count:
            return kept
    raise UnusableCaptureError(
        "too many touches were unusable, so nothing was enrolled. Run `fpedge reader selftest`."
    )
