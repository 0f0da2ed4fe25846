"""What reaches the disk, and what happens when it is moved, damaged, tampered with or shared."""

import gc
import shutil
import subprocess
import sys
import weakref

import numpy as np
import pytest

import fpedge
from fakes.doors import sql, usual_location
from fpedge.fingerprints.search import Searcher
from fpedge.store import Location, Record

BOTH = ("store.db", "mirror.db")
LARGEST = "SELECT * FROM sealed ORDER BY length(value) DESC LIMIT 2"


@pytest.fixture
def folder(cli, finger, tmp_path, monkeypatch):
    monkeypatch.setenv("FPEDGE_STORE", str(tmp_path / "store"))
    cli("enroll", "annabelle", *finger(0)[:4])
    cli("enroll", "benedict", *finger(1)[:3])
    return tmp_path / "store"


@pytest.fixture
def key(folder, home):
    return next(home.rglob("keys"))


@pytest.fixture
def admitted(cli, finger):
    def users():
        rows = cli("verify", "--json", "--no-learn", *(finger(n)[4] for n in range(3))).objects
        return [row["user"] for row in rows]

    return users


def disk(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file())


def test_only_ciphertext_and_a_private_key_reach_the_disk(folder, key, finger, tmp_path):
    files = {key, *(folder / name for name in BOTH)}
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == files
    assert all(path.stat().st_mode & 0o077 == 0 for path in (*files, folder))
    data, template = disk(folder), fpedge.extract(finger(0)[0]).to_bytes()
    assert len(data) / len(BOTH) < 115_200 / 2  # no copy has room for half of one image
    for secret in (b"annabelle", b"index", template[30:60], key.read_bytes()[19:83]):
        assert secret not in data


def test_a_copy_of_the_folder_opens(cli, folder, finger, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "a copy?mode=ro#")
    shutil.rmtree(folder)
    assert cli("verify", finger(0)[4]).status == 4
    assert cli("verify", "--store", copy, finger(0)[4]).status == 0
    assert cli("--store", copy, "verify", finger(0)[4]).status == 0
    assert cli("delete", "annabelle", "--store", copy).status == 0


def test_a_deleted_person_leaves_no_bytes_even_in_a_snapshot(cli, folder):
    sealed = [value for _, value in sql(folder, LARGEST)]
    shutil.copytree(folder, folder.parent / "older")
    shutil.move(folder.parent / "older", folder / "snapshots")
    cli("delete", "annabelle")
    data = disk(folder)
    left = [any(blob[n : n + 16] in data for n in range(0, len(blob) - 16, 64)) for blob in sealed]
    assert left == [False, True]


def test_two_stores_of_one_finger_share_nothing_and_sizes_tell_no_finger(cli, finger, tmp_path):
    rows = []
    for name, number in (("ann", 0), ("ann", 0), ("a" * 100, 1)):
        cli("enroll", name, *finger(number)[:4], "--store", store := tmp_path / str(len(rows)))
        rows.append(sql(store, LARGEST)[0])
    (first_id, first), (second_id, second), (_, other) = rows
    assert first_id != second_id
    assert not any(first[n : n + 8] in second for n in range(0, len(first) - 8, 8))
    assert len(first) == len(other)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda key: key.unlink(), "missing"),
        (lambda key: key.write_text('{"keys": []}'), "does not open"),
        (lambda key: key.write_bytes(b"\xffshort"), "not a key"),
        (lambda key: key.chmod(0o644), "chmod 600"),
    ],
)
def test_without_its_key_the_store_is_locked_and_untouched(cli, folder, key, finger, harm, cause):
    before = disk(folder)
    harm(key)
    for outcome in (cli("verify", finger(0)[4]), cli("enroll", "eve", finger(2)[0])):
        assert outcome.status == 4
        assert cause in outcome.err
    assert disk(folder) == before


@pytest.mark.parametrize(
    "change", ["value = substr(value, 2)", "value = ''", "value = 7", "id = id + 99"]
)
def test_a_record_edited_in_both_files_matches_nobody_and_is_named(
    cli, folder, finger, admitted, change
):
    sql(folder, f"UPDATE sealed SET {change} WHERE id = ?", sql(folder, LARGEST)[0][0])
    assert admitted() == [None, "benedict", None]
    assert cli("verify", finger(0)[4]).status == cli("list").status == 4
    assert "'right-index of annabelle' is lost" in cli("doctor").out
    assert cli("delete", "--damaged").status == cli("doctor").status == 0
    assert [cli("verify", finger(n)[4]).status for n in (0, 1)] == [1, 0]


def test_swapped_records_open_nothing(folder, admitted):
    (one, first), (other, second) = sql(folder, LARGEST)
    for row in ((one, second), (other, first)):
        sql(folder, "REPLACE INTO sealed VALUES (?, ?)", *row)
    assert admitted() == [None, None, None]


def test_records_copied_in_or_put_back_are_noticed_and_open_nothing(
    cli, folder, finger, admitted, tmp_path
):
    copy = shutil.copytree(folder, tmp_path / "copy")  # under the very same key
    cli("enroll", "eve", *finger(2)[:4], "--store", copy)
    cli("delete", "annabelle")
    for row in sql(copy, "SELECT * FROM sealed"):
        sql(folder, "INSERT OR IGNORE INTO sealed VALUES (?, ?)", *row)
    assert admitted() == [None, "benedict", None]
    assert "rows added" in cli("list").err
    assert [cli("doctor", *more).status for more in ([], ["--repair"])] == [4, 0]


@pytest.mark.parametrize("name", BOTH)
def test_one_file_rolled_back_or_removed_changes_nothing(cli, folder, admitted, name):
    old = (folder / name).read_bytes()
    cli("delete", "annabelle")
    for harm in (lambda path: path.write_bytes(old), lambda path: path.unlink()):
        harm(folder / name)
        assert admitted() == [None, "benedict", None]
        assert name in cli("doctor").out
        assert cli("doctor", "--repair").status == 0


def test_files_of_two_stores_are_not_mixed(cli, folder, finger, tmp_path):
    cli("enroll", "eve", *finger(2)[:4], "--store", tmp_path / "other")
    shutil.copy(tmp_path / "other" / "mirror.db", folder)
    assert "different stores" in cli("verify", finger(2)[4]).err


def test_no_flipped_byte_costs_anything_or_stops_a_change(tmp_path, finger):
    location, rng = Location.within(tmp_path), np.random.default_rng(0)
    views = [fpedge.extract(path).to_bytes() for path in finger(0)]
    records = [Record(str(n), "left-ring", "", (views[n],) * (1 + n % 3)) for n in range(5)]
    with location.open(write=True) as store:
        for record in records:
            store.write_record(record)
    clean = (location.folder / BOTH[0]).read_bytes()
    structure = [page + n for page in range(0, len(clean), 1024) for n in range(0, 12, 3)]
    for place in [*range(120), *range(928, 1024), *structure, *rng.choice(len(clean), 150)]:
        damaged = bytearray(clean)
        damaged[place] ^= rng.integers(1, 256)
        for name, data in zip(rng.permutation(BOTH), (damaged, clean), strict=True):
            (location.folder / name).write_bytes(data)
        with location.open() as store:
            assert list(store.records(sorted(store.names("finger")))) == records
        with location.open(write=True) as store:
            store.drop("finger", records[0].key)
        with location.open() as store:
            assert list(store.records(sorted(store.names("finger")))) == records[1:]


def test_doctor_names_the_record_of_a_flipped_byte(cli, folder, admitted):
    data = bytearray((folder / "store.db").read_bytes())
    data[data.index(sql(folder, LARGEST)[0][1][-40:])] ^= 1
    (folder / "store.db").write_bytes(data)
    assert admitted() == ["annabelle", "benedict", None]
    outcome = cli("doctor")
    assert outcome.status == 4
    assert "'right-index of annabelle' is damaged in store.db" in outcome.out


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda path: sql(path.parent, "PRAGMA user_version = 5"), "Upgrade fpedge"),
        (lambda path: sql(path.parent, "PRAGMA application_id = 5"), "not an fpedge store"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(b"not a database" * 99), "damaged"),
    ],
)
def test_a_store_that_cannot_be_read_is_left_alone(cli, folder, finger, harm, cause):
    for name in BOTH:
        harm(folder / name)
    before = disk(folder)
    outcome = cli("enroll", "eve", finger(2)[0])
    assert (outcome.status, disk(folder)) == (4, before)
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
    searcher = Searcher.of(Record(str(n), "left-ring", "", (template,)) for n in range(impressions))
    assert impressions * 10 ** (-searcher.threshold / 10) == pytest.approx(1 / 50_000)


def test_a_transaction_is_freed_when_it_ends(cli, request):
    cli("people", "add", "ada")
    gc.disable()
    request.addfinalizer(gc.enable)
    with usual_location().open(write=True) as store:
        store.save_person(store.new_person("ben"))
    ended = weakref.ref(store)
    del store
    assert ended() is None
