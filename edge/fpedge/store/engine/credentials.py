"""Seal a key file as an encrypted systemd credential, and unseal it."""

import base64
import shutil
import subprocess
from pathlib import Path
from typing import Literal

from fpedge.errors import StoreError

NAME = "fpedge.keys"
# The id that begins a credential which needs only the secret on the disk, in systemd's
# creds-util.h. A credential is Base64, which keeps 15 bytes apart from what follows.
HOST_ONLY = base64.b64encode(bytes.fromhex("5a1c6a86df9d4096b1d5a65e0862f19a")[:15])
# An update of the firmware changes the default, PCR 7, and would shut the door. With no PCR at all,
# systemd 252 writes a credential that it cannot read. No ordinary boot or program extends this one.
CONSTANT_PCR = 22
LIBRARIES = "sudo apt install tpm2-tools"  # it brings those that systemd loads, on each release

SealedTo = Literal["tpm", "host"]


def sealed_to(credential: bytes) -> SealedTo:
    return "host" if credential.startswith(HOST_ONLY) else "tpm"


def encrypt(data: bytes, to_tpm: bool, path: Path) -> bytes:
    """A credential that has been seen to decrypt. `path` is for messages."""
    if to_tpm:  # left to choose, systemd would quietly pass over a TPM that fails
        options = ["--with-key=host+tpm2", f"--tpm2-pcrs={CONSTANT_PCR}"]
        advice = f"Run this as root, with the TPM's libraries: `{LIBRARIES}`."
    else:
        options, advice = ["--with-key=host"], "Run this as root."
    credential = _systemd_creds("encrypt", options, data, path, advice)
    _systemd_creds("decrypt", [], credential, path, advice)
    return credential


def decrypt(credential: bytes, path: Path) -> bytes:
    advice = (
        "Run this as root, on the board that sealed it. If that board or its TPM is gone, move "
        "the file away, then run `fpedge restore --replace` on a backup, and `fpedge install`."
    )
    return _systemd_creds("decrypt", [], credential, path, advice)


def _systemd_creds(verb: str, options: list[str], data: bytes, path: Path, advice: str) -> bytes:
    if not shutil.which("systemd-creds"):
        raise StoreError(f"{path} needs systemd-creds, which comes with systemd 250 or later.")
    command = ["systemd-creds", verb, f"--name={NAME}", *options, "-", "-"]
    done = subprocess.run(command, input=data, capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].rstrip(".")
        raise StoreError(f"systemd-creds cannot {verb} {path}: {cause}. {advice}")
    return done.stdout
