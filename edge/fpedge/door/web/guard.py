"""Who may ask what: host names, origins, the password and its sessions."""

import hmac
import ipaddress
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from threading import Lock
from urllib.parse import urlsplit

from flask import Response, abort, request

from fpedge.door.web.credentials import is_password

IDLE_SECONDS = 15 * 60
MOST_SESSIONS = 20
ATTEMPTS, PAUSE_SECONDS = 5, 30
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass
class Session:
    password: list[str]  # it ends when that changes
    token: str = field(default_factory=secrets.token_urlsafe)
    used: float = field(default_factory=time.monotonic)


class Sessions:
    def __init__(self) -> None:
        self._mutex = Lock()
        self._open: dict[str, Session] = {}
        self._failures, self._paused_until = 0, 0.0

    def log_in(self, kept: list[str], typed: str) -> str | None:
        with self._mutex:  # one guess at a time
            if time.monotonic() < self._paused_until:
                abort(429, f"Too many wrong passwords. Wait {PAUSE_SECONDS} seconds.")
            if not is_password(kept, typed):
                self._failures += 1
                if self._failures >= ATTEMPTS:
                    self._paused_until = time.monotonic() + PAUSE_SECONDS
                return None
            self._failures, name = 0, secrets.token_urlsafe()
            self._open = dict([*self._open.items(), (name, Session(kept))][-MOST_SESSIONS:])
            return name

    def find(self, name: str, kept: list[str] | None) -> Session | None:
        session = self._open.get(name)
        if (
            not session
            or session.password != kept
            or time.monotonic() - session.used > IDLE_SECONDS
        ):
            return None
        session.used = time.monotonic()
        return session

    def log_out(self, name: str) -> None:
        with self._mutex:
            self._open.pop(name, None)


def require_own_site(names: Collection[str]) -> None:
    """DNS rebinding needs a name of the attacker's, so an address is always safe."""
    try:
        host = urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
        if host not in names:
            ipaddress.ip_address(host)
    except ValueError:
        abort(421, "That is not this door's name. Use its address, or add `page.lan_names`.")
    foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
    foreign |= request.headers.get("Origin", request.host_url[:-1]) != request.host_url[:-1]
    if foreign and (request.method != "GET" or request.headers.get("Sec-Fetch-Dest") != "document"):
        abort(403, "Another site sent this request.")


def require_token(session: Session) -> None:
    sent = request.form.get("token", "").encode(errors="replace")
    if request.method == "POST" and not hmac.compare_digest(sent, session.token.encode()):
        abort(403, "This form is out of date. Load its page again.")


def add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    return response
