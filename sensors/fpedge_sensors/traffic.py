"""Record what crosses a transport, and play it back in the transport's place.

A recording has one JSON object a line: a heading, then each call with its outcome.
"""

import json
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from fpedge_sensors.errors import ReaderError

FORMAT = "fpedge traffic 1"
LARGEST_FILE = 256 << 20


def _arguments(arguments: tuple[Any, ...]) -> list[Any]:
    """Times are passed by keyword, and so are left out: they differ in a replay."""
    return [value.hex() if isinstance(value, bytes) else value for value in arguments]


class Recorder:
    def __init__(self, transport: Any, file: IO[str], **heading: Any) -> None:
        self._transport, self._file, self._lock = transport, file, threading.Lock()
        self.name = transport.name
        self._note(format=FORMAT, **heading)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: Any, **times: float) -> Any:
            entry = {"call": method, "with": _arguments(arguments)}
            try:
                result = getattr(self._transport, method)(*arguments, **times)
            except ReaderError as error:
                self._note(**entry, error=str(error))
                raise
            self._note(**entry, gave=(result or b"").hex())
            return result

        return call

    def _note(self, **entry: Any) -> None:
        with self._lock:
            print(json.dumps(entry), file=self._file, flush=True)


class Replay:
    """Each distinct call gets its recorded outcomes in order, so threads need not be in step."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._outcomes: dict[str, deque[bytes | str]] = defaultdict(deque)
        try:
            if path.stat().st_size > LARGEST_FILE:
                raise ValueError(f"it is over {LARGEST_FILE >> 20} MB")
            self.heading, *entries = map(json.loads, path.read_text("utf-8-sig").splitlines())
            if self.heading["format"] != FORMAT:
                raise ValueError("its format is unknown")
            for entry in entries:
                outcome = str(entry["error"]) if "error" in entry else bytes.fromhex(entry["gave"])
                self._outcomes[json.dumps([entry["call"], entry["with"]])].append(outcome)
        except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise ReaderError(
                f"{path} is not a recording: {error}. Make one with `fpedge reader record`."
            ) from error

    def close(self) -> None:
        self._outcomes.clear()

    def __getattr__(self, method: str) -> Callable[..., bytes]:
        def call(*arguments: Any, **_times: float) -> bytes:
            waiting = self._outcomes[json.dumps([method, _arguments(arguments)])]
            if not waiting:
                time.sleep(0.05)  # lets the other threads play what they have left
                raise ReaderError(f"{self.name} ends here. Record more touches.")
            if isinstance(outcome := waiting.popleft(), str):
                raise ReaderError(outcome)
            return outcome

        return call
