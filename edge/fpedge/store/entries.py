"""A vault whose entries are typed values."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from msgspec import json

from fpedge.store.engine.vault import Value, Vault, kind_of
from fpedge.store.settings import Setting


def compact(value: object) -> bytes:
    """As JSON, without the spare room that msgspec leaves, for values that are held in numbers."""
    return memoryview(json.encode(value)).tobytes()


class Entries(Vault):
    """Values are decoded once, and encoded at the commit, so that many changes stay cheap."""

    def value[T](self, kind: str, name: str, of_type: type[T]) -> T | None:
        if (kind, name) not in self._decoded:
            if (data := self.get(kind, name)) is None:
                return None
            self._decoded[kind, name] = json.decode(data, type=of_type)
        found: T = self._decoded[kind, name]
        return found

    def set_value(self, kind: str, name: str, value: object) -> None:
        self.put(kind, name, partial(json.encode, value))
        self._decoded[kind, name] = value

    def setting[T](self, setting: Setting[T]) -> T:
        if not self.has(setting.kind, setting.name):
            return setting.default
        found: Any = self.value(setting.kind, setting.name, setting.type)
        return found

    def set_setting[T](self, setting: Setting[T], value: T) -> None:
        self.set_value(setting.kind, setting.name, value)

    def drop_setting[T](self, setting: Setting[T]) -> None:
        self.drop(setting.kind, setting.name)

    def before_commit(self, name: str, work: Callable[[], None]) -> None:
        """Have the commit do `work` first: once, however often that name is given."""
        self._pending.setdefault(name, work)

    def commit(self, patience: float) -> None:
        while self._pending:
            self._pending.popitem()[1]()
        super().commit(patience)

    def abandon(self, index: str) -> None:
        for key in [key for key in self._decoded if key[0] == kind_of(index)]:
            del self._decoded[key]
        super().abandon(index)

    def _set(self, kind: str, name: str, value: Value | None) -> dict[str, int]:
        self._decoded.pop((kind, name), None)
        return super()._set(kind, name, value)

    @cached_property
    def _decoded(self) -> dict[tuple[str, str], Any]:
        return {}

    @cached_property
    def _pending(self) -> dict[str, Callable[[], None]]:
        return {}
