"""Typed values by the hundred thousand, kept encoded so that they take little memory."""

import zlib
from collections.abc import Iterable, Iterator, Mapping

from msgspec import json

from fpedge.store.entries import compact

BATCH = 500  # values that are compressed together


class PackedList[T]:
    """One that is only added to, and read in order."""

    def __init__(self, of_type: type[T]) -> None:
        self._decoder = json.Decoder(of_type)
        self._batches: list[bytes] = []
        self._last: list[T] = []

    def append(self, value: T) -> None:
        self._last.append(value)
        if len(self._last) == BATCH:
            self._batches.append(zlib.compress(json.Encoder().encode_lines(self._last), 1))
            self._last = []

    def __len__(self) -> int:
        return BATCH * len(self._batches) + len(self._last)

    def __iter__(self) -> Iterator[T]:
        for batch in self._batches:
            yield from self._decoder.decode_lines(zlib.decompress(batch))
        yield from self._last


class PackedMapping[T](Mapping[str, T]):
    def __init__(self, of_type: type[T], items: Iterable[tuple[str, T]]) -> None:
        self._decoder = json.Decoder(of_type)
        self._values = {key: compact(value) for key, value in items}

    def __getitem__(self, key: str) -> T:
        return self._decoder.decode(self._values[key])

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)
