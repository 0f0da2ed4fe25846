"""What the released fpedge stored still opens the door, and only for its owners."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

import fpedge
from fpedge.synthetic.samples import sample_images

RELEASED = Path(__file__).parent / "data" / "released"
WINDOW = 64, 84, 256, 276


@pytest.fixture
def released_store(tmp_path, monkeypatch):
    shutil.copytree(RELEASED / "store", tmp_path / "store")
    shutil.copy(RELEASED / "keys", tmp_path / "keys").chmod(0o600)
    monkeypatch.setenv("FPEDGE_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("FPEDGE_KEY_FILE", str(tmp_path / "keys"))


@pytest.mark.parametrize(("name", "number"), [("whole", 0), ("small", 1)])
def test_kept_template_bytes_load_and_match_new_templates(finger, name, number):
    data = (RELEASED / f"{name}.template").read_bytes()
    kept, whole = fpedge.Template.from_bytes(data), sample_images(number, 5)[4]
    assert kept.to_bytes() == data
    for new in map(fpedge.extract, (whole, whole[84:276, 64:256])):
        assert new.generation != kept.generation == "cdb689d5b91dc3be"
        assert fpedge.compare(kept, new) == fpedge.compare(new, kept) > 70
    assert fpedge.compare(kept, fpedge.extract(finger(2)[0])) < 40


@pytest.mark.usefixtures("released_store")
def test_owners_get_in_and_their_records_go_on_learning(cli, finger):
    before = cli("list", "--json").objects
    assert [(row["user"], row["impressions"]) for row in before] == [("ann", 4), ("ben", 4)]
    assert before[1]["learned"] > 0
    Image.fromarray(sample_images(1, 13)[12]).crop(WINDOW).save("ben.png")
    for _ in range(2):
        rows = cli("verify", "--json", finger(0)[4], "ben.png", finger(2)[0]).objects
        assert [row["user"] for row in rows] == ["ann", "ben", None]
    assert cli("list", "--json").objects[1]["learned"] == before[1]["learned"] + 1
    assert "already enrolled" in cli("enroll", "eve", finger(0)[4]).err
    assert "carried over" not in cli("doctor").out
    assert cli("log").status == 0
