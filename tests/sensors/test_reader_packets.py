"""The packet parsers: bytes from real devices' logs, and fuzz."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpedge_sensors import ReaderError
from fpedge_sensors.errors import DamagedImageError
from fpedge_sensors.spec import parse_spec
from fpedge_sensors.transfer import Layout
from fpedge_sensors.uart import ef01_packets as ef01
from fpedge_sensors.uart import gt_packets as gt
from fpedge_sensors.usb import uareu_frames, upek_frames

noise = st.binary(max_size=60)
EVERYONE = 0xFFFFFFFF


@pytest.mark.parametrize(
    ("packet", "wire"),
    [
        (ef01.Packet(EVERYONE, 1, b"\x13\xff\xff\xff\xff"), "ef01ffffffff01000713ffffffff0417"),
        (ef01.Packet(EVERYONE, 7, b"\x13"), "ef01ffffffff07000313001d"),
        (ef01.Packet(EVERYONE, 1, b"\x35\x01\x50\x06\0"), "ef01ffffffff01000735015006000094"),
        (gt.Packet(gt.Op.LIGHT, 1), "55aa01000100000012001301"),
        (gt.Packet(gt.Op.ACK), "55aa01000000000030003001"),
        (upek_frames.Frame(7, 0, b"\x01"), "4369616f070001013d72"),
    ],
)
def test_packets_are_as_devices_send_them(packet, wire):
    assert packet.to_bytes().hex() == wire


def test_the_left_pixel_is_in_the_high_half():
    assert Layout(2, 2, 4).unpack(b"\xf0\x1e").tolist() == [[255, 0], [17, 238]]


@given(noise, st.lists(st.binary(min_size=1, max_size=256), max_size=4), st.integers(1, 300))
def test_ef01_packets_survive_noise_and_any_split(junk, payloads, step):
    packets = [ef01.Packet(EVERYONE, 2, payload) for payload in payloads]
    wire = junk + b"".join(packet.to_bytes() for packet in packets) + bytes(270)
    parser = ef01.Parser()
    assert [
        p for n in range(0, len(wire), step) for p in parser.feed(wire[n : n + step])
    ] == packets


@given(st.binary(min_size=1, max_size=40), st.integers(6, 60), st.integers(1, 255))
def test_no_parser_passes_a_changed_byte(payload, place, change):
    def changed(wire):
        wire = bytearray(wire)
        wire[6 + place % (len(wire) - 6)] ^= change
        return bytes(wire)

    assert ef01.Parser().feed(changed(ef01.Packet(EVERYONE, 2, payload).to_bytes())) == []
    assert gt.unwrap_data(changed(gt.wrap_data(payload))) is None
    assert gt.take_packet(bytearray(changed(gt.Packet(gt.Op.ACK, place).to_bytes()))) is None
    assert upek_frames.parse(changed(upek_frames.Frame(0, 1, payload).to_bytes())) is None


@given(noise, noise)
def test_gt_and_upek_packets_among_noise(before, after):
    assert gt.take_packet(bytearray(before + gt.Packet(0x30, 7).to_bytes() + after)) == (0x30, 7)
    frame = upek_frames.Frame(0, 15, before)
    assert upek_frames.parse(frame.to_bytes() + after) == frame
    assert upek_frames.parse(after) is None


def test_the_uareu_key_stream():
    assert uareu_frames.key_stream(0x544409D6, 8).tobytes().hex() == "17a04103d9a04025"


@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 2, 3, 4, 0x82]), st.integers(0, 100)), max_size=15),
    st.booleans(),
)
def test_any_uareu_frame_is_an_image_or_damage(blocks, scrambled):
    count = sum(rows for flags, rows in blocks if not flags & 1)
    header = bytes(4) + count.to_bytes(2, "little") + bytes(10) + bytes(sum(blocks, ()))
    pixels = np.random.default_rng(0).bytes(111_000) if scrambled else bytes(111_000)
    with suppress(DamagedImageError):
        image = uareu_frames.decode(header.ljust(64, b"\0") + pixels, lambda number: number + 1)
        assert image.shape == (290, 384)
        assert not scrambled or count <= 2


@pytest.mark.parametrize(
    "spec", ["x?speed=9", "x?baud=960000", "x?password=1", "x?dpi=72", "x?wake"]
)
def test_a_bad_option_is_named(spec):
    with pytest.raises(ReaderError, match=spec[2:5]):
        parse_spec(spec)
