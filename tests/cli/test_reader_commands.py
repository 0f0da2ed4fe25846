"""Enrolling, verifying and the firmware tools, at simulated readers."""

import copy
import json
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from fpedge.synthetic.samples import endless_touches, sample_images
from fpedge_sensors import open_reader
from fpedge_sensors.simulators import Faults, simulate

ANN, STRANGER = sample_images(2, 6), sample_images(3, 1)
FOUR = ["--touches", 4]  # a small sensor would ask for more
EMPTY = np.full((360, 320), 255, np.uint8)


@pytest.fixture
def at(monkeypatch):
    @contextmanager
    def attach(model, touches=(), **settings):
        with simulate(model, touches, **settings) as module:
            monkeypatch.setenv("FPEDGE_READER", module.port)
            yield module

    return attach


@pytest.mark.parametrize("model", ["r307", "r503", "gt511"])
def test_a_guided_enrolment_and_its_door(cli, at, model):
    with at(model, [*ANN[:2], EMPTY, *ANN[2:4]]) as module:
        enrolled = cli("enroll", "ann", "--json", *(FOUR if model == "r503" else []))
        assert enrolled.objects[0]["impressions"] == 4
        assert enrolled.err.count("(3 of 4)") == 2
        assert "No fingerprint was found" in enrolled.err
        assert "--replace" in cli("enroll", "ann").err
    for touches, status in (([ANN[5]], 0), (STRANGER, 1), ([EMPTY], 3), ([], 3)):
        with at(model, touches) as module:
            assert cli("verify", "--timeout", 0.5).status == status
            assert set(module.heard) <= {0x01, 0x04, 0x0A, 0x12, 0x13, 0x26, 0x35, 0x3C, 0x60, 0x62}


def test_a_person_at_a_terminal_is_offered_the_fast_rate(cli, at, keyboard):
    keyboard.write("\n")
    with at("r503", ANN) as module:
        assert cli("enroll", "ann", *FOUR).status == 0
    assert (module.baud, module.lights[-1]) == (115200, 2)


def test_a_swapped_reader_is_refused_until_it_is_paired(cli, at):
    with at("r503", ANN):
        cli("enroll", "ann", *FOUR)
    for model, serial in (("r503", b"00000002"), ("r307", b"")):
        with at(model, endless_touches(2, len(serial)), serial=serial):
            assert "reader pair" in cli("verify").err
            assert cli("enroll", "eve").status == 4
            assert cli("reader", "pair").status == 0
            assert cli("verify").status == 0
    with at("r503", ANN):
        assert cli("verify").status == 4


def test_someone_deleted_during_the_wait_is_not_let_in(cli, at):
    def delete_then_touch():
        subprocess.run([sys.executable, "-m", "fpedge", "delete", "ann"], capture_output=True)
        yield from endless_touches(2, seed=0)

    with at("r307", ANN):
        cli("enroll", "ann")
    with at("r307", delete_then_touch()):
        assert cli("verify").status == 1


def test_a_folder_and_a_built_in_simulator_are_readers(cli, finger, tmp_path):
    (tmp_path / "touches").mkdir()
    for path in finger(2):
        shutil.copy(path, tmp_path / "touches")
    assert cli("enroll", "ann", "--reader", "touches", "--touches", 6).status == 3
    assert cli("enroll", "ann", "--reader", "folder:touches").status == 0
    assert cli("verify", "--reader", "sim:gt511").status == 0
    assert cli("verify", "--reader", "sim:toaster").status == 2
    assert "timeout" in cli("verify", "--reader", "sim:r503", "--timeout", "nan").err


def test_the_only_reader_is_found(cli, home):
    assert "no reader was found" in cli("verify").err
    command = [sys.executable, "-m", "fpedge", "reader", "simulate", "r503", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as simulator:
        try:
            (home / "ttyUSB0").symlink_to(json.loads(simulator.stdout.readline())["reader"])
            assert cli("reader", "list", "--json").objects == []  # the simulator holds it open
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr("fpedge_sensors.uart.ports.held_by_others", set)
                assert cli("reader", "list", "--json").objects[0]["model"] == "R503"
                assert cli("enroll", "ann").status == 0
        finally:
            simulator.send_signal(signal.SIGINT)
    assert simulator.returncode == 0


@pytest.mark.parametrize(("change", "status"), [("now", 0), ("on restart", 0), ("never", 4)])
def test_setting_the_rate(cli, at, change, status):
    with at("r307", faults=Faults(baud_change=change)) as module:
        outcome = cli("reader", "set", "--baud", 115200)
        assert (outcome.status, "off and on" in outcome.out) == (status, change == "on restart")
        module.restart()
        assert cli("reader", "show", "--json").objects[0]["baud"] == (57600 if status else 115200)


def test_address_and_password_are_confirmed_remembered_and_never_shown(cli, at, home):
    changes = ["--password", "c0ffee42", "--address", "0A0B0C0D", "--packet-size", 256]
    with at("r307", endless_touches(2, seed=0)) as module:
        cli("enroll", "ann")
        assert cli("reader", "set", *changes).status == 2
        assert module.password == 0
        assert cli("reader", "set", *changes, "--yes").status == 0
        assert (module.password, module.address, module.packet_size) == (
            0xC0FFEE42,
            0x0A0B0C0D,
            256,
        )
        module.restart()
        assert cli("verify").status == 0
        assert "c0ffee" not in cli("reader", "show").out.lower()
    assert (home / ".config/fpedge/readers.json").stat().st_mode & 0o077 == 0
    with at("r307", cycle(ANN)):
        assert "swapped" in cli("verify").err


@pytest.mark.parametrize("change", ["now", "on restart"])
@pytest.mark.parametrize("habit", [{"deaf_seconds": 1}, {"lost": {0x0F: 2, 0x0E: 1}}])
def test_the_fastest_settings_reach_a_module_that_is_deaf_or_loses_pages(cli, at, change, habit):
    with at("r307", faults=Faults(baud_change=change, **copy.deepcopy(habit))) as module:
        assert cli("reader", "set", "--baud", 115200).status == 0
        module.restart()
        assert (module.baud, module.packet_size) == (115200, 256)


@pytest.mark.parametrize(("lost", "status"), [(4, 0), (12, 4)])
def test_a_change_whose_answers_are_lost_locks_nobody_out(cli, at, lost, status):
    with at("r503", faults=Faults(answers=[bytes] * 2 + [lambda _: b""] * (1 + lost))) as module:
        assert cli("reader", "set", "--password", "12345678", "--yes").status == status
        module.restart()
        assert cli("reader", "show", "--json").objects[0]["password"] == "set"


def test_a_doubtful_identity_is_paired_only_on_the_owners_word(cli, at):
    with at("r503", endless_touches(2, seed=0), faults=Faults(refused={0x3C: None})) as module:
        assert "did not give its serial number" in cli("enroll", "ann").err
        assert cli("reader", "pair").status == 2
        assert not cli("log", "--event", "paired", "--json").objects
        module.faults.refused.clear()
        assert cli("enroll", "ann", "--touches", 3).status == 0
    with at("r307", cycle(ANN)):
        assert "swapped" in cli("verify").err
    with at("r503", faults=Faults(refused={0x3C: None})):
        assert cli("reader", "pair", "--yes").status == 0


@pytest.mark.parametrize(
    ("model", "left", "factory"), [("r307", 76800, 57600), ("gt511", 38400, 9600)]
)
def test_recovering_and_wiping(cli, at, model, left, factory):
    with at(model, baud=left, templates=3) as module:
        assert (cli("reader", "recover").status, module.baud) == (0, factory)
        assert (cli("reader", "wipe").status, module.templates) == (2, 3)
        wiped = [cli("reader", "wipe", "--yes", "--json").objects[0]["templates"] for _ in "ab"]
        assert wiped == [3, 0]


def dead_rows(image):
    return np.where(np.isin(np.arange(360), [150, 151])[:, None], 255, image).astype(np.uint8)


def dirty(image):
    specks = cv2.GaussianBlur(np.random.default_rng(0).normal(size=image.shape), (0, 0), 1.5)
    return np.where(specks > 0.2, 0, image).astype(np.uint8)


@pytest.mark.parametrize(
    ("spoil", "faults", "failed"),
    [
        (np.copy, Faults(), []),
        (dead_rows, Faults(), ["dead rows"]),
        (dirty, Faults(), ["dirt"]),
        (lambda image: 200 + image // 8, Faults(), ["contrast"]),
        (np.copy, Faults(images=[lambda data: data[1:]]), ["link errors"]),
    ],
)
def test_the_self_test(cli, at, spoil, faults, failed):
    with at("r307", [spoil(sample_images(n, 1)[0]) for n in (2, 3, 4)], faults=faults):
        outcome = cli("reader", "selftest", "--json")
    assert [row["name"] for row in outcome.objects if not row["passed"]] == failed
    assert outcome.status == (4 if failed else 0)


@pytest.mark.parametrize("aspect", [0.8, 1.0, 1.3])
def test_calibrating_measures_and_corrects_the_pixels_shape(cli, at, aspect):
    pair = [
        cv2.resize(i, None, fx=aspect**0.5, fy=aspect**-0.5) for i in (ANN[0], np.rot90(ANN[0]))
    ]
    with at("r307", cycle(pair)):
        across, down = cli("reader", "calibrate", "--yes", "--json").objects[0]["dpi"]
        with open_reader() as reader:
            rows, columns = reader.capture(5).image.shape
    assert across / down == pytest.approx(aspect, rel=0.03)
    assert rows / columns == pytest.approx(aspect * 288 / 256, rel=0.03)


def test_calibrating_needs_a_turn(cli, at):
    with at("r307", ANN):
        assert "quarter turn" in cli("reader", "calibrate", "--yes").err.splitlines()[-1]


def test_saving_and_recording_ask_first_and_replay(cli, at):
    with at("gt511", cycle(ANN[:1]), faults=Faults(images=[lambda data: data[:-9] + bytes(9)])):
        assert cli("reader", "save", "prints").status == cli("reader", "record", "t").status == 2
        assert not Path("t").exists()
        assert cli("reader", "record", "t", "--yes").status == 0
        for _ in "ab":
            assert cli("reader", "save", "prints", "--yes").status == 0
    assert (
        Path("t").stat().st_mode & 0o077 == Path("prints/finger_2.png").stat().st_mode & 0o077 == 0
    )
    with open_reader("replay:t") as reader:
        assert np.array_equal(reader.capture(5).image, Image.open("prints/finger_1.png"))
    assert "not a recording" in cli("verify", "--reader", "replay:prints/finger_1.png").err


def test_the_light_and_the_udev_rules(cli, at):
    with at("r503") as module:
        assert cli("reader", "light", "--seconds", 0).status == 0
    assert module.lights == [1, 3, 2, 2, 4]
    rules = cli("reader", "udev").out
    assert rules.count('GROUP="fpedge", MODE="0660"') == 3
    assert 'ATTR{idVendor}=="05ba", ATTR{idProduct}=="000a"' in rules


def test_the_reader_benchmark_includes_line_time(cli, finger, monkeypatch):
    monkeypatch.setattr("fpedge.bench.readers.SETUPS", {"r503": {}})
    Path("prints").mkdir()
    for path in finger(2):
        shutil.copy(path, "prints")
    (row,) = cli("bench", "--readers", "prints", "--touches", 1, "--slow", 1.5, "--json").objects
    assert row["whole_frame_s"] > 20_016 * 10 / 115200
    assert row["first_byte_to_lock_s"] > 20_016 * 10 / 115200 / 4
    assert (row["accepted"], row["accepted_by_whole_frames"], row["wrong"]) == (1, 1, 0)
