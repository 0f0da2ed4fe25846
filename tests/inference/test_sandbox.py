"""Each back end under the installed unit's limits on memory and system calls."""

import json
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

from fakes import sandbox

pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


@pytest.fixture
def python(cli):
    """The start of a command line that runs Python in the sandbox."""
    assert cli("install", "--root", "root").status == 0
    unit = Path("root/etc/systemd/system/fpedge.service")
    return [sys.executable, "-P", sandbox.__file__, unit, sys.executable]


@pytest.mark.parametrize(
    "forbidden", ["mmap.mmap(-1, 4096, prot=7)", "os.setuid(os.getuid())"], ids=["memory", "call"]
)
def test_the_sandbox_refuses_what_the_unit_forbids(python, forbidden):
    program = ["-c", f"import mmap, os; {forbidden}"]
    assert subprocess.run([sys.executable, *program]).returncode == 0
    assert b"PermissionError" in subprocess.run([*python, *program], capture_output=True).stderr


@pytest.mark.parametrize("backend", ["onnxruntime", "litert"])
def test_the_service_judges_touches_in_the_sandbox(cli, finger, python, backend, monkeypatch):
    assert cli("enroll", "ann", *finger(0)[:4]).status == 0
    Path("touches").mkdir()
    for number in range(2):
        shutil.copy(finger(number)[4], "touches")
    Path("door.toml").write_text("threads = 2\n[page]\nport = 0")
    monkeypatch.setenv("FPEDGE_BACKEND", backend)
    serve = ["-m", "fpedge", "serve", "--json", "--config", "door.toml", "--reader", "touches"]
    with subprocess.Popen([*python, *serve], stdout=subprocess.PIPE) as service:
        try:
            results = filter(None, (json.loads(line).get("result") for line in service.stdout))
            assert list(islice(results, 2)) == ["match", "no-match"]
        finally:
            service.terminate()
    assert service.returncode == 0
