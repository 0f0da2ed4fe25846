"""Nobody who is slow, or has walked away, holds up the door or another command."""

import fcntl
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from fakes.doors import eventually, running_door, usual_location
from fpedge.admin.command_socket import service_status
from fpedge.store.backup_file import BackupWriter, open_backup

ANN, BEN = 1, 2
FPEDGE = [sys.executable, "-m", "fpedge"]


@contextmanager
def store_held():
    handle = os.open(usual_location().folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


@pytest.mark.parametrize("command", ["people", "log", "people import roster.csv"])
def test_output_that_nobody_reads_does_not_hold_the_store(cli, command):
    Path("roster.csv").write_text("\n".join(["name", *(f"p{n}" for n in range(1000))]))
    cli("people", "import", "roster.csv")
    with subprocess.Popen([*FPEDGE, "--json", *command.split()], stdout=subprocess.PIPE) as paged:
        paged.stdout.read(1)
        with usual_location().open(write=True, patience=0):
            assert paged.poll() is None
        paged.kill()


def test_a_change_goes_through_while_a_backup_is_written_and_is_in_it(
    cli, hand, backup, monkeypatch
):
    add, changes = BackupWriter.add, [["delete", "gus"], ["people", "set", "ann", "--suspend"]]

    def slow_disk(*arguments):
        if changes:
            subprocess.run([*FPEDGE, *changes.pop()], check=True, capture_output=True)
        add(*arguments)

    cli("people", "add", "gus")
    monkeypatch.setattr("fpedge.admin.backup.BATCH_BYTES", 1)
    monkeypatch.setattr(BackupWriter, "add", slow_disk)
    with open_backup(Path("backup"), backup()) as made:
        people = [listed for index, listed in made.indexes.items() if index.startswith("person")]
        (ann,) = (made.value(position) for listed in people for position in listed.values())
    assert b'"suspensions":["hand"]' in ann


def test_the_door_decides_while_a_writer_holds_the_store(cli, hand):
    with running_door() as door:
        with store_held():
            assert [door.touch(hand(number)) for number in (ANN, BEN)] == ["opened", "unknown"]
        eventually(lambda: "unknown" in cli("log").out)


def test_a_touch_that_took_too_long_is_dropped(hand, monkeypatch):
    monkeypatch.setattr("fpedge.door.decider.STALE_SECONDS", 0)
    with running_door() as door:
        assert door.touch(hand(ANN)) == "retry"


def test_an_unanswered_question_leaves_the_door_in_service_and_times_out(hand):
    ours, theirs = os.openpty()
    command = [*FPEDGE, "enroll", "eve", "--timeout", "3"]
    with running_door() as door:
        with subprocess.Popen(command, stdin=theirs, stderr=subprocess.PIPE) as enrolling:
            assert enrolling.stderr.read(5) == b"Speed"
            assert door.touch(hand(ANN)) == "opened"
            assert b"No answer came" in enrolling.stderr.read()
    assert enrolling.returncode == 3
    os.close(ours), os.close(theirs)


def test_doctor_says_when_a_reader_is_lent(cli, hand):
    with running_door() as door, door.service.borrowed(door.service.workers[0], "eve"):
        assert "it opens nothing" in cli("doctor").out


def test_the_socket_is_a_private_file_of_the_store(hand):
    folder = usual_location().folder
    with running_door():
        assert (folder / "service/socket").is_socket()
        assert (folder / "service").stat().st_mode & 0o077 == 0
        assert service_status(folder)
    assert not service_status(folder)


def test_a_key_that_the_service_would_not_have_is_refused(cli, hand, monkeypatch):
    monkeypatch.setenv("FPEDGE_NEW_PASSPHRASE", "a long enough passphrase")
    with running_door() as door:
        for options in (["--passphrase"], ["--key-file", "other"]):
            assert "Stop it first" in cli("rotate", *options).err
        assert door.touch(hand(ANN)) == "opened"
