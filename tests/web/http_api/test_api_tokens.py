"""Who may use the HTTP API, and for what."""

import re
import socket

from fakes.api_clients import Client
from fakes.doors import damage, eventually, held_bytes, usual_location
from fpedge.admin.door import hold_on_schedule


def operations(api):
    """Every request line of the OpenAPI document, with each part of a path filled in."""
    paths = api.done("GET openapi.json")["paths"]
    return [
        f"{method.upper()} {re.sub(r'{\w+}', 'x', path.removeprefix('/api/v1/'))}"
        for path, methods in paths.items()
        for method in methods
    ]


def test_a_token_is_shown_once_kept_hashed_and_ends_when_deleted(cli, door):
    assert Client(door.page, "").refused("GET openapi.json") == (401, "Authorization")
    (made,) = cli("token", "add", "gym", "--scope", "people", "--json").objects
    api = Client(door.page, made.pop("token"))
    assert cli("token", "--json").objects == [made]
    assert api.token.encode() not in held_bytes(usual_location())
    assert "already" in cli("token", "add", "GYM", "--scope", "door").err
    lines = operations(api)
    api.done("POST people", {"user": "Ada"})
    assert cli("log", "--json").objects[-1]["where"] == "token gym"

    with api.events() as events, socket.create_connection(api.address) as slow:
        head = "POST /api/v1/people HTTP/1.1\r\nHost: localhost\r\nContent-Length: 14\r\n"
        slow.sendall(f"{head}Authorization: Bearer {api.token}\r\n\r\n{{".encode())
        api.done("GET health")
        assert cli("token", "delete", "gym").status == 0
        assert "token" not in [event["event"] for event in events]
        slow.sendall(b'"user":"Eve"}')
        assert slow.recv(100).startswith(b"HTTP/1.1 401")
    assert {api.refused(line)[0] for line in [*lines, "GET nothing"]} == {401}
    assert cli("token", "delete", "gym").status == 4


def test_a_restore_brings_back_no_deleted_token(cli, api, backup):
    api.done("POST people", {"user": "Ada"})
    backup()
    cli("token", "delete", "people")
    assert cli("restore", "backup", "--replace").status == 0
    assert api.refused("GET people")[0] == 401


def test_damaged_tokens_let_nobody_in_and_can_be_replaced(cli, api, client):
    damage(usual_location(), "setting", "tokens")
    assert api.refused("GET people")[0] == 500
    cli("delete", "--damaged")
    assert api.refused("GET people")[0] == 401
    assert client("read")("GET people").ok


def test_each_scope_reads_all_and_changes_only_its_own(client):
    def allowed(api):
        lines = [line for line in operations(api) if line != "GET events"]
        passed = [line for line in lines if api(line, {"?": 1}).status_code != 403]
        assert all(line in passed for line in lines if line.startswith("GET"))
        return {line.split()[1].split("/")[0] for line in passed if not line.startswith("GET")}

    rules = {"groups", "schedules", "holidays"}
    assert allowed(client("read")) == set()
    assert allowed(client("people")) == {"people", "roster", "enrolments", *rules}
    assert allowed(client("door")) == {"door", *rules}


def test_a_people_token_cannot_edit_what_runs_the_door(api, client):
    operator = client("door")
    operator.done("POST schedules", {"schedule": "shop", "hours": "mon 09:00-10:00"})
    operator.done("POST groups", {"group": "guards", "doors": [], "lockdown": True})
    hold_on_schedule(usual_location(), "shop")
    api.done("POST people", {"user": "Ada", "id": "1"})
    for request in (
        ("PATCH schedules/shop", {"hours": "mon-sun 00:00-23:00"}),
        ("POST holidays", {"holiday": "2031-12-25"}),
        ("POST groups", {"group": "more", "doors": [], "lockdown": True}),
        ("PATCH groups/guards", {"lockdown": False}),
        ("DELETE groups/guards",),
        ("PATCH people/1", {"add_groups": ["guards"]}),
        ("POST roster", "id,groups\n1,guards"),
    ):
        assert api.refused(*request)[0] == 403, request
    assert api.done("GET people/1")["groups"] == []


def test_a_door_token_runs_the_door(cli, door, client):
    api, relay = client("door"), door.pin(23)
    assert api.refused("POST door/open", {"output": "gate"}) == (400, "output")
    assert api.done("POST door/lockdown") == cli("door", "--json").objects[0]
    assert (
        api.refused("POST door/open")[0] == api.refused("POST door/hold", {"seconds": 9})[0] == 409
    )
    assert not relay.state
    assert api.done("POST door/normal")["mode"] == "normal"
    held = api.done("POST door/hold", {"seconds": 600})
    assert (held["mode"], held["by"]) == ("held", "token door")
    eventually(lambda: relay.state)
    api.done("POST door/normal")
    eventually(lambda: not relay.state)
    api.done("POST door/open")
    assert relay.state
    (opened,) = eventually(lambda: api.done("GET log?event=opened")["entries"])
    assert "token door" in opened["detail"]
    assert api.done("DELETE door/alarms") == api.done("GET door/alarms") == {"alarms": []}


def test_another_host_name_or_site_is_refused(api):
    assert api.refused("GET people", headers={"Host": "rebound.example"})[0] == 421
    assert api.refused("GET people", headers={"Origin": "http://other.example"})[0] == 403
