"""The USB readers that have a driver."""

from collections.abc import Callable
from typing import Any

import usb.core

from fpedge_sensors.errors import ReaderError
from fpedge_sensors.reader import Reader
from fpedge_sensors.usb.device import Device, socket
from fpedge_sensors.usb.secugen import SecugenReader
from fpedge_sensors.usb.uareu import UareuReader
from fpedge_sensors.usb.upek import UpekReader

DRIVERS: dict[str, Callable[[Device], Reader]] = {
    "05ba:000a": UareuReader,
    "147e:2016": UpekReader,
    "1162:2200": SecugenReader,
}
REVISIONS = {"147e:2016": 0x0002}  # other revisions speak another protocol


def attached() -> dict[str, Any]:
    """pyusb's devices by spec: usb:VENDOR:PRODUCT@SOCKET."""
    try:
        devices = list(usb.core.find(find_all=True))
    except usb.core.NoBackendError:
        return {}
    found = {}
    for device in devices:
        model = f"{device.idVendor:04x}:{device.idProduct:04x}"
        if model in DRIVERS and REVISIONS.get(model, device.bcdDevice) == device.bcdDevice:
            found[f"usb:{model}@{socket(device)}"] = device
    return found


def choose(place: str) -> tuple[str, Any]:
    """The model and the device of the one reader that is at `place`, or of that model."""
    wanted = f"usb:{place.lower()}"
    fitting = {
        spec: device
        for spec, device in attached().items()
        if wanted in ("usb:", spec, spec.partition("@")[0])
    }
    if len(fitting) != 1:
        raise ReaderError(
            f"{len(fitting)} supported readers fit {wanted}. Check that libusb-1.0 is installed, "
            "and name one as `fpedge reader list` shows it."
        )
    ((spec, device),) = fitting.items()
    return spec.removeprefix("usb:").partition("@")[0], device
