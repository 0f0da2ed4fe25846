"""Digests of the ledger, by which two members find where they differ."""

import hashlib
from contextlib import suppress

from fpedge.errors import LostError
from fpedge.store import Repository
from fpedge.store.contents import SHARED
from fpedge.store.engine.vault import share_of

BUCKETS = 64


class Summary:
    def __init__(self) -> None:
        self.buckets: list[dict[str, bytes]] = [{} for _ in range(BUCKETS)]
        self.digests = [_digest(b"")] * BUCKETS
        self._versions: dict[str, int] = {}

    def follow(self, store: Repository) -> bool:
        """Reads only the subjects that have changed. True if any has."""
        versions, before = store.versions(SHARED), list(self.digests)
        changed = {subject for subject, _ in versions.items() ^ self._versions.items()}
        for subject in changed:
            bucket = self.buckets[bucket_of(subject)]
            bucket.pop(subject, None)
            with suppress(LostError):
                if data := store.get(SHARED, subject):
                    bucket[subject] = _digest(data)
        for number in set(map(bucket_of, changed)):
            self.digests[number] = _digest(b"".join(sorted(self.buckets[number].values())))
        self._versions = versions
        return self.digests != before


def bucket_of(subject: str) -> int:
    return share_of(subject, BUCKETS)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:12]
