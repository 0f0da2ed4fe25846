"""The installed unit's limits on memory and system calls, for a machine where systemd runs no unit.

`python sandbox.py UNIT COMMAND...` runs the command under that unit's SystemCallFilter,
MemoryDenyWriteExecute, RestrictAddressFamilies and NoNewPrivileges. Its user, its mounts and its
device policy are not applied.
"""

import ctypes
import errno
import mmap
import os
import socket
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

PR_SET_MDWE, REFUSE_EXEC_GAIN = 65, 1  # from linux/prctl.h
ALLOW, ERRNO = 0x7FFF0000, 0x00050000  # from seccomp.h
EQUAL, MASKED_EQUAL = 4, 7


class Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


def settings_of(unit):
    settings = defaultdict(list)
    for name, _, value in (line.partition("=") for line in unit.read_text().splitlines()):
        settings[name].append(value)
    return settings


def allowed_calls(filters):
    """As systemd.exec(5) merges the lines, with the installed systemd's groups."""
    listing = subprocess.check_output(["systemd-analyze", "syscall-filter"], text=True)
    groups = {}
    for paragraph in listing.split("\n\n"):
        if names := [n for n in map(str.strip, paragraph.splitlines()) if not n.startswith("#")]:
            groups[names[0]] = names[1:]

    def expanded(names):
        return {call for n in names for call in (expanded(groups[n]) if n[0] == "@" else [n])}

    allowed = expanded(["@default"])
    for line in filters:
        named = expanded(line.removeprefix("~").split())
        allowed = allowed - named if line.startswith("~") else allowed | named
    return allowed


def load_filter(default, rules):
    """Each rule is an action, a call, and comparisons. It also sets NoNewPrivileges."""
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(seccomp.seccomp_init(default))
    for action, call, *comparisons in rules:
        if (number := seccomp.seccomp_syscall_resolve_name(call.encode())) >= 0:
            array = (Comparison * len(comparisons))(*comparisons)
            assert not seccomp.seccomp_rule_add_array(context, action, number, len(array), array)
    assert not seccomp.seccomp_load(context)


def restrict(settings):
    allowed, refused = allowed_calls(settings["SystemCallFilter"]), ERRNO | errno.EPERM
    families = {getattr(socket, n) for n in " ".join(settings["RestrictAddressFamilies"]).split()}
    rules = [
        (ERRNO | errno.EAFNOSUPPORT, "socket", (0, EQUAL, family, 0))
        for family in set(range(64)) - families
    ]
    if settings["MemoryDenyWriteExecute"] == ["yes"]:
        # Both of systemd's ways: a filter, and from Linux 6.3 the kernel's own switch.
        both = mmap.PROT_WRITE | mmap.PROT_EXEC
        rules.append((refused, "mmap", (2, MASKED_EQUAL, both, both)))
        for call in ("mprotect", "pkey_mprotect"):
            rules.append((refused, call, (2, MASKED_EQUAL, mmap.PROT_EXEC, mmap.PROT_EXEC)))
        ctypes.CDLL(None).prctl(PR_SET_MDWE, *map(ctypes.c_ulong, (REFUSE_EXEC_GAIN, 0, 0, 0)))
    load_filter(ALLOW, rules)
    load_filter(refused, [(ALLOW, call) for call in allowed])


if __name__ == "__main__":
    restrict(settings_of(Path(sys.argv[1])))
    os.execv(sys.argv[2], sys.argv[2:])
