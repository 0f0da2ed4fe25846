"""The USB keypad. A named pipe stands in for the kernel's device, and a function for its grab."""

import errno
import io
import os
import queue
import re
import shutil
import subprocess
from contextlib import closing

import pytest

from fakes.doors import eventually, running_door
from fpedge.door import usb_keypad
from fpedge.door.usb_keypad import EVIOCGRAB, INPUT_EVENT, UsbKeypad
from fpedge.door.usb_keypad_rule import TELEPHONE_KEYS

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs the kernel's headers")


@pytest.fixture(scope="module")
def code():
    """The kernel's own numbers, by their names."""
    header = subprocess.check_output(["cc", "-dM", "-E", "-"], input=b"#include <linux/input.h>")
    found = re.findall(r"#define ((?:KEY|SYN|EV)_\w+) (\d\w*)\n", header.decode())
    return {name: int(number, 0) for name, number in found}


class Device:
    def __init__(self, path, code):
        self.path, self.code, self.refusal, self.grabs = path, code, None, 0
        self.keys, self.problems = queue.Queue(), queue.Queue()

    def plug_in(self):
        os.mkfifo(early := self.path.with_name("early"))
        self.pipe = os.open(early, os.O_RDWR)
        self.type("9")  # before the grab
        early.rename(self.path)

    def unplug(self):
        self.path.unlink()
        os.close(self.pipe)

    def ioctl(self, _, request, value):
        assert (request, value) == (EVIOCGRAB, 1)
        if self.refusal:
            raise OSError(self.refusal, "refused")
        self.grabs += 1

    def send(self, name, value=0):
        kind = self.code[f"EV_{name[:3]}"]
        os.write(self.pipe, INPUT_EVENT.pack(1, 2, kind, self.code[name], value))

    def type(self, names):
        for name in names.split():
            for value in (1, 2, 2, 0):
                self.send(f"KEY_{name}", value)
                self.send("SYN_REPORT")

    def taken(self, count):
        return "".join(self.keys.get(timeout=10) for _ in range(count))

    def reports(self, words):
        while True:
            problem = self.problems.get(timeout=10)
            if problem == words or (problem and words and words in problem):
                return problem


@pytest.fixture
def device(tmp_path, code, monkeypatch):
    made = Device(tmp_path / "pad-event-kbd", code)
    monkeypatch.setattr(usb_keypad, "fcntl", made)
    monkeypatch.setattr(usb_keypad, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr(usb_keypad, "STOP_SECONDS", 0.01)
    made.press = made.keys.put
    with closing(UsbKeypad(made.path, lambda key: made.press(key), made.problems.put)) as keypad:
        keypad.start()
        made.reports("Plug the keypad in")
        yield made


@pytest.fixture
def ready(device):
    device.plug_in()
    device.reports(None)
    return device


def test_the_layout_and_the_grab_are_the_kernels():
    source = f"""#include <linux/input.h>
    _Static_assert(EVIOCGRAB == {EVIOCGRAB} && sizeof(struct input_event) == {INPUT_EVENT.size});"""
    subprocess.run(["cc", "-fsyntax-only", "-xc", "-"], input=source.encode(), check=True)


def test_each_key_comes_once_and_in_order(ready):
    for row in ("", "KP", "NUMERIC_"):
        ready.type(" ".join(f"{row}{digit}" for digit in range(10)) + " NUMLOCK A KPPLUS")
    ready.type("INSERT END DOWN PAGEDOWN LEFT KP5 RIGHT HOME UP PAGEUP")
    ready.type("ENTER KPENTER NUMERIC_POUND BACKSPACE ESC DELETE KPDOT KPASTERISK NUMERIC_STAR")
    assert ready.taken(49) == "0123456789" * 4 + "###******"


def test_shift_gives_star_and_hash_and_alt_gives_nothing(ready):
    for modifier in ("KEY_LEFTSHIFT", "KEY_LEFTALT"):
        ready.send(modifier, 1)
        ready.type("3 8 1")
        ready.send(modifier, 0)
    ready.type("3")
    assert ready.taken(4) == "#*13"


def test_dropped_events_clear_what_was_typed(ready):
    ready.type("1")
    ready.send("SYN_DROPPED")
    ready.type("2 3")
    assert ready.taken(3) == "1*3"


def test_an_unplug_clears_and_the_keypad_is_grabbed_again(ready):
    ready.type("1")
    ready.unplug()
    ready.reports("Plug the keypad in")
    ready.plug_in()
    ready.reports(None)
    ready.type("2")
    assert (ready.taken(3), ready.grabs) == ("1*2", 2)


def test_no_key_is_taken_without_the_grab(device):
    device.refusal = errno.EBUSY
    device.plug_in()
    device.reports("another program")
    device.type("1 ENTER")
    device.refusal = None
    device.reports(None)
    device.type("2")
    assert device.taken(1) == "2"


def test_a_failure_to_act_names_no_key_and_ends_nothing(ready):
    ready.press = lambda key: {}[key]
    ready.type("7")
    assert "7" not in ready.reports("KeyError")
    ready.press = ready.keys.put
    ready.type("2")
    assert ready.taken(1) == "2"


def test_a_file_that_is_no_keypad_is_refused_by_the_kernel(tmp_path):
    (path := tmp_path / "plain").write_bytes(INPUT_EVENT.pack(1, 2, 1, 2, 1))
    heard = queue.Queue()
    with closing(UsbKeypad(path, heard.put, heard.put)) as keypad:
        keypad.start()
        assert "is not a keypad" in heard.get(timeout=10)


def test_every_key_that_the_rule_maps_is_read_and_is_unknown_to_the_console(code):
    numbers = [code[f"KEY_{name.upper()}"] for name in TELEPHONE_KEYS.values()]
    assert min(numbers) > 255
    assert "".join(map(usb_keypad.KEYS.get, numbers)) == "1234567890" * 2 + "##*****"


def test_install_gives_the_service_that_keypad_alone(cli, home):
    def install(device):
        (home / "root/etc/fpedge/door.toml").write_text(f"[keypad]\ndevice = '{device}'")
        return cli("install", "--root", home / "root")

    rules = home / "root/etc/udev/rules.d/70-fpedge.rules"
    unit = home / "root/etc/systemd/system/fpedge.service"
    assert cli("install", "--root", home / "root").status == 0
    assert "input" not in rules.read_text() + unit.read_text()
    for unstable in ("/dev/input/event3", "/dev/input/by-id/*-event-kbd"):
        outcome = install(unstable)
        assert (outcome.status, "keypad.device" in outcome.err) == (4, True)
    assert install("/dev/input/by-id/usb-Acme_Pad-event-kbd").status == 0
    assert (
        'SYMLINK=="input/by-id/usb-Acme_Pad-event-kbd", \\\n  GROUP="fpedge"' in rules.read_text()
    )
    assert "\nDeviceAllow=char-input r\n" in unit.read_text()


def test_a_number_and_pin_typed_on_it_open_the_door(cli, tmp_path, code, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"739105\n")))
    limits = "--groups", "everywhere", "--id", "42", "--pin", "--pin-entry"
    assert cli("people", "add", "ann", *limits).status == 0
    monkeypatch.setattr(usb_keypad, "fcntl", device := Device(tmp_path / "pad", code))
    device.plug_in()
    with running_door(f"keypad.device = '{device.path}'") as door:
        eventually(lambda: door.service.health.parts().get("keypad", "unheard") is None)
        device.type("KP4 KP2 KPENTER 7 3 9 1 0 5 ENTER")
        eventually(lambda: door.service.message().title == "Welcome, ann")
        assert door.service.controller.is_unlocked()
        device.unplug()
        eventually(lambda: "Plug the keypad in" in (door.problem("keypad") or ""))
