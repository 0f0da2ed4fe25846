"""What the board says of itself, through the kernel and a Pi's firmware."""

import platform
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

ROOT = Path("/")
# In `vcgencmd get_throttled`. The same bits, 16 higher, say that it has happened since the boot.
UNDERVOLTAGE, SLOWED = 0b1, 0b1110


def name() -> str:
    for model in _texts("proc/device-tree/model"):
        return model.strip("\0\n")
    processors = re.findall(r"model name\s*: (.*)", "".join(_texts("proc/cpuinfo")))
    return str(processors[0]) if processors else platform.machine()


def temperature() -> float | None:
    """Of the hottest zone, in degrees Celsius."""
    return max((n / 1000 for n in _numbers("sys/class/thermal/thermal_zone*/temp")), default=None)


def has_browned_out() -> bool:
    flags = _firmware_flags() or 0
    alarms = _numbers("sys/class/hwmon/hwmon*/in0_lcrit_alarm")
    return any(alarms) or bool((flags | flags >> 16) & UNDERVOLTAGE)


def is_throttled() -> bool:
    return any(_cpu_coolers()) or bool((_firmware_flags() or 0) & SLOWED)


def throttlings() -> int | None:
    """A number that changes when the processor is slowed for heat; None if nothing tells."""
    flags = _firmware_flags()
    signs = _numbers("sys/devices/system/cpu/cpu*/thermal_throttle/core_throttle_count")
    signs += _cpu_coolers() + ([] if flags is None else [flags >> 16 & SLOWED])
    return sum(signs) if signs else None


def _cpu_coolers() -> list[int]:
    """A Jetson's, for one: each is above 0 while it holds the clock down."""
    kinds = ROOT.glob("sys/class/thermal/cooling_device*/type")
    return [int(k.with_name("cur_state").read_text()) for k in kinds if "cpufreq" in k.read_text()]


def _firmware_flags() -> int | None:
    if not shutil.which("vcgencmd"):
        return None
    import subprocess  # here, since every command loads this module

    answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True).stdout
    return int(answer.partition("=")[2], 16) if answer.startswith("throttled=") else None


def _numbers(pattern: str) -> list[int]:
    return list(map(int, _texts(pattern)))


def _texts(pattern: str) -> Iterator[str]:
    for path in ROOT.glob(pattern):
        with suppress(OSError):  # a sensor that is asleep refuses
            yield path.read_bytes().decode(errors="replace")
