"""The owner's view in a browser: by touch and by keyboard, small, large and dark."""

from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys

from fakes.doors import Hands, eventually, running_door, usual_location
from fakes.pages import Visitor
from fpedge.door.demo_history import add_history

NASTY, LONG = '<img src=x onerror="alert(1)">&', "W" * 100
ANN, BEN = 1, 2
SETTINGS = """trust_clock = true
[page]
port = 0
[relay]
gpio = 23
active = "high"
may_hold = true
[[output]]
name = "garage"
gpio = 24
active = "high"
"""
PAGES = [
    *("", "more", "people", "people/new", "person?name=id:1", "person/delete?name=id:1", "enrol"),
    *("roster", "log?user=ada&event=opened", "log/summary", "schedules", "schedule?name=cleaning"),
    *("holidays", "groups", "group?name=staff", "door", "door/open", "door/hold", "door/lockdown"),
    *("health", "site", "backup", "accounts", "account?name=owner", "password", "tokens"),
]


@pytest.fixture
def door(cli, finger, monkeypatch, chromium):
    add_history(usual_location(), "Door")
    for name, member_id in ((NASTY, "1"), (LONG, "2")):
        cli("people", "add", name, "--id", member_id, "--groups", "everywhere")
    cli("enroll", "id:1", finger(ANN)[0])
    monkeypatch.setenv("FPEDGE_OWNER_PASSWORD", Visitor.PASSWORD)
    cli("page")
    with running_door(SETTINGS, page=True) as door:
        chromium.resize(320, 640)
        chromium.driver.get(f"{door.page}owner/")
        yield door
        assert chromium.errors() == []


def press(chromium, *keys):
    ActionChains(chromium.driver, duration=0).send_keys(*keys).perform()


def tab_to(chromium, selector):
    for _ in range(40):
        press(chromium, Keys.TAB)
        if chromium.driver.execute_script(
            "return document.activeElement.matches(arguments[0])", selector
        ):
            return
    pytest.fail(f"the keyboard does not reach {selector}")


def sign_in(chromium):
    tab_to(chromium, "[name=password]")
    press(chromium, Visitor.PASSWORD, Keys.ENTER)
    chromium.sees("Lately")


def check(chromium):
    """By axe-core's rules; and then in the dark, and with text twice as large."""
    where = chromium.driver.current_url
    chromium.driver.execute_script(
        "for (const one of document.querySelectorAll('details')) one.open = true"
    )
    assert (chromium.violations(), chromium.fits()) == ([], True), where
    chromium.prefer("dark")
    assert chromium.violations("color-contrast") == [], where
    chromium.prefer(text=32)
    assert chromium.fits(), where
    chromium.prefer()


def test_every_page_is_accessible_and_fits_a_small_phone(door, chromium):
    check(chromium)
    sign_in(chromium)
    for path in PAGES:
        chromium.driver.get(f"{door.page}owner/{path}")
        assert chromium.find("h1").text != "That did not work", path
        check(chromium)


def test_an_owner_runs_the_door_from_a_phone(cli, door, chromium):
    hand, find, click = Hands(), chromium.find, chromium.click
    sign_in(chromium)
    chromium.go("Add a person", "Groups")
    find("[name=name]").send_keys("ben fischer")
    click("[value=Everywhere]")
    click("#add")
    chromium.sees("There is already a Ben Fischer")
    find("[name=name]").send_keys(" II\n")  # the rest of the form is as it was left
    chromium.sees("may enter at every door")
    click("[name=consent]")
    click("#start")
    chromium.sees("sensor (1)")
    check(chromium)
    eventually(lambda: door.service.message().title == "Enrolling ben fischer II")
    for _ in range(4):
        door.sockets[0].waiting.put(hand(BEN))
    chromium.sees("Now try it")
    assert door.touch(hand(BEN)) == "opened"
    chromium.sees("It works")

    chromium.go("Done", "consent given")
    find("[name=output-right-index]").send_keys("Garage")
    click("#save")
    chromium.sees("Their right-index opens garage")
    chromium.go("Home", "Lately")
    for selector, then in (("#lockdown", "Lock down Door?"), ("#confirm", "Locked down")):
        tab_to(chromium, selector)
        press(chromium, Keys.ENTER)
        chromium.sees(then)
    assert door.touch(hand(BEN)) == "denied"
    chromium.sees("The door was in a lockdown")  # with no reload

    chromium.driver.get(f"{door.page}owner/health")
    door.sockets[0].unplug()
    chromium.sees("Check that the reader is plugged in")
    door.sockets[0].plug()
    chromium.sees("In service")

    chromium.go("Download a backup", "no backup yet")
    click("#new-phrase")
    chromium.sees("Write these words down")
    check(chromium)
    click("[name=written]")
    click("#download")
    chromium.sees("Made the backup")
    eventually(lambda: list(Path(chromium.downloads).glob("*.backup")))

    cli("schedule", "Nights", "mon,holidays 22:30-06:00")
    chromium.driver.get(f"{door.page}owner/schedule?name=Nights")
    tab_to(chromium, "#week td")
    press(chromium, Keys.ARROW_RIGHT, Keys.ARROW_RIGHT, Keys.SPACE)
    corners = [find(f"[aria-label='{cell}']") for cell in ("Saturday, 09:00", "Sunday, 11:00")]
    chromium.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", corners[0])
    ActionChains(chromium.driver, duration=0).drag_and_drop(*corners).perform()
    click("#save")
    chromium.sees(
        "Mon, holidays 22:30 to 06:00 next day; Wed 08:00 to 09:00; Sat, Sun 09:00 to 12:00"
    )
