"""`fpedge bench --calls`."""

import io
import json
import os
import re
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import click
from flask import Flask

from fpedge.api import door, log, people, rules
from fpedge.cli.main import fpedge, run
from fpedge.web.display_views import display
from fpedge.web.http_api.app import MODULES
from fpedge.web.owner import owner

# These wait for a reader, a broker, a keypad or a download, or never open the store.
UNTIMED_COMMANDS = {"bench", "demo", "eval", "inspect", "install", "quality", "reader", "serve"}
UNTIMED_COMMANDS |= {"site", "train", "model"}
UNTIMED_PAGES = {"GET /owner/unsaved", "POST /owner/backup"}


def in_this_process(arguments, variables):
    with (
        patch.dict(os.environ, variables),
        redirect_stdout(out := io.StringIO()),
        redirect_stderr(errors := io.StringIO()),
    ):
        return run(arguments), out.getvalue(), errors.getvalue()


def commands(group=fpedge, path="fpedge"):
    for name in set(group.list_commands(None)) - UNTIMED_COMMANDS:
        yield f"{path} {name}"
        if isinstance(command := group.get_command(None, name), click.Group):
            yield from commands(command, f"{path} {name}")


def pages():
    for blueprint in (owner, display):
        (app := Flask("pages", static_folder=None)).register_blueprint(blueprint)
        for rule in app.url_map.iter_rules():
            if not rule.rule.startswith("/display/"):
                yield from (f"{method} {rule.rule}" for method in rule.methods & {"GET", "POST"})


def python_calls():
    for kind in (people.People, rules.Groups, rules.Schedules, rules.Holidays, door.Door, log.Log):
        yield from (f"{kind.__name__.lower()}.{name}" for name in vars(kind) if name[0] != "_")


def test_every_command_page_route_and_python_call_is_timed(cli, home, monkeypatch):
    monkeypatch.setattr("fpedge.store.log.MOST_PAGES", 8)
    monkeypatch.setattr("fpedge.bench.calls.commands.run_command", in_this_process)
    outcome = cli("bench", "--calls", "--people", 5, "--rounds", 1, "--save", "run")
    assert outcome.status == 0, outcome.err
    assert re.search(r"pages \(median ms\) +5 people\n  GET / +\d+\n", outcome.out)
    timed = {}
    for section in map(json.loads, Path("run").read_text().splitlines()):
        timed[section["calls"]] = {re.sub(r"\?.*| \(.*", "", name) for name in section["ms"]}
    begun = {" ".join(line.split()[:words]) for line in timed["commands"] for words in (2, 3)}
    assert set(commands()) - begun == set()
    assert set(pages()) - timed["pages"] == UNTIMED_PAGES
    routes = {f"{one.method} {one.path[1:]}" for module in MODULES for one in module.routes}
    assert routes == timed["HTTP routes"]
    assert set(python_calls()) - timed["Python calls"] == set()
    assert not [*home.rglob("*.db"), *home.rglob("keys")]
