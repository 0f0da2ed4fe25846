import gc
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

# Before numpy loads. Several workers share the cores, so its own threads would only spin.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import pytest
from hypothesis import settings
from PIL import Image

from fakes import boards, released
from fakes.doors import Broker
from fakes.shared_results import share_results
from fpedge.cli.main import run
from fpedge.synthetic import samples

SHARED = Path(__file__).parents[2] / "shared"
LONGEST = (  # first to last
    "test_two_processes_train_networks_that_export_and_match",
    "test_a_small_sensor",
    "test_error_rates",
    "test_a_site_converges_through_restarts_partitions_and_wrong_clocks",
    "test_a_short_soak",
    "test_real_small_frames_enrol_and_mostly_get_in",
    "test_the_papers_map_tells_its_finger_and_ours_does_not",
    "test_adapted_networks_are_measured_on_other_fingers_and_no_more_lenient",
    "test_on_real_prints",
)

# A shell's background job ignores SIGINT, and so would the commands that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # the workers inherit the folder's name
        folder = tempfile.TemporaryDirectory(prefix="fpedge-results-")
        config.add_cleanup(folder.cleanup)
        os.environ["SHARED_TEST_RESULTS"] = folder.name
    share_results(Path(os.environ["SHARED_TEST_RESULTS"]))


def pytest_collection_modifyitems(config, items):
    """Start the longest tests first, so that the run does not end with one busy core.

    Each worker begins with an equal stretch of this list, so they are dealt to those starts.
    """
    workers = getattr(config, "workerinput", {}).get("workercount", 1)
    long = [item for item in items if item.originalname in LONGEST]
    long.sort(key=lambda item: LONGEST.index(item.originalname))
    rest, count = (item for item in items.copy() if item.originalname not in LONGEST), len(items)
    items.clear()
    for worker in range(workers):
        own, share = long[worker::workers], (count - len(items)) // (workers - worker)
        items += [*own, *islice(rest, max(share - len(own), 0))]


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage would search all that torch and the rest import


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the real user's store, key, models, readers, pins or TPM."""
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    for name in (
        "XDG_DATA_HOME",
        "XDG_CONFIG_HOME",
        "XDG_CACHE_HOME",
        "CREDENTIALS_DIRECTORY",
        "NOTIFY_SOCKET",
        "SYSTEMD_TPM2_DEVICE",
    ):
        monkeypatch.delenv(name, raising=False)
    for name in [name for name in os.environ if name.startswith("FPEDGE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr("fpedge_sensors.uart.ports.PATTERNS", [str(home / "tty*")])
    monkeypatch.setattr("fpedge_sensors.usb.catalogue.attached", dict)
    monkeypatch.setattr("fpedge.system.paths.ROOT", home / "root")
    monkeypatch.setattr("fpedge_sensors.gpio.ROOT", home / "root")
    # `serve` sets these for good, and every later test in this process would be slowed by them.
    monkeypatch.setattr("fpedge.door.heap.curb_fragmentation", lambda: None)
    monkeypatch.setattr("fpedge.door.heap.release_loading_code", lambda: None)
    monkeypatch.setattr("fpedge.system.swap.lock_memory", lambda: None)
    boards.load_stand_in()
    monkeypatch.chdir(tmp_path)
    return home


@pytest.fixture
def one_core(monkeypatch):
    """No worker is forked. For a job of a few images, forking pytest costs more than the job."""
    monkeypatch.setattr("fpedge.system.parallel.core_count", lambda: 1)


@pytest.fixture
def clock(monkeypatch):
    """Sets the time, in UTC, as the store sees it."""

    def set_to(moment, synchronised=True, reboot=False):
        seconds = datetime.fromisoformat(f"{moment}+00:00").timestamp()
        monkeypatch.setattr(
            "fpedge.store.clock.time", SimpleNamespace(**vars(time) | {"time": lambda: seconds})
        )
        monkeypatch.setattr("fpedge.store.clock.is_synchronised", lambda: synchronised)
        if reboot:
            monkeypatch.setattr("fpedge.store.clock._boot", lambda: moment)
            monkeypatch.setattr("fpedge.store.clock.time.clock_gettime", lambda _: 60.0)

    yield set_to
    monkeypatch.undo()
    time.tzset()


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        outcome = Outcome(status, *capsys.readouterr())
        assert "unexpected" not in outcome.err
        return outcome

    return call


@pytest.fixture(scope="session")
def finger(tmp_path_factory):
    """finger(n) is five image files of one synthetic finger."""
    folder = tmp_path_factory.mktemp("prints")

    @cache
    def files(number):
        paths = [folder / f"{number}_{n}.png" for n in range(5)]
        for path, image in zip(paths, samples.sample_images(number, 5), strict=True):
            Image.fromarray(image).save(path)
        return paths

    return files


@pytest.fixture
def trial():
    """trial(name, *arguments) runs a program of tests/trials, and is the JSON that it prints."""

    def run(name, *arguments):
        command = [sys.executable, "-m", f"trials.{name}", *map(str, arguments)]
        folders = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def broker():
    if not shutil.which("mosquitto"):
        pytest.skip("needs Mosquitto")
    (broker := Broker()).start()
    yield broker
    broker.stop()


@pytest.fixture
def backup(cli, monkeypatch):
    """backup() writes the file `backup`, and puts its phrase where `restore` finds it."""

    def write(*options):
        if phrase := cli("backup", "backup", "--json", *options).objects[0]["phrase"]:
            monkeypatch.setenv("FPEDGE_RECOVERY_PHRASE", phrase)
        return phrase

    return write


@pytest.fixture
def keyboard(monkeypatch):
    """Standard input is a terminal, and this types on it."""
    ours, theirs = os.openpty()
    with open(ours, "w", buffering=1) as keys, open(theirs) as terminal:
        monkeypatch.setattr(sys, "stdin", terminal)
        yield keys


@pytest.fixture
def released_stores(monkeypatch):
    """The working folder holds what the first release stored."""
    monkeypatch.setenv("FPEDGE_KEY_FILE", str(released.unpack_stores()))
    monkeypatch.setenv("TZ", "UTC")


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The first release's tree, and the `environment` in which `python -m fpedge` runs it."""
    if not released.unpack_release(tree := tmp_path_factory.mktemp("release")):
        pytest.skip("needs the clone's history")
    packages = (str(tree / name) for name in ("edge", "sensors", "firmware_tools"))
    return SimpleNamespace(tree=tree, environment={"PYTHONPATH": ":".join(packages)})


@pytest.fixture
def blank(tmp_path):
    Image.new("L", (300, 300), 255).save(tmp_path / "blank.png")
    return tmp_path / "blank.png"


@pytest.fixture(scope="session")
def shared():
    """shared(name) is a path in the reference data beside the checkout, which we may not ship."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"../shared/{name} is absent")
        return SHARED / name

    return find
