"""Large, slow, idle and hasty clients are refused, and hold up nobody else."""

import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPSConnection
from threading import Event

import pytest

from fakes.api_checks import schemathesis
from fakes.doors import Hands, eventually, free_port, running_door, usual_location
from fpedge.admin.page import set_lan
from fpedge.admin.tokens import add_token
from fpedge.web.http_api import app
from fpedge.web.listener import MOST_CONNECTIONS, Listener


def head(api, request_line, length):
    lines = [f"{request_line} HTTP/1.1", "Host: localhost", f"Content-Length: {length}"]
    return "\r\n".join([*lines, f"Authorization: Bearer {api.token}", "", ""]).encode()


def test_bodies_are_limited_whole_or_in_chunks_and_never_taken_in_part(api, monkeypatch):
    assert api.refused("POST people", b" " * 65_537)[0] == 413
    assert api.refused("POST people", iter([b" " * 40_000] * 2))[0] == 413
    assert api.refused("POST roster", b" " * (16 * 2**20 + 1))[0] == 413
    assert api.done("POST people", iter([b'{"user":', b'"Ada"}']))["user"] == "Ada"
    assert api.done("POST roster", f"name,notes\nBen,{'x' * 100_000}")["added"] == 1

    reading, read_body = Event(), app.read_body
    monkeypatch.setattr(app, "read_body", lambda limit: reading.set() or read_body(limit))
    with socket.create_connection(api.address) as cut:
        cut.sendall(head(api, "POST /api/v1/roster", 100) + b"name\nCy\n")
        assert reading.wait(20)
        assert api("POST roster?dry_run=true", "name\nDee").status_code == 429
        api.done("POST people", {"user": "Eve"})
        cut.shutdown(socket.SHUT_WR)
        assert cut.recv(100).startswith(b"HTTP/1.1 400")
    assert [one["user"] for one in api.done("GET people")["people"]] == ["Ada", "Ben", "Eve"]


def test_a_hasty_token_waits_and_another_does_not(api, client, monkeypatch):
    monkeypatch.setattr("fpedge.web.http_api.limits.MOST_REQUESTS", 3)
    answers = [api("GET health") for _ in range(4)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert 1 <= int(answers[-1].headers["Retry-After"]) <= 11
    assert client("read")("GET health").ok


@pytest.mark.parametrize("secure", [False, True])
def test_idle_and_slow_connections_hold_up_nobody(monkeypatch, secure):
    monkeypatch.setattr("fpedge.web.listener.SILENT_SECONDS", 600)  # so none ends by itself
    monkeypatch.setattr("fpedge.web.listener.HEAD_SECONDS", 600)
    set_lan(usual_location(), True, [])
    headers = {"Authorization": f"Bearer {add_token(usual_location(), 'a', 'read')[1]}"}
    plain, lan = free_port(), free_port()
    settings = f"[page]\nport = {plain}\nlan_port = {lan}\nlan_address = '127.0.0.1'"
    with running_door(settings, page=True), ExitStack() as stack:
        address, context = ("127.0.0.1", lan if secure else plain), ssl.create_default_context()
        context.check_hostname = False
        context.load_verify_locations(cadata=ssl.get_server_certificate(("127.0.0.1", lan)))
        for number in range(MOST_CONNECTIONS + 20):
            idle = stack.enter_context(socket.create_connection(address))
            if number % 2:
                idle.sendall(b"\x16\x03\x01" if secure else b"GET / HTTP/1.1\r\nHo")
        if secure:
            line = HTTPSConnection(*address, timeout=20, context=context)
        else:
            line = HTTPConnection(*address, timeout=20)
        stack.enter_context(closing(line))
        for path in ("/api/v1/health", "/owner/login", "/"):
            line.request("GET", path, headers=headers)
            (answer := line.getresponse()).read()
            assert answer.status < 400
        with closing(HTTPConnection("127.0.0.1", lan)) as unencrypted:
            unencrypted.request("GET", "/api/v1/health", headers=headers)
            assert b"only TLS" in unencrypted.getresponse().read()


def test_an_address_that_fills_every_connection_makes_room_for_another(monkeypatch):
    def never_ending(_environ, start):
        start("200 OK", [])
        yield b"."
        finished.wait()

    def ask(source):
        line = HTTPConnection(*listener.bind_addr, source_address=(source, 0))
        stack.enter_context(closing(line)).request("GET", "/")
        return stack.enter_context(line.getresponse()).status

    monkeypatch.setattr("fpedge.web.listener.MOST_CONNECTIONS", 2)
    finished, listener = Event(), Listener(("127.0.0.1", 0), never_ending, lambda: None)
    listener.listen(None)
    with ExitStack() as stack:
        stack.callback(listener.stop)
        stack.callback(finished.set)
        assert ask("127.0.0.1") == ask("127.0.0.1") == 200
        with pytest.raises(ConnectionError):
            ask("127.0.0.1")
        assert ask("127.0.0.2") == 200


def test_a_request_that_never_ends_is_dropped(monkeypatch):
    monkeypatch.setattr("fpedge.web.listener.SILENT_SECONDS", 600)
    monkeypatch.setattr("fpedge.web.listener.HEAD_SECONDS", 0)
    (listener := Listener(("127.0.0.1", 0), None, lambda: None)).listen(None)
    with ExitStack() as stack:
        stack.callback(listener.stop)
        slow = stack.enter_context(socket.create_connection(listener.bind_addr))
        slow.setblocking(False)

        def is_closed():
            listener.drop_overdue()
            try:
                return slow.recv(1) == b""
            except BlockingIOError:
                return False

        eventually(is_closed)


def test_requests_wait_for_a_touch_and_the_display_does_not(door, api, monkeypatch):
    monkeypatch.setattr("fpedge.door.priority.Priority.give_way.__defaults__", (60,))
    is_answering, may_finish = Event(), Event()
    door.service.watchers.append(lambda _: (is_answering.set(), may_finish.wait(60)))
    door.sockets[0].waiting.put(Hands()(1))
    assert is_answering.wait(20)
    with ThreadPoolExecutor() as pool, closing(HTTPConnection(*api.address)) as display:
        asked = pool.submit(api.done, "GET people")
        try:
            display.request("GET", "/")
            assert display.getresponse().status == 200
            with pytest.raises(TimeoutError):
                asked.result(0.3)
        finally:
            may_finish.set()
        assert asked.result()["total"] == 0


def test_it_does_what_its_document_says(api, client):
    api.done("POST people", {"user": "Ada", "id": "0"})
    for tried, options in ((api, "--exclude-tag"), (client("door"), "--include-tag")):
        done = schemathesis(tried, 3, "examples,fuzzing", options, "door")
        assert done.returncode == 0, done.stdout + done.stderr
