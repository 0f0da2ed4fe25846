"""The display and the owner's view: in Chromium, and against forged requests."""

import os
import re
import shutil
import socket
import ssl
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from fakes.doors import Hands, eventually, free_port, running_door
from fpedge.admin.page import digest
from fpedge.web.app import make_app
from fpedge.web.owner import Shared

PASSWORD, NASTY = "correct horse", '<img src=x onerror="alert(1)">&'
ANN, BEN, STRANGER = 1, 2, 3


@pytest.fixture
def door(cli, finger, monkeypatch):
    cli("enroll", NASTY, *finger(ANN)[:4])
    monkeypatch.setenv("FPEDGE_OWNER_PASSWORD", PASSWORD)
    assert cli("page").status == 0
    settings = f"[page]\nport = 0\nlan_address = '127.0.0.1'\nlan_port = {free_port()}"
    with running_door(settings, page=True) as door:
        yield door


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs Chromium and its driver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync" + " no-sandbox" * (os.geteuid() == 0)
    for flag in [*flags.split(), f"user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield Browser(driver)


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def sees(self, words):
        def shown():
            try:
                return words in self.find("body").text
            except WebDriverException:  # the page is being replaced
                return False

        eventually(shown)
        assert self.driver.execute_script("return document.body.scrollWidth <= innerWidth")

    def go(self, link, heading):
        self.driver.find_element(By.PARTIAL_LINK_TEXT, link).click()
        self.sees(heading)


def test_the_display_follows_the_door(door, chromium):
    chromium.resize(800, 480)
    chromium.driver.get(door.page)
    chromium.sees("Touch the sensor")
    for number, words in ((ANN, f"Welcome, {NASTY}"), (STRANGER, "Not recognised")):
        door.touch(Hands()(number))
        chromium.sees(words)
    door.sockets[0].unplug()
    chromium.sees("Out of order")


@pytest.mark.parametrize("size", [(800, 480), (360, 740)])
def test_the_owner_enrols_limits_and_deletes_someone(cli, door, chromium, size):
    hand, find = Hands(), chromium.find
    chromium.resize(*size)
    chromium.driver.get(f"{door.page}owner/")
    find("[name=password]").send_keys(f"{PASSWORD}\n")
    chromium.sees(NASTY)
    eventually(lambda: find("img").get_property("naturalWidth") == 360)

    chromium.go("Schedules", "A new schedule")
    find("#new [name=name]").send_keys("Nights")
    find("#new [name=hours]").send_keys("daily 22:00-06:00\n")
    chromium.sees("Nights")

    chromium.go("Enrol", "Enrol a finger")
    find("[name=name]").send_keys("Ben")
    find("[name=consent]").click()
    find("#start").click()
    chromium.sees("sensor (1)")
    for _ in range(4):
        door.sockets[0].waiting.put(hand(BEN))
    chromium.sees("Enrolled the right-index of Ben")
    assert re.search(r"Coverage: [1-9]\d+ %.*Quality \d+", find("#progress").text, re.S)
    assert door.touch(hand(BEN)) == "opened"

    chromium.go("People", "proxies")
    chromium.go("Ben", "consent given")
    Select(find("[name=schedule]")).select_by_value("Nights")
    find("[name=disabled]").click()
    find("#save").click()
    chromium.sees("suspended, on schedule Nights")
    assert door.touch(hand(BEN)) == "denied"
    chromium.go("Health", "EF01 module: working")
    chromium.go("Log", "denied")

    chromium.go("People", "proxies")
    chromium.go("Ben", "consent given")
    find("#delete").click()
    chromium.driver.switch_to.alert.accept()
    chromium.sees("Deleted Ben")
    chromium.go("Log", "denied")
    find("[name=user]").send_keys("ben\n")
    chromium.sees("Erase Ben")
    find("#erase").click()
    chromium.driver.switch_to.alert.accept()
    chromium.sees("Erased them")
    assert "Ben" not in cli("list").out + cli("log").out
    assert not [line for line in chromium.driver.get_log("browser") if line["source"] != "network"]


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
    page = ask(door, "/owner/", Cookie=cookie).text
    return cookie, re.search(r'name="token" value="(.*?)"', page)[1]


OPEN_TO_ALL = ("display.screen", "display.state", "static")


def test_every_part_of_the_owners_view_needs_the_password(door):
    rules = list(make_app(Shared(door.service), [], True).url_map.iter_rules())
    guarded = [rule for rule in rules if rule.endpoint not in OPEN_TO_ALL]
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

    assert not listens()
    (told,) = cli("page", "--lan", "--json").objects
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
    cli("page", "--no-lan")
    eventually(lambda: not listens())
