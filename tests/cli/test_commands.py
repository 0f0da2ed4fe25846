"""Enrolling and verifying, as a user types it."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from fpedge.cli.main import COMMANDS


@pytest.fixture
def enrolled(cli, finger):
    assert cli("enroll", "ann", *finger(0)[:4]).status == 0
    assert cli("enroll", "ben", "-f", "left-thumb", *finger(1)[:4]).status == 0


def holders(cli):
    return [(row["user"], row["finger"]) for row in cli("list", "--json").objects]


BOTH = [("ann", "right-index"), ("ben", "left-thumb")]


@pytest.mark.usefixtures("enrolled")
class TestWithTwoPeople:
    def test_each_image_gets_one_result_in_order(self, cli, finger, blank):
        outcome = cli("verify", finger(1)[4], finger(2)[0], blank, "absent.png", "--json")
        assert [(row["result"], row["user"], row["finger"]) for row in outcome.objects] == [
            ("match", "ben", "left-thumb"),
            ("no-match", None, None),
            ("retry", None, None),
            ("retry", None, None),
        ]
        owner, stranger = outcome.objects[:2]
        assert owner["score"] > owner["threshold"] == 56.99 > 50 > stranger["score"]
        assert outcome.objects[2]["hint"]
        assert "absent.png: No such file" in outcome.err

    def test_the_status_is_the_highest(self, cli, finger, blank):
        images = [finger(0)[4], finger(2)[0], blank, "absent.png"]
        assert [cli("verify", *images[n::-1]).status for n in range(4)] == [0, 1, 3, 4]

    def test_verifying_one_person(self, cli, finger):
        assert cli("verify", "--user", "ANN", finger(0)[4]).status == 0
        assert cli("verify", "--user", "ben", finger(0)[4]).status == 1
        assert cli("verify", "--user", "nobody", finger(0)[4]).status == 4
        assert cli("verify", "--user", "", finger(0)[4]).status == 2

    @pytest.mark.parametrize("numbers", [(0, 1), (1, 2), (2, 3)])
    def test_a_frame_with_two_fingers_is_neither_accepted_nor_enrolled(self, cli, finger, numbers):
        Image.fromarray(np.hstack([Image.open(finger(n)[0]) for n in numbers])).save("two.png")
        assert cli("verify", "two.png").status == cli("enroll", "eve", "two.png").status == 3

    def test_a_frame_that_matches_two_people_lets_neither_in(self, cli, finger):
        ann, ben = (np.asarray(Image.open(finger(n)[0])) for n in (0, 1))
        Image.fromarray(np.hstack([ann[:, :160], ben[:, 160:]])).save("halves.png")
        assert cli("verify", "halves.png").status == 3

    def test_a_small_sensors_stray_touch_is_left_out(self, cli, finger):
        for name, path in zip("abcd", [*finger(2)[:3], finger(3)[0]], strict=True):
            Image.open(path).crop((64, 84, 256, 276)).save(f"{name}.png")
        assert cli("enroll", "eve", "a.png", "d.png").status == 4
        (row,) = cli("enroll", "eve", "a.png", "b.png", "c.png", "d.png", "--json").objects
        assert (row["impressions"], row["left_out"]) == (3, ["d.png"])
        assert cli("verify", "d.png").status == 1

    def test_a_finger_that_someone_holds_is_refused(self, cli, finger):
        outcome = cli("enroll", "eve", finger(0)[4])
        assert (outcome.status, holders(cli)) == (4, BOTH)
        assert "right-index of ann" in outcome.err

    @pytest.mark.parametrize("own", [1, 2, 3])
    def test_impressions_of_two_fingers_are_refused(self, cli, finger, own):
        outcome = cli("enroll", "eve", *finger(2)[:own], *finger(3)[: 4 - own])
        assert (outcome.status, holders(cli)) == (4, BOTH)
        assert "not of one finger" in outcome.err

    def test_a_bad_image_is_left_out_where_the_rest_suffice(self, cli, finger, blank):
        Image.fromarray(np.vstack([Image.open(finger(n)[0]) for n in (2, 3, 4)])).save("long.png")
        (row,) = cli("enroll", "eve", *finger(2)[:3], blank, "long.png", "--json").objects
        assert (row["impressions"], row["left_out"]) == (3, [str(blank), "long.png"])
        assert [cli("verify", finger(n)[4]).status for n in (2, 3)] == [0, 1]

    def test_otherwise_it_enrols_nothing(self, cli, finger, blank):
        assert cli("enroll", "eve", finger(2)[0], blank).status == 3
        assert cli("enroll", "eve", *finger(2), "absent.png").status == 4
        assert cli("enroll", "ann", "--replace", blank).status == 3
        assert holders(cli) == BOTH

    def test_a_finger_is_replaced_only_on_request(self, cli, finger):
        assert "--replace" in cli("enroll", "ann", *finger(2)[:4]).err
        assert cli("verify", finger(0)[4]).status == 0
        assert cli("enroll", "ann", "--replace", *finger(2)[:4]).status == 0
        assert [cli("verify", finger(n)[4]).status for n in (0, 2)] == [1, 0]
        assert holders(cli) == BOTH

    def test_deleting(self, cli, finger):
        cli("enroll", "Ann", "-f", "Left Ring", *finger(2)[:4])
        cli("enroll", "ann", "-f", "left-index", *finger(3)[:4])
        assert cli("delete", "ann", "-f", "left-ring").status == 0
        assert holders(cli) == [("ann", "left-index"), *BOTH]
        assert cli("delete", "ANN").status == 0
        assert holders(cli) == BOTH[1:]
        assert cli("verify", finger(0)[4]).status == 1
        assert cli("delete", "ann").status == 4

    def test_a_file_name_cannot_forge_a_line(self, cli, finger):
        forged = shutil.copy(finger(2)[0], "x\ny.png: match  ann\x1b[8m")
        out = cli("verify", forged).out
        assert len(out.splitlines()) == 1
        assert "\x1b" not in out


def test_an_empty_store_matches_nobody_and_reading_creates_nothing(cli, finger, home):
    assert cli("verify", finger(0)[0]).status == 1
    assert cli("list", "--json").out == ""
    assert not list(home.iterdir())


@pytest.mark.parametrize(
    "name", ["Zoë O'Neil", "李雷", "x'); DROP TABLE records;--", "{0} %s", "../x"]
)
def test_names_stay_text(cli, finger, name):
    cli("enroll", name, finger(0)[0])
    assert name in cli("list").out
    assert cli("verify", "--json", "--user", name, finger(0)[0]).objects[0]["user"] == name
    assert cli("delete", name).status == 0


def test_a_name_is_the_same_however_it_is_typed(cli, finger):
    cli("enroll", " Zoe\u0308\u00a0 Li ", finger(0)[0])
    assert cli("delete", "zoë li").status == 0


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["frobnicate"],
        ["verify", "--dpi", "500"],
        ["enroll"],
        ["enroll", "", "a.png"],
        ["enroll", "a\nb", "a.png"],
        ["enroll", "a" * 101, "a.png"],
        ["enroll", "ann", "-f", "toe", "a.png"],
        ["delete"],
        ["list", "--store", ""],
    ],
)
def test_wrong_usage(cli, arguments):
    outcome = cli(*arguments)
    assert outcome.status == 2
    assert "Usage" in outcome.err


@pytest.mark.parametrize("name", COMMANDS)
def test_help_loads_nothing_heavy(name):
    script = f"""
import sys
from fpedge.cli.main import run
sys.exit(run([{name!r}, "--help"]) or "numpy" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_a_closed_pipe_is_a_failure_not_a_verdict(finger):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "fpedge", "verify", finger(0)[0]]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 4
    assert "Traceback" not in done.stderr


def test_the_demo_leaves_nothing_behind(home, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(home))
    done = subprocess.run([sys.executable, "-m", "fpedge", "demo", "--json"], capture_output=True)
    results = [json.loads(line)["result"] for line in done.stdout.splitlines()]
    assert (done.returncode, done.stderr) == (0, b"")
    assert results == ["enrolled"] * 3 + ["match"] * 3 + ["no-match", "retry"]
    assert list(tmp_path.rglob("*")) == [home]


def green_pixels(path):
    return (np.asarray(Image.open(path)) == (0, 170, 70)).all(axis=2).sum()


def test_inspect_draws_one_image_or_the_pairs_of_two(cli, finger, blank, tmp_path):
    assert cli("inspect", finger(0)[0], "--json").objects[0]["minutiae"] > 10
    assert green_pixels("inspect.png") == 0
    assert cli("inspect", *finger(0)[:2], "--json").objects[0]["pairs"] > 5
    assert green_pixels("inspect.png") > 500
    assert cli("inspect", blank, finger(0)[0], "--json").objects[0]["pairs"] == 0
    assert (tmp_path / "inspect.png").stat().st_mode & 0o077 == 0


def test_inspect_never_overwrites_an_image(cli, finger, blank):
    before = blank.read_bytes()
    assert cli("inspect", finger(0)[0], "-o", blank).status == 4
    assert blank.read_bytes() == before
