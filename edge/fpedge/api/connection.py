"""What the parts of an open store share: its location, its waiting log entries and its site."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from fpedge.admin.locating import Named, prepare
from fpedge.admin.site_sync import catch_up, pass_on_changes
from fpedge.api.log_writer import LogWriter
from fpedge.door.recorder import Recorder
from fpedge.errors import StoreError, explain
from fpedge.store import Location


class Connection:
    """It holds no lock and no file between calls, so any thread may use it."""

    def __init__(self, location: Location, named: Named) -> None:
        self.location, self.named, self.recorder = location, named, Recorder(location)
        self.writer = LogWriter(self.recorder)
        self.site_problem: str | None = None
        self.is_closed = False

    def require_open(self) -> None:
        if self.is_closed:
            raise StoreError("this store is closed. Open it again with fpedge.open_store().")
        if not self.location.exists():  # a change would otherwise seem to succeed
            raise StoreError(f"the store in {self.location.folder} has gone. Restore it.")

    @contextmanager
    def reading(self) -> Iterator[Location]:
        self.require_open()
        self.writer.try_to_write()
        with store_errors():
            prepare(self.location, if_desk=self._catch_up)
            yield self.location

    @contextmanager
    def changing(self, urgent: bool = False) -> Iterator[Location]:
        """A site hears of the change when the block ends. If `urgent`, nothing comes before it."""
        self.require_open()
        location = replace(self.location, committed=set())
        with store_errors():
            if not urgent:
                self.writer.write()  # or an entry that waits could outlive its person's erasure
                prepare(location, if_desk=self._catch_up)
            yield location
            if "shared" in location.committed:
                self.site_problem = pass_on_changes(location)

    def close(self) -> None:
        if not self.is_closed:
            self.is_closed, self.writer.keeps_trying = True, False
            self.writer.write()

    def _catch_up(self, location: Location) -> None:
        # Hearing one door does not show that the others have an earlier change.
        self.site_problem = catch_up(location) or self.site_problem


@contextmanager
def store_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(explain(error)) from error
