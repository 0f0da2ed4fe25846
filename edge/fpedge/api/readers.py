"""The reader that a program names or holds: one user at a time, and paired with the store."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Lock
from weakref import WeakKeyDictionary

from fpedge.admin.pairing import require_paired
from fpedge.door.borrowing import borrowed_reader
from fpedge.door.reader_worker import LIFT_SECONDS
from fpedge.errors import InputError
from fpedge.fingerprints.reader_session import LAST_LIFT
from fpedge.inference.loading import current_networks
from fpedge.store import Location
from fpedge_sensors import NoFingerError, Reader, ReaderError

type ReaderSource = Reader | str | os.PathLike[str] | None

TURN_SECONDS = LAST_LIFT + 2  # an abandoned enrolment may take so long to give its reader back

_mutex = Lock()
_turns_by_reader = WeakKeyDictionary[Reader, Lock]()
_turns_by_spec: dict[str | None, Lock] = {}


@contextmanager
def reader_for(
    location: Location, source: ReaderSource, enrolling: str | None = None
) -> Iterator[Reader]:
    """A spec's reader is borrowed or opened for the block. An open reader is left open."""
    current_networks()  # before anyone waits for them
    with ExitStack() as stack:
        if isinstance(source, Reader):
            stack.enter_context(_turn_at(reader := source))
        else:
            stack.enter_context(_turn_at(spec := _spec_of(source)))
            reader = stack.enter_context(borrowed_reader(location.folder, spec, enrolling))
            stack.callback(_wait_before_closing, reader)
        if not reader.is_simulated:
            require_paired(location, None, reader.info)
        yield reader


def wait_for_earlier_finger(reader: Reader, waiting: Callable[[], None]) -> None:
    """As the service does, so that one touch is not judged twice."""
    if (seconds := reader.touched_at + LIFT_SECONDS - time.monotonic()) > 0:
        with suppress(NoFingerError):
            reader.wait_for_lift(seconds, waiting)


def _wait_before_closing(reader: Reader) -> None:
    """Whoever opens it next, such as the service, would judge a finger that is still on it."""
    with suppress(ReaderError):
        wait_for_earlier_finger(reader, lambda: None)


def _spec_of(source: object) -> str | None:
    if source is None:
        return os.environ.get("FPEDGE_READER")
    if not (isinstance(source, str | os.PathLike) and source):
        raise InputError(
            f"{source!r:.40} does not name a reader. Pass a spec such as "
            "'/dev/ttyUSB0', an open reader, or None for the one attached."
        )
    return os.fsdecode(source)


@contextmanager
def _turn_at(reader: Reader | str | None) -> Iterator[None]:
    with _mutex:
        if isinstance(reader, Reader):
            turn = _turns_by_reader.setdefault(reader, Lock())
        else:
            turn = _turns_by_spec.setdefault(reader, Lock())
    if not turn.acquire(timeout=TURN_SECONDS):
        raise ReaderError("this program is already using the reader. Wait for that, or cancel it.")
    try:
        yield
    finally:
        turn.release()
