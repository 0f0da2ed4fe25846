"""From the first byte to the lock, at simulated serial readers that keep true line timing.

Each door is a process of its own, so that it can be slowed while its reader is not.
"""

import multiprocessing
import os
import signal
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, zip_longest
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from fpedge.access.events import Kind
from fpedge.arrays import Grey
from fpedge.bench import galleries
from fpedge.bench.images import write_synthetic
from fpedge.door.attempts import Attempt
from fpedge.door.decider import Decider
from fpedge.door.recorder import Recorder
from fpedge.door.touch import Touch
from fpedge.errors import FpedgeError, InputError
from fpedge.evaluation.conditions import Conditions
from fpedge.evaluation.dataset import image_files
from fpedge.imaging.files import load_scan
from fpedge.inference.loading import current_networks, current_skin
from fpedge.store import Location
from fpedge_sensors import NoFingerError, Reader, open_reader
from fpedge_sensors.simulators import simulate

SETUPS: dict[str, dict[str, int]] = {
    "r503": {"packet_size": 256},
    "r307": {"packet_size": 256},
    "gt511": {},
}
BAUD, IDLE_SECONDS, PATIENCE = 115200, 2, 30
SLICE_SECONDS = 0.0005  # that a slowed door runs for at a time


class _Lap(NamedTuple):
    began: float  # by `time.monotonic`, which all processes share
    arrived: float  # the image was whole, and no look was under way
    answered: float
    person: str | None  # for whom it opened
    relocked: bool


def time_readers(
    folders: Sequence[Path], dpi: float | None, count: int, slowdown: float
) -> Iterator[dict[str, Any]]:
    """Half of each finger's impressions enrol, and `count` of the others touch."""
    for model in SETUPS:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            files = [*chain(*map(image_files, folders or [write_synthetic(scratch / "fingers")]))]
            if not (owners := galleries.owners_in(files, dpi, Conditions(reader=model))):
                raise InputError("no finger enrols. Name each image FINGER_IMPRESSION, as 7_1.png.")
            list(galleries.grow_store(Location.within(scratch), owners, [len(owners)]))
            chosen = _spread(owners, count)
            prints = [load_scan(file, dpi).pixels for _, file in chosen]
            with ThreadPoolExecutor() as pool:
                runs = [
                    pool.submit(_run_door, model, scratch, prints, looks, slowdown)
                    for looks in (True, False)
                ]
            names = [name for name, _ in chosen]
            row = {"reader": model, "baud": BAUD, "fingers": len(owners), "touches": len(chosen)}
            yield row | _compare(names, runs[0].result(), runs[1].result())


def _spread(owners: list[galleries.Owner], count: int) -> list[tuple[str, Path]]:
    """Attempts, taken from each folder in turn, and within it from each finger."""
    folders: dict[Path, list[list[tuple[str, Path]]]] = {}
    for owner in owners:
        own = [(owner.record.person, file) for file in owner.files]
        folders.setdefault(owner.files[0].parent, []).append(own)
    return _in_turn([_in_turn(fingers) for fingers in folders.values()])[:count]


def _in_turn[T](lists: list[list[T]]) -> list[T]:
    return [item for items in zip_longest(*lists) for item in items if item]


class _Run(NamedTuple):
    laps: list[_Lap]
    first_bytes: list[float]
    idle_share: float  # of a core


def _compare(names: list[str], early: _Run, whole: _Run) -> dict[str, Any]:
    def waits(run: _Run) -> Any:
        return np.subtract([lap.answered for lap in run.laps], run.first_bytes)

    def transfers(run: _Run) -> Any:
        return np.subtract([lap.arrived for lap in run.laps], run.first_bytes)

    def accepted(run: _Run) -> int:
        laps = zip(run.laps, names, strict=True)
        return sum(lap.person == name and not lap.relocked for lap, name in laps)

    laps = list(zip(early.laps, names, strict=True))
    waited = np.array([lap.answered > lap.arrived for lap in early.laps])
    differences = (waits(early) - waits(whole))[waited]
    return {
        "first_byte_to_lock_s": float(np.median(waits(early))),
        "first_byte_to_lock_p90_s": float(np.quantile(waits(early), 0.9)),
        "whole_frame_s": float(np.median(waits(whole))),
        "opened_early": int((~waited).sum()),
        # For the others: what looks added before the frame could be judged, and to the answer.
        "most_holdup_s": float((transfers(early) - transfers(whole))[waited].max(initial=0)),
        "answers_differ_s": [float(differences.min(initial=0)), float(differences.max(initial=0))],
        "touch_to_decision_s": float(np.median([lap.answered - lap.began for lap, _ in laps])),
        "accepted": accepted(early),
        "accepted_by_whole_frames": accepted(whole),
        "relocked": sum(lap.relocked for lap, _ in laps),
        "wrong": sum(lap.person not in (None, name) for lap, name in laps),
        "waiting_core_share": early.idle_share,
    }


def _run_door(model: str, folder: Path, prints: list[Grey], looks: bool, slowdown: float) -> _Run:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with simulate(model, prints, baud=BAUD, timed=True, **SETUPS[model]) as module:
        door = context.Process(target=_door, args=(module.port, folder, len(prints), looks, theirs))
        door.start()
        theirs.close()
        try:
            ours.recv()  # it is ready
            while slowdown > 1 and not ours.poll():
                _hold_back(door.pid or 0, slowdown)
            laps, idle_share = ours.recv()
        except EOFError:
            raise FpedgeError(f"the door at the simulated {model} failed. Try again.") from None
        finally:
            door.kill()
            door.join()
    return _Run(laps, module.sent_at, idle_share)


def _hold_back(process: int, slowdown: float) -> None:
    began = time.monotonic()
    time.sleep(SLICE_SECONDS)
    os.kill(process, signal.SIGSTOP)
    time.sleep((slowdown - 1) * (time.monotonic() - began))
    os.kill(process, signal.SIGCONT)


def _door(port: str, folder: Path, count: int, looks: bool, results: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[-looks]])
    cv2.setNumThreads(1)
    location = Location.within(folder)
    decider = Decider(location, Recorder(location), Kind.OPENED, learn=False)
    current_networks(), current_skin()
    with open_reader(f"{port}?baud={BAUD}") as reader:
        results.send(None)
        laps = [_lap(reader, decider, looks) for _ in range(count)]
        began = time.thread_time()
        with suppress(NoFingerError):
            reader.capture(IDLE_SECONDS)
        results.send((laps, (time.thread_time() - began) / IDLE_SECONDS))


def _lap(reader: Reader, decider: Decider, looks: bool) -> _Lap:
    began, answers = time.monotonic(), list[tuple[float, Attempt]]()

    def note(attempt: Attempt | None) -> None:
        if attempt:
            answers.append((time.monotonic(), attempt))

    if looks:
        touch = Touch(reader, decider, "bench", note)
        touch.wait(PATIENCE, lambda _: None)
        arrived = time.monotonic()
        note(touch.decide())
    else:
        capture = reader.capture(PATIENCE)
        arrived = time.monotonic()
        note(decider.touch(capture, reader.info.identity, "bench"))
    reader.wait_for_lift(PATIENCE)
    answered, first = answers[0]
    return _Lap(
        began, arrived, answered, first.person.name if first.person else None, len(answers) > 1
    )
