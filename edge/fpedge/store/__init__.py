"""Enrolled fingers, encrypted, in SQLite."""

from fpedge.store.database import Contents, Store, open_store
from fpedge.store.records import Record

__all__ = ["Contents", "Record", "Store", "open_store"]
