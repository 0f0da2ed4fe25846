"""An owner at the page, with no browser and no port."""

import html
import re
from html.parser import HTMLParser

from fpedge.web.app import make_app
from fpedge.web.owner import Shared


class Visitor:
    """Paths are under /owner/."""

    PASSWORD = "correct horse"

    def __init__(self, shared, address="127.0.0.1", app=None):
        self.shared, self.app = shared, app or make_app(shared, ["localhost"], True)
        self.client = self.app.test_client()
        self.client.environ_base["REMOTE_ADDR"] = address

    @classmethod
    def of(cls, service):
        """Signed in, as the first owner."""
        return cls(Shared(service)).logged_in()

    def another(self, address="127.0.0.1"):
        """A second phone, not signed in."""
        return Visitor(self.shared, address, self.app)

    def logged_in(self, password=PASSWORD, account=None):
        assert self.log_in(password, account).status_code == 303
        self.token = self.form("more", "/owner/logout")["token"]
        return self

    def log_in(self, password=PASSWORD, account=None):
        named = {"account": account} if account else {}
        return self.client.post("/owner/login", data={"password": password} | named)

    def get(self, path=""):
        return self.client.get(f"/owner/{path}", follow_redirects=True).text

    def read(self, path=""):
        return words_of(self.get(path))

    def post(self, path, form=(), **how):
        return self.client.post(f"/owner/{path}", data={"token": self.token} | dict(form), **how)

    def said(self, path, form=()):
        """The words of the page that a form leads to."""
        return words_of(self.post(path, form, follow_redirects=True).text)

    def submit(self, path, action, **edits):
        return self.said(action, self.form(path, f"/owner/{action}") | edits)

    def form(self, path, action):
        return form_in(self.get(path), action)


def words_of(page):
    main = re.sub(r"<select.*?</select>", "", page.partition("<main")[2], flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", f"<{main}")).split())


def form_in(page, action):
    """What a browser would send of that page's form, if nothing were edited."""
    (reader := _Forms()).feed(re.sub(r"<template.*?</template>", "", page, flags=re.S))
    return {name: own if len(own) > 1 else own[0] for name, own in reader.forms[action].items()}


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms = {}

    def handle_starttag(self, tag, pairs):
        given = dict(pairs)
        is_sent = given.get("type") not in ("checkbox", "radio", "file") or "checked" in given
        if tag == "form":
            self._fields = self.forms[given.get("action")] = {}
        elif tag == "input" and "name" in given and is_sent:
            self._fields.setdefault(given["name"], []).append(given.get("value", ""))
        elif tag == "select":
            self._select = given["name"]
        elif tag == "option" and ("selected" in given or self._select not in self._fields):
            self._fields[self._select] = [given.get("value", "")]
