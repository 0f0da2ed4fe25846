"""People, their rules, rosters and enrolments, through the HTTP API."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fakes.doors import Hands, eventually

EXAMPLES = Path(__file__).parents[3] / "examples"
PIN = "482916"


def test_a_person_is_as_the_command_gives_them_and_only_what_is_named_changes(cli, api, finger):
    api.done("POST schedules", {"schedule": "Days", "hours": "mon-fri 08:00-18:00"})
    api.done("POST groups", {"group": "Staff", "doors": []})
    new = {"user": "Zoë", "id": "7/a%2F", "until": "2031-03-31", "schedule": "Days", "pin": PIN}
    added = api("POST people", new | {"groups": ["Staff"]})
    assert (added.status_code, [added.json()]) == (201, cli("people", "--json").objects)
    assert added.json()["has_pin"] is True
    assert PIN not in added.text + api("GET log").text

    cli("enroll", "Zoë", *finger(1)[:2])
    path = "people/7%2Fa%252F"
    before = api.done(f"GET {path}")
    edit = {"disabled": True, "until": None, "roles": {"right-index": "duress"}}
    assert api.done(f"PATCH {path}", edit) == before | edit == api.done(f"GET {path}")
    assert api.refused(f"DELETE {path}/fingers/left-ring") == (404, "finger")
    assert api.done(f"DELETE {path}/fingers/right-index")["fingers"] == []
    api.done(f"DELETE {path}")
    assert api.refused(f"GET {path}") == (404, "id")


def test_an_error_names_the_field_and_changes_nothing(api):
    ada = api.done("POST people", {"user": "Ada", "id": "1"})
    ben = api.done("POST people", {"user": "Ben", "id": "2"})
    for field, value, status in (
        ("untill", "2031-01-01", 400),
        ("until", "soon", 400),
        ("from", 5, 400),
        ("disabled", "no", 400),
        ("groups", ["nowhere"], 400),
        ("groups", [1], 400),
        ("schedule", "never made", 400),
        ("roles", {"nose": "open"}, 400),
        ("roles", {"left-ring": "duress"}, 400),
        ("pin", "123456", 400),
        ("user", "a\nb", 400),
        ("user", "ben", 409),
        ("id", "2", 409),
    ):
        assert api.refused("PATCH people/1", {"disabled": True, field: value}) == (status, field)
    assert api.refused("POST people", {}) == (400, "user")
    for body in (b"{", b"[]", b'{"user": "\xff"}', b'{"user": "\\ud800"}', b"[" * 60_000):
        assert api.refused("POST people", body)[0] == 400
    for query, field in (("limit=501", "limit"), ("limit=1&limit=2", "limit"), ("pin=1", "pin")):
        assert api.refused(f"GET people?{query}") == (400, field)
    assert api.refused("DELETE people/1?dry_run=true") == (400, "dry_run")
    assert api.refused("PUT people/1")[0] == 405
    assert api.done("GET people") == {"people": [ada, ben], "total": 2, "next": None}


def test_of_writes_that_depend_on_one_read_only_one_succeeds(cli, api):
    tag = {"If-Match": api("POST people", {"user": "Ada", "id": "1"}).headers["ETag"]}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda name: api("PATCH people/1", {"user": name}, tag), "abcd"))
    assert sorted(answer.status_code for answer in answers) == [200, 412, 412, 412]

    tag = {"If-Match": next(filter(None, answers)).headers["ETag"]}
    assert api("GET people/1").headers["ETag"] == tag["If-Match"]
    cli("people", "set", "id:1", "--suspend")
    assert api.refused("PATCH people/1", {"disabled": False}, tag) == (412, "If-Match")
    assert api.refused("DELETE people/1", headers={"If-Match": ""}) == (412, "If-Match")
    assert api.refused("POST holidays", {"holiday": "2031-01-01"}, tag) == (400, "If-Match")
    assert api.done("GET people/1")["disabled"]


def test_groups_schedules_and_holidays(cli, api):
    days = {"schedule": "Days", "hours": "mon-fri 08:00-18:00"}
    tag = {"If-Match": api("POST schedules", days).headers["ETag"]}
    assert api.refused("POST schedules", days) == (409, "schedule")
    assert api.refused("PATCH schedules/days", {"hours": "often"}) == (400, "hours")
    assert api.done("PATCH schedules/days", {"pin": True}, tag) == days | {"pin": True}
    assert api.refused("DELETE schedules/days", headers=tag)[0] == 412

    assert api.refused("POST groups", {"group": "Staff"}) == (400, "doors")
    assert api.refused("POST groups", {"group": "Staff", "doors": ["back"]}) == (400, "doors")
    staff = api.done("POST groups", {"group": "Staff", "doors": [], "schedule": "Days"})
    assert api.done("PATCH groups/staff", {"pin": True}) == staff | {"pin": True}
    assert api.refused("PATCH groups/other", {"doors": []}) == (404, "name")
    api.done("PATCH groups/staff", {"doors": ["main"]})
    assert api.refused("PATCH groups/staff", {"doors": []}) == (400, "doors")
    assert api.done("PATCH groups/staff", {"every_door": True})["doors"] == []
    assert api.refused("DELETE schedules/days")[0] == 409

    api.done("POST holidays", {"holiday": "2031-12-24..2031-12-26", "name": "Christmas"})
    assert api.refused("POST holidays", {"holiday": "2031-02-30"}) == (400, "holiday")
    for kind, name in (
        ("group", "staff"),
        ("schedule", "days"),
        ("holiday", "2031-12-24..2031-12-26"),
    ):
        assert api.done(f"GET {kind}s") == {f"{kind}s": cli(kind, "--json").objects}
        api.done(f"DELETE {kind}s/{name}")
        assert api.done(f"GET {kind}s") == {f"{kind}s": []}


def test_a_roster_is_tried_applied_and_read_in_pages(cli, api):
    roster = "id,name,Status,notes\n" + "".join(f"{n},Member {n:02},yes,\n" for n in range(1, 26))
    assert api.refused("POST roster", roster)[0] == 400
    assert api.refused("POST roster?dryrun=true", roster) == (400, "dryrun")
    upload = "POST roster?whole_list=true&column=Status=active"
    tried = api(f"{upload}&dry_run=true", roster)
    assert (tried.json()["added"], tried.json()["unused_columns"]) == (25, ["notes"])
    assert api.done("GET people")["total"] == 0
    tag = {"If-Match": tried.headers["ETag"]}
    assert api.refused(upload, roster.replace("yes", "no"), tag)[0] == 412
    assert api.done(upload, roster, tag) == tried.json() | {"dry_run": False}

    pages = [api.done("GET people?limit=10")]
    while pages[-1]["next"]:
        pages.append(api.done(f"GET people?limit=10&offset={pages[-1]['next']}"))
    assert [one for page in pages for one in page["people"]] == cli("people", "--json").objects
    assert [one["id"] for one in api.done("GET people?search=ber 07")["people"]] == ["7"]

    newest = api.done("GET log?event=added&limit=20")
    entries = (
        newest["entries"] + api.done(f"GET log?event=added&before={newest['next']}")["entries"]
    )
    assert entries[::-1] == cli("log", "--event", "added", "--json").objects

    doubted = api("POST roster?whole_list=true", "id\n1")
    assert (doubted.status_code, len(doubted.json()["questions"])) == (409, 1)
    assert api.done("GET people?disabled=true")["total"] == 0
    assert api.done("POST roster?whole_list=true&yes=true", "id\n1")["changed"] == 24


def test_the_example_syncs_a_roster_and_stops_at_a_doubtful_one(api, monkeypatch):
    def sync(names):
        Path("members.csv").write_text("\n".join(["name", *names]))
        command = [sys.executable, EXAMPLES / "sync_roster.py", api.page, "members.csv"]
        return subprocess.run(command, capture_output=True, text=True)

    monkeypatch.setenv("FPEDGE_TOKEN", api.token)
    assert "3 added" in sync(["Ada", "Ben", "Cy"]).stdout
    assert "changed Cy (suspended)" in sync(["Ada", "Ben"]).stdout
    stopped = sync(["Dee"])
    assert (stopped.returncode, "Suspend 2" in stopped.stderr) == (1, True)


def test_an_enrolment_goes_on_only_for_the_token_that_started_it(
    cli, door, api, client, monkeypatch
):
    def start(**more):
        started = api.done("POST enrolments", {"id": "1"} | more)["enrolment"]
        eventually(door.service.workers[0].is_lent)
        return f"enrolments/{started}"

    def ending(path, asker=api):
        eventually(lambda: asker.done(f"GET {path}")["state"] != "running", 60, pause=0.1)
        return asker.done(f"GET {path}")["state"]

    onlooker, hand = client("read"), Hands()
    assert api.refused("POST enrolments", {"id": "1"}) == (404, "id")
    api.done("POST people", {"user": "Ada", "id": "1"})
    assert api.refused("POST enrolments", {"id": "1", "reader": "back"}) == (404, "reader")

    path = start(finger="left-ring", role="duress", consent="on paper")
    assert api.refused("POST enrolments", {"id": "1"})[0] == 409
    for _ in range(4):
        door.sockets[0].waiting.put(hand(1))
    assert ending(path) == "enrolled"
    assert api.done("GET people/1")["roles"] == {"left-ring": "duress"}
    assert api.done("GET log?event=enrolled")["entries"][0]["where"] == "token people"

    api.done(f"DELETE {(path := start())}")
    assert ending(path) == "cancelled"
    with monkeypatch.context() as patch:
        path = start()
        patch.setattr("fpedge.web.enrolling.ABSENT_SECONDS", 0.5)
        assert ending(path, onlooker) == "failed"
    path = start()
    cli("token", "delete", "people")
    assert ending(path, onlooker) == "cancelled"
    assert onlooker.done("GET people/1")["fingers"] == ["left-ring"]


def test_a_generated_id_stays_one_and_a_form_is_no_roster(api):
    own = api.done("POST people", {"user": "Zed"})["id"]
    api.done(f"PATCH people/{own}", {"id": own})
    assert api.done("POST roster", "id,name\n77,Zed")["added"] == 0
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    assert api.refused("POST roster", "--x\n\nname\nAda\n--x--", form) == (400, "Content-Type")
