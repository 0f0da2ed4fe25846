"""The serial drivers against simulated modules on a real pty, fault by fault."""

import os
from itertools import repeat
from threading import Timer

import numpy as np
import pytest

from fakes.boards import Board
from fpedge.synthetic.samples import sample_images
from fpedge_sensors import NoFingerError, ReaderError, open_reader
from fpedge_sensors.simulators import Faults, simulate
from fpedge_sensors.uart import ef01_link, ef01_packets, gt_link, gt_packets, line

PRINT = sample_images(2, 1)[0]
FAMILIES = ["r503", "gt511"]
MIDDLE = PRINT[36:324, 32:288] // 16 * 17  # what an R307 sees


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    for link in (ef01_link, gt_link):
        monkeypatch.setattr(link, "ANSWER_SECONDS", 0.4)
        monkeypatch.setattr(link, "GAP_SECONDS", 0.3)


def touched(model, **settings):
    return simulate(model, repeat(PRINT), **settings)


def capture(module, options=""):
    with open_reader(module.port + options) as reader:
        return reader.capture(5)


@pytest.fixture(scope="module")
def clean():
    images = {}
    for model in FAMILIES:
        with touched(model) as module:
            images[model] = capture(module).image
    return images


@pytest.mark.parametrize(
    ("model", "shape", "dpi", "sensor"),
    [
        ("r307", (288, 256), 500, "optical"),
        ("r503", (192, 192), 508, "capacitive"),
        ("gt511", (258, 202), 450, "optical"),
    ],
)
def test_each_model_gives_its_size_resolution_and_kind(model, shape, dpi, sensor):
    with touched(model) as module:
        taken = capture(module)
    assert (taken.image.shape, taken.dpi, taken.sensor) == (shape, dpi, sensor)


@pytest.mark.parametrize("size", ef01_packets.PACKET_SIZES)
def test_pixels_arrive_exactly_in_split_packets_of_any_size(size):
    with touched("r307", packet_size=size, faults=Faults(split=True)) as module:
        assert np.array_equal(capture(module).image, MIDDLE)


@pytest.mark.parametrize(
    ("model", "baud"), [("r307", 9600), ("r307", 115200), ("r503", 86400), ("gt511", 115200)]
)
def test_any_rate_is_found_with_harmless_commands(model, baud):
    with touched(model, baud=baud) as module:
        open_reader(module.port + "?baud=115200").close()
    assert set(module.heard) <= {0x01 if model == "gt511" else 0x13, 0x3C}


def test_a_gt_runs_at_full_speed_or_stays_usable():
    for change, baud in (("now", 115200), ("never", 9600)):
        with touched("gt511", faults=Faults(baud_change=change)) as module:
            assert capture(module).image.std() > 0
            assert module.baud == baud


def test_an_old_r503_is_known_by_its_image():
    with touched("r503", faults=Faults(refused={0x3C: None, 0x0F: 0xFC})) as module:
        taken = capture(module)
    assert (taken.image.shape, taken.sensor) == ((192, 192), "capacitive")


@pytest.mark.parametrize("model", FAMILIES)
@pytest.mark.parametrize(
    "faults",
    [
        lambda: Faults(answers=[lambda answer: b"\x00\x55" + answer]),
        lambda: Faults(answers=[lambda _: b"", lambda answer: answer[::-1]]),
        lambda: Faults(answers=[bytes] * 4 + [lambda answer: answer[:-3], lambda _: b""]),
        lambda: Faults(chatter=b"raspberrypi login: "),
        lambda: Faults(refused={0x35: None}),
    ],
    ids=["boot bytes", "cold start", "short answers", "console", "no ring light"],
)
def test_a_noisy_module_still_gives_a_whole_image(clean, model, faults):
    with touched(model, faults=faults()) as module:
        assert np.array_equal(capture(module).image, clean[model])


DAMAGE = {
    "flipped byte": lambda data: data[:5000] + bytes([data[5000] ^ 16]) + data[5001:],
    "lost bytes": lambda data: data[:5000] + data[5090:],
    "lost packet": lambda data: data[:139] + data[278:],
    "lost end": lambda data: data[:-139],
}


@pytest.mark.parametrize("model", FAMILIES)
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_image_is_fetched_again(clean, model, damage):
    with touched(model, faults=Faults(images=[DAMAGE[damage]])) as module:
        assert np.array_equal(capture(module).image, clean[model])


@pytest.mark.parametrize("model", ["r307", "gt511"])
def test_images_that_are_always_damaged_are_never_passed_on(model):
    faults = Faults(images=[DAMAGE["lost packet"]] * 9)
    with touched(model, faults=faults) as module, pytest.raises(ReaderError, match="damaged"):
        capture(module)


def test_half_an_image_is_not_taken_for_a_smaller_sensors():
    with touched("r307") as module, open_reader(module.port) as reader:
        reader.capture(5)
        module.faults.images = [lambda data: data[len(data) // 2 :]]
        assert np.array_equal(reader.capture(5).image, MIDDLE)


def test_an_image_left_over_from_another_program_is_waited_out():
    with touched("r307", baud=115200, timed=True) as module:
        stale = Timer(
            0, module.send, [ef01_packets.Packet(2**32 - 1, 2, bytes(128)).to_bytes() * 60]
        )
        stale.start()
        with open_reader(module.port) as reader:
            assert reader.info.details["baud"] == 115200
        stale.join()


def test_a_port_that_never_stops_sending_is_an_error(monkeypatch):
    monkeypatch.setattr(line, "LONGEST_STREAM_SECONDS", 0.2)
    monkeypatch.setattr(line.drain, "__defaults__", (1,))
    with touched("r307", timed=True) as module:
        flood = Timer(0, module.send, [b"x" * 8000])
        flood.start()
        with pytest.raises(ReaderError, match="keeps sending"):
            open_reader(module.port)
        flood.join()


@pytest.mark.parametrize("cause", ["TX and RX", "is the serial console"])
def test_silence_names_the_wiring_or_a_pis_console(cause, tmp_path, monkeypatch):
    monkeypatch.setattr("fpedge_sensors.uart.ports.CONSOLES", tmp_path / "consoles")
    with touched("r307", faults=Faults(silent=True)) as module:
        if "console" in cause:
            (tmp_path / "consoles").write_text(f"{os.path.basename(module.port)} -W- (EC p a)")
        with pytest.raises(ReaderError, match=cause):
            open_reader(module.port)


@pytest.mark.parametrize("model", FAMILIES)
@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (lambda module: setattr(module.faults, "silent", True), "stopped answering"),
        (lambda module: setattr(module.faults, "unplug_in_image", True), "unplugged"),
        (lambda module: setattr(module, "serial", b"00000002"), "another module"),
    ],
    ids=["hang", "unplugged", "swapped"],
)
def test_a_mishap_in_use_is_named(model, mishap, cause):
    with touched(model) as module, open_reader(module.port) as reader:
        mishap(module)
        with pytest.raises(ReaderError, match=cause):
            reader.capture(5)


@pytest.mark.parametrize(("model", "settings"), [("r503", {"password": 0x12345678}), ("gt511", {})])
def test_a_restart_in_use_is_survived(clean, model, settings):
    with touched(model, **settings) as module:
        with open_reader(module.port + "?password=12345678") as reader:
            reader.capture(5)
            module.restart()
            assert np.array_equal(reader.capture(5).image, clean[model])


def test_a_password_is_asked_for_and_a_factory_module_does_not_pass_for_it():
    with touched("r307", password=0x12345678) as module:
        with pytest.raises(ReaderError, match="password="):
            open_reader(module.port)
        with open_reader(module.port + "?password=12345678") as reader:
            module.password = 0  # it would run every command, though it refuses ours
            with pytest.raises(ReaderError, match="swapped"):
                reader.capture(5)


@pytest.mark.parametrize(("code", "cause"), [(0x29, "sensor fault"), (0x17, "No finger")])
def test_a_fault_code_is_an_error_and_a_clones_own_is_not(code, cause):
    with touched("r307", faults=Faults(refused={0x01: code})) as module:
        with open_reader(module.port) as reader, pytest.raises(ReaderError, match=cause):
            reader.capture(0.2)


@pytest.mark.parametrize("model", FAMILIES)
def test_waits_end_and_leave_the_reader_usable_and_dark(model):
    with simulate(model, faults=Faults(stuck_finger=True)) as module:
        with open_reader(module.port) as reader:
            with pytest.raises(NoFingerError, match="No finger"):
                reader.capture(0.2)
            module.touches = repeat(PRINT)
            reader.capture(5)
            with pytest.raises(NoFingerError, match="daylight"):
                reader.wait_for_lift(0.2)
        assert module.lights[-1] == (4 if model == "r503" else 0)


def test_lift_is_signalled_before_the_image_travels():
    with touched("r503") as module, open_reader(module.port) as reader:
        seen = []
        reader.capture(
            5, lambda: seen.append((module.lights[-1], 0x0A in module.heard)), seen.append
        )
    assert seen[0] == (3, False)
    assert seen[1:] == sorted(seen[1:])
    assert seen[-1] > 0.9


def test_a_port_in_use_or_absent_or_forbidden(monkeypatch, tmp_path):
    with touched("r307") as module:
        with open_reader(module.port), pytest.raises(ReaderError, match="in use"):
            open_reader(module.port)
        with pytest.raises(ReaderError, match="no such port"):
            open_reader(str(tmp_path / "ttyUSB9"))

        def forbidden(*_):  # root may open anything
            raise PermissionError(13, "Permission denied")

        with monkeypatch.context() as patch, pytest.raises(ReaderError, match="dialout"):  # noqa: PT012
            patch.setattr(os, "open", forbidden)
            open_reader(module.port)


@pytest.fixture
def pins():
    return Board()


def test_a_wake_pin_spares_the_light_and_is_not_relied_on(pins):
    with simulate("r307") as module, open_reader(module.port + "?wake=17") as reader:
        with pytest.raises(NoFingerError):
            reader.capture(0.8)
        assert module.heard.count(0x01) <= 2
        Timer(0.2, setattr, [module, "touches", repeat(PRINT)]).start()  # and the pin stays quiet
        assert np.array_equal(reader.capture(5).image, MIDDLE)


def test_rain_on_the_wake_pin_is_no_finger(pins):
    with simulate("r503") as module, open_reader(module.port + "?wake=17") as reader:
        pins.pin(17).drive_low()
        with pytest.raises(NoFingerError):
            reader.capture(0.3)
        assert module.heard.count(0x01) <= 5


def test_the_wake_command(cli, pins):
    with simulate("r503") as module:
        spec = module.port + "?wake=17"
        assert "did not fire" in cli("reader", "wake", "--reader", spec, "--timeout", 0.1).err
        Timer(1, pins.pin(17).drive_low).start()
        assert cli("reader", "wake", "--reader", spec).status == 0


def test_an_as608s_wake_pin_is_active_high(cli, pins):
    pins.pin(17).drive_low()
    with simulate("r307") as module:
        spec = module.port + "?wake=17"
        assert "wake_active=" in cli("reader", "wake", "--reader", spec).err
        with open_reader(spec + "&wake_active=high") as reader:
            assert not reader.wake.pin.is_active
            pins.pin(17).drive_high()
            assert reader.wake.pin.is_active


@pytest.mark.parametrize("model", ["r307", "r503", "gt511"])
def test_the_top_of_an_image_is_offered_as_it_grows(model):
    tops = []
    with touched(model, faults=Faults(split=True)) as module, open_reader(module.port) as reader:
        whole = reader.capture(20, top=lambda top, share: tops.append((top.raw, share))).raw
    assert len(tops) > 4
    assert all(np.array_equal(top, whole[: round(share * len(whole))]) for top, share in tops)


def test_no_top_is_offered_after_a_damaged_packet():
    tops, faults = [], Faults(images=[DAMAGE["flipped byte"]])
    with touched("r307", faults=faults) as module, open_reader(module.port) as reader:
        assert np.array_equal(reader.capture(5, top=lambda top, _: tops.append(top)).image, MIDDLE)
    assert tops
    assert all(len(top.raw) * 128 < 5000 for top in tops)


@pytest.mark.parametrize(
    ("model", "op", "code"),
    [("r307", 0x0A, 0x0F), ("r307", 0x0A, None), ("gt511", 0x62, 0x100E), ("gt511", 0x62, None)],
)
def test_a_refused_upload_is_not_blamed_on_the_wiring(model, op, code):
    with touched(model, faults=Faults(refused={op: code})) as module:
        with pytest.raises(ReaderError, match="will not send images"):
            capture(module)


@pytest.mark.parametrize(
    ("model", "size", "option"),
    [
        ("gt511", (216, 240), "?size=216x240"),
        ("gt511", (216, 240), ""),
        ("gt511", (256, 256), "?size=256x256"),
        ("r307", (160, 160), "?size=160x160"),
        ("r503", (208, 208), ""),
    ],
)
def test_other_image_sizes(model, size, option):
    with touched(model, size=size) as module:
        assert np.array_equal(capture(module, option).raw, module.frame_of(PRINT, size))


@pytest.mark.parametrize("model", ["r307", "gt511"])
def test_an_unknown_size_names_its_option(model):
    with touched(model, size=(250, 250)) as module, pytest.raises(ReaderError, match=r"\?size="):
        capture(module)


def test_lost_product_pages_are_asked_for_again():
    with touched("r503") as module:
        with open_reader(module.port) as reader:
            identity = reader.info.identity
        module.faults.lost = {0x3C: 2}
        module.faults.answers = [bytes, lambda page: page[:-9], lambda page: page[::-1]]
        with open_reader(module.port) as reader:
            assert (reader.info.identity, reader.info.certain) == (identity, True)
            module.faults.lost = {0x3C: 9}
            with pytest.raises(ReaderError, match="loses or garbles"):
                reader.capture(5)


def test_a_late_answer_to_another_command_is_not_taken_for_a_swap():
    def late(code):
        return lambda _: ef01_packets.Packet(2**32 - 1, 7, bytes([code])).to_bytes()

    with touched("r503", faults=Faults(answers=[bytes, late(0)])) as module:
        with open_reader(module.port) as reader:
            assert reader.info.model == "R503"
            module.faults.answers = [bytes] * 3 + [late(2), bytes, late(0)]
            assert reader.capture(5).image.shape == (192, 192)


def test_no_dangerous_command_can_be_sent():
    assert 0x1A not in list(ef01_packets.Op)
    assert not {0x05, 0x80, 0x81} & set(gt_packets.Op)
