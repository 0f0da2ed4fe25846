"""One port's HTTP server, on which a slow or idle client holds up nobody else.

Cheroot greets each TLS client in the thread that accepts, and then shares a few threads among all
of them. Here every connection has a thread of its own, and those that keep it waiting make room.
"""

import socket
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from ssl import SSLSocket
from tempfile import TemporaryFile
from threading import Lock, Thread
from typing import Any
from wsgiref.types import WSGIApplication

from cheroot.server import ChunkedRFile, HTTPConnection, HTTPRequest, SizeCheckWrapper
from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Gateway_10, Server

MOST_CONNECTIONS = 100
LARGEST_HEAD, LARGEST_BODY = 1 << 15, 1 << 25  # each route has a lower limit for its body
SILENT_SECONDS, HEAD_SECONDS, BODY_SECONDS = 5, 15, 120
BLOCK = 1 << 16
NOT_TLS = b"HTTP/1.0 400 Bad Request\r\n\r\nThis port speaks only TLS. Begin with https://.\n"


class _Request(HTTPRequest):
    conn: _Connection
    rfile: Any = None

    def parse_request(self) -> None:
        self.conn.request = self
        super().parse_request()

    def has_body_left(self) -> bool:
        if isinstance(self.rfile, ChunkedRFile):
            return not self.rfile.closed
        return getattr(self.rfile, "remaining", 0) > 0

    def send_headers(self) -> None:
        if self.chunked_read or self.has_body_left():  # or cheroot would read it all into memory
            self.close_connection = True
        super().send_headers()


class _Gateway(Gateway_10):
    def get_environ(self) -> dict[str, Any]:  # type: ignore[override]  # its stub says None
        environ = super().get_environ()  # type: ignore[no-untyped-call]
        request = self.req
        if request.chunked_read:
            limited = SizeCheckWrapper(request.conn.rfile, LARGEST_BODY)
            environ["wsgi.input"] = request.rfile = ChunkedRFile(limited, LARGEST_BODY)
        else:  # with this key, even if it is false, werkzeug accepts a body that was cut short
            del environ["wsgi.input_terminated"]
        return environ


class _Connection(HTTPConnection):
    RequestHandlerClass = _Request
    rbufsize = 1 << 13
    request: _Request | None = None
    since = 0.0  # when it began to wait for this request

    def deadline(self) -> float | None:
        """By when its request must have arrived. None while it is being answered."""
        if not (self.request and self.request.ready):
            return self.since + HEAD_SECONDS
        return self.since + BODY_SECONDS if self.request.has_body_left() else None

    def answer_all(self, give_way: Callable[[], None]) -> None:
        if isinstance(self.socket, SSLSocket):
            if socket.socket.recv(self.socket, 1, socket.MSG_PEEK).isalpha():  # as in GET
                socket.socket.recv(self.socket, BLOCK)
                socket.socket.sendall(self.socket, NOT_TLS)
                return
            give_way()
            self.socket.do_handshake()
        while self.rfile.peek(1) and self.communicate():  # type: ignore[no-untyped-call]
            self.request, self.since = None, time.monotonic()
        if self.request and self.request.has_body_left():
            # Closing now would reset a client that is still sending, before it reads the answer.
            for _ in range(LARGEST_BODY // BLOCK):
                if not self.rfile.read(BLOCK):
                    break

    def close(self) -> None:
        self.wfile.raw.close()  # or what a lost client did not take is tried again, noisily
        super().close()

    def drop(self) -> None:
        """Wake its thread, which then ends. `SSLSocket.shutdown` would turn encryption off."""
        with suppress(OSError):
            socket.socket.shutdown(self.socket, socket.SHUT_RDWR)


class _LateHandshake(BuiltinSSLAdapter):
    def wrap(self, sock: socket.socket) -> tuple[SSLSocket, dict[str, str]]:
        return self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False), {}


class Listener(Server):
    """Call `listen`, then `drop_overdue` again and again, then `stop`."""

    ConnectionClass = _Connection
    max_request_header_size = LARGEST_HEAD

    def __init__(
        self, address: tuple[str, int], app: WSGIApplication, give_way: Callable[[], None]
    ) -> None:
        super().__init__(address, app, 1, "fpedge", 1, MOST_CONNECTIONS, SILENT_SECONDS, 1)
        self.gateway, self._give_way = _Gateway, give_way
        self._mutex, self._open = Lock(), set[_Connection]()

    def listen(self, certificate: str | None) -> None:
        """Begin to serve, with TLS if there is a certificate. A taken port raises `OSError`."""
        if certificate:
            with TemporaryFile("w", dir="/dev/shm") as file:  # the key touches no disk
                print(certificate, file=file, flush=True)
                path = f"/proc/self/fd/{file.fileno()}"
                self.ssl_adapter = _LateHandshake(path, path)
        self.prepare()
        Thread(target=self.serve, name="listener", daemon=True).start()

    def drop_overdue(self) -> None:
        with self._mutex:
            for connection in self._open:
                if (deadline := connection.deadline()) and deadline < time.monotonic():
                    connection.drop()

    def stop(self) -> None:
        super().stop()
        with self._mutex:
            for connection in self._open:
                connection.drop()

    def process_conn(self, conn: Any) -> None:
        conn.since = time.monotonic()
        with self._mutex:
            if len(self._open) >= MOST_CONNECTIONS and not self._make_room(conn.remote_addr):
                conn.close()
                return
            self._open.add(conn)
        Thread(target=self._answer, args=(conn,), name="connection", daemon=True).start()

    def error_log(self, *_: Any, **__: Any) -> None:
        """A stranger's bad requests must not fill the journal."""

    def _make_room(self, newcomer: str) -> bool:
        """Drop the oldest connection of the address that has the most, if possible a silent one."""
        silent = {one: deadline for one in self._open if (deadline := one.deadline())}
        times = silent or {one: one.since for one in self._open}
        counts = Counter(one.remote_addr for one in times)
        dropped = min(times, key=lambda one: (-counts[one.remote_addr], times[one]))
        if not silent and dropped.remote_addr == newcomer:
            return False
        dropped.drop()
        self._open.remove(dropped)
        return True

    def _answer(self, connection: _Connection) -> None:
        try:
            with suppress(OSError):
                connection.answer_all(self._give_way)
        finally:
            with self._mutex:
                self._open.discard(connection)
            with suppress(OSError):
                connection.close()
