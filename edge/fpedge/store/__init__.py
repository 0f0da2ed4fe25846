"""Enrolled fingers, encrypted, in SQLite."""

from fpedge.store.contents import Contents, Store
from fpedge.store.records import Record
from fpedge.store.site import Site

__all__ = ["Contents", "Record", "Site", "Store"]
