"""Boards whose GPIO chips are stand-ins (gpiochip.c), which the real gpiod drives.

`python boards.py FOLDER ARGUMENT...` runs fpedge on the board in that folder.
"""

import ctypes
import fcntl
import os
import struct
import subprocess
import sys
import tempfile
import time
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

from fpedge_sensors import gpio

ACTIVE_LOW, PULL_UP, PULL_DOWN = 1 << 1, 1 << 8, 1 << 9  # from linux/gpio.h
EDGE_EVENT, RISING, FALLING = struct.Struct("QIIII24x"), 1, 2
PI_LINES = [f"GPIO{number}" for number in range(54)]


@cache
def load_stand_in():
    """Send the libc calls of gpiod's extension, and no others, to the stand-in."""
    assert "gpiod" not in sys.modules, "too late: gpiod is bound to the kernel"
    (extension,) = Path(find_spec("gpiod").origin).parent.glob("_ext.*.so")
    source = Path(__file__).with_name("gpiochip.c")
    with tempfile.TemporaryDirectory() as folder:
        command = ["cc", "-w", "-shared", "-fPIC", "-U_FORTIFY_SOURCE", source]
        built = f"{folder}/gpiochip.so"
        subprocess.run([*command, "-Wl,--no-as-needed", extension, "-o", built], check=True)
        return ctypes.CDLL(built, os.RTLD_DEEPBIND)


class Board:
    """A Pi 5 with its header on gpiochip15, unless told otherwise. fpedge uses the newest board.

    `chips` maps each chip's number to its label and the names of its lines.
    """

    def __init__(self, chips=None, compatible="raspberrypi,5-model-b"):
        chips = chips or {0: ("gpio-brcmstb@107d508500", PI_LINES), 15: ("pinctrl-rp1", PI_LINES)}
        self.root, self._header = Path(tempfile.mkdtemp(prefix="board", dir=".")).resolve(), 0
        (self.root / "dev").mkdir()
        (self.root / "proc/device-tree").mkdir(parents=True)
        (self.root / "proc/device-tree/compatible").write_text(f"{compatible}\0")
        for number, (label, names) in chips.items():
            self.device(number).write_text("\n".join([label, *names]))
            self._header = number
        gpio.ROOT = self.root

    def device(self, number):
        return self.root / f"dev/gpiochip{number}"

    def pin(self, offset, chip=None):
        """A line of that chip, or else of the last one."""
        return Wire(self.root / f"dev/Gpiochip{self._header if chip is None else chip}-{offset}")

    def used(self):
        """The chip and offset of every line that has been requested."""
        stems = [path.stem.removeprefix("Gpiochip") for path in self.root.glob("dev/*.flags")]
        return sorted(tuple(map(int, stem.split("-"))) for stem in stems)

    def command(self, *arguments):
        """The command line that runs fpedge on this board, in a process of its own."""
        return [sys.executable, "-P", __file__, self.root, *arguments]


class Wire:
    def __init__(self, stem):
        self._part = lambda name: Path(f"{stem}.{name}")

    @property
    def levels(self):
        """Every level that it has had, such as "010"."""
        return self._part("levels").read_text() if self._part("levels").exists() else ""

    @property
    def states(self):
        return [SimpleNamespace(state=level == "1") for level in self.levels]

    @property
    def state(self):
        return self.levels.endswith("1")

    @property
    def flags(self):
        return int.from_bytes(self._part("flags").read_bytes(), sys.byteorder)

    @property
    def is_held(self):
        with open(self._part("edges"), "r+b", buffering=0) as edges:
            try:
                fcntl.flock(edges, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def clear_states(self):
        self._part("levels").write_text(self.levels[-1:])

    def set_broken(self, broken):
        if broken:
            self._part("broken").touch()
        else:
            self._part("broken").unlink()

    def drive_low(self):
        self.drive("0")

    def drive_high(self):
        self.drive("1")

    def drive(self, levels):
        """Take the wire through these levels, too quickly for any but the last to be read."""
        with self._part("levels").open("a") as file:
            file.write(levels)
        if self._part("edges").exists():
            with open(self._part("edges"), "r+b", buffering=0) as edges:
                for level in levels:
                    is_active = (level == "1") != bool(self.flags & ACTIVE_LOW)
                    kind = RISING if is_active else FALLING
                    edges.write(EDGE_EVENT.pack(time.monotonic_ns(), kind, 0, 0, 0))


if __name__ == "__main__":
    from fpedge.cli.main import main

    load_stand_in()
    gpio.ROOT = Path(sys.argv.pop(1))
    main()
