"""`fpedge bench`."""

import json
import shutil
from pathlib import Path

import pytest

from fpedge.system import board


def test_bench_times_every_stage_and_compares_with_a_saved_run(cli, finger, home):
    Path("people").mkdir()
    for path in (path for number in range(3) for path in finger(number)):
        shutil.copy(path, "people")
    earlier = {"set": "people", "ms": {"extract": {"p50": 1e-6}}}
    Path("before").write_text(json.dumps(earlier) + "\r\n", "utf-16")
    options = "--fingers", 12, "--against", "before", "--save", "run", "--plot", "run.png"
    assert "p50 against saved" in cli("bench", "people", *options).out
    images, *_, largest, cold, machine = map(json.loads, Path("run").read_text().splitlines())
    stages = images["ms"]
    assert {"decode", "quality", "descriptor network", "embedding network"} < stages.keys()
    assert 0 < stages["minutiae network"]["mean"] < stages["extract"]["mean"]
    assert stages["compare"]["p50"] <= stages["compare"]["p95"] <= stages["compare"]["p99"]
    assert 0.3 < images["gmac_an_image"] < 1.5
    assert images["largest_template_bytes"] <= 4096
    assert (largest["fingers"], largest["exhaustive_matches"]) == (12, 9)
    assert largest["lost_to_the_shortlist"] == largest["wrong_matches"] == 0
    assert {"search, owner", "search, stranger", "store", "service ready"} < largest["ms"].keys()
    assert min(largest["service_peak_mb"], cold["verify_peak_mb"], machine["peak_memory_mb"]) > 20
    assert Path("run.png").read_bytes().startswith(b"\x89PNG")
    assert not [*home.rglob("*.db"), *home.rglob("keys")]


@pytest.mark.parametrize("text", ["", "{}", '{"set": "a", "ms": {"b": {"p50": 0}}}', "[" * 9999])
def test_bench_names_a_saved_run_that_is_not_one(cli, text):
    Path("before").write_text(text)
    assert "fpedge bench --save" in cli("bench", "--against", "before").err


def test_a_boards_heat_and_throttling_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(board, "ROOT", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (board.throttlings(), board.temperature(), board.is_throttled()) == (None, None, False)
    (zone := tmp_path / "sys/class/thermal/thermal_zone0").mkdir(parents=True)
    (zone / "temp").write_text("81500\n")
    (tmp_path / "vcgencmd").write_text("#!/bin/sh\necho throttled=0x20002\n")
    (tmp_path / "vcgencmd").chmod(0o755)
    assert (board.throttlings(), board.temperature(), board.is_throttled()) == (2, 81.5, True)
    assert not board.has_browned_out()
