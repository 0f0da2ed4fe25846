"""Write items."""

from fpedge.sync.changes import Item, deletions, settle
from fpedge.sync.membership import Membership


class Edit:
    """New items for one subject, each signed and ranked above the one that it replaces."""

    def __init__(
        self, own: Membership, subject: str, name: str, items: list[Item], yielding: bool = False
    ) -> None:
        self._own, self._yielding = own, yielding
        self.subject, self.name, self.items = subject, name, items
        self.written: list[Item] = []

    def write(
        self, kind: str, detail: str, value: bytes, strict: bool = False, yields: bool = False
    ) -> None:
        replaced = [item for item in self.items if (item.kind, item.detail) == (kind, detail)]
        count = max((item.count + 1 for item in replaced), default=1)
        if (yields or self._yielding) and not replaced:
            count = 0
        # A released door ranks by how many deletions an item has seen, undone ones too.
        seen = {*deletions(self.items, kind, detail), *(t for i in replaced for t in i.seen)}
        parts = self.subject, kind, detail, tuple(sorted(seen)), count, strict, self.name, value
        self.written.append(Item(*parts, self._own.id).signed(self._own.secrets))

    def settled(self) -> list[Item]:
        return settle([*self.items, *self.written])
