"""What reaches the disk, and what happens when it is moved, damaged or shared."""

import base64
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import fpedge
from fpedge.inference.loading import current_manifest
from fpedge.store import Record
from fpedge.workflows.roll import Roll


@pytest.fixture
def database(cli, finger, tmp_path, monkeypatch):
    monkeypatch.setenv("FPEDGE_STORE", str(tmp_path / "store"))
    cli("enroll", "annabelle", *finger(0)[:4])
    cli("enroll", "benedict", *finger(1)[:4])
    return tmp_path / "store" / "store.db"


@pytest.fixture
def key(database, home):
    return next(home.rglob("store.key"))


def sql(database, statement, *values):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def test_only_ciphertext_and_a_private_key_reach_the_disk(database, key, finger, tmp_path):
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {database, key}
    for path in (database, database.parent, key):
        assert path.stat().st_mode & 0o077 == 0
    data, template = database.read_bytes(), fpedge.extract(finger(0)[0]).to_bytes()
    assert len(data) < 48_000  # eight templates; one image alone is 115,200 pixels
    for secret in (b"annabelle", b"index", template[30:60], base64.b64encode(template[30:60])):
        assert secret not in data
    assert key.read_bytes() not in data


def test_a_copy_of_the_folder_opens(cli, database, finger, tmp_path):
    copy = shutil.copytree(database.parent, tmp_path / "a copy?mode=ro#")
    shutil.rmtree(database.parent)
    assert cli("verify", finger(0)[4]).status == 1
    assert cli("verify", "--store", copy, finger(0)[4]).status == 0
    assert cli("--store", copy, "verify", finger(0)[4]).status == 0


def test_a_deleted_record_leaves_no_bytes(cli, database):
    sealed = [row[0] for row in sql(database, "SELECT sealed FROM records")]
    cli("delete", "annabelle")
    data = database.read_bytes()
    traces = [
        any(blob[n : n + 16] in data for n in range(0, len(blob) - 16, 64)) for blob in sealed
    ]
    assert sorted(traces) == [False, True]


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda key: key.unlink(), "missing"),
        (lambda key: key.write_bytes(bytes(32)), "does not open"),
        (lambda key: key.write_bytes(b"short"), "not a key"),
        (lambda key: key.chmod(0o644), "chmod 600"),
    ],
)
def test_without_its_key_the_store_is_locked_and_untouched(cli, database, key, finger, harm, cause):
    before = database.read_bytes()
    harm(key)
    for outcome in (cli("verify", finger(0)[4]), cli("enroll", "eve", finger(2)[0])):
        assert outcome.status == 4
        assert cause in outcome.err
    assert database.read_bytes() == before


@pytest.mark.parametrize(
    "change", ["sealed = substr(sealed, 2)", "sealed = ''", "sealed = 7", "id = id + 1"]
)
def test_a_tampered_record_matches_nobody_and_spares_the_rest(cli, database, finger, change):
    sql(database, f"UPDATE records SET {change} WHERE id = (SELECT min(id) FROM records)")
    assert sorted(cli("verify", finger(n)[4]).status for n in (0, 1)) == [0, 4]
    assert "delete --damaged" in cli("list").err
    assert cli("delete", "--damaged").status == 0
    assert sorted(cli("verify", finger(n)[4]).status for n in (0, 1)) == [0, 1]


def test_a_record_from_another_store_is_not_accepted(cli, database, finger, tmp_path):
    cli("enroll", "eve", *finger(2)[:4], "--store", tmp_path / "other")
    (row,) = sql(tmp_path / "other" / "store.db", "SELECT * FROM records")
    sql(database, "INSERT INTO records VALUES (?, ?)", *row)
    assert cli("verify", finger(2)[4]).status == 4


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda path: sql(path, "PRAGMA user_version = 2"), "Upgrade fpedge"),
        (lambda path: sql(path, "PRAGMA application_id = 5"), "not an fpedge store"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
        (lambda path: path.write_bytes(b"not a database" * 99), "damaged"),
    ],
)
def test_a_store_that_cannot_be_read_is_left_alone(cli, database, finger, harm, cause):
    harm(database)
    before = database.read_bytes()
    outcome = cli("enroll", "eve", finger(2)[0])
    assert (outcome.status, database.read_bytes()) == (4, before)
    assert cause in outcome.err


def test_simultaneous_first_enrolments_share_one_key_and_claim_a_finger_once(cli, finger):
    enrolments = [
        subprocess.Popen([sys.executable, "-m", "fpedge", "enroll", name, *finger(number)[:3]])
        for name, number in (("ann", 0), ("eve", 0), ("ben", 1), ("cat", 2))
    ]
    assert sorted(enrolment.wait() for enrolment in enrolments) == [0, 0, 0, 4]
    assert cli("verify", *(finger(number)[4] for number in range(3))).status == 0


@pytest.mark.parametrize("impressions", [1, 10, 400])
def test_the_threshold_keeps_the_odds_for_the_whole_store(finger, impressions):
    template = fpedge.extract(finger(0)[0]).to_bytes()
    roll = Roll([Record("ann", "left-ring", "", (template,))] * impressions, current_manifest())
    assert impressions * 10 ** (-roll.threshold / 10) == pytest.approx(1 / 50_000)
