import pytest

from fakes.api_clients import Client
from fakes.doors import running_door, usual_location
from fpedge.admin.tokens import add_token

RELAY = '[relay]\ngpio = 23\nactive = "high"\nmay_hold = true\n'


@pytest.fixture
def door():
    with running_door(
        f"{RELAY}[page]\nport = 0\nlan_port = 0\nlan_address = '127.0.0.1'", page=True
    ) as door:
        yield door


@pytest.fixture
def client(door):
    """client(scope) has a new token, which is named after its scope."""
    return lambda scope: Client(door.page, add_token(usual_location(), scope, scope)[1])


@pytest.fixture
def api(client):
    return client("people")
