"""A claimed USB device: transfers that end, in data or in an error that names the cause."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import usb.core
import usb.util

from fpedge_sensors.errors import ReaderError

VENDOR_OUT, VENDOR_IN = 0x40, 0xC0
COMMAND_SECONDS = 3.0
NEXT_STEPS = {
    errno.EACCES: "no permission. Install the rules that `fpedge reader udev` prints",
    errno.EBUSY: "it is in use by another program, such as fprintd. Stop that one first",
    errno.ENODEV: "it was unplugged. Plug it in again",
    errno.ETIMEDOUT: "it has stopped answering. Unplug it, and plug it in again",
}


class Device:
    def __init__(self, device: Any) -> None:
        self._device = device
        self.name = f"usb:{device.idVendor:04x}:{device.idProduct:04x}"
        with self._attached():
            usb.util.claim_interface(device, 0)

    def serial(self) -> bytes:
        """As Linux read it when the device was plugged in; nothing if there is none."""
        path = Path("/sys/bus/usb/devices", socket(self._device), "serial")
        return path.read_bytes().strip() if path.exists() else b""

    def command(self, request: int, value: int = 0, index: int = 0, data: bytes = b"") -> None:
        with self._attached():
            self._device.ctrl_transfer(
                VENDOR_OUT, request, value, index, data, _ms(COMMAND_SECONDS)
            )

    def query(self, request: int, value: int, index: int, size: int) -> bytes:
        with self._attached():
            data = self._device.ctrl_transfer(
                VENDOR_IN, request, value, index, size, _ms(COMMAND_SECONDS)
            )
        if len(data) != size:
            raise ReaderError(f"{self.name} cut an answer short. Check its cable.")
        return bytes(data)

    def write(self, endpoint: int, data: bytes) -> None:
        with self._attached():
            self._device.write(endpoint, data, _ms(COMMAND_SECONDS))

    def read(self, endpoint: int, size: int, *, seconds: float = COMMAND_SECONDS) -> bytes:
        """Nothing, if nothing comes in time."""
        with self._attached(), suppress(usb.core.USBTimeoutError):
            return bytes(self._device.read(endpoint, size, _ms(seconds)))
        return b""

    def close(self) -> None:
        with suppress(usb.core.USBError):
            usb.util.dispose_resources(self._device)

    @contextmanager
    def _attached(self) -> Iterator[None]:
        try:
            yield
        except usb.core.USBError as error:
            step = NEXT_STEPS.get(error.errno, f"{error}. Check its cable, and plug it in again")
            raise ReaderError(f"cannot use {self.name}: {step}.") from error


def socket(device: Any) -> str:
    """Where a pyusb device is plugged in, as Linux names it."""
    return f"{device.bus}-{'.'.join(map(str, device.port_numbers or ()))}"


def _ms(seconds: float) -> int:
    return max(round(1000 * seconds), 1)  # 0 would mean for ever
