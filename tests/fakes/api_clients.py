"""A program that uses the HTTP API, over a real connection."""

import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import requests


class Client:
    """Paths are under /api/v1/."""

    def __init__(self, page, token):
        self.page, self.token = page.rstrip("/"), token
        self.address = urlsplit(page).hostname, urlsplit(page).port
        self.headers = {"Authorization": f"Bearer {token}"}

    def __call__(self, request_line, body=None, headers=None, **more):
        """The response. A dictionary is sent as JSON."""
        method, path = request_line.split(" ", 1)
        more["json" if isinstance(body, dict) else "data"] = body
        with requests.Session() as session:
            session.trust_env = False
            headers = self.headers | (headers or {})
            url = f"{self.page}/api/v1/{path}"
            return session.request(method, url, headers=headers, timeout=60, **more)

    def done(self, *request, **more):
        """The JSON of a request that must succeed."""
        response = self(*request, **more)
        assert response.ok, response.text
        return response.json()

    def refused(self, *request, **more):
        """The status of a request that must fail, and the field that it names."""
        response = self(*request, **more)
        assert "unexpected" not in response.json()["error"]
        return response.status_code, response.json()["field"]

    @contextmanager
    def events(self, after=None):
        """An iterator of each event's data, which ends when the stream does."""
        headers = self.headers | ({} if after is None else {"Last-Event-ID": after})
        with closing(HTTPConnection(*self.address, timeout=20)) as connection:
            connection.request("GET", "/api/v1/events", headers=headers)
            with connection.getresponse() as stream:
                assert stream.status == 200, stream.read()
                yield (json.loads(line[5:]) for line in stream if line.startswith(b"data:"))
