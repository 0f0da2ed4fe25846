"""An owner at the page, with no browser and no port."""

from html.parser import HTMLParser

from fpedge.web.app import make_app
from fpedge.web.owner import Shared


class Visitor:
    """Paths are under /owner/. It is logged in from the start."""

    PASSWORD = "correct horse"

    def __init__(self, shared, address="127.0.0.1"):
        self.shared, self.client = shared, make_app(shared, ["localhost"], True).test_client()
        self.client.environ_base["REMOTE_ADDR"] = address

    @classmethod
    def of(cls, service):
        return cls(Shared(service)).logged_in()

    def logged_in(self):
        assert self.log_in().status_code == 303
        self.token = self.form("health", "/owner/logout")["token"]
        return self

    def log_in(self, password=PASSWORD):
        return self.client.post("/owner/login", data={"password": password})

    def get(self, path=""):
        return self.client.get(f"/owner/{path}", follow_redirects=True).text

    def post(self, path, form=(), **how):
        return self.client.post(f"/owner/{path}", data={"token": self.token} | dict(form), **how)

    def form(self, path, action):
        """What a browser would send of that page's form, if nothing were edited."""
        (reader := _Forms()).feed(self.get(path))
        return {name: own if len(own) > 1 else own[0] for name, own in reader.forms[action].items()}


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms = {}

    def handle_starttag(self, tag, pairs):
        given = dict(pairs)
        if tag == "form":
            self._fields = self.forms[given.get("action")] = {}
        elif tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            usual = "on" if "checked" in given else ""
            self._fields.setdefault(given["name"], []).append(given.get("value", usual))
        elif tag == "select":
            self._select = given["name"]
        elif tag == "option" and ("selected" in given or self._select not in self._fields):
            self._fields[self._select] = [given.get("value", "")]
