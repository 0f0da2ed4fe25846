"""Opening on the top of an image, while the simulated reader holds the rest of it back."""

import math
import queue
from contextlib import closing, contextmanager
from threading import Event, Semaphore
from types import SimpleNamespace

import numpy as np
import pytest

from fakes.doors import Socket, eventually, running_door, usual_location
from fpedge import Template
from fpedge.door.service import Service
from fpedge.door.touch import Touch
from fpedge.fingerprints import early_looks
from fpedge.fingerprints.early_looks import EarlyLooks
from fpedge.store.touches import read_touches
from fpedge_sensors.reader import Capture
from fpedge_sensors.simulators import simulate
from fpedge_sensors.uart import ef01_link, gt_link

ANN, BEN, STRANGER, DURESS = 1, 2, 3, 4
RELAY = '[relay]\ngpio = 23\nactive = "high"\nseconds = 30\n[green]\ngpio = 24\n'
SHARE = 0.45  # of each image, that comes before the rest is held back
MODELS = ["r307", "r503", "gt511"]


@pytest.fixture
def looks(monkeypatch):
    """For each look, the rows that it saw and whether it was the last. None is skipped for time."""
    done, look = queue.SimpleQueue(), Touch._look
    monkeypatch.setattr(early_looks, "ROOM", -math.inf)
    monkeypatch.setattr("fpedge.door.decider.STALE_SECONDS", 60)
    # A look is also skipped while housekeeping reads ahead, and a touch reads for itself anyway.
    monkeypatch.setattr("fpedge.door.decider.Decider.refresh", lambda _: None)

    def noted(touch, top):
        done.put((len(top.raw), last := look(touch, top)))
        return last

    monkeypatch.setattr(Touch, "_look", noted)
    return done


def hold_back(module, looks, meanwhile, spoil=lambda top, rest: (top, rest)):
    """Send the top of the next image, call `meanwhile` once it is judged, and send the rest."""

    def send_image(data):
        del module._send_image
        top, rest = spoil(data[: int(SHARE * len(data))], data[int(SHARE * len(data)) :])
        gaps = ef01_link.GAP_SECONDS, gt_link.GAP_SECONDS
        ef01_link.GAP_SECONDS = gt_link.GAP_SECONDS = 20
        try:
            module.send(top)
            rows, last = 0, False
            while not last and rows < SHARE * module.SIZE[1] - 16:
                rows, last = looks.get(timeout=20)
            meanwhile()
        finally:
            ef01_link.GAP_SECONDS, gt_link.GAP_SECONDS = gaps
            module.send(rest)

    while not looks.empty():
        looks.get()
    module._send_image = send_image


@pytest.fixture
def streaming(looks, monkeypatch):
    """A door whose `stream(image)` says what had happened by the top, and by the end."""
    ended, take_touch = Semaphore(0), Service._take_touch

    def noted(*arguments):
        take_touch(*arguments)
        ended.release()

    monkeypatch.setattr(Service, "_take_touch", noted)

    @contextmanager
    def start(model="r307"):
        socket = Socket(model=model)
        with closing(SimpleNamespace(close=socket.unplug)), running_door(RELAY, [socket]) as door:

            def state():
                events = [e.event for e in door.entries if e.event not in ("fault", "mended")]
                return events, door.service.controller.is_unlocked()

            def stream(image, also=lambda: None, **spoiling):
                seen = []
                door.entries.clear()
                hold_back(socket.module, looks, lambda: seen.append((state(), also())), **spoiling)
                socket.waiting.put(image)
                assert ended.acquire(timeout=40)
                return seen[0][0], state()

            door.stream, door.lock = stream, door.service.controller._outputs.lock
            yield door

    return start


def spliced(top, rest):
    return np.vstack([top[:170], rest[170:]])


def learned():
    with usual_location().open() as store:
        return [view for record in store.records(store.names("finger")) for view in record.learned]


SHUT, OPEN = ([], False), (["opened"], True)


@pytest.mark.parametrize("model", MODELS)
def test_the_top_opens_and_the_whole_frame_is_learned_and_remembered(hand, streaming, model):
    with streaming(model) as door:
        shown = []

        def look_round():
            shown.extend([door.service.message().title, eventually(lambda: door.pin(24).state)])

        assert door.stream(hand(ANN), look_round) == (OPEN, OPEN)
        assert shown == ["Welcome, ann", True]
        identity = door.service.workers[0].identity
    with usual_location().open() as store:
        (touch,) = read_touches(store, identity)
    assert Template.from_bytes(touch.template).size == door.sockets[0].module.SIZE
    assert all(Template.from_bytes(view).size[1] > 190 for view in learned())


def test_a_look_can_only_open(cli, finger, hand, streaming):
    cli("enroll", "ben", *finger(BEN)[:4])
    cli("people", "set", "ben", "--disable")
    with streaming() as door:
        assert door.stream(hand(STRANGER)) == (SHUT, (["unknown"], False))
        assert door.stream(hand(BEN)) == (SHUT, (["denied"], False))
        assert door.stream(spliced(np.full((360, 320), 255, np.uint8), hand(ANN))) == (SHUT, OPEN)


def test_another_person_in_the_rest_locks_again_and_teaches_nothing(cli, finger, hand, streaming):
    cli("enroll", "ben", *finger(BEN)[:4])
    with streaming() as door:
        assert door.stream(spliced(hand(ANN), hand(BEN))) == (OPEN, (["opened", "relocked"], False))
        assert door.service.message().title == "Try again"
    assert not learned()
    (entry,) = cli("log", "--event", "relocked", "--json").objects
    assert (entry["user"], "the whole image shows" in entry["detail"]) == ("ann", True)


def test_locking_again_spares_someone_who_is_leaving(cli, finger, hand, streaming):
    cli("enroll", "ben", *finger(BEN)[:4])
    with streaming() as door:
        frame = spliced(hand(ANN), hand(BEN))
        _, end = door.stream(frame, lambda: door.service.controller.open_once("a test"))
        assert end == (["opened", "opened", "relocked"], True)


def test_an_error_in_judging_the_rest_locks_again(hand, streaming, monkeypatch):
    with streaming() as door:
        monkeypatch.setattr("fpedge.door.access_check.verify", lambda *_: open("gone"))  # noqa: SIM115
        assert door.stream(hand(ANN)) == (OPEN, (["opened", "relocked"], False))


def test_duress_is_raised_once_wherever_it_lies(cli, finger, hand, streaming):
    cli("enroll", "ben", *finger(DURESS)[:4], "--finger", "left-ring", "--role", "duress")
    with streaming() as door:
        raised = (["opened", "duress"], True)
        assert door.stream(hand(DURESS)) == (raised, raised)
        _, end = door.stream(spliced(hand(DURESS), hand(ANN)))
        assert end == (["opened", "duress", "relocked"], False)
        assert door.stream(spliced(hand(ANN), hand(DURESS))) == (OPEN, end)


@pytest.mark.parametrize("contrast", [1, 0.9, 0.3])
def test_a_repeat_or_residue_does_not_open_even_after_a_restart(hand, streaming, contrast):
    touch = hand(ANN)
    with streaming() as door:
        assert door.stream(touch) == (OPEN, OPEN)
    with streaming() as door:
        assert door.stream((255 - contrast * (255 - touch)).astype(np.uint8)) == (SHUT, SHUT)


def test_a_repeat_does_not_open_once_its_minutiae_are_forgotten(hand, streaming, monkeypatch):
    monkeypatch.setattr("fpedge.fingerprints.recent_frames.OWNED", 1)
    touch = hand(ANN)
    with streaming() as door:
        for image in (touch, hand(ANN)):
            door.stream(image)
        door.lock()
        assert door.stream(touch) == (SHUT, SHUT)


def test_residue_that_lost_bytes_have_moved_does_not_open(hand, streaming):
    touch = hand(ANN)
    with streaming("gt511") as door:
        door.stream(touch)
        door.lock()
        door.sockets[0].module.faults.stuck_finger = True
        left = (255 - 0.5 * (255 - touch)).astype(np.uint8)
        lossy = door.stream(left, spoil=lambda top, rest: (top[:9] + top[29:], rest))
        assert lossy == (SHUT, SHUT)


def test_faint_ridges_at_the_top_wait_for_the_bold_ones(hand, streaming):
    left = (255 - 0.12 * (255 - hand(ANN))).astype(np.uint8)
    with streaming() as door:
        top, (_, is_unlocked) = door.stream(spliced(left, hand(STRANGER)))
        assert (top, is_unlocked) == (SHUT, False)


def test_a_paused_reader_does_not_open_early(hand, streaming):
    with streaming() as door:
        for _ in range(5):
            _, (events, _) = door.stream(hand(STRANGER))
        assert events == ["unknown", "paused"]
        assert door.stream(hand(ANN)) == (SHUT, SHUT)


@pytest.mark.parametrize("model", ["r307", "gt511"])
def test_damage_after_an_opening_makes_no_second_event(hand, streaming, model):
    touch = hand(ANN)
    with streaming(model) as door:
        door.sockets[0].module.faults.stuck_finger = model == "gt511"
        assert door.stream(touch, spoil=lambda top, rest: (top, b"?" + rest)) == (OPEN, OPEN)
        door.sockets[0].module.faults.stuck_finger = False
        door.lock()
        assert door.stream((255 - 0.9 * (255 - touch)).astype(np.uint8)) == (SHUT, SHUT)


def test_residue_below_the_rows_that_arrived_does_not_open(hand, streaming):
    touch = hand(ANN)
    with streaming("gt511") as door:
        assert door.stream(touch, spoil=lambda top, rest: (top, rest[:1])) == (OPEN, OPEN)
    with streaming("gt511") as door:
        left = spliced(np.full_like(touch, 255), (255 - 0.35 * (255 - touch)).astype(np.uint8))
        assert door.stream(left) == (SHUT, SHUT)
        assert door.stream(hand(ANN))[1] == OPEN


def test_pictures_that_never_count_as_failures_get_no_more_looks(hand, streaming, looks):
    with streaming("gt511") as door:
        socket, spoiled = door.sockets[0], Event()
        hold_back(socket.module, looks, spoiled.set, lambda top, rest: (top, rest[::-1]))
        socket.module.faults.images = [lambda data: data[::-1]] * 2
        for _ in range(3):
            socket.waiting.put(hand(STRANGER))
        eventually(lambda: spoiled.is_set() and door.problem("reader socket"), 40)
        assert door.stream(hand(ANN)) == (SHUT, OPEN)
        door.lock()
        assert door.stream(hand(ANN)) == (OPEN, OPEN)


@pytest.mark.parametrize(
    ("rest", "results", "status"), [(ANN, ["match"], 0), (BEN, ["match", "retry"], 3)]
)
def test_verify_prints_a_match_at_once_and_exits_by_the_whole_image(
    cli, finger, hand, looks, capsys, rest, results, status
):
    cli("enroll", "ben", *finger(BEN)[:4])
    image, early = hand(ANN), []
    with simulate("r307", [image if rest == ANN else spliced(image, hand(rest))]) as module:
        hold_back(module, looks, lambda: early.append(capsys.readouterr().out))
        outcome = cli("verify", "--reader", module.port, "--json")
    assert '"result": "match"' in early[0]
    assert (["match", *(row["result"] for row in outcome.objects)], outcome.status) == (
        results,
        status,
    )


def test_a_slow_board_skips_looks_and_leaves_the_end_of_the_image_free(monkeypatch):
    now, seen, began, finish = [0.0], [], Semaphore(0), Semaphore(0)
    monkeypatch.setattr(early_looks, "time", SimpleNamespace(monotonic=lambda: now[0]))

    def look(top):
        seen.append(len(top.raw))
        began.release()
        return not finish.acquire(timeout=20)

    looks = EarlyLooks(look, cost=0.1)
    for rows in range(12, 288, 12):  # a second for each hundred
        now[0] = rows / 100
        looks.offer(Capture.of(np.zeros((rows, 8), np.uint8), (500, 500), "optical"), rows / 288)
        if rows in (108, 204):
            finish.release()
        if rows in (48, 108):
            assert began.acquire(timeout=20)
        if rows == 204:
            eventually(lambda: not looks._thread.is_alive())
    looks.stop()
    assert seen == [48, 108]
