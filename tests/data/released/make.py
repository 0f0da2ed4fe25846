"""Write released.tar.xz beside this script. Run it with commit 1ea14ec installed, and Mosquitto.

The archive holds what that release stored, and in JSON files what it said of each store:

    whole.template, small.template   bytes of generated fingers 0 and 1
    home/                            a store with every kind of entry, its backup and its phrase
    site/                            a desk and two doors; the back door has missed a suspension
    keys                             opens all four stores, and protects nothing else
"""

import hashlib
import io
import json
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import numpy as np
import onnx
from fpedge.store.keyring import Keyring
from fpedge.store.keys import Keys
from PIL import Image

import fpedge
from fpedge.cli.main import run
from fpedge.inference.manifest import SHIPPED
from fpedge.store import Site
from fpedge.synthetic.samples import sample_images
from fpedge_sensors.simulators import simulate

ARCHIVE = Path(__file__).resolve().with_name("released.tar.xz")
COMMAND = [sys.executable, "-m", "fpedge"]
SETTINGS = 'name = "Home"\ntrust_clock = true\nlog_days = 36500\n[page]\nenabled = false\n'
KINDS = {"catalogue", "failures", "file", "finger", "group", "log", "networks", "person"}
KINDS |= {"schedule", "setting", "traces"}


def cli(store, *arguments, status=0):
    with redirect_stdout(io.StringIO()) as out:
        assert run(["--store", store, "--json", *map(str, arguments)]) == status, arguments
    return [json.loads(line) for line in out.getvalue().splitlines()]


def prints(number, which=slice(2), crop=lambda _, image: image):
    names = []
    for n, image in list(enumerate(sample_images(number, which.stop)))[which]:
        Image.fromarray(crop(n, image)).save(name := f"prints/{number}_{n}.png")
        names.append(name)
    return names


def small(n, image):
    top = 84 if n < 4 else 10 + 150 * (n % 2)
    return image[top : top + 192, 64:256]


@contextmanager
def started(*command):
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving(store):
    with started(*COMMAND, "--store", store, "--json", "serve", "--reader", "idle") as service:
        next(line for line in service.stdout if '"ready"' in line)
        yield


def describe(store):
    said = {what: cli(store, what) for what in ("people", "list", "schedule", "group", "log")}
    with Site(Path(store), Keys(Keyring(Path("keys")))).open() as opened:
        said["records"] = {
            f"{record.finger} of {record.user}": {
                "consent": record.consent,
                "sha256": hashlib.sha256(b"".join(record.views) + record.proxy).hexdigest(),
            }
            for record in opened.records(opened.names("finger"), set())
        }
    Path(f"{store}.json").write_text(json.dumps(said))


def own_networks():
    """The shipped ones with their descriptor bits shuffled, as if a user had trained them."""
    folder = shutil.copytree(SHIPPED, Path("models"), ignore=shutil.ignore_patterns("*.tflite"))
    model = onnx.load(path := folder / "descriptor.int8.onnx")
    output, order = model.graph.output[0], np.random.default_rng(1).permutation(192)
    model.graph.initializer.append(onnx.numpy_helper.from_array(order, "order"))
    model.graph.node.append(onnx.helper.make_node("Gather", [output.name, "order"], ["o"], axis=1))
    output.name = "o"
    onnx.save(model, path)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["sha256"][path.name] = digest = hashlib.sha256(path.read_bytes()).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest | {"generation": digest[:16]}))
    return str(folder.absolute())


def make_home(store="home/store"):
    cli(store, "schedule", "Days", "mon-fri 08:00-18:00")
    cli(store, "group", "Staff", "--every-door", "--schedule", "days")
    with serving(store):
        pass
    cli(store, "enroll", "Ann", *prints(0, slice(4)), "--consent", "form 12")
    cli(store, "enroll", "ben", *prints(1, slice(4), small))
    run(["--store", store, "verify", *prints(1, slice(4, 12), small)])
    cli(store, "enroll", "ann", "-f", "left-ring", "--role", "duress", *prints(3))
    cli(store, "enroll", "Aydın", *prints(4), "--groups", "staff")  # noqa: RUF001
    cli(store, "enroll", "AYDIN", *prints(5), "--until", "2027-03-31")
    cli(store, "enroll", "cleo", *prints(6), "--schedule", "Days")
    cli(store, "people", "set", "CLEO", "--suspend")
    cli(store, "enroll", "gone", *prints(7))
    cli(store, "delete", "gone")
    os.environ["FPEDGE_MODELS"] = own_networks()
    cli(store, "enroll", "dora", *prints(8))
    del os.environ["FPEDGE_MODELS"]
    cli(store, "verify", *prints(8, slice(2, 4)))
    cli(store, "verify", *prints(2, slice(1)) * 110, status=1)  # more than a page of the log
    for number, status in ((0, 0), (2, 1)):
        with simulate("r307", sample_images(number, 6)[5:]) as module:
            cli(store, "verify", "--no-learn", "--reader", module.port, status=status)
    cli(store, "page", "--password", "--lan")
    Path("home/phrase").write_text(cli(store, "backup", "home/backup")[0]["phrase"])
    shutil.rmtree(f"{store}/snapshots")
    describe(store)
    with Site(Path(store), Keys(Keyring(Path("keys")))).open(write=True) as opened:
        opened.put("file", "door.toml", SETTINGS.encode())  # as a restore that was cut short
        assert set(opened.kinds()) == KINDS, opened.kinds()


def make_site(desk="site/desk", front="site/front", back="site/back"):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    Path("broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    with started("mosquitto", "-c", "broker.conf"):
        time.sleep(1)
        cli(desk, "site", "create", "--broker", f"mqtt://127.0.0.1:{port}")
        for door in (front, back):
            invite = "--store", desk, "--json", "site", "invite", Path(door).name
            with started(*COMMAND, *invite) as inviting:
                cli(door, "site", "join", json.loads(inviting.stdout.readline())["code"])
                inviting.wait()
        with serving(desk), serving(front):
            with serving(back):
                cli(desk, "group", "porters", "--door", "front")
                cli(desk, "enroll", "Ann", *prints(0))
                cli(front, "enroll", "ben", *prints(1), "--groups", "porters")
                cli(desk, "enroll", "cleo", *prints(6), "--until", "2999-01-01")
                cli(desk, "enroll", "gone", *prints(7))
                cli(desk, "delete", "gone")
                cli(back, "verify", "--no-learn", *prints(0, slice(4, 5)))
            cli(desk, "people", "set", "cleo", "--suspend")
    for member in (desk, front, back):
        describe(member)


def anonymous(member):
    member.uname = member.gname = ""
    return member


with tempfile.TemporaryDirectory(prefix="fixture") as scratch:
    os.chdir(scratch)
    os.environ.update(HOME=scratch, TZ="UTC", SUDO_USER="owner", FPEDGE_KEY_FILE=f"{scratch}/keys")
    os.environ.update(FPEDGE_CONFIG="door.toml", FPEDGE_OWNER_PASSWORD="correct horse")
    for folder in ("prints", "idle", "home", "site"):
        Path(folder).mkdir()
    Image.new("L", (64, 64), 255).save("idle/blank.png")
    Path("door.toml").write_text(SETTINGS)
    Path("whole.template").write_bytes(fpedge.extract(sample_images(0, 1)[0]).to_bytes())
    Path("small.template").write_bytes(fpedge.extract(small(0, sample_images(1, 1)[0])).to_bytes())
    make_home()
    make_site()
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for name in ("whole.template", "small.template", "home", "site", "keys"):
            archive.add(name, filter=anonymous)
