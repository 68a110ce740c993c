"""Working through a stream of blocks on several threads, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from threadpoolctl import threadpool_limits

from fst.options.work import thread_count

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    pool: ThreadPoolExecutor
    count: int

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Results come in the jobs' order, so that sums do not depend on the number of threads."""
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(self.pool.submit(function, job))
            if len(running) > self.count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


@contextmanager
def workers(threads: int | None) -> Iterator[Workers]:
    """Each thread holds a block, so the default stops at 8 of the available cores."""
    threads = min(thread_count(None), 8) if threads is None else thread_count(threads)
    pool = ThreadPoolExecutor(threads)
    try:
        with threadpool_limits(1):
            yield Workers(pool, threads)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # so that Ctrl-C leaves time to remove a draft
