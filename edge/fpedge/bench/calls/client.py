"""Timed requests to the benchmark's own service."""

from collections.abc import Mapping
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from fpedge.bench.stopwatch import Stopwatch
from fpedge.errors import FpedgeError

PATIENCE = 600  # seconds


class Client:
    """It keeps cookies, and follows a redirection within the time of the request that led to it."""

    def __init__(self, address: str, watch: Stopwatch, values: Mapping[str, object]) -> None:
        self._address, self._watch = address, watch
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        self.values = dict(values)  # for the parts of a path that are in braces

    def ask(
        self,
        line: str,
        body: bytes | None = None,
        headers: Mapping[str, str] = {},
        first_line_only: bool = False,
    ) -> bytes:
        """`line` is a method and a path, and names the time."""
        method, path = line.split()
        url = self._address + path.format_map(self.values)

        def send() -> bytes:
            request = Request(url, body, dict(headers), method=method)
            with self._opener.open(request, timeout=PATIENCE) as answer:
                return bytes(answer.readline() if first_line_only else answer.read())

        try:
            return self._watch.timed(line, send)()
        except HTTPError as error:
            error.close()
            raise FpedgeError(f"the benchmark's {line} was answered with {error.code}.") from None
