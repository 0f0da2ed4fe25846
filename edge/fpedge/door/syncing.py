"""The service's thread that keeps a site's door in step. The door never waits for it."""

import time
from collections.abc import Callable
from contextlib import closing
from threading import Thread
from typing import TYPE_CHECKING

from fpedge.access.decision import Reason
from fpedge.door.health import Health
from fpedge.errors import explain, require_extra
from fpedge.store import Location
from fpedge.store.settings import STANDING

if TYPE_CHECKING:
    from fpedge.sync.peer import Peer

RETRY_SECONDS = 1.0


class Syncing:
    def __init__(
        self, location: Location, health: Health, open_once: Callable[[str, str], None]
    ) -> None:
        self._location, self._health, self._stopping = location, health, False
        self._thread: Thread | None = None
        self._is_member, self._open_once = False, open_once
        self.peer: Peer | None = None  # while it runs

    def follow_store(self) -> None:
        """Start the thread if the store is in a site, which it may join at any time."""
        standing = self._location.read(lambda store: store.setting(STANDING))
        problem = f"{Reason.AWAITING_SITE.value}. Connect it, or run `fpedge site trust-backup`."
        self._health.report("restore", problem if standing.awaiting else None)
        self._is_member = standing.in_site
        if self._is_member and not (self._thread and self._thread.is_alive()):
            self._thread = Thread(target=self._run, daemon=True)
            self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        if self._thread:
            self._thread.join(2)

    def _run(self) -> None:
        while self._is_member and not self._stopping:
            try:
                require_extra("door", "a site", "paho")
                from fpedge.sync.peer import Peer

                with closing(Peer(self._location)) as peer:
                    self.peer, peer.open_once = peer, self._open_once
                    while not self._stopping:
                        peer.turn()
                        self._health.report("site", peer.link.problem)
            except Exception as error:  # whatever it was, a deletion must still get through
                self.peer = None
                self._health.report("site", explain(error))
                time.sleep(RETRY_SECONDS)
        self._health.report("site", None)
