"""Each page of the owner's view and of the display. A form's time includes the page after it."""

from collections.abc import Mapping
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import quote, urlencode

from fpedge.bench.calls.client import Client
from fpedge.bench.calls.fixture import Fixture
from fpedge.bench.stopwatch import Stopwatch
from fpedge.store.records import record_key

READS = """
more  people?find=chloe+member  people?show=no-finger  people?group=staff  person?name=id:1
proxy?key={record}  group?name=staff  groups  schedules  schedule?name=days  log  log?user=id:1
log?event=refusals&since={today}  log?where=page  log/summary  log?csv=1  site  backup
"""


class Browser(Client):
    """It sends a form with the hidden fields that the last page gave it."""

    def __init__(self, fixture: Fixture, watch: Stopwatch) -> None:
        record = quote(record_key(fixture.member.key, "right-index"))
        values = {"today": fixture.today, "holiday": fixture.holiday, "record": record}
        super().__init__(fixture.address, watch, values)
        self._page = b""

    def get(self, path: str) -> None:
        self._page = self.ask(f"GET /owner/{path}")

    def post(self, path: str, fields: Mapping[str, object] = {}, file: Path | None = None) -> None:
        (forms := _HiddenFields()).feed(self._page.decode(errors="replace"))
        sent = {"token": forms.token, **forms.by_action.get(f"/owner/{path}", {}), **fields}
        body, headers = _multipart(sent, file) if file else (urlencode(sent).encode(), {})
        page = self.ask(f"POST /owner/{path}", body, headers)
        if b'name="token"' in page:  # else it is a download, and the browser stays where it was
            self._page = page

    def confirm(self, path: str) -> None:
        """Load a page that asks first, and say yes."""
        self.get(path)
        self.post(path.partition("?")[0])


def time_round(fixture: Fixture, watch: Stopwatch) -> None:
    browser = Browser(fixture, watch)
    browser.ask("GET /")
    browser.ask("GET /state")
    browser.get("login")
    browser.post("login", {"password": fixture.password})
    for path in ["", *READS.split()]:
        browser.get(path)
    _people(browser, fixture)
    _rules(browser, fixture)
    _door(browser)
    _accounts(browser, fixture)
    browser.get("health")
    browser.post("health")
    browser.post("logout")


def _people(browser: Browser, fixture: Fixture) -> None:
    browser.get("people/new")
    browser.post("people/new", {"name": "guest", "member_id": "0", "groups": "members"})
    browser.get("enrol?name=guest")
    browser.post("enrol", {"finger": "right-index", "consent": "yes"})
    browser.get("enrolment")
    browser.post("enrolment")
    browser.get("person?name=guest")
    browser.post("person", {"until": "2999-01-01", "groups": "members"})
    browser.post("person/suspension")
    browser.post("person/pin", dict.fromkeys(["pin", "again"], "730518"))
    browser.post("person/pin/entry", {"allowed": "yes"})
    browser.confirm("person/pin/delete?name=guest")
    browser.post("person/export", {"name": "guest"})
    browser.get("people")
    browser.post("people", {"action": "resume", "all": "yes", "find": "guest"})
    browser.post("people")
    browser.confirm("person/delete?name=guest")
    browser.confirm("log/erase?name=guest")
    browser.get("roster")
    browser.post("roster", file=fixture.roster)
    browser.post("roster/apply", {"sure": "yes"})
    browser.confirm("person/delete?name=guest")


def _rules(browser: Browser, fixture: Fixture) -> None:
    browser.get("schedule")
    browser.post("schedules", {"name": "visitors", "hours": "daily"})
    browser.get("group")
    browser.post("groups", {"name": "visitors", "where": "every", "schedule": "visitors"})
    browser.confirm("group/delete?name=visitors")
    browser.confirm("schedule/delete?name=visitors")
    browser.get("holidays")
    browser.post("holidays", {"first": fixture.holiday})
    browser.post("holidays/import", file=fixture.calendar)
    browser.confirm("holiday/delete?key={holiday}")


def _door(browser: Browser) -> None:
    browser.confirm("door/open")
    browser.get("door/hold")
    browser.post("door/hold", {"for": "10m"})
    browser.confirm("door/lockdown")
    browser.confirm("door/normal")
    browser.get("door")
    browser.post("door/schedule", {"schedule": "", "output": "main"})
    browser.post("door/pin", {"wanted": "no"})
    browser.post("alarms", {"seen": "9999"})


def _accounts(browser: Browser, fixture: Fixture) -> None:
    password: dict[str, object] = dict.fromkeys(["new_password", "again"], fixture.password)
    browser.get("accounts")
    browser.post("accounts", {"name": "helper", "kind": "enroller"} | password)
    browser.get("account?name=helper")
    browser.post("account/kind", {"name": "helper", "kind": "owner"})
    browser.post("account/password", {"name": "helper"} | password)
    browser.confirm("account/delete?name=helper")
    browser.get("password")
    browser.post("password", {"password": fixture.password} | password)
    browser.get("tokens")
    browser.post("tokens", {"name": "kiosk", "scope": "read"})
    browser.confirm("token/delete?name=kiosk")
    browser.post("backup/phrase")


class _HiddenFields(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.token = ""
        self.by_action: dict[str, dict[str, object]] = {}
        self._form: dict[str, object] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "form":
            self._form = self.by_action[given.get("action", "")] = {}
        elif given.get("name") == "token":
            self.token = given["value"]
        elif tag == "input" and given.get("type") == "hidden":
            self._form[given["name"]] = given.get("value", "")


def _multipart(fields: Mapping[str, object], file: Path) -> tuple[bytes, dict[str, str]]:
    from werkzeug.datastructures import FileStorage
    from werkzeug.test import encode_multipart

    with file.open("rb") as content:
        boundary, body = encode_multipart({**fields, "file": FileStorage(content, file.name)})
    return body, {"Content-Type": f"multipart/form-data; boundary={boundary}"}
