"""Tell systemd how the service is, as sd_notify(3) describes."""

import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line, suppress(OSError):
            name = "\0" + address[1:] if address.startswith("@") else address
            line.sendto(state.encode(), socket.MSG_DONTWAIT, name)
