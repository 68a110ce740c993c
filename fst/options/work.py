"""Where the work is done. No result depends on these."""

import os
import re
from dataclasses import dataclass

from fst.errors import InputError
from fst.options.group import Group, flag, value


def thread_count(threads: int | None) -> int:
    """The default is a cluster job's own cores, not those of the whole node."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise InputError(f"the number of threads must be at least 1, not {threads}")
    return threads


@dataclass(frozen=True)
class WorkOptions(Group):
    threads: int | None = value(int, None, "N", "Default: all available cores.")
    scheduler: str | None = value(str, None, "ADDRESS", "Run on this dask scheduler's workers.")
    chunk: str | None = value(str, None, "i/N", "Do part i of N. Then `fst merge PREFIX` joins the parts.")
    resume: bool = flag("Continue a stopped run that had the same prefix, or discard it.", True)

    def check(self) -> None:
        self.part()

    def part(self) -> tuple[int, int]:
        match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", str(self.chunk or "1/1"))
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(f"--chunk takes i/N with i from 1 to N, such as 3/10, not {self.chunk!r}")
        return int(match[1]), int(match[2])

    def chunk_suffix(self) -> str:
        """What a chunk adds to the prefix of its outputs."""
        return ".{}of{}".format(*self.part()) if self.chunk else ""
