"""The display in Chromium, at a running door, and who may use its keypad."""

import json
import re
from functools import partial
from pathlib import Path

import pytest

from fakes.doors import Hands, eventually, free_port, held_bytes, running_door
from fpedge.access.model import Person
from fpedge.admin import display_key
from fpedge.admin.changes import Changes
from fpedge.admin.people import change_people
from fpedge.admin.pins import hash_pin
from fpedge.door.attempts import Attempt
from fpedge.door.display import Display, EnrolmentStopped
from fpedge.door.display_texts import Text, languages
from fpedge.fingerprints.guided_enrol import MOVES
from fpedge.fingerprints.touch import Prompt
from fpedge.fingerprints.verifier import Verdict
from fpedge.quality.assessment import Quality
from fpedge.web.app import make_app
from fpedge.web.owner import Shared

NASTY, LONGEST_NAME = '<img src=x onerror="alert(1)">&', "W" * 100
NUMBER, PIN = "42", "739105"
ALL_FITS = """return [...document.querySelectorAll("html, #message, button")].every(
    (one) => one.scrollWidth <= one.clientWidth && one.scrollHeight <= one.clientHeight)"""
# A 4 is slow, and an 8 never arrives.
BAD_LINE = """const real = fetch;
window.fetch = async (path, how) => {
    const key = how.body && JSON.parse(how.body).key;
    if (key === "8") throw new TypeError("lost");
    if (key === "4") await new Promise((done) => setTimeout(done, 300));
    return real(path, how);
}"""


@pytest.fixture
def door(cli, finger):
    assert cli("enroll", NASTY, *finger(1)[:4]).status == 0
    settings = f"page.port = {free_port()}\nkeypad.display = true\nbell.display = true"
    with running_door(settings, page=True) as door:
        yield door


def link(cli):
    (told,) = cli("display", "--pair", "--config", "door.toml", "--json").objects
    return told["link"]


def tap(chromium, keys):
    script = "for (const k of arguments[0]) document.querySelector(`button[value='${k}']`).click()"
    chromium.driver.execute_script(script, keys)


def test_a_visitor_touches_rings_and_types(cli, door, chromium):
    changes = Changes(member_id=NUMBER, pin=hash_pin(PIN), pin_entry=True)
    change_people(door.service.location, [NASTY], changes)
    chromium.resize(800, 480)
    chromium.driver.get(door.page)
    chromium.sees(Text.NOT_PAIRED)
    assert not chromium.find("#keypad").is_displayed()
    door.touch(Hands()(1))
    chromium.sees(Text.WELCOME_UNNAMED)
    assert NASTY not in chromium.find("body").text
    chromium.find("#bell").click()
    chromium.sees(Text.RUNG)
    assert "bell" in [entry.event for entry in door.entries]

    chromium.driver.get(used := link(cli))
    chromium.sees(Text.PAIRED)
    assert chromium.driver.current_url == door.page
    assert chromium.driver.get_cookies() == []
    chromium.driver.get("about:blank")
    chromium.driver.get(used)  # as a kiosk does at each start
    chromium.sees(Text.CLEAR)
    assert Text.LINK_REFUSED not in chromium.find("body").text

    chromium.driver.execute_script(BAD_LINE)
    tap(chromium, "1823")
    chromium.sees(Text.KEY_LOST)
    eventually(lambda: not door.service.keypad.prompt())
    tap(chromium, f"{NUMBER}#{PIN}")
    chromium.sees("Type your PIN\n●●●●●●\n")
    assert chromium.violations() == []
    chromium.find("[value='#']").click()
    chromium.sees(f"Welcome, {NASTY}")

    assert "unpaired" in cli("display", "--unpair").out
    tap(chromium, "1")
    eventually(lambda: not chromium.find("#keypad").is_displayed())
    assert not door.service.keypad.prompt()
    assert chromium.errors() == []


def test_every_language_fits_a_small_screen(cli, door, chromium):
    service, address = door.service, link(cli)
    for language in languages():
        service.display = display = Display(language, has_keypad=True, has_bell=True)
        chromium.driver.get("about:blank")
        chromium.driver.get(address)
        assert chromium.find("html").get_attribute("lang") == language

        def fits(text, display=display):
            chromium.sees(re.sub(r"\s+", " ", display.say(text, name="", percent=42)).strip())
            for size in ((800, 480), (480, 320), (320, 480)):
                chromium.resize(*size)
                eventually(lambda: chromium.driver.execute_script(ALL_FITS), 5)

        fits(Text.CLEAR)
        display.show_attempt(Attempt("opened", Verdict("match"), "", Person("", LONGEST_NAME)))
        fits(Text.WELCOME)
        with service.borrowed(service.workers[0], LONGEST_NAME):
            judged = Prompt("judged", 0.4, "", Quality(90), 0.42, MOVES["further"])
            for prompt in (judged, Prompt("place")):
                display.show_enrolment(LONGEST_NAME, prompt)
            fits(Text.COVERED)
            if language == "en":
                assert chromium.violations() == []
        display.end_enrolment(LONGEST_NAME, EnrolmentStopped())
        fits(Text.STOPPED)


def test_the_display_says_when_the_service_is_gone_and_follows_new_settings(cli, chromium):
    settings = f"page.port = {free_port()}\npage.language = 'fr'"
    with running_door(settings, page=True) as door:
        chromium.driver.get(door.page)
        chromium.sees("Posez le doigt")
        assert chromium.driver.find_elements("tag name", "button") == []
        client = make_app(Shared(door.service), ["localhost"], True).test_client()
        assert {client.post(f"/display/{one}").status_code for one in ("key", "bell")} == {404}
    chromium.sees("Hors service")
    settings = settings.replace("fr", "es") + "\nkeypad.display = true"
    with running_door(settings, page=True):
        chromium.sees("Ponga el dedo")
        chromium.driver.get(link(cli))
        chromium.sees("Borrar")
        tap(chromium, "1")
        chromium.sees("●")
    chromium.sees("Fuera de servicio")
    with running_door(settings, page=True):
        chromium.sees("Borrar")
        tap(chromium, "23")
        chromium.sees("●●")


def test_only_the_paired_browser_types_and_only_in_order(cli, door, monkeypatch):
    client = make_app(Shared(door.service), ["localhost"], True).test_client()
    monkeypatch.setattr(door.service.keypad, "press", (pressed := []).append)

    def trade(address):
        return client.post("/display/pair", json={"code": address.partition("=")[2]})

    def press(key, digit, number, run="a"):
        sent = {"key": digit, "run": run, "number": number}
        return client.post("/display/key", json=sent, headers={"X-Display-Key": key}).status_code

    assert (trade("=").status_code, press("", "1", 1)) == (403, 403)
    earlier, address = link(cli), link(cli)
    assert (trade(earlier).status_code, press(address.partition("=")[2], "1", 1)) == (403, 403)
    key = trade(address).json["key"]
    assert trade(address).status_code == 403
    assert cli("display", "--json").objects[0]["paired"]
    assert key.encode() not in held_bytes(door.service.location)

    sent = [("1", 1), ("2", 2), ("2", 2), ("4", 4), ("5", 1, "b"), ("3", 3), ("66", 2, "b")]
    assert [press(key, *one) for one in sent] == [204, 204, 204, 409, 204, 409, 400]
    assert pressed == list("12*5*")

    address = link(cli)
    assert press(key, "1", 1, "c") == 403
    monkeypatch.setattr(display_key, "CODE_MINUTES", 0)
    assert trade(address).status_code == 403
    on_the_lan = make_app(Shared(door.service), ["localhost"], False)
    assert not [rule for rule in on_the_lan.url_map.iter_rules() if "display" in rule.endpoint]


def test_the_state_tells_only_how_many_digits_are_typed(door):
    client = make_app(Shared(door.service), ["localhost"], True).test_client()
    states = []
    for digits in ("123", "*987"):
        for key in digits:
            door.service.keypad.press(key)
        states.append(json.loads(client.get("/state").text))
    assert (states[0] == states[1], states[0]["typed"]) == (True, 3)


def test_a_display_with_no_keypad_shows_names_once_it_is_paired(cli, chromium):
    with running_door(f"page.port = {free_port()}", page=True) as door:
        chromium.driver.get(link(cli))
        chromium.sees(Text.PAIRED)
        door.service.display.end_enrolment("Pat", None)
        chromium.sees("Enrolled: Pat")
        assert chromium.errors() == []


@pytest.mark.parametrize("setting", ["", "page.show_names = true"])
def test_another_program_on_the_device_is_told_no_name(cli, setting):
    with running_door(f"page.port = {free_port()}\n{setting}", page=True) as door:
        client = make_app(Shared(door.service), ["localhost"], True).test_client()
        display, opened = (
            door.service.display,
            Attempt("opened", Verdict("match"), "", Person("k", "Pat")),
        )
        for message in (
            partial(display.show_attempt, opened),
            partial(display.end_enrolment, "Pat", None),
            partial(display.end_enrolment, "Pat", EnrolmentStopped()),
            partial(display.show, Display().message("normal", "Pat", True, None)),
        ):
            message()
            assert "Pat" in door.service.message().title
            for headers in ({}, {"X-Display-Key": "a guess"}):
                assert ("Pat" in client.get("/state", headers=headers).text) == bool(setting)


def test_pairing_needs_a_display(cli):
    Path("door.toml").write_text("page.enabled = false")
    outcome = cli("display", "--pair", "--config", "door.toml")
    assert (outcome.status, "no display to pair" in outcome.err) == (4, True)
    assert cli("display", "--pair", "--unpair").status == 2
    assert "Nothing changed" in cli("display", "--unpair").out
