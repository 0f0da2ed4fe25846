"""Serve the page and the HTTP API: on loopback always, and on the LAN over TLS if wanted."""

import time
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.exceptions import LengthRequired

from fpedge.admin.page import host_names
from fpedge.door.service import Service
from fpedge.store.settings import CERTIFICATE
from fpedge.web.app import make_app
from fpedge.web.http_api import PREFIX, Api
from fpedge.web.listener import Listener
from fpedge.web.owner import Shared
from fpedge.web.turns import Turns

RETRY_SECONDS = 10
OWNERS_PATIENCE = 0.5  # seconds; a long download must not hold up the other pages


class Pages:
    """The listening servers, which follow the store's certificate and retry a taken port."""

    def __init__(self, service: Service) -> None:
        self._service, self._settings, self._shared = service, service.config.page, Shared(service)
        self._api = Api(service, self._shared.enrolments)
        self._owners_turns = Turns(service.priority.give_way, OWNERS_PATIENCE)
        self._listeners: dict[str, Listener] = {}
        self._certificate: str | None = None
        self._next_try = 0.0
        self._follow_store()
        service.housekeeping.on_change.append(self._follow_store)
        service.chores += [self._keep_listening, self._drop_overdue]

    @property
    def address(self) -> str | None:
        listener = self._listeners.get("page")
        return f"http://127.0.0.1:{listener.bind_addr[1]}/" if listener else None

    def close(self) -> None:
        for listener in self._listeners.values():
            listener.stop()

    def _follow_store(self) -> None:
        certificate = self._service.location.read(lambda store: store.setting(CERTIFICATE))
        if certificate != self._certificate:
            self._certificate, self._next_try = certificate, 0
            self._service.health.report("page on the LAN", None)
            if listener := self._listeners.pop("page on the LAN", None):
                listener.stop()
        self._keep_listening()

    def _keep_listening(self) -> None:
        if time.monotonic() >= self._next_try:
            self._next_try, settings = time.monotonic() + RETRY_SECONDS, self._settings
            self._listen("page", ("127.0.0.1", settings.port), None)
            if self._certificate:
                address = settings.lan_address, settings.lan_port
                self._listen("page on the LAN", address, self._certificate)

    def _drop_overdue(self) -> None:
        for listener in self._listeners.values():
            listener.drop_overdue()

    def _listen(self, part: str, address: tuple[str, int], certificate: str | None) -> None:
        if part in self._listeners:
            return
        app = self._application(on_lan=bool(certificate))
        listener = Listener(address, app, self._service.priority.give_way)
        try:
            listener.listen(certificate)
        except OSError:
            problem = f"cannot listen on {address[0]}:{address[1]}. Name another port in `page`."
            self._service.health.report(part, problem)
            return
        self._listeners[part] = listener
        self._service.health.report(part, None)

    def _application(self, on_lan: bool) -> WSGIApplication:
        """The page and the API as one. Only the display does not give way to a touch."""
        names = host_names(self._settings.lan_names) if on_lan else ["localhost"]
        page, api = make_app(self._shared, names, display=not on_lan), self._api.make_app(names)

        def answer(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
            path = environ["PATH_INFO"]
            if f"{path}/".startswith(f"{PREFIX}/"):
                return api(environ, start)
            if "HTTP_TRANSFER_ENCODING" in environ:  # one chunk would be read whole, from anyone
                return LengthRequired()(environ, start)
            if not (on_lan or path.startswith("/owner")):
                return page(environ, start)
            if environ["REQUEST_METHOD"] == "POST":  # a slow body must not keep the turn
                self._service.priority.give_way()
                return page(environ, start)
            with self._owners_turns.take():
                return page(environ, start)

        return answer
