"""Running jobs on threads, with a progress bar."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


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
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for a long job
