"""How far a long job has come. Nothing is shown unless the caller has named a reporter."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import NamedTuple


class Job(NamedTuple):
    title: str
    total: int | None
    heavy: bool  # it takes every core, often for minutes, so even a log file should show it


type Advance = Callable[[int], object]
type Reporter = Callable[[Job], AbstractContextManager[Advance]]


def silent(_job: Job) -> AbstractContextManager[Advance]:
    return nullcontext(lambda _: None)


_reporter: ContextVar[Reporter] = ContextVar("reporter", default=silent)


def progress[Item](
    items: Iterable[Item], title: str, total: int | None = None, heavy: bool = False
) -> Iterator[Item]:
    """Yield the items, and count each as done when the next is asked for."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    with counting(title, total, heavy) as advance:
        for item in items:
            yield item
            advance(1)


def counting(title: str, total: int | None, heavy: bool = False) -> AbstractContextManager[Advance]:
    """For work that is not one loop: the block calls `advance(count)` as it gets that many done."""
    return _reporter.get()(Job(title, total, heavy))


@contextmanager
def reporting_to(reporter: Reporter) -> Iterator[None]:
    """Have `reporter` show the jobs that this thread begins in the block."""
    with _reporter.set(reporter):
        yield
