"""ISO and ANSI minutiae records, read by a reader that is first checked on published samples."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest

import fpedge

TYPES = {0: "OTHER", 1: "ENDING", 2: "BIFURCATION"}
SAMPLES = {"iso": "iso19794p2v2005", "ansi": "ansi378v2004"}


def read(data, standard):
    start = 12 if standard == "iso" else 14
    _, *geometry, count, _ = struct.unpack_from(">5H2B", data, start)
    at, views = start + 12, []
    for _ in range(count):
        position, view, _, minutiae = data[at : at + 4]
        rows = struct.iter_unpack(">2H2B", data[at + 4 : at + 4 + 6 * minutiae])
        rows = [(TYPES.get(x >> 14), x & 0x3FFF, *rest) for x, *rest in rows]
        views.append({"position": position, "view": view >> 4, "minutiae": rows})
        at += 4 + 6 * minutiae
        at += 2 + int.from_bytes(data[at : at + 2], "big")
    assert at == len(data)
    return geometry, views


@pytest.mark.parametrize("standard", SAMPLES)
def test_the_reader_agrees_with_a_published_sample(shared, standard):
    sample = shared(f"formats/{SAMPLES[standard]}-sample.dat")
    answer = json.loads(sample.with_suffix(".json").read_text())
    geometry, views = read(sample.read_bytes(), standard)
    assert geometry == [answer[key] for key in ("width", "height", "resolutionX", "resolutionY")]
    assert views[0]["position"] == 7  # left index
    for view, theirs in zip(views, answer["fingerprints"], strict=True):
        assert view["minutiae"] == [tuple(minutia.values()) for minutia in theirs["minutiae"]]


@pytest.mark.parametrize(("standard", "steps"), [("iso", 256), ("ansi", 180)])
def test_an_image_is_exported(cli, finger, standard, steps):
    assert cli("export", finger(1)[0], "-o", "a.fmr", "--format", standard).status == 0
    data = Path("a.fmr").read_bytes()
    geometry, (view,) = read(data, standard)
    assert (data[:8], geometry, view["position"]) == (b"FMR\0 20\0", [320, 360, 197, 197], 0)
    assert struct.unpack_from(">I" if standard == "iso" else ">H", data, 8) == (len(data),)
    kinds, x, y, angle, quality = map(np.array, zip(*view["minutiae"], strict=True))
    ours = fpedge.extract(finger(1)[0]).minutiae[: len(x)]
    assert set(kinds) == {"ENDING", "BIFURCATION"}
    assert np.abs(np.c_[x, y, quality] - ours[:, [0, 1, 3]] * [1, 1, 100]).max() <= 0.501
    assert angle.max() < steps
    assert np.cos(angle * 2 * np.pi / steps + ours[:, 2]).min() > 0.999
    assert Path("a.fmr").stat().st_mode & 0o077 == 0


def test_an_enrolled_finger_is_exported_as_views(cli, finger, blank):
    cli("enroll", "ann", "-f", "left-index", *finger(1)[:3])
    assert cli("export", "--user", "ann", "-o", "a.fmr").status == 0
    views = read(Path("a.fmr").read_bytes(), "iso")[1]
    assert [(view["position"], view["view"]) for view in views] == [(7, 0), (7, 1), (7, 2)]
    assert "exists" in cli("export", "--user", "ann", "-o", blank).err
    assert cli("export", blank, "-o", "b.fmr").status == 3
    assert cli("export", "-o", "b.fmr").status == 2
    cli("enroll", "ann", *finger(2)[:3])
    assert "-f" in cli("export", "--user", "ann", "-o", "b.fmr").err


def test_places_angles_and_types_agree_with_nbis(shared):
    nbis = pytest.importorskip("nbis")
    settings = nbis.NbisExtractorSettings(
        min_quality=0.0, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=500
    )
    turns, same_type = [], []
    for path in shared("data/fvc2002-db1").glob("*_1.png"):
        ours = read(fpedge.minutiae_record([fpedge.extract(path)]), "iso")[1][0]["minutiae"]
        for theirs in nbis.new_nbis_extractor(settings).extract_minutiae(path.read_bytes()).get():
            for kind, x, y, angle, _ in ours:
                if np.hypot(x - theirs.x(), y - theirs.y()) < 6:
                    turns.append(np.radians(angle * 360 / 256 - theirs.angle()))
                    same_type.append(kind in theirs.kind().name)
    assert len(turns) > 200
    assert np.cos(turns).mean() > 0.9
    assert np.mean(same_type) > 0.7
