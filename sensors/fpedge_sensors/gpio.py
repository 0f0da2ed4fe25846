"""The header's pins, through the kernel's GPIO character device and libgpiod.

A pin is not safe to share between threads.
"""

import errno
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from fpedge_sensors.gpio_headers import PinError, header_line

if TYPE_CHECKING:
    import gpiod

ROOT = Path("/")
CONSUMER = "fpedge"  # as `gpioinfo` shows it


class Output:
    """A pin that is off from the moment that it is claimed."""

    def __init__(self, gpio: int, active_high: bool) -> None:
        self._request = _claim(gpio, active_high, is_output=True)

    def set(self, on: bool) -> None:
        from gpiod.line import Value

        self._request.set_value(self._request.offsets[0], Value.ACTIVE if on else Value.INACTIVE)

    def close(self) -> None:
        """A Pi goes on driving the last level, as it does when the process is killed."""
        self._request.release()


class Input:
    """A pin that is read. A Pi pulls it to its inactive level; a Jetson needs a resistor."""

    def __init__(self, gpio: int, active_high: bool) -> None:
        self._request = _claim(gpio, active_high, is_output=False)

    @property
    def is_active(self) -> bool:
        return bool(self._request.get_value(self._request.offsets[0]))

    def wait_for_change(self, seconds: float) -> bool:
        """Whether the level has changed since the last wait, or does so within `seconds`."""
        if not self._request.wait_edge_events(max(seconds, 0)):
            return False
        self._request.read_edge_events()  # up to 64, and the kernel keeps 16
        return True

    def wait_for_active(self, seconds: float) -> bool:
        """Whether the pin is active, or becomes so within `seconds`, however briefly."""
        self.wait_for_change(0)  # earlier changes do not count
        return self.is_active or self.wait_for_change(seconds)

    def close(self) -> None:
        self._request.release()


def locate(gpio: int) -> tuple[Path, int]:
    """The device of that pin's chip, and the pin's offset on it.

    A chip is known by its label, since its number changes from kernel to kernel.
    """
    if not find_spec("gpiod"):
        raise PinError('a pin needs the door extra. In a clone, run: pip install ".[door]"')
    import gpiod

    line, refused = header_line(gpio, ROOT), []
    for device in sorted(ROOT.glob("dev/gpiochip*")):
        try:
            chip = gpiod.Chip(str(device))
        except PermissionError:
            refused.append(device)
            continue
        with chip:
            if (label := chip.get_info().label) in line.chips:
                try:
                    return device, chip.line_offset_from_id(line.id)
                except FileNotFoundError, ValueError:
                    raise PinError(f"{label} has no line {line.id}. Use another pin.") from None
    if refused:
        raise PinError(
            f"{refused[0]} is out of reach. Join the group gpio and log in again; for the "
            "service, run `sudo fpedge install`."
        )
    raise PinError(
        "no header that fpedge knows was found. Pins work on a Raspberry Pi, and on NVIDIA's "
        "carrier boards for the Jetson Orin. Elsewhere, drive the lock from a `[[command]]`."
    )


def _claim(gpio: int, active_high: bool, is_output: bool) -> gpiod.LineRequest:
    """One request sets the direction and the level together, so that no pulse comes between."""
    device, offset = locate(gpio)
    import gpiod
    from gpiod.line import Bias, Direction, Edge, Value

    settings = gpiod.LineSettings(
        direction=Direction.OUTPUT if is_output else Direction.INPUT,
        edge_detection=Edge.NONE if is_output else Edge.BOTH,
        active_low=not active_high,
        output_value=Value.INACTIVE,
        # For outputs too: some kernels make a released pin an input, which keeps its pull.
        bias=Bias.PULL_DOWN if active_high else Bias.PULL_UP,
    )
    with gpiod.Chip(str(device)) as chip:
        try:
            return chip.request_lines({offset: settings}, CONSUMER)
        except OSError as error:
            if error.errno == errno.EBUSY:
                holder = chip.get_line_info(offset).consumer or "another program or a driver"
                raise PinError(f"it is held by {holder}. Stop that, or use another pin.") from error
            raise PinError(
                f"the kernel refuses it: {error.strerror}. Use a pin that has no other function."
            ) from error
