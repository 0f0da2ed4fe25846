"""People, their fingers and the log, encrypted, in SQLite."""

from fpedge.store.location import Location
from fpedge.store.records import Record
from fpedge.store.repository import Repository

__all__ = ["Location", "Record", "Repository"]
