"""What `doctor` checks beyond the store: the service, readers, pins, clock, and a Pi's traps."""

import grp
import os
import pwd
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fpedge.access.dates import local
from fpedge.admin.command_socket import Reply, service_status
from fpedge.admin.doctor import Finding
from fpedge.admin.pairing import paired
from fpedge.door.config import Config, ReaderConfig
from fpedge.door.housekeeping import clock_problem
from fpedge.door.service import Connect
from fpedge.errors import FpedgeError, explain
from fpedge.store import Location
from fpedge.store.clock import Clock
from fpedge.system import board, tpm
from fpedge.system.paths import Places
from fpedge_sensors import ReaderError, gpio
from fpedge_sensors.gpio_headers import jetson_header
from fpedge_sensors.uart.ports import is_console

FASTEST_BAUD = 115200


def check_door(location: Location, config: Config, connect: Connect) -> Iterator[Finding]:
    if running := service_status(location.folder):
        yield from check_running(running)
    else:
        if _is_installed(location):
            yield Finding("service", "fault", "not running. See `journalctl -u fpedge`.")
        for reader in config.reader or (ReaderConfig(spec=os.getenv("FPEDGE_READER") or "auto"),):
            yield from _check_reader(location, reader, connect)
    yield from check_device(location, config)


def check_running(running: Reply) -> Iterator[Finding]:
    """What the service says of itself."""
    yield Finding("service", "ok", "running")
    for part, problem in running.problems.items():
        if part in running.lent:
            yield Finding(part, "warning", "lent to a command or an enrolment; it opens nothing.")
        elif part == "memory":
            yield Finding(part, "warning" if problem else "ok", problem or "locked out of swap")
        elif part not in ("clock", "card") and (problem or part.startswith("reader")):
            yield Finding(part, "fault" if problem else "ok", problem or "in service")
    for spec, baud in running.bauds.items():
        yield from _check_speed(spec, baud)


def check_device(location: Location, config: Config) -> Iterator[Finding]:
    """All that needs no reader."""
    pins, chips = _check_pins(config)
    yield from pins
    yield _check_permissions(location, config, chips, "fpedge" if _is_installed(location) else None)
    yield from _check_sealing(location)
    yield _check_clock(location)
    yield from _check_pi(config)


def _is_installed(location: Location) -> bool:
    return location.folder == Places.system().store


def _check_reader(location: Location, wanted: ReaderConfig, connect: Connect) -> Iterator[Finding]:
    known: list[str] = []
    with suppress(FpedgeError):
        known = paired(location)
    try:
        with connect(wanted.spec) as reader:
            info = reader.info
    except (ReaderError, OSError) as error:
        yield Finding("reader", "warning" if wanted.spec == "auto" else "fault", explain(error))
        return
    if known and info.identity not in [None, *known]:
        yield Finding("reader", "fault", "not paired. Run `fpedge reader pair --add`.")
    else:
        yield Finding("reader", "ok", info.model)
    yield from _check_speed(wanted.spec, int(info.details.get("baud", FASTEST_BAUD)))


def _check_speed(spec: str, baud: int) -> Iterator[Finding]:
    """A rate that the spec names is meant, as for a long cable."""
    if baud < FASTEST_BAUD and "baud=" not in spec:
        mend = f"Run: fpedge reader set --baud {FASTEST_BAUD} --reader {shlex.quote(spec)}"
        yield Finding("speed", "warning", f"at {baud} baud, people wait longer. {mend}")


def _check_pins(config: Config) -> tuple[list[Finding], list[Path]]:
    """The findings, and the devices of the pins' chips. No pin is claimed."""
    found: set[Path] = set()
    for key, number in config.gpios().items():
        try:
            found.add(gpio.locate(number)[0])
        except (ReaderError, OSError) as error:
            return [Finding("pins", "fault", f"cannot use `{key}` {number}: {explain(error)}")], []
    if not (chips := sorted(found)):
        return [], []
    detail = f"on {' and '.join(map(str, chips))}"
    if jetson_header(gpio.ROOT):
        detail += "; a Jetson also needs each set to GPIO in its pinmux, which is not checked"
    return [Finding("pins", "ok", detail)], chips


def _check_sealing(location: Location) -> Iterator[Finding]:
    with suppress(OSError):  # the store's check reports a key that cannot be read
        sealed_to = location.keys.ring.sealed_to()
        if sealed_to == "tpm":
            yield Finding("tpm", "ok", "the key is sealed to it; only a backup outlives the board")
        elif sealed_to == "host" and tpm.is_present():
            mend = "Run `sudo fpedge install --tpm`."
            yield Finding("tpm", "warning", f"the key is sealed to the card, not to it. {mend}")


def _check_permissions(
    location: Location, config: Config, chips: list[Path], service_user: str | None
) -> Finding:
    files = [location.folder, *location.folder.glob("*.db")] if location.folder.exists() else []
    if open_to_all := [path for path in files if path.stat().st_mode & 0o077]:
        mend = f"Run: chmod -R go= {location.folder}"
        return Finding("permissions", "warning", f"others can read {open_to_all[0]}. {mend}")
    with suppress(KeyError):
        user = pwd.getpwnam(service_user) if service_user else pwd.getpwuid(os.geteuid())
        if user.pw_uid and any(path.stat().st_uid != user.pw_uid for path in files):
            mend = f"Run: sudo chown -R {user.pw_name}: {location.folder}"
            return Finding("permissions", "fault", f"the store is another user's. {mend}")
        devices = [*chips, *(Path(reader.spec.partition("?")[0]) for reader in config.reader)]
        for device in (one for one in devices if user.pw_uid and one.is_char_device()):
            found, groups = device.stat(), os.getgrouplist(user.pw_name, user.pw_gid)
            if not (found.st_mode & 0o002 or found.st_uid == user.pw_uid or found.st_gid in groups):
                mend = f"Run: sudo adduser {user.pw_name} {grp.getgrgid(found.st_gid).gr_name}"
                if device in chips and not found.st_gid:
                    mend = "Run `sudo fpedge install`, which gives it to the group gpio."
                return Finding("permissions", "fault", f"{device} is out of reach. {mend}")
    return Finding("permissions", "ok", "private, and in reach")


def _check_clock(location: Location) -> Finding:
    clock = Clock()
    with suppress(FpedgeError), location.open() as store:
        clock = Clock.of(store)
    if problem := clock_problem(clock):
        return Finding("clock", "fault" if clock.has_leapt() else "warning", problem)
    zone = "if the zone is wrong, run `sudo timedatectl set-timezone`"
    return Finding("clock", "ok", f"{local(clock.now().time):%Y-%m-%d %H:%M %Z}; {zone}")


def _check_pi(config: Config) -> Iterator[Finding]:
    if not (model := board.name()).startswith("Raspberry Pi"):
        return
    name = "dev/ttyAMA0" if "Pi 5" in model else "dev/serial0"
    needed = any(f"/{name}" in reader.spec for reader in config.reader)
    if not (board.ROOT / name).exists():
        mend = "For a reader on the pins, run `sudo raspi-config nonint do_serial_hw 0` and reboot."
        yield Finding("uart", "fault" if needed else "warning", f"it is off. {mend}")
    elif is_console(str(board.ROOT / name)):
        mend = "Run `sudo raspi-config nonint do_serial_cons 1`, and reboot."
        yield Finding("uart", "fault" if needed else "warning", f"a console runs on it. {mend}")
    else:
        yield Finding("uart", "ok", f"/{name} is on, with no console")
    if board.has_browned_out():
        mend = "Use the official supply, and power the lock separately."
        yield Finding("power", "fault", f"the voltage has been too low. {mend}")
    else:
        yield Finding("power", "ok", "no undervoltage is reported")
