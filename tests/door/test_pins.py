"""The pins, through the real gpiod and a stand-in for the kernel that records every level."""

import json
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from threading import Timer
from types import SimpleNamespace

import pytest

from fakes.boards import PI_LINES, PULL_DOWN, PULL_UP, Board
from fakes.doors import eventually
from fpedge.door.button import PRESS_SECONDS
from fpedge.door.config import Config, Pin, Relay, Switch
from fpedge.door.outputs import Outputs
from fpedge_sensors import ReaderError
from fpedge_sensors.gpio import Output
from fpedge_sensors.uart.wake import Wake

# The level that unlocks, as it is set; then the wire when locked and when unlocked.
POLARITIES = pytest.mark.parametrize(
    ("active", "off", "on"), [("high", "0", "1"), ("low", "1", "0")]
)
ORIN = {
    0: ("tegra234-gpio", ["PA.00", "PQ.05", "PY.04", "PR.04"]),
    1: ("tegra234-gpio-aon", ["PAA.00", "PAA.01", "PBB.00", "PBB.01"]),
}
ORIN_NANO, AGX_ORIN = "nvidia,p3768-0000+p3767-0005-super", "nvidia,p3737-0000+p3701-0005"


def relay(active="high", seconds=30, **more):
    return closing(Outputs(Config(relay=Relay(gpio=23, active=active, seconds=seconds), **more)))


def settings(active="low", more="", gpio=23):
    text = f'[relay]\ngpio = {gpio}\nactive = "{active}"\nseconds = 30\n{more}'
    Path("door.toml").write_text(text)
    return "--config", "door.toml"


@POLARITIES
def test_a_relay_never_moves_at_a_start_a_stop_or_a_relock(cli, active, off, on):
    wire = Board().pin(23)
    for _ in range(2):
        with relay(active):
            assert wire.is_held
        assert cli("serve", "--relock", *settings(active)).status == 0
    assert (wire.levels, wire.is_held) == (off, False)
    assert wire.flags & (PULL_UP | PULL_DOWN) == (PULL_UP if off == "1" else PULL_DOWN)


@POLARITIES
def test_a_later_pin_that_is_taken_leaves_the_relay_locked(cli, active, off, on):
    wire = Board().pin(23)
    wire.drive(on)  # as a killed service left it
    with closing(Output(25, True)):
        outcome = cli("serve", *settings(active, "[red]\ngpio = 25"))
    assert (outcome.status, "`red.gpio` 25: it is held by" in outcome.err) == (4, True)
    assert (wire.levels, wire.is_held) == (on + off, False)


@POLARITIES
def test_a_pulse_ends_by_itself_by_lock_or_by_close(active, off, on):
    wire = Board().pin(23)
    with relay(active, seconds=0.1) as outputs:
        outputs.unlock()
        eventually(lambda: wire.levels == off + on + off)
    wire.clear_states()
    with relay(active) as outputs:
        outputs.unlock()
        outputs.unlock()
        assert (wire.levels, outputs.is_unlocked()) == (off + on, True)
        outputs.lock()
        assert (wire.levels, outputs.is_unlocked()) == (off + on + off, False)
        outputs.unlock()
    outputs.unlock()
    assert wire.levels == off + on + off + on + off


def test_a_relay_that_fails_to_switch_is_tried_until_it_is_locked(caplog):
    wire = Board().pin(23)
    with relay() as outputs:
        outputs.unlock()
        wire.set_broken(True)
        outputs.lock()
        outputs.unlock()
        assert (wire.levels, outputs.is_unlocked()) == ("01", True)
        wire.set_broken(False)
        eventually(lambda: not outputs.is_unlocked())
        assert (wire.levels, caplog.text.count("cannot switch `relay`")) == ("010", 1)


def test_a_pattern_is_played_to_its_end(monkeypatch):
    wire, clock = Board().pin(24), SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr("fpedge.door.pulses.time", clock)
    now = 0.0
    with closing(Outputs(Config(green=Pin(gpio=24, active="low")))) as outputs:
        outputs.show("signal")
        for levels in ("10", "101", "1010", "10101"):
            eventually(lambda levels=levels: wire.levels == levels)
            now += 0.16
    assert wire.levels == "10101"


@pytest.mark.parametrize(("ending", "left"), [(signal.SIGTERM, "101"), (signal.SIGKILL, "10")])
def test_a_service_that_ends_during_a_pulse_is_locked_after_the_relock(cli, ending, left):
    board = Board()
    config = settings("low", "[exit_button]\ngpio = 5\n[page]\nenabled = false")
    command = board.command("serve", "--json", "--reader", "sim:r503", *config)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as service:
        try:
            next(row for row in map(json.loads, service.stdout) if row["event"] == "ready")
            board.pin(5).drive_low()
            eventually(lambda: board.pin(23).levels == "10")
        finally:
            service.send_signal(ending)
        service.stdout.read()
    assert board.pin(23).levels == left
    assert (cli("serve", "--relock", *config).status, board.pin(23).levels) == (0, "101")


def test_the_exit_button_ignores_a_short_and_spikes_and_outlives_an_error():
    wire, presses = Board().pin(5), []

    def settle(levels):
        wire.drive(levels)
        time.sleep(6 * PRESS_SECONDS)
        return len(presses)

    def pressed():
        presses.append(1)
        raise OSError("the disk is full")

    wire.drive_low()
    with closing(Outputs(Config(exit_button=Switch(gpio=5)))) as outputs:
        outputs.on_press("exit_button", pressed)
        assert [settle(levels) for levels in ("", "1", "0101")] == [0, 0, 0]
        wire.drive("010")
        eventually(lambda: presses)
        assert [settle(levels) for levels in ("10", "1")] == [1, 1]
        wire.drive("0")
        eventually(lambda: len(presses) == 2)


@pytest.mark.parametrize(
    ("number", "label"),
    [(0, "pinctrl-bcm2835"), (0, "pinctrl-bcm2711"), (4, "pinctrl-rp1"), (15, "pinctrl-rp1")],
)
def test_a_pis_header_is_found_by_its_label(cli, number, label):
    board = Board(
        dict.fromkeys((0, 1, 4), ("gpio-brcmstb", PI_LINES)) | {number: (label, PI_LINES)}
    )
    board.device(1).chmod(0)
    assert (cli("serve", "--relock", *settings()).status, board.used()) == (0, [(number, 23)])


@pytest.mark.parametrize(("model", "line"), [(ORIN_NANO, (0, 2)), (AGX_ORIN, (1, 3))])
def test_on_a_jetson_a_number_means_the_same_place_on_the_header(cli, model, line):
    board = Board(ORIN, model)
    assert (cli("serve", "--relock", *settings()).status, board.used()) == (0, [line])
    assert board.pin(line[1], line[0]).levels == "1"


@pytest.mark.parametrize(
    ("chips", "model", "gpio", "advice"),
    [
        (ORIN, ORIN_NANO, 14, "Use one of 4, 5"),
        (ORIN, ORIN_NANO, 24, "has no line PY.03"),
        (ORIN, "acme,carrier+p3767-0005", 23, "no header that fpedge knows"),
        ({0: ("INT34C6:00", PI_LINES)}, "", 23, "no header that fpedge knows"),
    ],
)
def test_no_line_is_guessed(cli, chips, model, gpio, advice):
    board, config = Board(chips, model), settings(gpio=gpio)
    served, checked = cli("serve", "--relock", *config), cli("doctor", *config)
    assert (served.status, checked.status, board.used()) == (4, 4, [])
    assert advice in served.err
    assert advice in checked.out


def test_a_missing_permission_or_library_is_named(cli, monkeypatch):
    Board().device(15).chmod(0)
    assert "gpiochip15 is out of reach" in cli("serve", *settings()).err
    monkeypatch.setitem(sys.modules, "gpiod", None)
    assert "the door extra" in cli("serve", *settings()).err


def test_doctor_finds_the_pins_without_claiming_them(cli):
    board = Board()
    rows = cli("doctor", "--json", *settings()).objects
    (found,) = (row for row in rows if row["check"] == "pins")
    assert (found["status"], "gpiochip15" in found["detail"], board.used()) == ("ok", True, [])


@POLARITIES
def test_a_wake_pin_ends_a_rest_and_is_released(active, off, on, monkeypatch):
    monkeypatch.setattr("fpedge_sensors.uart.wake.DISTRUST_SECONDS", 3600)
    wire = Board().pin(17)
    with closing(Wake(17, active == "high")) as wake:
        wire.drive(on + off)
        assert (wake.pin.is_active, wake.pin.wait_for_active(0.01)) == (False, False)
        wake.rest(time.monotonic() - 1)
        Timer(0.05, wire.drive, [on]).start()
        wake.rest(time.monotonic() + 60)
        assert (wake.pin.is_active, wake.pin.wait_for_active(0)) == (True, True)
        with pytest.raises(ReaderError, match="GPIO 17 as the wake pin: it is held"):
            Wake(17, True)
    assert not wire.is_held
