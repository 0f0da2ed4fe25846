"""Whether the board has a TPM 2.0."""

from pathlib import Path

from fpedge.system import paths

DEVICE = "dev/tpmrm0"  # the one that systemd uses


def is_present(root: Path | None = None) -> bool:
    """Not `systemd-creds has-tpm2`, which also wants the firmware to report it. A Pi's does not."""
    return ((root or paths.ROOT) / DEVICE).exists()
