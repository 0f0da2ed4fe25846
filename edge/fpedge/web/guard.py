"""Which requests are the page's own: by host name, origin and token."""

import hmac
import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from flask import Response, abort, request

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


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


def has_token(token: str) -> bool:
    """Whether the form carries that session's token."""
    sent = request.form.get("token", "").encode(errors="replace")
    return hmac.compare_digest(sent, token.encode())


def add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    return response
