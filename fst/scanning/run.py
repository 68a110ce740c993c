"""What `test`, `summarize` and `meta` have in common: outputs, the log, and getting jobs done."""

import glob
import platform
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from os import PathLike
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pgenlib
import pyarrow
import scipy

from fst import __version__
from fst.errors import InputError
from fst.io.output import check_writable, output_paths
from fst.options.group import Group
from fst.options.work import WorkOptions, thread_count
from fst.prefixes import refuse_other_commands
from fst.scanning.fingerprint import Fingerprint
from fst.scanning.journal import JOURNAL_SUFFIX, open_journal
from fst.scanning.merging import add_receipt
from fst.scanning.pool import Job, map_threaded
from fst.scanning.record import Record

_OVERHEAD = 50  # of a job, in variants
_LARGE = 3  # times the mean size


class Run:
    def __init__(
        self,
        command: str,
        groups: Sequence[Group],
        work: WorkOptions,
        out: str | PathLike[str] | None,
        suffixes: Sequence[str],
        progress: bool,
    ) -> None:
        """`groups` are the options that results depend on. The last suffix is that of the main output."""
        self._started, self._groups, self._work, self._progress = time.perf_counter(), groups, work, progress
        self.record, self.threads, self.outputs = Record(), thread_count(work.threads), dict[str, Path]()
        self._journal: Path | None = None
        self._inputs: list[Path] = []
        self._merged = output_paths(out, *suffixes) if out is not None and work.chunk else []
        if out is not None:
            *paths, self._journal = output_paths(f"{out}{work.chunk_suffix()}", *suffixes, JOURNAL_SUFFIX)
            self.outputs = dict(zip(suffixes, paths, strict=True))
        libraries = (f"{m.__name__} {m.__version__}" for m in (np, scipy, numba, pd, pyarrow, pgenlib))
        self.record.detail(f"fst {__version__}; Python {platform.python_version()}, {', '.join(libraries)}")
        self.record.detail(f"Command: {command}")
        self.record.detail(f"Options: {'; '.join(_settings(groups))}; threads {self.threads}")
        self.reads([path for group in groups for path in group.paths()])

    def reads(self, paths: Sequence[Path]) -> None:
        """Notes these inputs, and refuses outputs that would replace one."""
        self._inputs += [path for path in paths if path not in self._inputs]
        check_writable([*self.outputs.values(), *self._merged], paths)

    @contextmanager
    def done(
        self,
        function: Callable[[Job], bytes],
        jobs: Sequence[Job],
        sizes: Sequence[int],
        label: str,
        state: str = "",
    ) -> Iterator[tuple[range, Iterator[bytes]]]:
        """This run's share of the jobs, and their outcomes in order. Write the outputs inside the block.

        `state` stands for the phenotypes, which must be the same for a run to be resumed or merged.
        """
        self.record.detail(f"Inputs: {', '.join(map(str, self._inputs))}")
        share, identity = self._share(sizes), {}
        if self._journal:
            fingerprint = Fingerprint.of(self._groups, self._inputs, state, bool(self._work.chunk))
            identity = fingerprint.parts | fingerprint.stamps
            self.record.detail(f"Fingerprint of inputs and options: {fingerprint.digest()}")
        with open_journal(
            self._journal, identity, resume=self._work.resume, restart="give --no-resume"
        ) as journal:
            for path in self.outputs.values():  # a killed run's drafts; the journal's lock makes this safe
                for draft in path.parent.glob(f".{glob.escape(path.name.lstrip('.'))}.*.part"):
                    draft.unlink()
            if finished := journal.finished():
                self.record.info(f"Resuming: {len(finished):,} of {len(share):,} are done.")
            # Large jobs start first, so that no thread finishes alone. The rest keep the files' order.
            large = _LARGE * float(np.mean(sizes))
            waiting = sorted((k for k in share if k not in finished), key=lambda k: -max(sizes[k], large))
            for (number, _), outcome in self._map(
                _Numbered(function), [(k, jobs[k]) for k in waiting], label
            ):
                journal.add(number, outcome)
            journal.save()
            refuse_other_commands(list(self.outputs.values()))  # before an earlier run's page is removed
            yield share, journal.outcomes()
            if self._journal and self._work.chunk:
                add_receipt(self._work.chunk_suffix(), self.outputs, fingerprint)

    def log(self, remark: str = "") -> str:
        self.record.info(f"{remark}Finished in {time.perf_counter() - self._started:.1f} s.")
        return "\n".join(self.record.lines) + "\n"

    def _share(self, sizes: Sequence[int]) -> range:
        """Chunks are runs of jobs with about the same work, and at least one job."""
        (part, parts), costs = self._work.part(), np.cumsum(np.add(sizes, _OVERHEAD))
        if parts > len(sizes):
            raise InputError(f"{len(sizes):,} sets cannot make {parts:,} chunks")
        steps = np.arange(parts + 1)
        ends = costs.searchsorted(steps * costs[-1] / parts + 0.5)
        ends = np.minimum(np.maximum.accumulate(ends - steps), len(sizes) - parts) + steps
        if part > 1:
            self.record.forget_dropped()  # the first chunk lists what all have in common
        return range(ends[part - 1], ends[part])

    def _map(
        self, function: Callable[[Job], bytes], jobs: Sequence[Job], label: str
    ) -> Iterator[tuple[Job, bytes]]:
        progress = label if self._progress else None
        if self._work.scheduler and jobs:
            from fst.scanning.cluster import map_on_cluster

            return map_on_cluster(function, jobs, self._work.scheduler, progress, self.record)
        return map_threaded(function, jobs, self.threads, progress)


class _Numbered:
    def __init__(self, function: Callable[..., bytes]) -> None:
        self._function = function

    def __call__(self, job: tuple[int, object]) -> bytes:
        return self._function(job[1])


def _settings(groups: Sequence[Group]) -> Iterator[str]:
    for group in groups:
        for option in fields(group):
            value = getattr(group, option.name)
            if not option.metadata["spelling"].names_files and value not in (None, []):
                text = ",".join(map(str, value)) if isinstance(value, list) else value
                yield f"{option.name.replace('_', '-')} {text}"
