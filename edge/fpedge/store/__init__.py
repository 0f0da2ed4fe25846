"""Enrolled fingers, encrypted, in SQLite."""

from fpedge.store.contents import Store
from fpedge.store.records import Record
from fpedge.store.site import Site

__all__ = ["Record", "Site", "Store"]
