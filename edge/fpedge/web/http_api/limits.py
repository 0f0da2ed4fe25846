"""The API's limits, which docs/http-api.md states."""

import time
from collections import Counter
from threading import Lock

from fpedge.web.http_api.problems import Problem

LARGEST_JSON = 1 << 16  # bytes
LARGEST_PAGE = 500  # people, or entries of the log
MOST_REQUESTS, RATE_SECONDS = 1000, 10  # of one token
MOST_WAITING = 60  # requests at once; with the streams, fewer than a listener's connections
MOST_STREAMS = 20


class Rates:
    """Counts each token's requests, in windows of `RATE_SECONDS`."""

    def __init__(self) -> None:
        self._mutex, self._counts, self._ends = Lock(), Counter[str](), 0.0

    def count(self, token: str) -> None:
        with self._mutex:
            if (now := time.monotonic()) >= self._ends:
                self._counts, self._ends = Counter(), now + RATE_SECONDS
            self._counts[token] += 1
            if self._counts[token] > MOST_REQUESTS:
                raise Problem(
                    429,
                    f"a token may make {MOST_REQUESTS:,} requests in {RATE_SECONDS} s. Wait.",
                    retry_after=int(self._ends - now) + 1,
                )
