"""Pair the display's browser, so that no other program sees who enters, or uses its keypad."""

import hmac
import secrets

from msgspec import Struct

from fpedge.access.events import Kind
from fpedge.store import Location, Repository
from fpedge.store.clock import Tick
from fpedge.store.engine.keys import fast_hash
from fpedge.store.settings import Setting

CODE_MINUTES = 10


class Pairing(Struct, frozen=True):
    """The hash of a code that waits to be used, or of the key that it was traded for."""

    code: str | None = None
    issued: Tick | None = None  # counted without a clock, which a Pi may not have
    key: str | None = None

    def awaits(self, code: str) -> bool:
        if not self.issued or self.issued.boot != Tick.now().boot:
            return False
        return self.issued.age() < CODE_MINUTES * 60 and _is_hash_of(self.code, code)


PAIRING = Setting("display pairing", Pairing, Pairing())


def start_pairing(location: Location) -> str:
    """A code that can be used once. The earlier key ends now."""
    code = secrets.token_urlsafe(16)
    with location.open(write=True) as store:
        _keep(store, Pairing(fast_hash(code), Tick.now()), "a link to pair the display")
    return code


def finish_pairing(location: Location, code: str) -> str | None:
    """The key, if the code is the one that waits."""
    if not location.read(_pairing).awaits(code):  # a wrong one must not hold the store's lock
        return None
    key = secrets.token_urlsafe(32)
    with location.open(write=True) as store:
        if not _pairing(store).awaits(code):
            return None
        _keep(store, Pairing(key=fast_hash(key)), "the display was paired")
    return key


def unpair(location: Location) -> bool:
    """Returns whether there was a key or a code to end."""
    with location.open(write=True) as store:
        if _pairing(store) == Pairing():
            return False
        _keep(store, Pairing(), "the display was unpaired")
    return True


def is_paired(location: Location) -> bool:
    return bool(location.read(_pairing).key)


def is_display_key(location: Location, key: str) -> bool:
    return _is_hash_of(location.read(_pairing).key, key)


def _pairing(store: Repository) -> Pairing:
    return store.setting(PAIRING)


def _keep(store: Repository, pairing: Pairing, detail: str) -> None:
    store.set_setting(PAIRING, pairing)
    store.note(Kind.PAGE, detail=detail)


def _is_hash_of(kept: str | None, secret: str) -> bool:
    return kept is not None and hmac.compare_digest(kept, fast_hash(secret))
