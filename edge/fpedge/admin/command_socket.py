"""How a command finds the service of its store, to borrow a reader, open, or ask how it is.

The socket lies in a private folder of the store. Either end talks only to root or to that
folder's owner.
"""

import fcntl
import os
import socket
import socketserver
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct, json

from fpedge.access.model import MAIN
from fpedge.errors import ForbiddenError, FpedgeError, RefusedError
from fpedge_sensors.files import make_folder

if TYPE_CHECKING:
    from fpedge.store import Location

FOLDER, SOCKET = "service", "socket"
LONGEST_LOAN = 900.0  # seconds
ANSWER_SECONDS, POLL_SECONDS = 30.0, 0.25
LONGEST_LINE = 1 << 16
GOODBYE = b"."  # a command that was killed does not send it


class Request(Struct):
    """With nothing else to ask, it asks how the service is."""

    borrow: str | None = None  # a reader's name or spec
    enrolling: str | None = None  # whom the display names meanwhile
    open: str | None = None  # an output
    lock_down: bool = False  # at once, though the store could not be written
    by: str = ""
    sent: float = 0.0  # by the monotonic clock, which a board's processes share


class Reply(Struct):
    spec: str | None = None  # of the reader that is lent
    problems: dict[str, str | None] = {}
    lent: list[str] = []  # the parts that are readers in other hands
    bauds: dict[str, int] = {}  # of the serial readers, by their specs
    error: str | None = None
    is_refusal: bool = False


# The block that it opens lasts until the command hangs up, and raises if that was not orderly.
Answer = Callable[[Request], AbstractContextManager[Reply]]


@contextmanager
def listening(store: Path, answer: Answer) -> Iterator[None]:
    """Raises OSError on a disk that is full or read-only."""
    make_folder(store / FOLDER)
    with _opened(store / FOLDER) as folder, ExitStack() as stack:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FpedgeError(f"a service already runs on {store}. Stop that one.") from None
        (path := store / FOLDER / SOCKET).unlink(missing_ok=True)  # a killed service's
        server = stack.enter_context(_Server(_address(folder), answer))
        stack.callback(_remove, path)
        Thread(target=server.serve_forever, args=(POLL_SECONDS,), daemon=True).start()
        stack.callback(server.shutdown)
        yield


@contextmanager
def ask_service(store: Path, request: Request) -> Iterator[Reply | None]:
    """None if no service runs on that store."""
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(ANSWER_SECONDS)
        if not _connect(line, store):
            yield None
            return
        if _peer(line) not in (0, store.stat().st_uid):
            raise FpedgeError(f"another user's program poses as the service of {store}. Stop it.")
        line.sendall(json.encode(request) + b"\n")
        with line.makefile("rb") as replies:
            text = replies.readline(LONGEST_LINE)
        reply = json.decode(text, type=Reply) if text else Reply(error="it hung up. Use sudo.")
        if reply.error:
            raise (RefusedError if reply.is_refusal else FpedgeError)(
                f"the service says: {reply.error}"
            )
        try:
            yield reply
        finally:
            with suppress(OSError):
                line.sendall(GOODBYE)


def service_status(store: Path) -> Reply | None:
    with ask_service(store, Request()) as reply:
        return reply


def open_door(location: Location, output: str = MAIN) -> None:
    """Have the running service open once."""
    if not location.may_run_door:
        raise ForbiddenError("only someone who may run the door can open it. Ask an owner.")
    request = Request(open=output, by=location.actor or "a program", sent=time.monotonic())
    with ask_service(location.folder, request) as reply:
        if not reply:
            raise FpedgeError("no service is running, so nothing opened. Start `fpedge serve`.")


def lock_down_unsaved(location: Location) -> bool:
    """Returns whether a service runs, and has done so."""
    request = Request(lock_down=True, by=location.actor)
    with suppress(FpedgeError, OSError), ask_service(location.folder, request) as reply:
        return bool(reply)
    return False


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads, block_on_close = True, False

    def __init__(self, address: str, answer: Answer) -> None:
        self.answer = answer
        super().__init__(address, _Handler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return _peer(request) in (0, os.geteuid())


class _Handler(socketserver.StreamRequestHandler):
    timeout = LONGEST_LOAN
    server: _Server

    def handle(self) -> None:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            request = json.decode(self.rfile.readline(LONGEST_LINE), type=Request)
            try:
                with self.server.answer(request) as reply:
                    self._send(reply)
                    if self.rfile.read(1) != GOODBYE:
                        raise ConnectionAbortedError
            except FpedgeError as error:
                self._send(Reply(error=str(error), is_refusal=isinstance(error, RefusedError)))

    def _send(self, reply: Reply) -> None:
        self.wfile.write(json.encode(reply) + b"\n")


def _connect(line: socket.socket, store: Path) -> bool:
    try:
        with _opened(store / FOLDER) as folder:
            line.connect(_address(folder))
    except FileNotFoundError, NotADirectoryError, ConnectionRefusedError:
        return False
    except PermissionError:
        raise FpedgeError(f"the door's store in {store} is not yours to open. Use sudo.") from None
    return True


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield handle
    finally:
        os.close(handle)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _address(folder: int) -> str:
    """A socket's path may have only 107 bytes, and a store's may have more."""
    return f"/proc/self/fd/{folder}/{SOCKET}"


def _peer(line: socket.socket) -> int:
    credentials = line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return int(struct.unpack("iII", credentials)[1])
