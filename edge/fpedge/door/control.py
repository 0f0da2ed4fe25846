"""How a command finds the service of its store, to borrow a reader or to ask how it is.

The socket is in Linux's abstract namespace, so a killed service leaves nothing behind. Either end
talks only to root or to the store's owner.
"""

import hashlib
import json
import os
import socket
import socketserver
import struct
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from fpedge.errors import FpedgeError

LONGEST_LOAN = 900.0  # seconds
ANSWER_SECONDS = 30.0
LONGEST_LINE = 1 << 16

Message = dict[str, Any]


class ControlServer(socketserver.ThreadingUnixStreamServer):
    daemon_threads, block_on_close = True, False

    def __init__(self, folder: Path, answer: Callable[[Message], AbstractContextManager[Message]]):
        """The block that `answer` opens lasts until the command hangs up."""
        self.answer = answer
        try:
            super().__init__(_address(folder), _Handler)
        except OSError as error:
            raise FpedgeError(f"a service already runs on {folder}. Stop that one.") from error

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return _peer(request) in (0, os.geteuid())


class _Handler(socketserver.StreamRequestHandler):
    timeout = LONGEST_LOAN
    server: ControlServer

    def handle(self) -> None:
        with suppress(OSError, ValueError):
            try:
                with self.server.answer(
                    dict(json.loads(self.rfile.readline(LONGEST_LINE)))
                ) as reply:
                    self.wfile.write(json.dumps(reply).encode() + b"\n")
                    self.rfile.read(1)
            except FpedgeError as error:
                self.wfile.write(json.dumps({"error": str(error)}).encode() + b"\n")


@contextmanager
def ask_service(folder: Path, **request: Any) -> Iterator[Message | None]:
    """None if no service runs on that store."""
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(ANSWER_SECONDS)
        if line.connect_ex(_address(folder)) or not folder.exists():
            yield None
            return
        if _peer(line) not in (0, folder.stat().st_uid):
            raise FpedgeError(f"another user's program poses as the service of {folder}. Stop it.")
        line.sendall(json.dumps(request).encode() + b"\n")
        with line.makefile("rb") as replies:
            reply = json.loads(
                replies.readline(LONGEST_LINE) or b'{"error": "it hung up. Use sudo."}'
            )
        if "error" in reply:
            raise FpedgeError(f"the service says: {reply['error']}")
        yield reply


def _address(folder: Path) -> str:
    return f"\0fpedge {hashlib.sha256(bytes(folder.resolve())).hexdigest()[:32]}"


def _peer(line: socket.socket) -> int:
    credentials = line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return int(struct.unpack("iII", credentials)[1])
