"""The unit that `install` writes, and what `doctor` says of a board."""

import re
import shutil
import subprocess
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
