"""Running a simulation's jobs on threads, so that a stopped run can continue where it was."""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from fst import __version__
from fst.errors import InputError
from fst.options.work import thread_count
from fst.scanning.pool import map_threaded

Rows = list[list[Any]]
PROGRESS_SUFFIX = ".progress.jsonl"


def run_jobs(
    function: Callable[[int], Rows],
    count: int,
    settings: dict[str, Any],
    path: Path | None,
    threads: int | None,
    label: str,
) -> Rows:
    """The rows of jobs 0 to count - 1, in order. Each job must seed its own draws.

    `path` gets a line of settings and then a line per finished job. The caller removes it at the end.
    """
    header = json.dumps({"version": __version__, **settings}) + "\n"
    done = _finished(path, header) if path else {}
    if done:
        logging.getLogger("fst").info(f"Continuing: {len(done):,} of {count:,} parts are done.")
    waiting = [job for job in range(count) if job not in done]
    with threadpool_limits(1, "blas"):
        for job, rows in map_threaded(function, waiting, thread_count(threads), label):
            done[job] = rows
            if path:
                with path.open("a") as file:
                    file.write(json.dumps([job, rows]) + "\n")
    return [row for job in range(count) for row in done[job]]


def _finished(path: Path, header: str) -> dict[int, Rows]:
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    whole = [line for line in lines if line.endswith("\n")]  # a kill can cut the last line short
    if not whole:
        path.write_text(header)
        return {}
    if whole[0] != header:
        raise InputError(
            f"{path} is from an unfinished run with other inputs or options; remove it to start anew"
        )
    with path.open("r+b") as file:
        file.truncate(sum(map(len, whole)))
    return dict(map(json.loads, whole[1:]))
