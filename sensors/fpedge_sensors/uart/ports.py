"""Serial ports where a reader may be."""

import glob
import os
from contextlib import suppress
from pathlib import Path

# USB adapters, and the pin headers of a Pi 5, an earlier Pi and a Jetson.
PATTERNS = ["/dev/ttyUSB*", "/dev/serial0", "/dev/ttyAMA0", "/dev/ttyTHS1"]
CONSOLES = Path("/proc/consoles")


def candidates() -> list[str]:
    """Probing changes a port's rate, so those that other programs hold are left alone."""
    ports = {os.path.realpath(port): port for p in PATTERNS for port in sorted(glob.glob(p))}
    held = held_by_others() if ports else set()
    return [port for real, port in ports.items() if real not in held and not is_console(port)]


def held_by_others() -> set[str]:
    held = set()
    for link in glob.glob("/proc/[0-9]*/fd/*"):
        with suppress(OSError):  # it was closed meanwhile, or is another user's
            held.add(os.readlink(link))
    return held


def is_console(port: str) -> bool:
    names = CONSOLES.read_text().split() if CONSOLES.exists() else []
    return Path(port).resolve().name in names
