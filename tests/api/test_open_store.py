"""Opening a store, enrolling and verifying from images, and what reaches the log."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fpedge
from fakes.doors import damage, eventually, usual_location
from fpedge import testing
from fpedge.store.engine.locking import locked
from fpedge.store.records import FINGER


def events(cli, *options):
    return [entry["event"] for entry in cli("log", "--json", *options).objects]


def test_it_answers_as_the_command_does_and_prints_nothing(cli, touch, blank):
    with fpedge.open_store("trial", create=True, learn=False) as store:
        enrolled = store.enroll("ada", testing.finger(0, 3), "Left Thumb", id="17")
        assert (enrolled.impressions, enrolled.person.fingers) == (3, ("left-thumb",))
        Image.fromarray(touch(0)).save("ada.png")
        Image.fromarray(touch(1)).save("stranger.png")
        answers = [store.verify(image) for image in ("ada.png", "stranger.png", blank)]
    assert [(bool(one), one.id) for one in answers] == [(True, "17"), (False, None), (False, None)]
    printed = cli(
        "verify", "ada.png", "stranger.png", blank, "--no-learn", "--store", "trial", "--json"
    )
    assert printed.err == ""
    for answer, line in zip(answers, printed.objects, strict=True):
        for field in ("result", "user", "finger", "score", "threshold", "quality", "hint"):
            assert getattr(answer, field) == pytest.approx(line[field], abs=0.01)
    assert events(cli, "--store", "trial")[-4:] == ["verified", "unknown"] * 2


def test_it_sees_what_commands_change(store, cli, touch):
    assert store.verify(touch(0))
    cli("people", "set", "ada", "--suspend")
    answer = store.verify(touch(0))
    assert (bool(answer), answer.outcome, answer.user) == (False, "denied", None)
    assert answer.score > answer.threshold
    cli("people", "set", "ada", "--resume")
    cli("people", "rename", "ada", "Ada L")
    assert store.verify(touch(0)).user == "Ada L"
    cli("delete", "Ada L")
    assert store.verify(touch(0)).outcome == "unknown"


def test_one_person_can_be_asked_for(store, touch):
    store.enroll("ben", testing.finger(1, 1)[0])
    assert [bool(store.verify(touch(n), user="ben")) for n in (0, 1)] == [False, True]
    assert store.verify(touch(0))
    for nobody in ("eve", ""):
        with pytest.raises(fpedge.InputError):
            store.verify(touch(0), user=nobody)


def test_a_signal_finger_is_false_and_duress_is_true(store, touch):
    store.people.change("ada", roles={"right-index": "signal"})
    assert not store.verify(touch(0))
    store.people.change("ada", roles={"right-index": "duress"})
    assert store.verify(touch(0)).outcome == "opened"
    assert [entry.event for entry in store.log.search(last=2)] == ["verified", "duress"]


def test_a_refused_enrolment_names_its_cause_and_adds_nobody(store):
    own, blank = testing.finger(1, 2), np.zeros((99, 99), np.uint8)
    for images, cause in [
        (testing.finger(0, 1), "already enrolled, as the right-index of ada"),
        ([own[0], testing.finger(2, 1)[0]], "not of one finger"),
        ([own[0], b"text"], "image 2: the file is empty"),
        (blank, "image 1: No fingerprint"),
        ([], "0 impressions"),
        ([blank] * 17, "1 to 16"),
        (None, "NoneType"),
    ]:
        with pytest.raises(fpedge.FpedgeError, match=cause):
            store.enroll("ben", images)
    assert "ben" not in store.people
    assert store.enroll("ben", np.stack(own)).impressions == 2


def test_threads_share_a_store_and_lose_no_entry(store, cli, touch):
    def work(number, image):
        store.people.add(f"guest {number}")
        return store.verify(image).user

    with ThreadPoolExecutor(4) as pool:
        users = list(pool.map(work, range(8), [touch(n % 2) for n in range(8)]))
    store.close()
    assert users == ["ada", None] * 4
    assert [events(cli).count(kind) for kind in ("added", "verified", "unknown")] == [8, 4, 4]


def test_no_answer_waits_for_a_busy_store_and_its_entry_follows(store, cli, touch):
    with locked(store.folder, write=True):
        assert store.verify(touch(0))
    eventually(lambda: "verified" in events(cli))


def test_a_program_that_never_closes_loses_no_entry(store, cli, touch):
    Image.fromarray(touch(0)).save("ada.png")
    program = """
import atexit, fpedge
store = fpedge.open_store(actor="turnstile")
atexit.register(store.verify, "ada.png")
raise SystemExit(7 if store.verify("ada.png") else 1)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (7, b"", b"")
    assert [entry.where for entry in store.log.search(events="verified")] == ["turnstile"] * 2


def test_a_log_that_cannot_be_written_stops_nobody_but_is_reported(store, touch, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("fpedge.store.engine.mirrored_db.amend", full)
    assert store.verify(touch(0))
    assert "ada" in store.people
    with pytest.raises(fpedge.StoreError, match=r"log could not be written.*No space"):
        store.close()


def test_damage_is_an_error_and_never_a_match(store, touch):
    damage(usual_location(), FINGER)
    with pytest.raises(fpedge.StoreError):
        store.verify(touch(0))


def test_a_store_is_made_only_on_request(home):
    for folder in (None, "misspelt", home):
        with pytest.raises(fpedge.StoreError, match="create=True"):
            fpedge.open_store(folder)
    for folder in ("", 3):
        with pytest.raises(fpedge.InputError, match="not a path"):
            fpedge.open_store(folder, create=True)
    assert (os.listdir(), os.listdir(home)) == (["home"], [])
    fpedge.open_store("new", create=True).close()
    with fpedge.open_store("new") as store:
        os.chdir(home)
        assert store.people.add("ada").name == "ada"
        shutil.rmtree(store.folder)
        with pytest.raises(fpedge.StoreError, match="has gone"):
            store.people.add("ben")


def test_the_environment_names_the_store_and_key_as_for_commands(cli, monkeypatch):
    monkeypatch.setenv("FPEDGE_STORE", "elsewhere")
    monkeypatch.setenv("FPEDGE_KEY_FILE", "own-keys")
    cli("people", "add", "ada")
    with fpedge.open_store() as store:
        assert (store.folder, "ada" in store.people) == (Path("elsewhere").absolute(), True)
    with pytest.raises(fpedge.StoreError, match="key"):
        fpedge.open_store(key_file="other-keys", create=True)


def test_a_passphrase_is_never_prompted_for(keyboard, cli, monkeypatch):
    with fpedge.open_store(create=True, passphrase="a long enough phrase") as store:
        store.people.add("ada")
    with pytest.raises(fpedge.StoreError, match="passphrase="):
        fpedge.open_store()
    monkeypatch.setenv("FPEDGE_PASSPHRASE", "a long enough phrase")
    assert cli("people", "--json").objects[0]["user"] == "ada"


def test_a_closed_store_says_so(store, blank):
    store.close()
    for use in (
        lambda: store.verify(blank),
        lambda: store.enroll("ben", blank),
        lambda: store.enroll_guided("ben"),
        lambda: store.people.delete("ada"),
        lambda: list(store.groups),
        store.verify_touch,
        store.log.search,
        store.sync,
    ):
        with pytest.raises(fpedge.StoreError, match="closed"):
            use()


def test_a_temporary_store_leaves_nothing(home):
    with testing.temporary_store() as store:
        store.people.add("ada")
    assert not store.folder.parent.exists()
    assert os.listdir(home) == []


def test_every_public_name_is_there():
    assert all(getattr(fpedge, name) for name in fpedge.__all__)
    assert not hasattr(fpedge, "open_stor")


def test_a_fork_does_not_log_its_parents_entry_again(store, cli, touch):
    Image.fromarray(touch(0)).save("ada.png")
    program = """
import os, fpedge
with fpedge.open_store() as store:
    assert store.verify("ada.png")
    if child := os.fork():
        os.waitpid(child, 0)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
    assert events(cli).count("verified") == 1
