"""The stream of events loses nothing without saying so."""

import subprocess
import sys
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from fakes.doors import Hands, damage, eventually, usual_location

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_it_gives_touches_and_commands_as_the_log_does_and_resumes(cli, door, api, finger):
    with api.events() as events:
        cli("enroll", "ada", *finger(1)[:4])
        assert door.touch(Hands()(1)) == "opened"
        heard = [next(events)]
        while heard[-1]["event"] != "opened":
            heard.append(next(events))
    logged = cli("log", "--json").objects
    assert heard == logged[heard[0]["number"] - 1 : heard[-1]["number"]]
    assert "enrolled" in [event["event"] for event in heard]

    api.done("POST roster", "\n".join(["name", *map(str, range(250))]))
    missed = cli("log", "--json").objects[heard[-1]["number"] :]
    with api.events(after=heard[-1]["number"]) as events:
        assert list(islice(events, len(missed))) == missed


def test_it_says_which_entries_it_cannot_give(api):
    api.done("POST roster", "\n".join(["name", *map(str, range(60))]))
    damage(usual_location(), "log", "26")
    with api.events(after=24) as events:
        before, gap, after = islice(events, 3)
    assert (before["number"], after["number"]) == (25, 51)
    assert (gap["event"], gap["first"], gap["last"]) == ("missed", 26, 50)

    with api.events(after=9999) as events:
        assert next(events)["event"] == "missed"
        api.done("POST people", {"user": "Ada"})
        assert any(event.get("user") == "Ada" for event in events)
    assert api.refused("GET events", headers={"Last-Event-ID": "-1"}) == (400, "Last-Event-ID")


def test_streams_are_limited_and_a_closed_one_makes_room(api):
    with ExitStack() as stack:
        streams = [stack.enter_context(api.events()) for _ in range(20)]
        assert api.refused("GET events")[0] == 429
        api.done("POST people", {"user": "Ada"})
        assert all(any(event["user"] == "Ada" for event in stream) for stream in streams)
    eventually(lambda: api("GET events", stream=True).ok, pause=0.2)


def test_the_example_listens_until_its_token_is_deleted(cli, api, monkeypatch):
    monkeypatch.setenv("FPEDGE_TOKEN", api.token)
    last = api.done("GET log")["entries"][0]["number"]
    cli("people", "add", "Ada")
    command = [sys.executable, EXAMPLES / "listen.py", api.page, str(last)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as listener:
        try:
            assert any(b"added Ada" in line for line in listener.stdout)
        finally:
            cli("token", "delete", "people")
        assert b"valid token" in listener.stderr.read()
