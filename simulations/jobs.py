"""Running a simulation's jobs on threads, so that a stopped run can continue where it was."""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from fst import __version__
from fst.options.work import thread_count
from fst.scanning.journal import open_journal
from fst.scanning.pool import map_threaded

Rows = list[list[Any]]


def run_jobs(
    function: Callable[[int], Rows],
    count: int,
    settings: dict[str, Any],
    path: Path | None,
    threads: int | None,
    label: str,
) -> Rows:
    """The rows of jobs 0 to count - 1, in order. Each job must seed its own draws.

    `path` is the journal's. The caller removes it, once the outputs are written.
    """
    identity = {
        f"the {name}": json.dumps(value)
        for name, value in {"version of fst": __version__, **settings}.items()
    }
    with (
        open_journal(path, identity, resume=True, restart="delete the file", keep=True) as journal,
        threadpool_limits(1, "blas"),
    ):
        if finished := journal.finished():
            logging.getLogger("fst").info(f"Continuing: {len(finished):,} of {count:,} parts are done.")
        waiting = [job for job in range(count) if job not in finished]
        for job, rows in map_threaded(function, waiting, thread_count(threads), label):
            journal.add(job, json.dumps(rows).encode())
        journal.save()
        return [row for outcome in journal.outcomes() for row in json.loads(outcome)]
