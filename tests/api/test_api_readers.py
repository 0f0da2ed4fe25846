"""Verifying and enrolling at a reader, from a program."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fpedge
from fakes.doors import Socket, eventually, running_door
from fpedge import testing
from fpedge_sensors import open_reader
from fpedge_sensors.simulators import simulate

KIOSK = Path(__file__).parents[2] / "examples/kiosk.py"


def is_enrolling():
    return any(thread.name == "fpedge enrolment" for thread in threading.enumerate())


def test_a_touch_is_judged_once_and_a_replayed_one_is_refused(store, touch):
    with testing.simulated_reader([image := touch(0), touch(1), image]) as reader:
        answers = [store.verify_touch(reader, timeout=5) for _ in range(3)]
        nobody = store.verify_touch(reader, timeout=0.1)
    assert [answer.outcome for answer in answers] == ["opened", "unknown", "retry"]
    assert (bool(nobody), nobody.result, nobody.outcome) == (False, "retry", "nobody")


def test_failures_pause_the_reader_whoever_is_asked_for_and_after_reopening(store, touch):
    with testing.simulated_reader([*(touch(1) for _ in range(5)), touch(0), touch(0)]) as reader:
        for user in (None, "ada", None, "ada", "ada"):
            assert store.verify_touch(reader, user=user).outcome == "unknown"
        assert store.verify_touch(reader).outcome == "paused"
        store.close()
        with fpedge.open_store() as reopened:
            assert reopened.verify_touch(reader).outcome == "paused"


def test_an_early_match_is_told_at_once_and_then_stands(store, touch):
    told = []
    with testing.simulated_reader([touch(0)], timed=True, baud=115200, speed=2) as reader:
        answer = store.verify_touch(reader, early=told.append)
    assert (told, answer.user) == ([answer], "ada")


def test_a_swapped_reader_is_refused_but_a_simulated_one_is_never_paired(store, touch):
    with simulate("r503", [touch(0)], serial=b"first") as module:
        assert store.verify_touch(module.port)
    with simulate("r503", [touch(0)], serial=b"other") as module, open_reader(module.port) as other:
        with pytest.raises(fpedge.ReaderError, match="swapped"):
            store.verify_touch(other)
    threads = threading.active_count()
    with open_reader("sim:r503") as reader:
        assert store.verify_touch(reader).outcome == "unknown"
    store.close()
    eventually(lambda: threading.active_count() <= threads)
    with pytest.raises(fpedge.ReaderError, match="r307, r503"):
        open_reader("sim:toaster")


def test_it_borrows_the_reader_of_a_service_and_gives_it_back(store, touch):
    with running_door() as door:
        with store.reader() as reader:
            door.sockets[0].waiting.put(image := touch(0))
            assert store.verify_touch(reader)
        assert door.touch(image) == "retry"  # the service knows of that touch
        for step in store.enroll_guided("ben"):
            if step.kind == "waiting":
                assert door.service.enrolling() == "ben"
                break
        eventually(lambda: not door.service.enrolling())
        assert door.touch(touch(0)) == "opened"
    assert [entry.event for entry in store.log.search("ada", last=2)] == ["verified", "opened"]
    assert "ben" not in store.people


def test_the_last_step_of_an_enrolment_has_no_advice_left(store, monkeypatch):
    monkeypatch.setattr("fpedge.quality.assessment.GOOD", 101)
    monkeypatch.setattr("fpedge.quality.assessment._misplacement", lambda _: "Further up.")
    with testing.simulated_reader(testing.finger(1, 1)) as reader:
        *_, judged, done = store.enroll_guided("ben", reader, touches=1, timeout=3)
    assert (judged.hint, done.kind, done.hint) == ("Further up.", "done", None)


def test_guided_enrolment_says_what_to_draw(store, touch):
    blank = np.full((300, 300), 255, np.uint8)
    with testing.simulated_reader([blank, *testing.finger(1, 2)]) as reader:
        steps = list(enrolment := store.enroll_guided("ben", reader, touches=2, until="2999-01-01"))
    kinds = [step.kind for step in steps if step.kind not in ("waiting", "receiving")]
    assert kinds == ["place", "lift", "hint"] * 3 + ["done"]
    fault, first, second = (step for step in steps if step.kind == "hint")
    assert ("No fingerprint" in fault.hint, fault.progress) == (True, 0)
    assert 0 < first.coverage <= second.coverage == steps[-1].coverage
    assert steps[0].message == "Touch the sensor (1 of 2)."
    assert enrolment.enrolled.person.until.year == 2999
    assert store.verify(touch(1)).user == "ben"


@pytest.mark.parametrize("way", ["cancel", "drop", "neglect", "close the store"])
def test_an_enrolment_left_after_its_last_touch_saves_nothing(store, touch, way):
    with testing.simulated_reader([touch(1), touch(0)]) as reader:
        steps = store.enroll_guided("ben", reader, touches=1, timeout=1)
        assert next(step for step in steps if step.kind == "hint").progress == 1
        if way == "drop":
            del steps
        elif way == "neglect":
            eventually(lambda: not is_enrolling())
            with pytest.raises(fpedge.EnrolmentError, match="no step was taken"):
                next(steps)
        else:
            steps.cancel() if way == "cancel" else store.close()
            assert (list(steps), steps.enrolled) == ([], None)
        with fpedge.open_store() as again:
            assert again.verify_touch(reader)
            assert "ben" not in again.people


def test_another_thread_can_cancel_or_close_while_nobody_touches(store):
    with testing.simulated_reader() as reader:
        steps = store.enroll_guided("ben", reader)
        threading.Timer(0.2, steps.cancel).start()
        assert {step.kind for step in steps} <= {"place", "waiting"}
        threading.Timer(0.2, store.close).start()
        with pytest.raises(fpedge.StoreError, match="closed"):
            store.verify_touch(reader, timeout=None)


def test_an_enrolment_is_refused_before_any_touch_or_ends_with_its_error(store):
    with pytest.raises(fpedge.EnrolmentError, match="already has"):
        store.enroll_guided("ada", "no-such-port")
    with pytest.raises(fpedge.ReaderError, match="no such port"):
        list(store.enroll_guided("ben", "no-such-port"))
    with testing.simulated_reader() as reader, pytest.raises(fpedge.NoFingerError):
        list(store.enroll_guided("ben", reader, timeout=0.2))


def test_a_folder_as_a_reader_decodes_as_extract_does(tmp_path):
    (folder := tmp_path / "touches").mkdir()
    deep = testing.finger(0, 1)[0].astype(np.uint16) * 4  # ten bits, as some sensors save
    Image.fromarray(deep).save(folder / "1.png", dpi=(600, 600))
    (folder / "2.png").write_bytes(b"not an image")
    with open_reader(str(folder)) as reader:
        capture = reader.capture()
        assert fpedge.extract(capture.image, capture.dpi) == fpedge.extract(folder / "1.png")
        with pytest.raises(fpedge.ReaderError, match=r"2\.png.*not an image"):
            reader.capture()


def test_the_kiosk_greets_a_member(store, touch):
    assert len(KIOSK.read_text().splitlines()) <= 15
    socket = Socket()
    socket.waiting.put(touch(0)), socket.waiting.put(touch(1))
    command = [sys.executable, KIOSK, socket.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as kiosk:
        lines = [kiosk.stdout.readline() for _ in range(3)]
        kiosk.send_signal(signal.SIGINT)
    socket.unplug()
    assert lines[1:] == [b"Welcome, ada.\n", b"That finger is not known.\n"]
    logged = [(entry.event, entry.where) for entry in store.log.search(last=2)]
    assert logged == [("verified", "kiosk"), ("unknown", "kiosk")]
