"""Serve the page: on loopback always, and on the LAN over TLS while the owner wants that."""

import time
from collections.abc import Collection
from tempfile import TemporaryFile
from threading import Thread
from typing import Any

from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Server
from flask import Flask, redirect, render_template
from flask.typing import ResponseReturnValue as Reply
from werkzeug.exceptions import HTTPException

from fpedge.access.events import Kind
from fpedge.admin.page import host_names
from fpedge.door.service import Service
from fpedge.errors import EnrolmentError, InputError, explain
from fpedge.store.settings import CERTIFICATE
from fpedge.web import door_views, guard, people_views  # noqa: F401  (they add their routes)
from fpedge.web.owner import Shared, owner

LARGEST_REQUEST = 1 << 15
THREADS = 4
RETRY_SECONDS = 10


def make_app(shared: Shared, names: Collection[str], display: bool) -> Flask:
    app, service = Flask(__package__), shared.service
    app.extensions["fpedge"] = shared
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST
    app.jinja_env.globals.update(service=service, shared=shared, events=list(Kind))
    app.before_request(lambda: guard.require_own_site(names))
    app.after_request(guard.add_headers)
    app.register_blueprint(owner)

    @app.get("/")
    def screen() -> Reply:
        return render_template("display.html") if display else redirect("/owner/")

    if display:
        app.add_url_rule("/state", "state", lambda: vars(service.message()))

    @app.errorhandler(Exception)
    def failure(error: Exception) -> Reply:
        if isinstance(error, HTTPException):
            return render_template("error.html", message=error.description), error.code or 500
        status = 400 if isinstance(error, InputError | EnrolmentError) else 500
        return render_template("error.html", message=explain(error)), status

    return app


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
