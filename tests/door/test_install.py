"""The unit that `install` writes, the service's memory, and what `doctor` says of a board."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest


@pytest.fixture
def root(cli, home):
    assert cli("install", "--root", home / "root").status == 0
    return home / "root"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_unit_and_scores_it_under_2_5(cli, root):
    (root / "etc/fpedge/door.toml").write_text('[backup]\nfolder = "/srv/100% \\"mine\\""')
    cli("install", "--root", root)
    unit = root / "etc/systemd/system/fpedge.service"
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (verified.returncode, "fpedge" in verified.stderr) == (0, False)
    command = ["systemd-analyze", "security", "--offline=true", unit]
    report = subprocess.run(command, capture_output=True, text=True).stdout
    assert float(re.search(r"exposure level .*?: ([\d.]+)", report)[1]) < 2.5


def test_commands_then_use_the_services_store_and_installing_again_keeps_it(cli, root, finger):
    assert cli("enroll", "ann", *finger(0)[:4]).status == 0
    (config := root / "etc/fpedge/door.toml").write_text('name = "Shed"')
    assert cli("install", "--root", root).status == 0
    assert cli("verify", "--store", root / "var/lib/fpedge/store", finger(0)[4]).status == 0
    assert config.read_text() == 'name = "Shed"'
    assert [path.name for path in Path.home().iterdir()] == ["root"]
    assert "not running" in cli("doctor").out


def test_pins_get_a_udev_rule_only_once_they_are_used(cli, root):
    rules = root / "etc/udev/rules.d/70-fpedge.rules"
    assert "gpiochip" not in rules.read_text()
    (root / "etc/fpedge/door.toml").write_text('[[reader]]\nspec = "/dev/ttyTHS1?wake=17"')
    cli("install", "--root", root)
    assert 'KERNEL=="gpiochip*", GROUP="gpio"' in rules.read_text()


@contextmanager
def installed_service(root, prelude=""):
    program = f"{prelude}\nimport sys, pathlib, fpedge.system.paths, fpedge.cli.main\n"
    program += "fpedge.system.paths.ROOT = pathlib.Path(sys.argv.pop(1)); fpedge.cli.main.main()"
    (root / "etc/fpedge/door.toml").write_text("[page]\nenabled = false")
    command = [sys.executable, "-c", program, root, "serve", "--json", "--reader", "sim:r503"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as service:
        try:
            next(row for row in map(json.loads, service.stdout) if row["event"] == "ready")
            status = Path(f"/proc/{service.pid}/status").read_text()
            yield {name: int(size) for name, size in re.findall(r"(Vm\w+):\s+(\d+)", status)}
        finally:
            service.kill()


def memory_finding(cli):
    return next(row for row in cli("doctor", "--json").objects if row["check"] == "memory")


@pytest.mark.skipif(bool(os.geteuid()), reason="needs root, in place of the unit's limit")
def test_the_service_locks_its_memory_without_filling_it(cli, root):
    with installed_service(root) as kilobytes:
        assert memory_finding(cli)["status"] == "ok"
    assert kilobytes["VmLck"] > 0.99 * kilobytes["VmSize"]
    assert kilobytes["VmRSS"] < 0.7 * kilobytes["VmSize"]
    assert "LimitMEMLOCK=infinity" in (root / "etc/systemd/system/fpedge.service").read_text()


def test_under_a_limit_it_runs_unlocked_and_doctor_says_so(cli, root):
    prelude = "import os, resource; resource.setrlimit(resource.RLIMIT_MEMLOCK, (4096, 4096))\n"
    prelude += "import fpedge.system.swap as swap, types\n"
    prelude += "swap.os = types.SimpleNamespace(geteuid=lambda: 1)"
    with installed_service(root, prelude) as kilobytes:
        found = memory_finding(cli)
    assert (kilobytes["VmLck"], found["status"]) == (0, "warning")
    assert "can reach swap" in found["detail"]


def test_doctor_names_a_pis_traps(cli, home, monkeypatch):
    def put(name, text=""):
        (home / "pi" / name).parent.mkdir(parents=True, exist_ok=True)
        (home / "pi" / name).write_text(text)

    def found():
        return {row["check"]: row["detail"] for row in cli("doctor", "--json").objects}

    monkeypatch.setattr("fpedge.system.board.ROOT", home / "pi")
    monkeypatch.setattr("fpedge_sensors.uart.ports.CONSOLES", home / "pi/proc/consoles")
    monkeypatch.setenv("PATH", "")
    assert "uart" not in found()
    put("proc/device-tree/model", "Raspberry Pi 4 Model B Rev 1.4\0")
    assert "do_serial_hw" in found()["uart"]
    put("dev/ttyS0")
    (home / "pi/dev/serial0").symlink_to("ttyS0")
    put("proc/consoles", "ttyS0                -W- (EC p a)    4:64\n")
    assert "do_serial_cons" in found()["uart"]
    put("proc/consoles", "tty1                 -WU (EC p  )    4:1\n")
    assert cli("doctor").status == 0
    put("sys/class/hwmon/hwmon1/in0_lcrit_alarm", "1\n")
    assert (cli("doctor").status, "too low" in found()["power"]) == (4, True)


def test_doctor_checks_a_named_reader_and_permissions(cli, finger, home):
    cli("enroll", "ann", finger(0)[0])
    Path("door.toml").write_text(f'[[reader]]\nspec = "{home}/absent"')
    outcome = cli("doctor", "--config", "door.toml")
    assert (outcome.status, "no such port" in outcome.out) == (4, True)
    next(home.rglob("store.db")).chmod(0o644)
    assert "chmod" in cli("doctor").out
