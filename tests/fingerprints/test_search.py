"""Searching a large store."""

import subprocess
import sys

import pytest

import fpedge
from fakes.doors import add_records, damage, usual_location
from fpedge.bench import galleries
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.search import SURELY_THEIRS, Searcher, best_of, best_scores
from fpedge.recognition import sketch
from fpedge.store import Record
from fpedge.store.engine.vault import Vault


@pytest.fixture(scope="module")
def crowd():
    return [record for number in range(40) for record in galleries._fillers(number)]


@pytest.fixture
def crowded(cli, finger, crowd):
    with usual_location().open(write=True) as store:
        add_records(store, crowd)
    assert cli("enroll", "ann", *finger(0)[:4]).status == 0


@pytest.mark.parametrize("narrowed", [8000, 30])
def test_a_shortlist_finds_what_an_exhaustive_search_does(crowd, finger, monkeypatch, narrowed):
    monkeypatch.setattr(sketch, "NARROWED", narrowed)
    views = [tuple(fpedge.extract(path).to_bytes() for path in finger(n)[:2]) for n in range(6)]
    records = [*crowd, *(Record(str(n), "left-ring", "", own) for n, own in enumerate(views))]
    searcher = Searcher.of(records)
    for number in range(6):
        sample = Sample.read(finger(number)[4])
        found = searcher.candidates(sample)
        every = best_scores(sample.template, records, searcher.manifests[0], SURELY_THEIRS)
        assert len(found) < len(records) / 10
        assert best_of(found).record == records[every.argmax()] == records[len(crowd) + number]
        assert best_of(found).score == pytest.approx(every.max(), abs=0.01)


def test_a_touch_opens_few_records_and_a_change_reads_one_page(cli, crowded, finger, monkeypatch):
    read, plain = [], Vault._read
    monkeypatch.setattr(Vault, "_read", lambda *a, **k: read.append(a[2:4]) or plain(*a, **k))
    assert cli("verify", finger(0)[4]).status == 0
    assert 1 <= len({name for index, name in read if "finger" in index and name}) <= 4
    with usual_location().open() as store:
        searcher = Searcher(store)
    cli("enroll", "ben", *finger(1)[:4])
    read.clear()
    with usual_location().open() as store:
        searcher.follow(store)
        assert len([name for index, name in read if index == "catalogue" and name]) == 1
        assert (
            best_of(searcher.candidates(Sample.read(finger(1)[4]))).record.person
            == store.find_person("ben").key
        )


def test_lost_pages_of_the_catalogue_cost_nobody(cli, crowded, finger):
    damage(usual_location(), "catalogue")
    assert cli("verify", "--no-learn", finger(0)[4]).status == 0
    assert "catalogue" in cli("doctor").out
    assert cli("delete", "--damaged").status == cli("doctor").status == 0
    assert cli("verify", finger(0)[4]).status == 0
    assert len(cli("list", "--json").objects) == 81


def test_listing_loads_no_numerical_library(crowded):
    script = "import sys, fpedge.cli.main as m; sys.exit(m.run(['list']) or 'numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
