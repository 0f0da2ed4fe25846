"""Large stores, folders of people, and the benchmark."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fpedge
from doors import sql, usual_site
from fpedge.bench import galleries
from fpedge.recognition import sketch
from fpedge.store import Record
from fpedge.store.vault import Vault
from fpedge.workflows.roll import SURELY_THEIRS, Roll, best_of, best_scores
from fpedge.workflows.sample import Sample


@pytest.fixture(scope="module")
def crowd():
    return [record for number in range(40) for record in galleries._fillers(number)]


@pytest.fixture
def crowded(cli, finger, crowd):
    with usual_site().open(write=True) as store:
        for record in crowd:
            store.add(record)
    assert cli("enroll", "ann", *finger(0)[:4]).status == 0


@pytest.mark.parametrize("narrowed", [8000, 30])
def test_a_shortlist_finds_what_an_exhaustive_search_does(crowd, finger, monkeypatch, narrowed):
    monkeypatch.setattr(sketch, "NARROWED", narrowed)
    views = [tuple(fpedge.extract(path).to_bytes() for path in finger(n)[:2]) for n in range(6)]
    records = [*crowd, *(Record(str(n), "left-ring", "", own) for n, own in enumerate(views))]
    roll = Roll.of(records)
    for number in range(6):
        sample = Sample.read(finger(number)[4])
        found = roll.search(sample)
        every = best_scores(sample.template, records, roll.manifests[0], SURELY_THEIRS)
        assert len(found) < len(records) / 10
        assert best_of(found).record == records[every.argmax()] == records[len(crowd) + number]
        assert best_of(found).score == pytest.approx(every.max(), abs=0.01)


def test_a_touch_opens_few_records_and_a_change_reads_one_page(cli, crowded, finger, monkeypatch):
    read, plain = [], Vault._read
    monkeypatch.setattr(Vault, "_read", lambda *a, **k: read.append(a[2:4]) or plain(*a, **k))
    assert cli("verify", finger(0)[4]).status == 0
    assert 1 <= len({name for index, name in read if "finger" in index and name}) <= 4
    with usual_site().open() as store:
        roll = Roll(store)
    cli("enroll", "ben", *finger(1)[:4])
    read.clear()
    with usual_site().open() as store:
        roll.follow(store)
        assert len([name for index, name in read if index == "catalogue" and name]) == 1
        assert best_of(roll.search(Sample.read(finger(1)[4]))).record.user == "ben"


def test_lost_pages_of_the_catalogue_cost_nobody(cli, crowded, finger):
    with usual_site().open() as store:
        rows = store.catalogue().values()
    sql(store.folder, f"UPDATE sealed SET value = '' WHERE id IN ({','.join(map(str, rows))})")
    assert cli("verify", "--no-learn", finger(0)[4]).status == 0
    assert "catalogue" in cli("doctor").out
    assert cli("delete", "--damaged").status == cli("doctor").status == 0
    assert cli("verify", finger(0)[4]).status == 0
    assert len(cli("list", "--json").objects) == 81


def test_listing_loads_no_numerical_library(crowded):
    script = "import sys, fpedge.cli.main as m; sys.exit(m.run(['list']) or 'numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def lay_out(files):
    for name, paths in files.items():
        for number, path in enumerate(paths):
            (target := Path("people", name.format(number))).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(path, target)


def test_a_folder_of_people_is_enrolled_and_a_refusal_stops_nobody_else(cli, finger, blank):
    lay_out(
        {
            "Zoë Smith/{}.PNG": finger(0)[:3],
            "Zoë Smith/Left Thumb/{}.png": finger(1)[:3],
            "Zoë Smith/._{}.png": [blank],
            "ben_{}.png": finger(2)[:3],
            "carl/{}.png": [blank],
            "eve/{}.png": finger(2)[3:],
        }
    )
    outcome = cli("enroll", "--folder", "people", "--until", "2999-01-01", "--json")
    assert outcome.status == 4
    assert "done" in outcome.err
    assert [(row["user"], row["finger"], row["result"]) for row in outcome.objects] == [
        ("ben", "right-index", "enrolled"),
        ("Zoë Smith", "right-index", "enrolled"),
        ("Zoë Smith", "left-thumb", "enrolled"),
        ("carl", "right-index", "refused"),
        ("eve", "right-index", "refused"),
    ]
    assert "already enrolled, as the right-index of ben" in outcome.err
    verdicts = cli("verify", "--json", *(finger(n)[4] for n in range(3))).objects
    assert [row["user"] for row in verdicts] == ["Zoë Smith", "Zoë Smith", "ben"]
    assert all(row["until"] for row in cli("people", "--json").objects)


def test_a_folder_that_cannot_be_meant_enrols_nobody(cli, finger):
    Path("people").mkdir()
    assert "holds no images" in cli("enroll", "--folder", "people").err
    lay_out({"ann/{}.png": finger(0)[:2], "ben/old/{}.png": finger(1)[:2]})
    assert "'old' is not a finger" in cli("enroll", "--folder", "people").err
    assert cli("enroll", "ann", "--folder", "people").status == cli("enroll").status == 2
    assert not cli("list", "--json").objects


def test_bench_times_every_stage_and_compares_with_a_saved_run(cli, finger, home):
    lay_out({f"{n}_{{}}.png": finger(n) for n in range(3)})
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
    from fpedge import board

    monkeypatch.setattr(board, "ROOT", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (board.throttlings(), board.temperature(), board.is_throttled()) == (None, None, False)
    (zone := tmp_path / "sys/class/thermal/thermal_zone0").mkdir(parents=True)
    (zone / "temp").write_text("81500\n")
    (tmp_path / "vcgencmd").write_text("#!/bin/sh\necho throttled=0x20002\n")
    (tmp_path / "vcgencmd").chmod(0o755)
    assert (board.throttlings(), board.temperature(), board.is_throttled()) == (2, 81.5, True)
    assert not board.has_browned_out()
