"""Keys from each source, rotation, and bringing a dead card's door back."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fpedge_sensors.memory import Memory


@pytest.fixture
def opens(cli, finger):
    return lambda *more, number=0: cli("verify", "--no-learn", finger(number)[4], *more).status == 0


@pytest.fixture
def ann(cli, finger):
    assert cli("enroll", "Ann", *finger(0)[:4]).status == 0


@pytest.fixture
def phrase(ann, cli, monkeypatch):
    Memory(credentials=[[1, 0xC0FFEE42]]).save()
    words = cli("backup", "door.backup", "--json").objects[0]["phrase"]
    monkeypatch.setenv("FPEDGE_RECOVERY_PHRASE", words)
    return words


def wipe(home):
    shutil.rmtree(home)
    home.mkdir()


def test_rotating_retires_old_copies_and_spares_other_stores(ann, cli, finger, home, opens):
    cli("enroll", "ben", *finger(1)[:4], "--store", "other")
    shutil.copytree(home / ".local/share/fpedge/store", "copy")
    leaked = shutil.copy(home / ".config/fpedge/keys", "leaked")
    assert cli("rotate").status == 0
    assert (opens(), opens("--store", "other", number=1)) == (True, True)
    assert not opens("--store", "copy")
    shutil.copy(leaked, home / ".config/fpedge/keys")
    assert not opens()


def test_rotating_a_copy_spares_the_original(ann, cli, home, opens):
    shutil.copytree(home / ".local/share/fpedge/store", "copy")
    assert cli("rotate", "--store", "copy").status == 0
    assert (opens(), opens("--store", "copy")) == (True, True)


def test_a_passphrase_in_place_of_a_key_file(ann, cli, home, opens, monkeypatch):
    monkeypatch.setenv("FPEDGE_NEW_PASSPHRASE", "short")
    assert "too short" in cli("rotate", "--passphrase").err
    monkeypatch.setenv("FPEDGE_NEW_PASSPHRASE", "crème brûlée at dawn")
    assert cli("rotate", "--passphrase").status == 0
    assert json.loads((home / ".config/fpedge/keys").read_text()) == {"keys": []}
    assert "FPEDGE_PASSPHRASE" in cli("list").err
    monkeypatch.setenv("FPEDGE_PASSPHRASE", "creme brulee at dawn")
    assert "does not open" in cli("list").err
    monkeypatch.setenv("FPEDGE_PASSPHRASE", "cre\u0300me bru\u0302le\u0301e at dawn ")
    assert opens()
    assert cli("rotate", "--no-passphrase").status == 0
    monkeypatch.delenv("FPEDGE_PASSPHRASE")
    assert opens()


def test_a_new_store_with_a_passphrase_writes_no_key(cli, finger, home, opens, monkeypatch):
    monkeypatch.setenv("FPEDGE_PASSPHRASE", "a long enough passphrase")
    cli("enroll", "ann", *finger(0)[:4])
    assert opens()
    assert not (home / ".config").exists()


def test_a_key_lent_by_systemd(ann, cli, home, opens, monkeypatch):
    Path("lent").mkdir()
    os.chmod(shutil.move(home / ".config/fpedge/keys", "lent/fpedge.keys"), 0o440)
    assert not opens()
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", "lent")
    assert "outside the service" in cli("rotate").err
    assert opens()


@pytest.mark.skipif(
    not shutil.which("systemd-creds") or os.geteuid(), reason="needs systemd-creds, and root"
)
def test_a_key_sealed_by_systemd(ann, cli, opens, tmp_path, monkeypatch):
    monkeypatch.setenv("SYSTEMD_CREDENTIAL_SECRET", str(tmp_path / "host.secret"))
    assert cli("rotate", "--key-file", "keys.cred").status == 0
    assert not opens()
    monkeypatch.setenv("FPEDGE_KEY_FILE", "keys.cred")
    assert opens()
    (tmp_path / "host.secret").unlink()
    assert "cannot decrypt" in cli("list").err


def test_the_phrase_alone_restores_a_blank_device(phrase, cli, finger, home, opens):
    cli("enroll", "ben", "-f", "left-ring", *finger(1)[:4])
    cli("rotate")
    assert cli("backup", "door.backup", "--json").objects[0]["phrase"] is None
    assert b"Ann" not in Path("door.backup").read_bytes()
    listed, proxy = cli("list").out, (cli("proxy", "ann"), Path("proxy.png").read_bytes())[1]
    wipe(home)
    assert "Ann may enter" in cli("restore", "door.backup", "--dry-run").out
    assert not list(home.iterdir())
    people = cli("restore", "door.backup", "--json").objects[0]["people"]
    assert [(one["user"], one["fingers"], one["regained"]) for one in people] == [
        ("Ann", ["right-index"], True),
        ("ben", ["left-ring"], True),
    ]
    assert (opens(), opens(number=1), cli("list").out) == (True, True, listed)
    assert (cli("proxy", "ann").status, Path("proxy.png").read_bytes()) == (0, proxy)
    assert Memory.load().credentials == [[1, 0xC0FFEE42]]
    assert cli("backup", "next.backup", "--json").objects[0]["phrase"] is None


def test_a_store_is_replaced_only_on_request_and_kept_aside(phrase, cli, finger, home, opens):
    cli("delete", "ann")
    cli("enroll", "ben", *finger(1)[:4])
    assert "--replace" in cli("restore", "door.backup").err
    assert "had been deleted" in cli("restore", "door.backup", "--replace").out
    assert (opens(), opens(number=1)) == (False, False)
    cli("people", "set", "ann", "--resume")
    assert opens()
    assert opens("--store", next(home.rglob("before-restore")), number=1)


def test_a_store_whose_key_is_lost_is_replaced(phrase, cli, home, opens):
    (home / ".config/fpedge/keys").unlink()
    assert [cli("restore", "door.backup", *more).status for more in ([], ["--replace"])] == [4, 0]
    assert opens()


@pytest.mark.parametrize(
    "typed",
    [
        lambda words: "\ufeff" + " ".join(words).upper() + "\r\n",
        lambda words: "".join(f"{n}. {word},\n" for n, word in enumerate(words, 1)),
        lambda words: "\u00a0".join(word[:4] for word in words),
    ],
)
def test_a_phrase_as_people_write_it_down(phrase, cli, typed, monkeypatch):
    monkeypatch.delenv("FPEDGE_RECOVERY_PHRASE")
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed(phrase.split())))
    assert cli("restore", "door.backup", "--dry-run").status == 0


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("abandon " * 11, "has 11 words"),
        ("abandon " * 11 + "xyzzy", "word 12"),
        ("abandon " * 12, "wrong word"),
        ("abandon " * 11 + "about", "another phrase"),
    ],
)
def test_a_wrong_phrase_is_explained(phrase, cli, typed, cause):
    Path("phrase.txt").write_text(typed)
    assert cause in cli("restore", "door.backup", "--phrase-file", "phrase.txt").err


def test_a_damaged_backup_restores_nothing(phrase, cli, home):
    wipe(home)
    data, rng = Path("door.backup").read_bytes(), np.random.default_rng(0)
    for place in [*range(56), *rng.choice(len(data), 30), len(data) - 1]:
        flipped = data[:place] + bytes([data[place] ^ 0x80]) + data[place + 1 :]
        for damaged in (flipped, data[:place]):
            Path("damaged").write_bytes(damaged)
            assert cli("restore", "damaged").status == 4
    assert not list(home.iterdir())


def test_a_backup_overwrites_only_a_backup_and_a_new_phrase_retires_the_old(phrase, cli, blank):
    assert "not a backup" in cli("backup", blank).err
    assert cli("backup", "door.backup", "--new-phrase", "--json").objects[0]["phrase"] != phrase
    assert "another phrase" in cli("restore", "door.backup", "--dry-run").err


def test_another_stores_backup_is_not_overwritten(phrase, cli):
    before = Path("door.backup").read_bytes()
    cli("people", "add", "gus", "--store", "other")
    assert "another store" in cli("backup", "door.backup", "--store", "other").err
    assert Path("door.backup").read_bytes() == before


def test_backup_restore_and_rotate_show_their_progress(phrase, cli):
    for command, titles in {
        "backup again": ["backing up"],
        "restore again --replace": ["checking people", "writing the store"],
        "rotate": ["writing the store", "copying the store (MB)"],
    }.items():
        *counts, result = cli(*command.split(), "--json", "--progress").objects
        assert "result" in result
        last = {count["progress"]: count for count in counts}
        assert all(last[title]["done"] == last[title]["total"] > 0 for title in titles)


def test_a_backup_is_restored_from_a_pipe_with_little_held_in_memory(
    phrase, cli, home, opens, monkeypatch
):
    monkeypatch.setattr("fpedge.store.engine.spill.SMALLEST", 1)
    monkeypatch.setattr("fpedge.store.engine.spill.MOST_IN_MEMORY", 0)
    monkeypatch.setattr("fpedge.store.packed.BATCH", 1)
    wipe(home)
    with subprocess.Popen(["cat", "door.backup"], stdout=subprocess.PIPE) as cat:
        assert "Ann may enter" in cli("restore", f"/dev/fd/{cat.stdout.fileno()}").out
    assert opens()


def test_a_backup_that_changes_while_it_is_restored_restores_nothing(phrase, cli, monkeypatch):
    def cut_short(store, label):
        os.truncate("door.backup", 200)

    cli("people", "add", "gus")
    monkeypatch.setattr("fpedge.store.Repository.snapshot", cut_short)  # just before the commit
    assert "Nothing was restored" in cli("restore", "door.backup", "--replace").err
    assert "gus" in cli("people").out
