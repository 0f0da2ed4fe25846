"""Serve the page: on loopback always, and on the LAN over TLS while the owner wants that."""

import time
from tempfile import TemporaryFile
from threading import Thread
from typing import Any

from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Server

from fpedge.admin.page import host_names
from fpedge.door.service import Service
from fpedge.store.settings import CERTIFICATE
from fpedge.web.app import LARGEST_REQUEST, make_app
from fpedge.web.owner import Shared

THREADS = 4
RETRY_SECONDS = 10


class _Listener(Server):
    def error_log(self, *_: Any, **__: Any) -> None:
        """A stranger's bad handshakes must not fill the journal."""


class Pages:
    """The listening servers, which follow the store's certificate and retry a taken port."""

    def __init__(self, service: Service) -> None:
        self._service, self._settings, self._shared = service, service.config.page, Shared(service)
        self._servers: dict[str, Server] = {}
        self._certificate: str | None = None
        self._next_try = 0.0
        self._follow_store()
        service.housekeeping.on_change.append(self._follow_store)
        service.chores.append(self._keep_listening)

    @property
    def address(self) -> str | None:
        server = self._servers.get("page")
        return f"http://127.0.0.1:{server.bind_addr[1]}/" if server else None

    def close(self) -> None:
        for server in self._servers.values():
            server.stop()

    def _follow_store(self) -> None:
        certificate = self._service.location.read(lambda store: store.setting(CERTIFICATE))
        if certificate != self._certificate:
            self._certificate, self._next_try = certificate, 0
            self._service.health.report("page on the LAN", None)
            if server := self._servers.pop("page on the LAN", None):
                server.stop()
        self._keep_listening()

    def _keep_listening(self) -> None:
        if time.monotonic() >= self._next_try:
            self._next_try, settings = time.monotonic() + RETRY_SECONDS, self._settings
            self._listen("page", ("127.0.0.1", settings.port), None)
            if self._certificate:
                address = settings.lan_address, settings.lan_port
                self._listen("page on the LAN", address, self._certificate)

    def _listen(self, part: str, address: tuple[str, int], certificate: str | None) -> None:
        if part in self._servers:
            return
        names = host_names(self._settings.lan_names) if certificate else ["localhost"]
        app = make_app(self._shared, names, display=not certificate)
        server = _Listener(address, app, THREADS, "fpedge", THREADS, 32, 5, shutdown_timeout=1)
        server.max_request_header_size = server.max_request_body_size = LARGEST_REQUEST
        try:
            if certificate:
                with TemporaryFile("w", dir="/dev/shm") as file:  # the key touches no disk
                    print(certificate, file=file, flush=True)
                    path = f"/proc/self/fd/{file.fileno()}"
                    server.ssl_adapter = BuiltinSSLAdapter(path, path)
            server.prepare()
        except OSError:
            problem = f"cannot listen on {address[0]}:{address[1]}. Name another port in `page`."
            self._service.health.report(part, problem)
            return
        self._servers[part] = server
        self._service.health.report(part, None)
        Thread(target=server.serve, name=part, daemon=True).start()
