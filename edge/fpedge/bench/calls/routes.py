"""Each route of the HTTP API."""

import json
from typing import Any

from fpedge.bench.calls.client import Client
from fpedge.bench.calls.fixture import Fixture
from fpedge.bench.stopwatch import Stopwatch

READS = """
people  people?search=chloe+member  people?group=staff&has_finger=true  people/{id}  groups
schedules  holidays  door  door/alarms  health  log  log?user=id:1  log?event=denied&since={today}
log?after=0  openapi.json
"""


def time_round(fixture: Fixture, watch: Stopwatch) -> None:
    values = {"id": 1, "today": fixture.today, "holiday": fixture.holiday, "finger": "right-index"}
    client = Client(f"{fixture.address}/api/v1/", watch, values)

    def ask(line: str, body: object = None, scope: str = "people") -> Any:
        kind = "text/csv" if isinstance(body, bytes) else "application/json"
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {fixture.tokens[scope]}", "Content-Type": kind}
        return json.loads(client.ask(line, data, headers) or "null")

    for path in READS.split():
        ask(f"GET {path}")
    reading = {"Authorization": f"Bearer {fixture.tokens['people']}"}
    client.ask("GET events", None, reading, first_line_only=True)

    client.values["id"] = "0"
    ask("POST people", {"user": "guest", "id": "0", "groups": ["members"]})
    ask("PATCH people/{id}", {"until": "2999-01-01"})
    client.values["enrolment"] = ask("POST enrolments", {"id": "0"})["enrolment"]
    ask("GET enrolments/{enrolment}")
    ask("DELETE enrolments/{enrolment}")
    fixture.give_finger("guest")
    ask("DELETE people/{id}/fingers/{finger}")
    ask("DELETE people/{id}")
    ask("POST roster?dry_run=true", fixture.roster.read_bytes())
    ask("POST roster?yes=true", fixture.roster.read_bytes())
    ask("DELETE people/{id}")

    client.values["name"] = "visitors"
    ask("POST schedules", {"schedule": "visitors", "hours": "daily"})
    ask("GET schedules/{name}")
    ask("PATCH schedules/{name}", {"hours": "sat"})
    ask("POST groups", {"group": "visitors", "doors": []})
    ask("GET groups/{name}")
    ask("PATCH groups/{name}", {"schedule": "visitors"})
    ask("DELETE groups/{name}")
    ask("DELETE schedules/{name}")
    ask("POST holidays", {"holiday": str(fixture.holiday)})
    ask("DELETE holidays/{holiday}")

    ask("POST door/open", {}, "door")
    ask("POST door/hold", {"seconds": 60}, "door")
    ask("POST door/lockdown", {}, "door")
    ask("POST door/normal", {}, "door")
    ask("DELETE door/alarms", None, "door")
