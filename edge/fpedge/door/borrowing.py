"""Open a reader that a running service may be holding."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from fpedge.admin.command_socket import Request, ask_service
from fpedge_sensors import Reader, open_reader


@contextmanager
def borrowed_reader(
    store: Path, spec: str | None, enrolling: str | None = None, record: IO[str] | None = None
) -> Iterator[Reader]:
    """The service of that store, if one runs, lets go of the reader until the block ends."""
    with (
        ask_service(store, Request(spec or "auto", enrolling)) as lent,
        open_reader(lent.spec if lent else spec, record) as reader,
    ):
        yield reader
