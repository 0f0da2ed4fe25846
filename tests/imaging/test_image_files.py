"""One finger, saved in every way that people save it."""

import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

import fpedge
from fpedge.imaging.files import load_scan

MATCH = 50


@pytest.fixture(scope="module", params=["synthetic", "real"])
def pair(request, finger, shared):
    """A picture, and the template of another impression of its finger."""
    if request.param == "real":
        paths = [shared(f"data/fvc2002-db1/101_{n}.png") for n in (1, 2)]
    else:
        paths = finger(0)
    return Image.fromarray(np.asarray(Image.open(paths[0]))), fpedge.extract(paths[1])


def deep(picture, bits, dtype="<u2"):
    levels = np.asarray(picture, float) * ((2**bits - 1) / 255)
    return Image.fromarray(np.rint(levels).astype(dtype))


def shuffled_palette(picture):
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    paletted = Image.fromarray(np.argsort(order).astype(np.uint8)[np.asarray(picture)])
    paletted.putpalette(np.repeat(order, 3).tobytes())
    return paletted


def ink_on_transparency(picture):
    ink = Image.new("RGBA", picture.size, "black")
    ink.putalpha(ImageOps.invert(picture))
    return ink


LOSSLESS = {
    "grey.bmp": lambda picture: picture,
    "grey.pgm": lambda picture: picture,
    "grey.tif": lambda picture: picture,
    "rgb.bmp": lambda picture: picture.convert("RGB"),
    "rgb.png": lambda picture: picture.convert("RGB"),
    "rgba.png": lambda picture: picture.convert("RGBA"),
    "rgba.tif": lambda picture: picture.convert("RGBA"),
    "grey-alpha.png": lambda picture: picture.convert("LA"),
    "ink.png": ink_on_transparency,
    "palette.png": shuffled_palette,
    "palette.bmp": shuffled_palette,
    "16.png": lambda picture: deep(picture, 16),
    "16.pgm": lambda picture: deep(picture, 16),
    "16-big-endian.tif": lambda picture: deep(picture, 16, ">u2"),
    "12-in-16.tif": lambda picture: deep(picture, 12),
    "float.tif": lambda picture: Image.fromarray(np.asarray(picture, np.float32) / 255),
}


@pytest.mark.parametrize("name", LOSSLESS)
def test_lossless_forms_give_the_same_template(pair, tmp_path, name):
    LOSSLESS[name](pair[0]).save(tmp_path / name)
    assert fpedge.extract(tmp_path / name) == fpedge.extract(np.asarray(pair[0]))


@pytest.mark.parametrize(
    "name", ["no extension", "really-a-png.jpg", "Zoë's «thumb» 指.PNG", "\udcff"]
)
def test_the_name_does_not_matter(pair, tmp_path, name):
    pair[0].save(tmp_path / name, "PNG")
    assert fpedge.extract(tmp_path / name) == fpedge.extract(np.asarray(pair[0]))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("grey.jpg", lambda picture: picture),
        ("cmyk.jpg", lambda picture: picture.convert("CMYK")),
        ("negative.png", ImageOps.invert),
        ("blue.png", lambda picture: ImageOps.colorize(picture, "navy", "ivory")),
        ("four-bits.png", lambda picture: picture.point(lambda grey: grey // 16 * 17)),
    ],
)
def test_lossy_forms_still_match(pair, tmp_path, name, change):
    change(pair[0]).save(tmp_path / name)
    assert fpedge.compare(fpedge.extract(tmp_path / name), pair[1]) > MATCH


def test_a_mirrored_exif_orientation_is_undone(pair, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 2
    ImageOps.mirror(pair[0]).save(tmp_path / "a.jpg", exif=exif)
    assert fpedge.compare(fpedge.extract(tmp_path / "a.jpg"), pair[1]) > MATCH


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif", "jpg"])
@pytest.mark.parametrize("dpi", [(250, 250), (363, 363), (569, 569), (1000, 1000), (500, 700)])
def test_a_plausible_header_is_believed(pair, tmp_path, dpi, suffix):
    size = [round(side * own / 500) for side, own in zip(pair[0].size, dpi, strict=True)]
    pair[0].resize(size, Image.Resampling.LANCZOS).save(tmp_path / f"a.{suffix}", dpi=dpi)
    template = fpedge.extract(tmp_path / f"a.{suffix}")
    assert template.resolution == dpi
    assert fpedge.compare(template, pair[1]) > MATCH


@pytest.mark.parametrize("dpi", [1, 72, 96])
def test_a_screens_dpi_is_not_a_resolution(pair, tmp_path, dpi):
    pair[0].save(tmp_path / "a.png", dpi=(dpi, dpi))
    assert fpedge.extract(tmp_path / "a.png") == fpedge.extract(np.asarray(pair[0]))


def test_the_dpi_option_gives_one(cli, finger):
    cli("enroll", "ann", *finger(0)[1:])
    Image.open(finger(0)[0]).resize((640, 720)).save("large.png", dpi=(72, 72))
    assert cli("verify", "large.png", "--dpi", 1000).status == 0
    assert cli("verify", "large.png").status != 0
    assert cli("verify", "large.png", "--dpi", 72).status == 2


def test_wsq_decodes_as_nist_says(shared):
    pytest.importorskip("wsq")
    ours = load_scan(shared("formats/nist-cmp00010.wsq"))
    theirs = np.asarray(Image.open(shared("formats/nist-cmp00010.png")))
    assert np.abs(ours.pixels.astype(int) - theirs).max() <= 1


@pytest.fixture
def wsq_file(finger, tmp_path):
    codec, picture = pytest.importorskip("_wsq"), Image.open(finger(0)[0])
    (tmp_path / "a.wsq").write_bytes(codec.compress(picture.tobytes(), *picture.size[::-1], 12))
    return tmp_path / "a.wsq"


def test_wsq_matches(wsq_file, finger):
    assert fpedge.compare(fpedge.extract(wsq_file), fpedge.extract(finger(0)[1])) > MATCH


def test_damaged_wsq_cannot_crash_us(wsq_file):
    data = wsq_file.read_bytes()
    for damaged in (data[: len(data) // 2], data[:300] + data[-2:], data[:2] + data[-900:]):
        wsq_file.write_bytes(damaged)
        with pytest.raises(fpedge.InputError, match="truncated or damaged"):
            fpedge.extract(wsq_file)


def test_a_huge_wsq_is_refused_by_its_header(wsq_file):
    data = bytearray(wsq_file.read_bytes())
    struct.pack_into(">HH", data, data.index(b"\xff\xa2\x00\x11") + 6, 9000, 9000)
    wsq_file.write_bytes(data)
    with pytest.raises(fpedge.InputError, match="4 inches"):
        fpedge.extract(wsq_file)


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.9])
@pytest.mark.parametrize("suffix", ["png", "bmp", "tif", "jpg", "pgm"])
def test_a_truncated_file_is_named_as_one(finger, tmp_path, suffix, kept):
    path = tmp_path / f"a.{suffix}"
    Image.open(finger(0)[0]).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(fpedge.InputError, match=f"a.{suffix}.*truncated"):
        fpedge.extract(path)


@pytest.mark.parametrize("side", [2001, 5000, 60_000])
def test_a_huge_image_is_refused_by_its_header(finger, tmp_path, side):
    data = bytearray(finger(0)[0].read_bytes())
    struct.pack_into(">II", data, 16, side, side)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    (tmp_path / "huge.png").write_bytes(data)
    with pytest.raises(fpedge.InputError, match="4 inches"):
        fpedge.extract(tmp_path / "huge.png")


def test_a_finger_on_the_largest_page_is_found(pair):
    page = Image.new("L", (2000, 2000), 255)
    page.paste(pair[0], (1500, 1600))
    assert fpedge.compare(fpedge.extract(np.asarray(page)), pair[1]) > MATCH


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["PNG", "BMP", "TIFF", "JPEG", "PPM"]), st.integers(0, 200), st.binary())
def test_a_mangled_file_is_read_or_refused(tmp_path, kind, start, noise):
    file = io.BytesIO()
    Image.linear_gradient("L").resize((40, 40)).save(file, kind, dpi=(600, 600))
    file.seek(start)
    file.write(noise)
    (tmp_path / "mangled").write_bytes(file.getvalue())
    try:
        scan = load_scan(tmp_path / "mangled")
    except fpedge.InputError:
        return
    assert scan.pixels.dtype == np.uint8
    assert 0 < max(scan.pixels.shape) <= 2000
