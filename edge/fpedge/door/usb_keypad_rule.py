"""The udev rule that gives one USB keypad to the service, and keeps it from typing elsewhere."""

import re

from fpedge.errors import InputError

# The kernel's own names, such as event3, can fall to another keyboard at the next start.
STABLE_NAME = re.compile(r"/dev/(input/by-(?:id|path)/[\w#+.:=@-]+-event[\w-]*)")
# USB usages of the keyboard page. The console has no letter for a telephone's keys, so the
# keypad types nothing there even while the service is down and holds no grab.
TELEPHONE_KEYS = {
    **{0x1E + n: f"numeric_{(n + 1) % 10}" for n in range(10)},  # the top row
    **{0x59 + n: f"numeric_{(n + 1) % 10}" for n in range(10)},  # the number pad
    **dict.fromkeys((0x28, 0x58), "numeric_pound"),  # both Enters
    **dict.fromkeys((0x29, 0x2A, 0x4C, 0x55, 0x63), "numeric_star"),  # the keys that clear
}


def keypad_rule(device: str, group: str) -> str:
    if not (name := STABLE_NAME.fullmatch(device)):
        raise InputError(
            f"`keypad.device` is {device!r}, which may not always be this keypad. Use its name in "
            "/dev/input/by-id or /dev/input/by-path, which ends in -event-kbd."
        )
    parts = [
        f'ACTION!="remove", SUBSYSTEM=="input", KERNEL=="event*", SYMLINK=="{name[1]}"',
        f'GROUP="{group}", MODE="0640", ENV{{LIBINPUT_IGNORE_DEVICE}}="1"',
        *(f'ENV{{KEYBOARD_KEY_700{usage:02x}}}="{key}"' for usage, key in TELEPHONE_KEYS.items()),
        'RUN{builtin}+="keyboard"',
    ]
    return ", \\\n  ".join(parts) + "\n"
