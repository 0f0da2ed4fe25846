"""Spread work over every core, and report its progress."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from threading import Thread
from types import SimpleNamespace
from typing import Any

import cv2

from fpedge.system.progress import progress

LARGEST_CHUNK = 16

_process = SimpleNamespace(may_fork=True, job=None)


def forbid_forking() -> None:
    """For a process whose networks use a GPU or threads, which a child would not have."""
    _process.may_fork = False


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def on_every_core[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], title: str
) -> list[Result]:
    return list(as_they_come(work, items, title))


def as_they_come[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], title: str | None
) -> Iterator[Result]:
    """In order. `work` runs in forked processes, so only what it returns comes back.

    With no `title`, the caller reports the progress.
    """
    cv2.setNumThreads(1)  # a child would wait for ever on threads that it does not inherit
    workers = max(min(core_count(), len(items)), 1)
    job = partial(_do, work, items)
    pool: Executor = ThreadPoolExecutor(workers)
    if _process.may_fork and workers > 1:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _adopt, (job,))
        job = partial(_do_adopted)
    chunk = min(len(items) // (8 * workers) + 1, LARGEST_CHUNK)
    try:
        results = pool.map(job, range(len(items)), chunksize=chunk)
        yield from progress(results, title, len(items), heavy=True) if title else results
    finally:
        pool.shutdown(cancel_futures=True)


def _do[Item, Result](work: Callable[[Item], Result], items: Sequence[Item], number: int) -> Result:
    return work(items[number])


def _adopt(job: Callable[[int], Any]) -> None:
    """A fork hands over closures and loaded networks, which could not be pickled."""
    _process.job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()


def _do_adopted(number: int) -> Any:
    return _process.job(number)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
