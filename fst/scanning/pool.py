"""Running jobs on threads, with a progress bar."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from fst.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """The default is a cluster job's own cores, not those of the whole node."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise InputError(f"the number of threads must be at least 1, not {threads}")
    return threads


def with_progress(steps: Iterable[Job], label: str | None, total: int) -> Iterable[Job]:
    """Shows a bar if there is a label and a terminal."""
    if not (label and sys.stderr.isatty()):
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, label, total, console=Console(stderr=True), transient=True)


def map_threaded(
    function: Callable[[Job], Result], jobs: Sequence[Job], threads: int, progress: str | None
) -> Iterator[tuple[Job, Result]]:
    """Jobs start in order, and are yielded as they finish. `progress` is the bar's label."""
    pool = ThreadPoolExecutor(threads)
    try:
        futures = {pool.submit(function, job): job for job in jobs}
        for future in with_progress(as_completed(futures), progress, len(jobs)):
            yield futures.pop(future), future.result()
    finally:
        pool.shutdown(cancel_futures=True)
