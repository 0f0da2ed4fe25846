"""Take impressions from a reader, and tell the person what to do."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from fpedge.quality.assessment import Quality
from fpedge_sensors.errors import ReaderError
from fpedge_sensors.reader import Capture, Reader


@dataclass(frozen=True)
class Prompt:
    """A step to show to the person. `finished` comes just before an enrolment is saved."""

    kind: Literal["place", "waiting", "lift", "receiving", "judged", "finished"]
    done: float = 0.0  # the share of the image that has arrived, or of an enrolment that is done
    label: str = ""  # which touch this is
    quality: Quality | None = None  # of a touch that was judged
    coverage: float = 0.0  # the share of a usual finger pad that the touches so far have shown
    advice: str = ""  # where to place the finger next

    @property
    def instruction(self) -> str:
        """What the person is to do, for the two kinds that ask something of them."""
        if self.kind == "place":
            return f"Touch the sensor ({self.label})." if self.label else "Touch the sensor."
        return "Lift your finger." if self.kind == "lift" else ""


WAITING = Prompt("waiting")  # about once a second; a guide may raise to give up

Guide = Callable[[Prompt], None]


def touch(
    reader: Reader,
    timeout: float | None,
    guide: Guide,
    label: str = "",
    top: Callable[[Capture, float], None] | None = None,
) -> Capture:
    guide(Prompt("place", label=label))
    return reader.capture(
        timeout,
        lambda: guide(Prompt("lift")),
        lambda done: guide(Prompt("receiving", done)),
        lambda: guide(WAITING),
        top,
    )


def show_outcome(reader: Reader, accepted: bool) -> None:
    with suppress(ReaderError):  # the outcome stands
        reader.signal("accepted" if accepted else "refused")
