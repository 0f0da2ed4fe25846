"""The owner's view on its ports: against forged requests, and on the LAN."""

import re
import socket
import ssl
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

from fakes.doors import Hands, eventually, free_port, running_door
from fpedge.admin.page import digest
from fpedge.web.app import make_app
from fpedge.web.owner import Shared

PASSWORD, NASTY = "correct horse", '<img src=x onerror="alert(1)">&'
ANN = 1


@pytest.fixture
def door(cli, finger, monkeypatch):
    cli("enroll", NASTY, *finger(ANN)[:4])
    monkeypatch.setenv("FPEDGE_OWNER_PASSWORD", PASSWORD)
    assert cli("page").status == 0
    settings = f"[page]\nport = 0\nlan_address = '127.0.0.1'\nlan_port = {free_port()}"
    with running_door(settings, page=True) as door:
        yield door


def ask(door, path, form=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers["Content-Type"] = "application/x-www-form-urlencoded"
    with closing(HTTPConnection(urlsplit(door.page).netloc)) as line:
        line.request("GET" if form is None else "POST", path, form and urlencode(form), headers)
        reply = line.getresponse()
        reply.text = reply.read().decode(errors="replace")
    return reply


@pytest.fixture
def session(door):
    cookie = ask(door, "/owner/login", {"password": PASSWORD}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=Strict" in cookie
    page = ask(door, "/owner/more", Cookie=cookie).text
    return cookie, re.search(r'name="token" value="(.*?)"', page)[1]


def test_every_part_of_the_owners_view_needs_the_password(door):
    rules = list(make_app(Shared(door.service), [], True).url_map.iter_rules())
    guarded = [rule for rule in rules if not rule.endpoint.startswith(("display.", "static"))]
    for rule in (rule for rule in guarded if rule.endpoint != "owner.login"):
        for form in [None] * ("GET" in rule.methods) + [{"name": NASTY}] * ("POST" in rule.methods):
            assert ask(door, rule.rule, form).headers["Location"] == "/owner/login"


def test_other_sites_and_names_are_refused(cli, door, session):
    cookie, token = session
    form = {"name": NASTY, "token": token}
    for path in ("/", "/state", "/owner/", "/static/page.js"):
        for host in ("evil.example", "127.0.0.1.evil.example", "localhost.evil.example:80", "["):
            assert ask(door, path, Host=host, Cookie=cookie).status in (400, 421)
    for sent, headers in (
        (form, {"Origin": "http://evil.example"}),
        (form, {"Origin": "http://127.0.0.1:1"}),
        (form, {"Origin": "null"}),
        (form, {"Sec_Fetch_Site": "same-site"}),
        (form | {"token": "é"}, {}),
        ({"name": NASTY}, {}),
    ):
        assert ask(door, "/owner/person/delete", sent, Cookie=cookie, **headers).status == 403
    assert ask(door, "/state", Sec_Fetch_Site="cross-site").status == 403
    assert "frame-ancestors 'none'" in ask(door, "/").headers["Content-Security-Policy"]
    assert NASTY in cli("list").out
    assert ask(door, "/owner/person/delete", form, Cookie=cookie).status == 303
    assert NASTY not in cli("list").out


def test_guessing_is_paused_and_a_new_password_ends_sessions(cli, door, session):
    guesses = ["wrong"] * 5 + [PASSWORD]
    assert [ask(door, "/owner/login", {"password": g}).status for g in guesses] == [403] * 5 + [429]
    assert ask(door, "/owner/", Cookie=session[0]).status == 200
    cli("page", "--password")
    assert ask(door, "/owner/", Cookie=session[0]).status == 303


def test_bad_forms_are_explained_and_an_enrolment_can_be_cancelled(door, session):
    def post(path, **form):
        return ask(door, f"/owner/{path}", form | {"token": session[1]}, Cookie=session[0])

    assert "consent" in post("enrol", name="Ben", finger="left-ring").text
    assert "where a day is due" in post("schedules", name="x", hours="never").text
    assert post("person", name=NASTY, until="soon").status == 400
    assert '"templates": []' in post("person/export", name=NASTY).text
    assert post("enrol", name="Ben", finger="left-ring", consent="on").status == 303
    eventually(door.service.workers[0].is_lent)
    post("enrolment")
    eventually(lambda: not door.service.workers[0].is_lent())
    assert door.touch(Hands()(ANN)) == "opened"


def test_one_command_opens_the_owners_view_to_the_lan_over_tls(cli, door):
    address = "127.0.0.1", door.service.config.page.lan_port

    def listens():
        with socket.socket() as probe:
            return not probe.connect_ex(address)

    with socket.create_server(address):
        refused = cli("page", "--lan", "--config", "door.toml")
    assert (refused.status, "cannot listen" in refused.err, listens()) == (4, True, False)
    (told,) = cli("page", "--lan", "--json", "--config", "door.toml").objects
    eventually(listens)
    Path("door.pem").write_text(pem := ssl.get_server_certificate(address))
    assert digest(pem) == told["sha256"]
    context = ssl.create_default_context(cafile="door.pem")
    context.check_hostname = False
    with closing(HTTPSConnection(*address, context=context)) as line:
        for method, path, status in (("GET", "/state", 404), ("POST", "/owner/login", 303)):
            form = {"Content-Type": "application/x-www-form-urlencoded"}
            host = {"Host": urlsplit(told["lan"]).netloc}
            line.request(method, path, urlencode({"password": PASSWORD}), form | host)
            (reply := line.getresponse()).read()
            assert reply.status == status
    assert "Secure" in reply.headers["Set-Cookie"]
    assert cli("page", "--lan", "--config", "door.toml").status == 0  # the port is its own
    cli("page", "--no-lan")
    eventually(lambda: not listens())
