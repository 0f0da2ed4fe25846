from contextlib import closing

import pytest
from jinja2 import FileSystemBytecodeCache

from fakes import browser
from fakes.doors import usual_location
from fakes.pages import Visitor
from fpedge.door.config import Config
from fpedge.door.outputs import Outputs
from fpedge.door.service import Service
from fpedge.web.owner import Shared


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if not browser.is_installed():
        pytest.skip("needs Chromium and its driver")
    with browser.started(tmp_path_factory.mktemp("chromium")) as started:
        yield started


@pytest.fixture(scope="session")
def compiled_templates(tmp_path_factory):
    return FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))


@pytest.fixture
def page(cli, monkeypatch, compiled_templates):
    """The first owner, signed in to a service that has no reader and does not run."""
    monkeypatch.setenv("FPEDGE_OWNER_PASSWORD", Visitor.PASSWORD)
    monkeypatch.setattr("fpedge.store.engine.keys.LIGHT_COST", 1 << 4)
    cli("page")
    with closing(Outputs(Config())) as outputs:
        visitor = Visitor(Shared(Service(usual_location(), outputs, None)))
        visitor.app.jinja_env.bytecode_cache = compiled_templates
        yield visitor.logged_in()
