"""From touch to decision at simulated serial readers that keep true line timing."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from fpedge.fingerprints.enrol import prepare
from fpedge.fingerprints.recent_frames import RecentFrames
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.search import Searcher
from fpedge.fingerprints.verifier import verify
from fpedge.inference.loading import current_manifest
from fpedge.synthetic.samples import sample_images
from fpedge_sensors import NoFingerError, open_reader
from fpedge_sensors.simulators import simulate

SETUPS = (("r503", 57600), ("r503", 115200), ("r307", 57600), ("r307", 115200), ("gt511", 115200))
FINGERS, TOUCHES, IDLE_SECONDS = 10, 3, 3


def time_readers() -> Iterator[dict[str, Any]]:
    manifest = current_manifest()
    prints = [sample_images(finger, 4 + TOUCHES) for finger in range(FINGERS)]
    enrolments = [{str(n): Sample.read(image) for n, image in enumerate(own[:4])} for own in prints]
    records = [prepare(str(n), "", own, manifest).record for n, own in enumerate(enrolments)]
    searcher = Searcher.of(records)
    for model, baud in SETUPS:
        with (
            simulate(model, prints[2][4:], baud=baud, timed=True) as module,
            open_reader(module.port) as reader,
        ):
            recent = RecentFrames()
            laps = [_touch(reader, recent, searcher) for _ in range(TOUCHES)]
            began = time.thread_time()
            with suppress(NoFingerError):
                reader.capture(IDLE_SECONDS)
            idle = (time.thread_time() - began) / IDLE_SECONDS
        whole, decoding, deciding = np.median(laps, axis=0).tolist()
        yield {
            "reader": model,
            "baud": baud,
            "touch_to_decision_s": whole,
            "after_last_byte_ms": 1000 * decoding,
            "extract_and_search_ms": 1000 * deciding,
            "waiting_core_share": idle,
        }


def _touch(reader: Any, recent: RecentFrames, searcher: Searcher) -> tuple[float, float, float]:
    """Seconds in all; from the last byte to an image; and from that to a verdict."""
    line, arrivals = reader.link.line, []

    def receive(*, until: float) -> bytes:
        data: bytes = type(line).receive(line, until=until)
        arrivals.append(time.perf_counter())
        return data

    line.receive = receive
    began = time.perf_counter()
    capture = reader.capture(10)
    captured = time.perf_counter()
    verify(recent.screen(capture, searcher.manifests), searcher)
    decided, last_byte = time.perf_counter(), arrivals[-1]
    reader.wait_for_lift(10)
    return decided - began, captured - last_byte, decided - captured
