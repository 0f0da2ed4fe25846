"""What the released fpedge stored still opens the door, and only for its owners."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

import fpedge
from fakes.doors import sql, usual_location
from fakes.released import differences
from fakes.sites import Member
from fpedge.admin.accounts import is_password
from fpedge.store.engine.vault import Vault
from fpedge.store.settings import CERTIFICATE, PASSWORD
from fpedge.synthetic.samples import sample_images
from fpedge_sensors.simulators import simulate

pytestmark = pytest.mark.usefixtures("released_stores")

WINDOW = 64, 84, 256, 276
HOME = "home/store"
DOTLESS = "Ayd\u0131n"


@pytest.fixture(autouse=True)
def monday_morning(clock, monkeypatch):
    clock("2027-01-11T10:00")
    monkeypatch.setenv("FPEDGE_STORE", HOME)


@pytest.fixture
def changed(cli):
    def parts(store=HOME, now_in=None):
        def command(name):
            return cli("--store", now_in or store, "--json", name).objects

        return differences(store, usual_location(now_in or store), command)

    return parts


@pytest.fixture
def admitted(cli, finger):
    def users():
        rows = cli("verify", "--json", "--no-learn", *(finger(n)[4] for n in range(9))).objects
        return [row["user"] for row in rows]

    return users


@pytest.fixture
def phrase(monkeypatch):
    monkeypatch.setenv("FPEDGE_RECOVERY_PHRASE", Path("home/phrase").read_text())


EVERYONE = ["Ann", "ben", None, "Ann", DOTLESS, "AYDIN", None, None, "dora"]


def version(store):
    return sql(Path(store), "PRAGMA user_version")[0][0]


@pytest.mark.parametrize(("name", "number"), [("whole", 0), ("small", 1)])
def test_kept_template_bytes_load_and_match_new_templates(finger, name, number):
    data = Path(f"{name}.template").read_bytes()
    kept, whole = fpedge.Template.from_bytes(data), sample_images(number, 5)[4]
    assert kept.to_bytes() == data
    for new in map(fpedge.extract, (whole, whole[84:276, 64:256])):
        assert new.generation != kept.generation == "cdb689d5b91dc3be"
        assert fpedge.compare(kept, new) == fpedge.compare(new, kept) > 70
    assert fpedge.compare(kept, fpedge.extract(finger(2)[0])) < 40


@pytest.mark.parametrize("store", [HOME, "site/desk", "site/front", "site/back"])
def test_nothing_is_lost_or_changed(cli, changed, store, monkeypatch):
    monkeypatch.setattr("fpedge.cli.location.catch_up", lambda _: None)  # its broker is long gone
    assert changed(store) == []
    assert cli("doctor", "--repair", "--store", store).status == 0
    assert (version(store), changed(store)) == (4, [])


def test_reading_alone_leaves_the_released_format(cli):
    assert cli("people", "--store", "site/front").status == 0
    assert version("site/front") == 3


def test_owners_get_in_and_their_records_go_on_learning(cli, admitted, finger):
    def learned():
        return {row["user"]: row["learned"] for row in cli("list", "--json").objects}["ben"]

    assert admitted() == EVERYONE
    assert cli("alarm", "--json").objects[0]["alarm"]["finger"] == "left-ring"
    Image.fromarray(sample_images(1, 13)[12]).crop(WINDOW).save("ben.png")
    before = learned()
    assert cli("verify", "ben.png", "ben.png").status == 0
    assert learned() == before + 1
    assert "already enrolled" in cli("enroll", "eve", "--groups", "none", finger(0)[4]).err


def test_settings_readers_and_remembered_touches_come_along(cli, home):
    last = sample_images(0, 6)[5]
    for model, status in (("r307", 3), ("r503", 4)):  # a repeated frame; a swapped reader
        with simulate(model, [last]) as module:
            assert cli("verify", "--reader", module.port).status == status
    with usual_location(HOME).open() as store:
        assert is_password(store.setting(PASSWORD), "correct horse")
        assert store.setting(CERTIFICATE)
    assert "Home" in (home / ".config/fpedge/door.toml").read_text()


def test_two_people_whose_names_now_fold_alike_stay_two(cli, admitted):
    assert "2 people are called" in cli("people").err
    assert cli("people", "set", DOTLESS, "--suspend").status == 0
    assert admitted()[4:6] == [None, "AYDIN"]
    assert [row["event"] for row in cli("log", "--json", "--user", "AYDIN", "-n", 1).objects] == [
        "verified"
    ]


def test_members_that_migrate_apart_give_a_person_one_key():
    keys = {Member(f"site/{name}").person("ann").key for name in ("desk", "front", "back")}
    assert len(keys) == 1


def test_the_released_backup_restores_on_a_blank_card(cli, phrase, changed, admitted):
    shutil.rmtree(HOME)
    assert cli("restore", "home/backup").status == 0
    assert changed() == ["log"]  # which lacks the entry about the backup itself
    assert len(cli("log", "--json", "--event", "unknown").objects) == 111
    assert admitted() == EVERYONE


def test_the_released_backup_undoes_nothing_since_the_upgrade(cli, phrase, admitted):
    cli("people", "set", "ben", "--suspend"), cli("delete", "dora")
    assert cli("restore", "home/backup", "--replace").status == 0
    assert admitted() == ["Ann", None, *EVERYONE[2:-1], None]


def test_the_released_phrase_opens_later_backups_and_the_old_file_is_kept(cli, phrase):
    before = Path("home/backup").read_bytes()
    assert cli("backup", "home/backup").status == 0
    assert cli("restore", "home/backup", "--dry-run").status == 0
    assert Path("home/backup.before-upgrade").read_bytes() == before


@pytest.mark.parametrize(("kind", "name"), [("person", "cleo"), ("finger", "right-index of ann")])
def test_what_was_damaged_before_the_upgrade_still_refuses(cli, admitted, kind, name, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("fpedge.store.migrations.migrate_store", lambda _: None)
        row = usual_location(HOME).read(lambda store: Vault.version(store, kind, name))
    sql(Path(HOME), "UPDATE sealed SET value = '' WHERE id = ?", row)
    expected = [None if kind == "finger" else "Ann", *EVERYONE[1:]]
    assert (admitted(), version(HOME), cli("doctor").status) == (expected, 4, 4)
    assert cli("delete", "--damaged").status == cli("doctor").status == 0
    assert admitted() == expected


def test_the_release_opens_the_snapshot_and_refuses_the_new_format(cli, release, finger):
    cli("people", "add", "gus")
    (old := Member(HOME)).environment = release.environment
    assert "Upgrade fpedge" in old.run("people", status=4)[0]["error"]
    for file in Path(HOME, "snapshots/before-format-4").iterdir():
        shutil.copy(file, HOME)
    assert old.run("verify", finger(0)[4])[0]["user"] == "Ann"


@pytest.mark.parametrize(("mode", "times"), [("kill", 30), ("fill", 8)])
def test_a_migration_that_is_stopped_changes_all_or_nothing(trial, mode, times):
    tally = trial("torment", f"migration-{mode}", times)
    assert tally["stopped at [3, 3]"] > 0
    assert mode == "fill" or tally["stopped at [4, 4]"] > 0
