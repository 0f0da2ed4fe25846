"""The service: its lock, its readers, and the commands beside it."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from fakes.doors import Hands, Socket, eventually, running_door
from fakes.not_fingers import KINDS, picture
from fpedge.store.clock import Tick

ANN, BEN, STRANGER = 1, 2, 3
RELAY = '[relay]\ngpio = 23\nactive = "{}"\nseconds = 0.2\n'
LAMPS = "[green]\ngpio = 24\n[red]\ngpio = 25\n[buzzer]\ngpio = 22\n"


def levels(pin):
    return [state.state for state in pin.states]


def logged(cli, *filters):
    return [(row["event"], row["user"]) for row in cli("log", "--json", *filters).objects]


@pytest.mark.parametrize(("active", "unlocked"), [("high", True), ("low", False)])
def test_only_a_match_pulses_the_relay(cli, hand, active, unlocked):
    with running_door(RELAY.format(active) + LAMPS) as door:
        relay = door.pin(23)
        assert relay.state != unlocked
        relay.clear_states()
        assert door.touch(hand(STRANGER)) == "unknown"
        assert door.touch(np.full((360, 320), 255, np.uint8)) == "retry"
        assert (len(relay.states), True in levels(door.pin(25))) == (1, True)
        assert door.touch(hand(ANN)) == "opened"
        eventually(lambda: levels(relay)[1:] == [unlocked, not unlocked])
        assert True in levels(door.pin(24))
        assert True in levels(door.pin(22))
    assert logged(cli, "--event", "opened", "--event", "unknown") == [
        ("unknown", None),
        ("opened", "ann"),
    ]


def test_the_lock_closes_when_all_else_hangs_and_when_the_service_stops(hand):
    with running_door(RELAY.format("high")) as door:
        relay, closed = door.pin(23), []
        door.service.watchers.insert(
            0, lambda _: closed.append(eventually(lambda: levels(relay)[1:] == [True, False]))
        )
        assert (door.touch(hand(ANN)), closed) == ("opened", [True])
    with running_door(RELAY.format("high").replace("0.2", "30")) as door:
        door.touch(hand(ANN))
        relay = door.pin(23)
        eventually(lambda: relay.state)
    assert not relay.state


def test_the_exit_button_and_a_door_held_open(hand):
    pins = "[exit_button]\ngpio = 5\n[contact]\ngpio = 6\nheld_seconds = 0.3\n"
    with running_door(RELAY.format("high") + pins) as door:

        def count(event):
            return [entry.event for entry in door.entries].count(event)

        door.pin(5).drive_low()
        eventually(lambda: True in levels(door.pin(23)) and count("opened"))
        eventually(lambda: count("held_open"))
        time.sleep(0.8)
        door.pin(6).drive_low()
        time.sleep(0.8)
        assert (count("opened"), count("held_open")) == (1, 1)
        door.pin(6).drive_high()
        eventually(lambda: count("held_open") == 2)


def test_a_command_gets_names_as_data_and_cannot_hold_the_door_up(cli, finger, monkeypatch):
    name = "$(touch owned); `touch owned` \"'"
    cli("enroll", name, *finger(ANN)[:4])
    monkeypatch.setenv("FPEDGE_OWNER_PASSWORD", "a secret")
    script = "import os, sys; open('got', 'a').write(sys.stdin.read() + str(dict(os.environ)))"
    settings = f"[[command]]\nrun = {json.dumps([sys.executable, '-c', script])}\n"
    settings += (
        '[[command]]\nrun = ["sleep", "60"]\nseconds = 0.2\n[[command]]\nrun = ["/absent"]\n'
    )
    with running_door(settings) as door:
        assert [door.touch(Hands()(n)) for n in (STRANGER, ANN)] == ["unknown", "opened"]
        eventually(lambda: "stopped after" in (door.problem("command 1") or ""))
        assert "cannot start" in door.problem("command 2")
        eventually(lambda: "command 0" in door.service.health.parts())
    line, environment = Path("got").read_text().splitlines()
    assert (json.loads(line)["user"], "a secret" in environment) == (name, False)
    assert repr(name) in environment
    assert not Path("owned").exists()


def test_commands_work_beside_it_and_take_effect_at_once(cli, hand, monkeypatch):
    with running_door(RELAY.format("high")) as door:

        def at_reader(number, count, *command):
            process = subprocess.Popen(
                [sys.executable, "-m", "fpedge", *command], stderr=subprocess.PIPE
            )
            with process:
                while b"Touch the sensor" not in (line := process.stderr.readline()):
                    assert line
                for _ in range(count):
                    door.sockets[0].waiting.put(last := hand(number))
                process.stderr.read()
            return process.returncode, last

        assert at_reader(BEN, 4, "enroll", "ben")[0] == 0
        monkeypatch.setattr("fpedge_sensors.simulators.module.LINGER", 0)
        status, last = at_reader(ANN, 1, "verify")
        assert (status, levels(door.pin(23))) == (0, [False])
        assert door.touch(255 - (255 - last) // 3) == "retry"
        assert cli("reader", "show").status == cli("list").status == cli("rotate").status == 0
        assert "in service" in cli("doctor").out
        assert (
            "already runs"
            in subprocess.run(
                [sys.executable, "-m", "fpedge", "serve"], capture_output=True, text=True
            ).stderr
        )
        assert door.touch(hand(BEN)) == "opened"
        cli("people", "set", "ben", "--disable")
        assert door.touch(hand(BEN)) == "denied"
        cli("delete", "ben")
        assert door.touch(hand(BEN)) == "unknown"


def test_five_failures_pause_the_reader_across_restarts_and_for_verify(cli, hand, monkeypatch):
    plug = Socket()
    with running_door(sockets=[plug]) as door:
        assert [door.touch(hand(STRANGER)) for _ in range(3)] == ["unknown"] * 3
    with running_door(sockets=[plug]) as door:
        assert [door.touch(hand(STRANGER)) for _ in range(3)] == ["unknown", "unknown", "paused"]
        assert door.touch(refused := hand(ANN)) == "paused"
    outcome = cli("verify", "--reader", plug.path)
    assert (outcome.status, "Wait" in outcome.out) == (3, True)
    with running_door(sockets=[plug]) as door:
        assert door.touch(hand(ANN)) == "paused"
        age = Tick.age
        monkeypatch.setattr(Tick, "age", lambda tick: age(tick) + 30)
        assert door.touch(255 - (255 - refused) // 3) == "retry"
        assert door.touch(hand(ANN)) == "opened"
    plug.unplug()
    assert len(logged(cli, "--event", "paused")) == 1


def test_duress_is_raised_during_a_pause(cli, hand):
    cli("people", "set", "ann", "--duress", "right-index")
    with running_door(RELAY.format("high")) as door:
        while door.touch(hand(STRANGER)) != "paused":
            pass
        assert (door.touch(hand(ANN)), levels(door.pin(23))) == ("paused", [False])
    assert logged(cli, "--event", "duress") == [("duress", "ann")]


def test_failures_at_verify_count_too_and_a_match_clears_them(cli, hand):
    plug, statuses = Socket(), []
    for number in [STRANGER] * 4 + [ANN] + [STRANGER] * 5 + [ANN]:
        plug.unplug()
        plug.plug()
        plug.waiting.put(hand(number))
        statuses.append(cli("verify", "--reader", plug.path).status)
    plug.unplug()
    assert statuses == [1] * 4 + [0] + [1] * 5 + [3]


def test_rain_does_not_lock_the_owner_out(hand):
    (drops,) = (kind for kind in KINDS if "drop" in kind.__name__)
    with running_door() as door:
        assert {door.touch(picture(drops, seed)) for seed in range(8)} == {"retry"}
        assert door.touch(hand(ANN)) == "opened"


def test_a_finger_that_stays_opens_once(hand, monkeypatch):
    monkeypatch.setattr("fpedge.door.reader_worker.LIFT_SECONDS", 0.1)
    with running_door() as door:
        door.sockets[0].module.faults.stuck_finger = True
        assert door.touch(hand(ANN)) == "opened"
        time.sleep(1)
    assert [entry.event for entry in door.entries].count("opened") == 1


def test_readers_fail_and_return_apart_and_a_swapped_one_is_refused(hand):
    plugs = [Socket("front", "r503"), Socket("back", "gt511")]
    with running_door(sockets=plugs) as door:
        plugs[0].unplug()
        eventually(lambda: door.problem("reader front"))
        assert door.touch(hand(ANN), at=1) == "opened"
        plugs[0].plug(serial=b"00000002")
        eventually(lambda: "swapped" in door.problem("reader front"))
        plugs[0].unplug()
        plugs[0].plug()
        assert door.touch(hand(ANN)) == "opened"
        eventually(lambda: "mended" in [entry.event for entry in door.entries])
    assert [e.where for e in door.entries if e.event == "opened"] == ["Door, back", "Door, front"]
    for plug in plugs:
        plug.unplug()


def test_with_a_store_that_cannot_be_read_the_door_stays_locked(hand, home):
    with running_door(RELAY.format("high")) as door:
        keys = (home / ".config/fpedge/keys").rename("keys")
        door.sockets[0].waiting.put(hand(ANN))
        eventually(lambda: door.problem("deciding"))
        assert levels(door.pin(23)) == [False]
        keys.rename(home / ".config/fpedge/keys")
        assert door.touch(hand(ANN)) == "opened"


def test_backups_run_on_a_schedule_and_old_ones_go(cli, hand, tmp_path, monkeypatch):
    (folder := tmp_path / "stick").mkdir()
    (folder / "notes.backup").touch()
    with running_door(f'[backup]\nfolder = "{folder}"\nhours = 0.0001\nkeep = 2') as door:
        eventually(lambda: "no recovery phrase" in (door.problem("backup") or ""))
        phrase = cli("backup", "first", "--json").objects[0]["phrase"]
        eventually(lambda: list(folder.glob("*-00004-*.backup")))
    eventually(lambda: len(list(folder.iterdir())) == 3)
    monkeypatch.setenv("FPEDGE_RECOVERY_PHRASE", phrase)
    assert "ann" in cli("restore", "--dry-run", max(folder.glob("fpedge-*"))).out


def test_the_watchdog_starves_when_a_reader_hangs(hand, monkeypatch):
    monkeypatch.setattr("fpedge.door.service.STUCK_SECONDS", 0.6)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.settimeout(2)
        monkeypatch.setenv("NOTIFY_SOCKET", os.path.abspath("notify"))
        with running_door() as door:
            assert [systemd.recv(99) for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]
            released = []
            door.service.watchers.append(lambda _: eventually(lambda: released))
            door.touch(hand(ANN))
            with pytest.raises(TimeoutError):
                [systemd.recv(99) for _ in range(40)]
            released.append(1)
            assert systemd.recv(99) == b"WATCHDOG=1"


def served(*arguments):
    Path("page.toml").write_text("[page]\nport = 0")
    command = [sys.executable, "-m", "fpedge", "serve", "--json", "--config", "page.toml"]
    return subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE)


def test_the_demo_opens_its_door_and_leaves_nothing(home):
    with served("--demo") as service:
        next(row for row in map(json.loads, service.stdout) if row.get("result") == "match")
        service.send_signal(signal.SIGTERM)
        service.stdout.read()
    assert (service.returncode, list(home.iterdir())) == (0, [])


def test_a_folder_of_touches_is_judged_in_order(hand, finger):

    Path("touches").mkdir()
    frames = [owner := hand(ANN), owner, 255 - (255 - owner) // 4, hand(STRANGER), hand(ANN)]
    for number, frame in enumerate(frames):
        cv2.imwrite(f"touches/{number}.png", frame)
    with served("--reader", "touches") as service:
        results = (row["result"] for row in map(json.loads, service.stdout) if row.get("result"))
        assert [next(results) for _ in frames] == ["match", "retry", "retry", "no-match", "match"]
        service.send_signal(signal.SIGINT)
        service.stdout.read()
    assert service.returncode == 0


def test_a_rotated_credential_ends_the_service_so_that_systemd_lends_the_new_one(
    cli, hand, home, monkeypatch
):
    Path("lent").mkdir()
    Path("lent/fpedge.keys").write_bytes((home / ".config/fpedge/keys").read_bytes())
    with monkeypatch.context() as patch:
        patch.setenv("CREDENTIALS_DIRECTORY", "lent")
        service = served("--reader", "sim:r503")
    with service:
        next(row for row in map(json.loads, service.stdout) if row["event"] == "ready")
        assert cli("rotate").status == 0
        service.stdout.read()
    assert service.returncode == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("nme = 'x'", "unknown key `nme`"),
        ("[relay]\ngpio = 23", "`active`"),
        ("[relay]\ngpio = '23'\nactive = 'low'", "`relay.gpio`"),
        ("[relay]\ngpio = 23\nactive = 'low'\nseconds = inf", "`relay.seconds`"),
        ("[relay]\ngpio = 23\nactive = 'low'\nseconds = nan", "`relay.seconds`"),
        ("[red]\ngpio = 4\n[green]\ngpio = 4", "`green.gpio` and `red.gpio`"),
        ("[[reader]]\nspec = 'x?wake=4'\n[red]\ngpio = 4", "`reader[0].spec`"),
        ("[[reader]]\nspec = 'x?bod=1'", "`reader[0].spec`"),
        ("[reader]\nspec = 'usb'", "`reader`"),
        ("[[command]]\nrun = 'echo hi'", "`command[0].run`"),
        ("[mqtt]\nhost = 'x'\nallow_open = true", "`mqtt.password`"),
        ("[mqtt]\nhost = 'x'\npassword = 'y'\nallow_open = true", "`mqtt.username`"),
        ("[mqtt]\nhost = 'x'\nid = 'a/#'", "`mqtt.id`"),
        ("name = ", "Invalid value"),
        ("a = " + "[" * 5000, "nested"),
        ("#" * 70_000, "over 65536 bytes"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_in_the_settings_is_named(cli, text, cause):
    Path("bad.toml").write_text(text)
    outcome = cli("doctor", "--config", "bad.toml")
    assert (outcome.status, cause in outcome.out) == (4, True)


def test_the_example_is_valid_with_everything_in_use_and_as_windows_saves_it(cli):
    lines = cli("serve", "--example").out.splitlines()
    used = [line.removeprefix("# ") if "=" in line or "# [" in line else line for line in lines]
    Path("all.toml").write_text("\r\n".join(used), "utf-8-sig")
    assert "settings" not in [
        row["check"] for row in cli("doctor", "--json", "--config", "all.toml").objects
    ]


@pytest.mark.skipif(not shutil.which("mosquitto"), reason="needs Mosquitto")
def test_a_short_soak(tmp_path, trial):
    (tmp_path / "soak").mkdir()
    report = trial("soak", 200, "soak")
    assert [report[key] for key in ("wrong openings", "lost entries", "status")] == [0, 0, 0]
    assert report["owner opened"] > 0.8 * report["owner"] > 60
