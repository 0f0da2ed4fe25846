"""A restore or a repair undoes no later decision, and harms nothing beside its store."""

import shutil
from pathlib import Path

import pytest

from fakes.doors import damage, held_bytes, usual_location
from fpedge.admin.accounts import is_password
from fpedge.store.settings import CERTIFICATE, PASSWORD


@pytest.fixture
def opens(cli, finger):
    cli("schedule", "hours", "daily")
    cli("enroll", "ada", *finger(0)[:3], "--schedule", "hours")
    cli("enroll", "ben", *finger(1)[:3])
    cli("group", "staff", "--every-door")
    cli("people", "set", "ada", "--groups", "staff")
    return lambda n=0: cli("verify", "--no-learn", finger(n)[4]).status == 0


@pytest.fixture(autouse=True)
def trusted_time(clock):
    clock("2027-01-04T10:00")


@pytest.mark.parametrize(
    ("change", "listed"),
    [
        ("delete ada", "had been deleted"),
        ("delete ada -f right-index", "fingers were: none"),
        ("people set ada --suspend", "they are suspended"),
        ("people set ada --until 2999-01-01", "until 2999-01-01"),
        ("people set ada --from 2020-01-01", "from 2020-01-01"),
        ("people set ada --groups none", "in no group"),
        ("people set ada --signal right-index", "right-index for signal"),
        ("schedule hours mon", "The schedule hours was (mon), and is now (daily)"),
        ("group staff --schedule hours", "The group staff was (every door; on schedule hours)"),
    ],
)
def test_whoever_was_narrowed_since_comes_back_suspended(cli, opens, backup, change, listed):
    if change.startswith("group"):
        cli("people", "set", "ada", "--any-hour")
    backup()
    assert cli(*change.split()).status == 0
    before = held_bytes(usual_location())
    foretold = cli("restore", "backup", "--dry-run").out
    assert held_bytes(usual_location()) == before
    done = cli("restore", "backup", "--replace").out
    assert listed in done
    assert done.splitlines()[1:] == foretold.splitlines()[1:]
    assert (opens(), opens(1)) == (False, True)
    cli("people", "set", "ada", "--resume")
    assert opens()


def test_a_finger_that_was_replaced_since_does_not_come_back_into_use(cli, opens, backup, finger):
    backup()
    cli("enroll", "ada", "--replace", *finger(2)[:3])
    cli("restore", "backup", "--replace")
    assert (opens(), opens(2)) == (False, False)


def test_a_store_whose_people_were_all_deleted_is_not_a_blank_card(cli, opens, backup):
    backup()
    cli("delete", "ada"), cli("delete", "ben")
    assert cli("restore", "backup").status == 0
    assert (opens(), opens(1)) == (False, False)


def test_a_later_duress_finger_stays_one(cli, opens, backup):
    backup()
    cli("people", "set", "ada", "--duress", "right-index")
    cli("restore", "backup", "--replace")
    assert (opens(), cli("alarm", "--json").objects[0]["raised"]) == (True, True)


def test_whoever_was_added_since_is_listed_and_can_be_erased(cli, opens, backup, home):
    backup()
    cli("people", "add", "gustav")
    assert cli("restore", "backup", "--replace", "--json").objects[0]["removed"] == ["gustav"]
    assert list(home.rglob("snapshots"))
    cli("people", "erase", "gustav")
    assert not list(home.rglob("snapshots"))
    assert b"gustav" not in held_bytes(usual_location())


def test_no_earlier_password_or_phrase_comes_back(cli, opens, backup, monkeypatch):
    monkeypatch.setenv("FPEDGE_OWNER_PASSWORD", "the old password")
    cli("page", "--lan")
    backup()
    monkeypatch.setenv("FPEDGE_OWNER_PASSWORD", "the new password")
    cli("page", "--password", "--no-lan")
    newer = cli("backup", "other", "--new-phrase", "--json").objects[0]["phrase"]
    assert cli("restore", "backup", "--replace").status == cli("backup", "later").status == 0
    with usual_location().open() as store:
        assert is_password(store.setting(PASSWORD), "the new password")
        assert not store.setting(CERTIFICATE)
    monkeypatch.setenv("FPEDGE_RECOVERY_PHRASE", newer)
    assert cli("restore", "later", "--dry-run").status == 0


def test_the_clock_does_not_go_back(cli, opens, backup, clock):
    cli("people", "set", "ben", "--until", "2027-02-01")
    backup()
    clock("2027-03-01T10:00")
    assert not opens(1)
    clock("1970-01-02T00:00", synchronised=False, reboot=True)
    cli("restore", "backup", "--replace")
    assert not opens(1)


def test_limits_that_a_backup_lacks_are_restored_as_a_suspension(cli, opens, backup, home):
    damage(usual_location(), "person")
    backup()
    shutil.rmtree(home)
    assert "ben is suspended" in cli("restore", "backup").out
    assert (opens(), opens(1), cli("doctor").status) == (False, False, 0)


def test_a_damaged_only_finger_leaves_a_person_who_is_listed(cli, opens):
    cli("people", "set", "ben", "--until", "2999-01-01", "--duress", "right-index")
    damage(usual_location(), "finger")
    assert "right-index of ben" in cli("delete", "--damaged").out
    ben = cli("people", "--json").objects[1]
    assert (ben["fingers"], ben["roles"], bool(ben["until"])) == ([], {}, True)


def test_a_lost_list_of_readers_trusts_no_new_one(cli, opens):
    with usual_location().open(write=True) as store:
        store.put_lost("setting", "paired readers")
    assert "fpedge reader pair" in cli("delete", "--damaged").out


def test_the_doors_settings_are_replaced_only_on_request(cli, opens, backup, home):
    (settings := home / ".config/fpedge/door.toml").write_text('name = "Old"')
    backup()
    settings.write_text('name = "New"')
    for options in (["--store", "trial"], ["--replace"]):
        assert "was left as it is" in cli("restore", "backup", *options).out
        assert "New" in settings.read_text()
    cli("restore", "backup", "--replace", "--settings")
    assert "Old" in settings.read_text()
    assert "New" in Path(f"{settings}.before-restore").read_text()


def test_a_restore_on_a_blank_card_names_the_tokens_that_work_again(cli, backup):
    cli("token", "add", "gym", "--scope", "read")
    backup()
    assert "tokens" not in cli("restore", "backup", "--replace").out
    assert "tokens work again: gym." in cli("restore", "backup", "--store", "blank").out
