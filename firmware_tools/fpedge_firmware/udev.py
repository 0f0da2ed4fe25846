"""udev rules that let a group use the USB readers."""

from fpedge_sensors.usb.catalogue import DRIVERS

HEADING = """\
# Save as /etc/udev/rules.d/70-fpedge.rules, then run:
#   sudo groupadd -f fpedge && sudo adduser $USER fpedge && sudo udevadm control --reload
# Log in again, and plug the reader in again. Autosuspend is turned off: it resets readers.
"""
RULE = (
    'ACTION=="add|change", SUBSYSTEM=="usb", ENV{{DEVTYPE}}=="usb_device", '
    'ATTR{{idVendor}}=="{}", ATTR{{idProduct}}=="{}", GROUP="fpedge", MODE="0660", '
    'TEST=="power/control", ATTR{{power/control}}="on"\n'
)


def rules() -> str:
    return HEADING + "".join(RULE.format(*model.split(":")) for model in DRIVERS)
