"""The service's user, files and unit."""

import os
import shutil
import subprocess
import sys
from importlib import resources
from pathlib import Path

from fpedge.door.config import Config, load_config
from fpedge.door.service_key import prepare_key
from fpedge.door.usb_keypad_rule import keypad_rule
from fpedge.errors import FpedgeError
from fpedge.store.engine.keyring import CREDENTIAL
from fpedge.system import tpm
from fpedge.system.paths import SEALED_KEYS, Places

USER, UNIT = "fpedge", "fpedge.service"
DEVICE_GROUPS = ("dialout", "gpio")
# Pi OS has such a rule already; a Jetson has one only where Jetson.GPIO's was installed.
PINS_RULE = 'SUBSYSTEM=="gpio", KERNEL=="gpiochip*", GROUP="gpio", MODE="0660"\n'
KEYPAD_ACCESS = """\
# The keypad's number can change when it is plugged in. Of these, udev lets it read only that one.
DeviceAllow=char-input r
"""
HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # from the service


def prepare_system() -> None:
    if not Path("/run/systemd/system").exists():
        raise FpedgeError("systemd is not running here. Start `fpedge serve` in another way.")
    for path in (sys.executable, os.path.realpath(sys.executable), __file__):
        if _is_hidden(Path(path)):
            raise FpedgeError(
                f"the service could not read {path}. Install fpedge under /opt, as the manual does."
            )
    lines = [f'u {USER} - "Fingerprint door" {Places.system().data}']
    lines += [f"m {USER} {group}" for group in DEVICE_GROUPS]  # it makes a missing group
    _run("systemd-sysusers", "--inline", *lines)


def write_files(root: Path | None, udev_rules: str, seal: bool | None, actor: str) -> list[Path]:
    """`seal` is the owner's choice for the key, if they made one."""
    places, top = Places.system(root), root or Path("/")
    places.settings.mkdir(0o755, parents=True, exist_ok=True)
    places.data.mkdir(0o700, parents=True, exist_ok=True)
    if not places.config.exists():
        places.config.touch(0o640)
        places.config.write_text(_resource("example.toml"))
    if not root:
        shutil.chown(places.data, USER, USER)
        shutil.chown(places.config, "root", USER)
        places.config.chmod(0o640)
        places.settings.chmod(0o755)
    config = load_config(places.config)
    if config.backup and not root:
        _give_backup_folder(Path(config.backup.folder))
    if config.gpios():
        udev_rules += PINS_RULE
    if config.keypad and config.keypad.device:
        udev_rules += keypad_rule(config.keypad.device, USER)
    # Last of all that may be refused, since the unit must name the key's file.
    prepare_key(places, seal, tpm.is_present(root), actor)
    files = {
        top / "etc/systemd/system" / UNIT: _unit(config, places.keys.name),
        top / "etc/udev/rules.d/70-fpedge.rules": udev_rules,
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return list(files)


def start() -> None:
    if Path("/run/udev/control").exists():
        _run("udevadm", "control", "--reload")
        subsystems = (f"--subsystem-match={name}" for name in ("usb", "gpio", "input"))
        _run("udevadm", "trigger", *subsystems)
    _run("systemctl", "daemon-reload")
    _run("systemctl", "enable", UNIT)
    _run("systemctl", "restart", UNIT)


def _give_backup_folder(folder: Path) -> None:
    if _is_hidden(folder):
        raise FpedgeError(f"the service cannot see {folder}. Put `backup.folder` under /mnt.")
    if not folder.exists() and folder.parent.is_mount() and folder.parent != Path("/"):
        folder.mkdir(0o700)
        subprocess.run(["chown", f"{USER}:", folder], check=False)  # FAT has no owners


def _unit(config: Config, keys: str) -> str:
    source = f"{CREDENTIAL}:{Places.system(Path('/')).settings / keys}"
    credential = f"LoadCredential={source}"
    if keys == SEALED_KEYS:  # systemd unseals it inside the sandbox
        credential = f"LoadCredentialEncrypted={source}\nDeviceAllow=/{tpm.DEVICE} rw"
    folders = ["/mnt", "/media", *([config.backup.folder] if config.backup else [])]
    return _resource("fpedge.service.in").format(
        python=_quoted(sys.executable).replace("$", "$$"),
        credential=credential,
        keypad=KEYPAD_ACCESS if config.keypad and config.keypad.device else "",
        backups="\n".join(f"ReadWritePaths={_quoted('-' + folder)}" for folder in folders),
    )


def _quoted(word: str) -> str:
    if not word.isprintable():
        raise FpedgeError(f"{word!r} cannot stand in a unit file. Use a plainer path.")
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _is_hidden(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in HIDDEN)


def _resource(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise FpedgeError(
            f"`{' '.join(command[:3])}` failed: {' '.join(done.stderr.split())} "
            "See `journalctl -u fpedge`."
        )
