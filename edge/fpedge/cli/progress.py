"""Shows a command's progress: as a bar on a terminal, or as JSON lines on request."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from fpedge.cli.output import Output
from fpedge.system.progress import Advance, Job, silent

LINE_SECONDS = 0.2  # between two JSON lines of one job
BAR_DELAY = 0.5  # seconds; a job that is over by then shows no bar


def show_progress(out: Output, job: Job) -> AbstractContextManager[Advance]:
    if out.with_progress and out.as_json:
        return _lines(out, job.title, job.total)
    if out.with_progress or job.heavy or (sys.stderr.isatty() and job.total != 1):
        return _bar(out, job)
    return silent(job)


@contextmanager
def _lines(out: Output, title: str, total: int | None) -> Iterator[Advance]:
    """The first and the last count are always printed."""
    done, printed, printed_at = 0, 0, 0.0

    def print_count() -> None:
        nonlocal printed, printed_at
        printed, printed_at = done, time.monotonic()
        out.result({"progress": title, "done": done, "total": total})

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if done == total or time.monotonic() - printed_at >= LINE_SECONDS:
            print_count()

    print_count()
    yield advance
    if printed != done:
        print_count()


@contextmanager
def _bar(out: Output, job: Job) -> Iterator[Advance]:
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # or it would start a thread, and jobs fork
    write = out.write

    def write_over_bar(text: str, to_errors: bool) -> None:
        if sys.stderr.isatty():
            bar.clear()
        write(text, to_errors)

    delay = 0 if job.heavy else BAR_DELAY
    with tqdm(desc=job.title, total=job.total, leave=False, miniters=1, delay=delay) as bar:
        out.write = write_over_bar
        try:
            yield bar.update
        finally:
            out.write = write
