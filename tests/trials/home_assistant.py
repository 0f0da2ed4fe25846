"""Run real doors against a real Home Assistant, with the manual's automation; restart each part.

    PYTHONPATH=tests python -m trials.home_assistant [ENVIRONMENT]

It installs the latest Home Assistant in ENVIRONMENT, by default a folder of fpedge's cache. It
needs Mosquitto and the clone's history, prints what fired, and exits 1 if anything is amiss.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import textwrap
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Thread

from PIL import Image

from fakes.doors import Broker, Hands, Socket, eventually, free_port
from fakes.released import TESTS, unpack_release
from fpedge.system.paths import cache_folder

ENVIRONMENT = Path(sys.argv[1] if sys.argv[1:] else cache_folder() / "home-assistant").absolute()
PYTHON = ENVIRONMENT / "bin/python"
ANN, DURESS, STRANGER = 1, 2, 3
PATIENCE = 90  # seconds
SETTLE = 2  # seconds for which a wrong firing or opening is awaited
# What an owner is likely to have written with no example to follow.
STATE_TRIGGER = """
alias: State trigger
mode: queued
triggers:
  - trigger: state
    entity_id: {entity}
conditions:
  - "{{{{ trigger.to_state.attributes.get('event_type') == 'opened' }}}}"
actions:
  - action: persistent_notification.create
    data:
      title: {title}
      message: opened
"""
# The released door has no `id` in its entity ids, and they must stay as they are.
WATCHED = {"state trigger": "event.front_access", "released": "event.old_door_access"}

hand, amiss = Hands(), []


def install():
    """With the versions that it names for the components that `mqtt` imports."""
    if not PYTHON.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
    pip = [PYTHON, "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--upgrade", "homeassistant"], check=True, stdout=sys.stderr)
    (components,) = ENVIRONMENT.glob("lib/*/site-packages/homeassistant/components")
    for name in ("mqtt", "hassio"):
        wanted = json.loads((components / name / "manifest.json").read_text())["requirements"]
        subprocess.run([*pip, *wanted], check=True, stdout=sys.stderr)


class HomeAssistant:
    def __init__(self, broker):
        self.folder, self._broker, self._counted = Path("hass").absolute(), broker, 0
        manual = (TESTS.parent / "docs/home-assistant.md").read_text()
        automations = re.findall(r"^```yaml\n(.*?)^```", manual, re.M | re.S)
        automations += [STATE_TRIGGER.format(title=t, entity=e) for t, e in WATCHED.items()]
        settings = f"http:\n  server_host: 127.0.0.1\n  server_port: {free_port()}\nautomation:\n"
        settings += "".join(f"  -\n{textwrap.indent(one, '    ')}" for one in automations)
        self.folder.mkdir()
        (self.folder / "configuration.yaml").write_text(settings)
        (self.folder / "notifications").touch()

    def start(self):
        core = Path(__file__).with_name("home_assistant_core.py")
        self._process = subprocess.Popen(
            [PYTHON, "-I", core, self.folder, str(self._broker.port)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.version = json.loads(self._process.stdout.readline())

    def stop(self):
        self._process.stdin.close()
        try:
            self._process.wait(PATIENCE)
        finally:
            self._process.kill()

    def states(self, action=None, entity=None, **data):
        """Every entity's, after any action."""
        call = action and [entity.split(".")[0], action, {"entity_id": entity, **data}]
        print(json.dumps(call), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def wait_until(self, condition):
        eventually(lambda: condition(self.states()), PATIENCE, pause=0.2)

    def fired(self):
        """Each automation's messages since the last call."""
        time.sleep(SETTLE)
        lines = (self.folder / "notifications").read_text().splitlines()
        found = {"documented": [], **{title: [] for title in WATCHED}}
        for one in map(json.loads, lines[self._counted :]):
            found[one.get("title", "documented")].append(one["message"])
        self._counted = len(lines)
        return found


class Door:
    """`fpedge serve`, with its own home, a simulated reader and Ann's fingers."""

    def __init__(self, folder, broker, name="Door", id=None, release=None):
        self.folder, self.release, self.events = Path(folder).absolute(), release, Counter()
        self.folder.mkdir()
        self.reader = Socket(f"{folder}/{folder}")
        (self.folder / "door.toml").write_text(
            f'name = "{name}"\ntrust_clock = true\n[page]\nenabled = false\n'
            f'[[reader]]\nspec = "{self.reader.path}"\n'
            f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\ntls = false\nallow_open = true\n'
            f'username = "door"\npassword = "secret"\n'
            + (f'id = "{id}"\n[bell]\nunknown_finger = true' if id else "")
        )
        for number, options in ((ANN, []), (DURESS, ["-f", "left-ring", "--role", "duress"])):
            files = [self.folder / f"{n}.png" for n in range(4)]
            for file in files:
                Image.fromarray(hand(number)).save(file)
            assert (
                self._fpedge("enroll", "ann", *options, *files, stdout=subprocess.DEVNULL).wait()
                == 0
            )

    def start(self):
        self._process = self._fpedge("serve", "--config", "door.toml", stdout=subprocess.PIPE)
        ready = self.events["ready"]
        Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()
        eventually(lambda: self.events["ready"] > ready, PATIENCE)

    def stop(self, kill=False):
        if kill:
            self._process.kill()
        else:
            self._process.terminate()
        self._process.wait()

    def touch(self, number, event):
        before = self.events[event]
        self.reader.waiting.put(hand(number))
        eventually(lambda: self.events[event] > before, PATIENCE)

    def _listen(self, lines):
        for line in lines:
            self.events[json.loads(line).get("event")] += 1

    def _fpedge(self, *arguments, stdout):
        own = {"HOME": str(self.folder)}
        if self.release:
            packages = (self.release / name for name in ("edge", "sensors", "firmware_tools"))
            own["PYTHONPATH"] = ":".join(map(str, packages))
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("FPEDGE_", "XDG_"))}
        command = [sys.executable, "-m", "fpedge", "--store", "store", "--json", *arguments]
        return subprocess.Popen(command, stdout=stdout, cwd=self.folder, env=kept | own)


def check(what, found, expected):
    if found != expected:
        amiss.append(f"{what}: {found}, and not {expected}")


def buttons(states, available=True):
    found = {
        name: one["state"] for name, one in states.items() if re.match(r"button\..*_open", name)
    }
    return sorted(name for name, state in found.items() if (state != "unavailable") == available)


def wait_for_buttons(count):
    hass.wait_until(lambda states: len(buttons(states)) == count)


def wait_for_idle(entity="event.front_access"):
    hass.wait_until(lambda states: states[entity]["attributes"]["event_type"] == "idle")


def try_discovery():
    names = {name for name in hass.states() if ".front_" in name and "automation." not in name}
    sensors = {f"binary_sensor.front_{name}" for name in ("reader_0", "problem", "alarm")}
    others = "button.front_clear_alarms", "event.front_bell", "sensor.front_last_person"
    modes = "lock.front_lock", "select.front_mode", "sensor.front_mode"
    expected = {"event.front_access", "button.front_open", *sensors, *others, *modes}
    check("entity ids", names, expected)


def shows(**states):
    """Wait until the front door's entities, such as lock__lock, have those states."""
    wanted = {name.replace("__", ".front_"): state for name, state in states.items()}
    hass.wait_until(lambda now: all(now[name]["state"] == state for name, state in wanted.items()))


def try_modes():
    shows(lock__lock="locked", select__mode="normal")
    hass.states("unlock", "lock.front_lock")
    shows(lock__lock="unlocked"), shows(lock__lock="locked")
    hass.states("select_option", "select.front_mode", option="held")
    shows(lock__lock="unlocked", select__mode="held", sensor__mode="held")
    hass.states("lock", "lock.front_lock")
    shows(lock__lock="locked", select__mode="normal")
    hass.states("select_option", "select.front_mode", option="lockdown")
    shows(select__mode="lockdown", sensor__mode="lockdown")
    opened = front.events["opened"]
    hass.states("unlock", "lock.front_lock"), hass.states("press", "button.front_open")
    hass.states("select_option", "select.front_mode", option="held")
    front.touch(ANN, "denied")
    shows(lock__lock="locked", select__mode="lockdown")
    check("openings in a lockdown", front.events["opened"], opened)
    hass.states("select_option", "select.front_mode", option="normal")
    shows(select__mode="normal")
    front.touch(STRANGER, "bell")
    hass.wait_until(lambda states: states["event.front_bell"]["attributes"]["event_type"] == "ring")
    hass.fired()


def try_alarm():
    """Duress was raised before the restart, and only the button clears it."""
    shows(binary_sensor__alarm="on", sensor__last_person="ann")
    hass.states("press", "button.front_clear_alarms")
    shows(binary_sensor__alarm="off")


def try_buttons():
    """Two of the doors have one host, one name and no id, and two ask for one id."""
    opened = {}
    for button in buttons(hass.states()):
        before = [door.events["opened"] for door in doors]
        hass.states("press", button)
        time.sleep(SETTLE)
        now = zip(doors, before, strict=True)
        opened[button] = [d.folder.name for d, n in now for _ in range(d.events["opened"] - n)]
    check("doors opened", sorted(opened.values()), sorted([door.folder.name] for door in doors))
    check("the front's button", opened["button.front_open"], ["front"])
    check("firings for the presses", hass.fired()["documented"], ["opened: None"])
    return opened


def try_events(when):
    """They end on `opened`, which must not come again."""
    touches = (DURESS, "duress"), (STRANGER, "unknown"), (ANN, "opened"), (ANN, "opened")
    for number, event in touches:
        front.touch(number, event)
    old.touch(ANN, "opened")
    wait_for_idle()
    fired = hass.fired()
    expected = ["opened: ann", "duress: ann", "unknown: None", "opened: ann", "opened: ann"]
    check(f"firings for the touches {when}", fired["documented"], expected)
    check(f"the state trigger's firings {when}", len(fired["state trigger"]), 3)
    return len(fired["documented"])


@contextmanager
def doors_restarted(kill=False):
    for door in (front, old):
        door.stop(kill)
    wait_for_buttons(len(doors) - 2)
    yield
    for door in (front, old):
        door.start()


@contextmanager
def restarted(part):
    part.stop()
    if part is broker:
        wait_for_buttons(0)
    yield
    part.start()


def try_restart(name, restart):
    with restart:
        pass
    wait_for_buttons(len(doors))
    return {automation: len(messages) for automation, messages in hass.fired().items()}


with ExitStack() as stack:
    began = time.monotonic()
    install()
    os.chdir(stack.enter_context(tempfile.TemporaryDirectory()))
    (release := Path("release").absolute()).mkdir()
    assert unpack_release(release), "the trial needs the clone's history"
    (broker := Broker()).start()
    stack.callback(broker.stop)
    (hass := HomeAssistant(broker)).start()
    stack.callback(hass.stop)
    front, old = Door("front", broker, id="front"), Door("old", broker, "Old door", release=release)
    extra = [Door("one", broker), Door("two", broker), Door("late", broker, id="front")]
    doors = [front, old, *extra]
    for count, door in enumerate(doors, 1):
        door.start()
        stack.callback(door.reader.unplug)
        stack.callback(door.stop)
        wait_for_buttons(count)
    try_discovery()
    report = {"home assistant": hass.version, "opened by each button": try_buttons()}
    for door in extra:
        door.stop()
    doors = [front, old]
    try_modes()

    restarts = {
        "door stopped": doors_restarted(),
        "door killed": doors_restarted(kill=True),
        "broker": restarted(broker),
        "home assistant": restarted(hass),
    }
    firings, repeats = try_events("at first"), {}
    for name, restart in restarts.items():
        repeats[name] = counts = try_restart(name, restart)
        try_alarm()
        check(f"firings after the restart, {name}", counts["documented"], 0)
        check(f"the state trigger's firings, {name}", counts["state trigger"], 0)
        check(f"the released door repeats its event, {name}", counts["released"] > 0, True)
        firings += try_events(f"after the restart, {name}")

    before, old.release = {name for name in hass.states() if ".old_door_" in name}, None
    repeats["upgrade"] = try_restart("upgrade", doors_restarted())
    check("firings after the upgrade", sum(repeats["upgrade"].values()), 0)
    old.touch(ANN, "opened")
    check("firings of the upgraded door", hass.fired()["released"], ["opened"])
    gone = {name for name, one in hass.states().items() if one["state"] == "unavailable"}
    check("entities lost by the upgrade", before & gone | before - set(hass.states()), set())

    refused = hass.folder / "refused addresses"
    check("addresses beyond loopback", refused.exists() and refused.read_text(), False)
    report |= {"firings for touches": firings, "firings after a restart": repeats}
    report |= {"amiss": amiss, "seconds": round(time.monotonic() - began)}
print(json.dumps(report))
sys.exit(1 if amiss else 0)
