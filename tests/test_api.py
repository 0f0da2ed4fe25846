import io
import json
import shutil
import subprocess
import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fpedge
from fpedge.inference import installed
from fpedge.inference.backends import BACKENDS
from fpedge.inference.manifest import SHIPPED, read_manifest
from fpedge.recognition.matcher import BATCH, Gallery, evidence_between
from fpedge.synthetic.samples import sample_images

MATCH = 50


@pytest.fixture(scope="module")
def images():
    return [sample_images(finger, 3) for finger in range(4)]


@pytest.fixture(scope="module")
def templates(images):
    return [[fpedge.extract(image) for image in finger] for finger in images]


def test_mates_outscore_strangers_in_either_order(templates):
    labelled = [(n, template) for n, finger in enumerate(templates) for template in finger]
    for (one, a), (other, b) in combinations(labelled, 2):
        assert fpedge.compare(a, b) == fpedge.compare(b, a)
        assert (fpedge.compare(a, b) > MATCH) == (one == other)


def test_a_path_and_its_array_give_one_template(finger):
    path = finger(0)[0]
    array = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    assert fpedge.extract(path) == fpedge.extract(str(path)) == fpedge.extract(array, dpi=500)
    assert fpedge.extract(np.asfortranarray(array)) == fpedge.extract(array)


def test_every_form_of_an_image_gives_one_template(finger):
    data, picture = (path := finger(0)[0]).read_bytes(), Image.open(path)
    picture.save(just_written := io.BytesIO(), "BMP")
    colours = [picture.convert(mode) for mode in ("RGB", "RGBA", "LA")]
    arrays = [*map(np.asarray, colours), cv2.imread(str(path))[..., ::-1]]
    with (
        path.open("rb") as file,
        subprocess.Popen(["cat", path], stdout=subprocess.PIPE, bufsize=0) as cat,
    ):
        forms = [data, bytearray(data), memoryview(data), file, just_written, cat.stdout]
        forms += [Image.open(path), *colours, *arrays, np.asarray(picture)[..., None]]
        filters = list(warnings.filters)
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(fpedge.extract, forms)) == {fpedge.extract(path)}
        assert (file.closed, warnings.filters) == (False, filters)
    with pytest.raises(fpedge.InputError, match="closed"):
        fpedge.extract(file)


def test_a_pillow_image_keeps_its_resolution_and_is_left_as_it_was(images):
    picture = Image.fromarray(images[0][0])
    picture.info["dpi"], picture.getexif()[0x0112] = (600, 600), 6  # turned a quarter
    template = fpedge.extract(picture)
    assert (template.dpi, template.size) == (600, picture.size[::-1])
    assert np.array_equal(picture, images[0][0])


def test_an_endless_stream_is_refused():
    with open("/dev/zero", "rb") as zeros, pytest.raises(fpedge.InputError, match="100 MB"):
        fpedge.extract(zeros)


def test_compare_follows_a_new_calibration_of_the_same_networks(templates, tmp_path):
    mates = templates[0][:2]
    before, models = fpedge.compare(*mates), shutil.copytree(SHIPPED, tmp_path / "models")
    manifest = json.loads((models / "manifest.json").read_text())
    for curve in ("curve", "rescored"):
        manifest["calibration"][curve]["tail"] /= 2
    (models / "manifest.json").write_text(json.dumps(manifest))
    installed.push(read_manifest(models))
    assert fpedge.compare(*mates) != before


@pytest.mark.parametrize("degrees", [30, 90, 135, 180])
def test_rotation_does_not_matter(images, templates, degrees):
    image = np.pad(images[0][0], 80, constant_values=255)
    turn = cv2.getRotationMatrix2D((240, 260), degrees, 1)
    turned = cv2.warpAffine(image, turn, image.shape[::-1], borderValue=255)
    assert fpedge.compare(fpedge.extract(turned), templates[0][1]) > MATCH


@pytest.mark.parametrize("degrees", [0, 45, 110])
def test_a_faint_print_is_found_turned_in_a_large_blank_frame(images, templates, degrees):
    faint = (255 - 0.06 * (255 - images[0][0])).round().astype(np.uint8)
    assert fpedge.compare(fpedge.extract(faint), templates[0][1]) > MATCH
    turn = cv2.getRotationMatrix2D((460, 480), degrees, 1)
    framed = cv2.warpAffine(
        np.pad(faint, 300, constant_values=255), turn, (920, 960), borderValue=255
    )
    assert fpedge.compare(fpedge.extract(framed), templates[0][1]) > MATCH


def test_minutiae_are_in_the_inputs_pixels(images, templates):
    doubled = fpedge.extract(cv2.resize(images[0][0], None, fx=2, fy=2), dpi=1000)
    assert doubled.dpi == 1000
    ours, theirs = templates[0][0].minutiae, doubled.minutiae
    assert ours.shape[1] == 4
    assert ((ours[:, 3] > 0) & (ours[:, 3] <= 1)).all()
    gaps = np.linalg.norm((2 * ours[:, None, :2] + 0.5) - theirs[:, :2], axis=2).min(axis=1)
    assert np.median(gaps) < 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (31, 33), (300, 300)])
def test_no_finger_is_an_empty_template_that_scores_nothing(templates, shape):
    empty = fpedge.extract(np.full(shape, 200, np.uint8))
    assert empty.minutiae.shape == (0, 4)
    assert fpedge.Template.from_bytes(empty.to_bytes()) == empty
    assert fpedge.compare(empty, empty) == fpedge.compare(empty, templates[0][0]) == 0


@given(st.integers(1, 150), st.integers(1, 150), st.floats(250, 1000))
def test_any_part_of_a_print_at_any_resolution_gives_a_valid_template(images, rows, columns, dpi):
    template = fpedge.extract(images[0][0][100 : 100 + rows, 90 : 90 + columns], dpi)
    assert fpedge.Template.from_bytes(template.to_bytes()) == template


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((3, 50, 50), np.uint8), "shape"),
        (np.zeros((50, 50)), "float64"),
        (np.zeros((0, 50), np.uint8), "at least one pixel"),
        (np.zeros((2001, 50), np.uint8), "4 inches"),
        ([[1, 2]], "list"),
        (None, "NoneType"),
        (np.zeros((2001, 50, 3), np.uint8), "4 inches"),
        (b"first.png", "not an image"),
        (io.StringIO("P2"), "'rb'"),
        (Image.new("L", (50, 2001)), "4 inches"),
        (Image.new("L", (0, 0)), "at least one pixel"),
        ("nul\0.png", "path"),
    ],
)
def test_malformed_images_name_the_cause(image, cause):
    with pytest.raises(fpedge.InputError, match=cause):
        fpedge.extract(image)


@pytest.mark.parametrize("dpi", [0, -500, 96, 1001, float("nan"), float("inf"), "500"])
def test_an_implausible_dpi_is_refused(images, dpi):
    with pytest.raises(fpedge.InputError, match="resolution"):
        fpedge.extract(images[0][0], dpi)


def test_a_template_is_small_and_survives_its_bytes(templates):
    template = templates[0][0]
    assert len(template.to_bytes()) <= 4096
    assert fpedge.Template.from_bytes(template.to_bytes()) == template


def test_every_flipped_bit_and_every_cut_is_refused(templates):
    data = templates[0][0].to_bytes()
    number = int.from_bytes(data, "big")
    flipped = [(number ^ 1 << bit).to_bytes(len(data), "big") for bit in range(8 * len(data))]
    for damaged in [*flipped, *(data[:n] for n in range(len(data))), data + b"\0", "text", None]:
        with pytest.raises(fpedge.InputError):
            fpedge.Template.from_bytes(damaged)


@given(st.integers(13, 400), st.binary(min_size=1, max_size=120), st.booleans())
def test_forged_templates_are_refused_or_score_finitely(templates, start, noise, in_texture):
    real = templates[0][0]
    body = bytearray(real.to_bytes()[:-4])
    if in_texture:
        start = len(body) - len(real.texture.to_bytes()) + start % 24
    body[start : start + len(noise)] = noise
    try:
        forged = fpedge.Template.from_bytes(body + zlib.crc32(body).to_bytes(4, "little"))
    except fpedge.InputError:
        return
    assert np.isfinite(forged.minutiae).all()
    assert 0 <= fpedge.compare(forged, templates[1][0]) < MATCH
    few = replace(templates[0][1], packed=templates[0][1].rows[:6].tobytes())  # so it is rescored
    assert np.isfinite(fpedge.compare(forged, few))


def test_embeddings_are_unit_vectors_that_rank_mates_first(images, templates):
    probes = np.stack([fpedge.extract(np.rot90(finger[0])).embedding for finger in images])
    cosines = probes @ np.stack([finger[1].embedding for finger in templates]).T
    assert probes.shape == (4, 512)
    assert np.linalg.norm(probes, axis=1) == pytest.approx(1)
    assert cosines.argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_one_minutia_repeated_is_no_evidence(templates):
    real = templates[0][0]
    assert fpedge.compare(replace(real, packed=real.rows[:1].tobytes() * 48), real) == 0


def test_a_gallery_scores_as_single_comparisons_do(templates):
    empty = fpedge.extract(np.zeros((9, 9), np.uint8))
    stored = [empty, *(template for finger in templates for template in finger)] * 6
    assert len(stored) > 2 * BATCH
    for probe in stored[:4]:
        singly = [evidence_between(probe, template) for template in stored]
        assert Gallery(stored).evidence(probe) == pytest.approx(singly, abs=0.02)
        assert Gallery(stored).evidence(probe, first=40) == pytest.approx(singly[:40], abs=0.02)


def test_generations_are_never_compared(templates):
    older = replace(templates[0][0], generation="00" * 8)
    with pytest.raises(fpedge.ModelError, match="generation"):
        fpedge.compare(older, templates[0][0])


def test_the_shipped_models_are_small_and_documented():
    manifest = json.loads((SHIPPED / "manifest.json").read_text())
    for backend in BACKENDS.values():
        assert sum(path.stat().st_size for path in SHIPPED.glob(f"*.{backend.form}")) < 4_000_000
    assert manifest["generation"] in (SHIPPED / "MODEL_CARD.md").read_text()
    for name in manifest["sha256"]:
        assert b"networks.py" not in (SHIPPED / name).read_bytes()  # the exporter's source paths


def test_a_damaged_network_is_refused(images, tmp_path, monkeypatch):
    models = shutil.copytree(SHIPPED, tmp_path / "models")
    for path in models.glob("descriptor.*"):
        with path.open("r+b") as file:
            file.seek(100_000)
            file.write(b"damage")
    monkeypatch.setenv("FPEDGE_MODELS", str(models))
    with pytest.raises(fpedge.ModelError, match="damaged"):
        fpedge.extract(images[0][0])


def test_importing_is_cheap_and_extracting_needs_no_torch(finger):
    script = f"""
import sys, fpedge
assert "numpy" not in sys.modules
assert len(fpedge.extract({str(finger(0)[0])!r}).minutiae)
assert not {{"torch", "matplotlib"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
