"""Which line of which GPIO chip lies behind each pin of a board's 40-pin header.

A pin is named by its Raspberry Pi (BCM) number on every board.
"""

from dataclasses import dataclass
from pathlib import Path

from fpedge_sensors.errors import ReaderError

PI_CHIPS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")  # Pi 5, Pi 4, and the earlier
ORIN_CHIPS = ("tegra234-gpio", "tegra234-gpio-aon")
ALWAYS_ON_PORTS = ("PAA.", "PBB.")  # those of the second chip

# The lines' names are those in NVIDIA's Jetson.GPIO 2.1.13. Other pins belong to I2C and the UART.
ORIN_NANO = {
    4: "PAC.06", 5: "PQ.05", 6: "PQ.06", 7: "PZ.07", 8: "PZ.06", 9: "PZ.04", 10: "PZ.05",
    11: "PZ.03", 12: "PG.06", 13: "PH.00", 16: "PR.05", 17: "PR.04", 18: "PH.07", 19: "PI.02",
    20: "PI.01", 21: "PI.00", 22: "PN.01", 23: "PY.04", 24: "PY.03", 25: "PY.01", 26: "PY.02",
    27: "PY.00",
}  # fmt: skip
AGX_ORIN = {
    4: "PQ.06", 5: "PAA.01", 6: "PAA.00", 7: "PZ.07", 8: "PZ.06", 9: "PZ.04", 10: "PZ.05",
    11: "PZ.03", 12: "PBB.00", 13: "PAA.02", 16: "PR.05", 17: "PR.04", 18: "PH.07", 19: "PI.02",
    20: "PI.01", 21: "PI.00", 22: "PN.01", 23: "PBB.01", 24: "PH.00", 25: "PP.04", 26: "PAA.03",
    27: "PR.00",
}  # fmt: skip
# By how the device tree's `compatible` begins: the carrier board, and then the module.
JETSONS = {
    "nvidia,p3768-0000+p3767-": ORIN_NANO,  # and the Orin NX
    "nvidia,p3509-0000+p3767-": ORIN_NANO,
    "nvidia,p3737-0000+p3701-": AGX_ORIN,
}


class PinError(ReaderError):
    """A GPIO pin cannot be used."""


@dataclass(frozen=True)
class Line:
    chips: tuple[str, ...]  # the labels that its chip may have
    id: int | str  # its offset or its name on that chip


def header_line(gpio: int, root: Path) -> Line:
    """The line of that pin, on the board whose file system begins at `root`."""
    names = jetson_header(root)
    if names is None:
        return Line(PI_CHIPS, gpio)
    if gpio not in names:
        usable = ", ".join(map(str, names))
        raise PinError(f"that pin is no GPIO on a Jetson. Use one of {usable}.")
    main, always_on = ORIN_CHIPS
    return Line((always_on if names[gpio].startswith(ALWAYS_ON_PORTS) else main,), names[gpio])


def jetson_header(root: Path) -> dict[int, str] | None:
    """The name of each pin's line, if the board is a Jetson whose header is known."""
    path = root / "proc/device-tree/compatible"
    if path.exists():
        models = path.read_text(errors="replace").split("\0")
        for start, names in JETSONS.items():
            if any(model.startswith(start) for model in models):
                return names
    return None
