"""The lines near given positions in a bgzip file with a tabix or CSI index.

An index only narrows a position down to 16,384 bases, which in CADD is 50,000 lines, and htslib parses them
all for each query. Here the blocks within that range are bisected, and none is unpacked twice. That is 6
times as fast as pysam for variants in exons, and 3 times for scattered ones.
"""

import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from fst.errors import InputError
from fst.io.bgzf import Stretch
from fst.io.hts_index import Index, fitting_index
from fst.io.variants import Places, chromosomes, merged
from fst.jit import kernel

_JOB_BITS = 16 + 21  # a thread takes 2 MB of the file at a time
_BATCH_BYTES = 1 << 25
_BEYOND = 1 << 62
_TAB, _NEWLINE, _RETURN, _HASH, _ZERO = b"\t\n\r#0"


@dataclass(frozen=True)
class Layout:
    """Which bases a line is about. Columns count from 0, and are -1 if absent."""

    start: int
    end: int
    ref: int
    reach: int | None  # how far before a position its line can start, if that is bounded


def find_index(path: Path) -> Index | None:
    beside = next(filter(Path.is_file, (Path(f"{path}{suffix}") for suffix in (".csi", ".tbi"))), None)
    if beside is None:
        return None
    if (index := fitting_index(beside, path)) is None:
        raise InputError(f"{beside} is damaged, or is not the index of {path} as it now is; index it again")
    return index


class TabixFile:
    def __init__(self, path: Path, index: Index) -> None:
        if index.columns is None or len(index.names) != len(index.chunks):
            raise InputError(f"{index.path} is not an index of text; make one with tabix")
        self.path, self._index = path, index.path
        self.chrom_column, self.start_column, self.end_column = index.columns
        self._contigs = list(zip(chromosomes(pd.Series(index.names, dtype="str")), index.chunks, strict=True))

    def lines(self, places: Places, layout: Layout, threads: int) -> Iterator[bytes]:
        """In batches. Every line about one of the places is among them."""
        jobs = [
            (begin, end, positions)
            for name, chunks in self._contigs
            if len(chunks) and (positions := places.by_chrom.get(name)) is not None
            for begin, end in _stretches(chunks, positions, layout.reach)
        ]
        try:
            with self.path.open("rb") as file, ThreadPoolExecutor(threads) as pool:

                def read(job: tuple[int, int, np.ndarray]) -> bytes:
                    return _read_near(Stretch(file.fileno(), *job[:2]), job[2], layout)

                batch = bytearray()
                for text in pool.map(read, jobs):
                    batch += text
                    if len(batch) > _BATCH_BYTES:
                        yield bytes(batch)
                        batch.clear()
                if batch:
                    yield bytes(batch)
        except (OSError, zlib.error) as error:
            raise InputError(f"{self.path} is damaged, or {self._index} is not its index: {error}") from None


def _stretches(chunks: np.ndarray, positions: np.ndarray, reach: int | None) -> Iterator[tuple[int, int]]:
    """Ranges of virtual offsets that hold the lines about these positions."""
    first, last, begin, end = chunks.T
    if reach is None:
        wanted = np.searchsorted(positions, first) < np.searchsorted(positions, last, side="right")
        begins, ends = begin[wanted], end[wanted]
    else:
        # The file is sorted, so its lines follow those of all earlier bins and precede those of later ones.
        earlier, later = np.argsort(last), np.argsort(first)
        after = np.maximum.accumulate(np.append(begin.min(), end[earlier]))
        before = np.minimum.accumulate(np.append(begin[later], end.max())[::-1])[::-1]
        begins = after[np.searchsorted(last[earlier], positions - reach)]
        ends = before[np.searchsorted(first[later], positions, side="right")]
    starts = np.sort(begin)
    cuts = starts[np.diff(starts >> _JOB_BITS, prepend=0) > 0].tolist()
    for low, high in zip(*merged(begins[begins < ends], ends[begins < ends], 1 << 16), strict=True):
        yield from pairwise([low, *cuts[bisect_right(cuts, low) : bisect_left(cuts, high)], high])


def _read_near(stretch: Stretch, positions: np.ndarray, layout: Layout) -> bytes:
    line_start = re.compile(rb"\n(?:[^\t\n]*\t){%d}(\d{1,18})[\t\r\n]" % layout.start)
    ranges: list[list[int]] = []

    def narrow(first: int, stop: int, low: int, high: int) -> None:
        """The lines of these blocks start between `low` and `high`."""
        following = positions.searchsorted(low)
        if following == len(positions) or positions[following] > high + (layout.reach or 0):
            return
        if stop - first > 1 and layout.reach is not None:
            middle = (first + stop) // 2
            match = stretch.search(middle, line_start)
            between = int(match[1]) if match else high
            narrow(first, middle, low, between)
            narrow(middle, stop, between, high)
        elif ranges and ranges[-1][1] == first:
            ranges[-1][1] = stop
        else:
            ranges.append([first, stop])

    narrow(0, len(stretch), 0, _BEYOND)
    texts = (np.frombuffer(stretch.lines(*blocks), np.uint8) for blocks in ranges)
    return b"".join(_lines_near(text, positions, layout.start, layout.end, layout.ref).data for text in texts)


@kernel
def _lines_near(text: np.ndarray, positions: np.ndarray, start: int, end: int, ref: int) -> np.ndarray:
    """The sorted lines that span one of the positions, and those without a number there, to be reported."""
    kept, size, at, following = np.empty(len(text) + 1, np.uint8), 0, 0, -1
    while at < len(text):
        begin, first, last, length, is_clear = at, 0, 0, 1, True
        for column in range(max(start, end, ref) + 1):
            field, number, is_number = at, 0, True
            # An unsigned index needs no check for negative ones. Tabs and line ends are the low bytes.
            while at < len(text) and text[np.uint64(at)] > _RETURN:
                digit = int(text[np.uint64(at)]) - _ZERO
                number, is_number = 10 * number + digit, is_number & (digit >= 0) & (digit <= 9)
                at += 1
            if column == start:
                first, is_clear = number, is_clear and is_number and at > field
            elif column == end:
                last, is_clear = number, is_clear and is_number
            elif column == ref:
                length = at - field
            if at < len(text) and text[np.uint64(at)] == _TAB:
                at += 1
        while at < len(text) and text[np.uint64(at)] != _NEWLINE:
            at += 1
        at += 1
        if is_clear:
            if following < 0:
                following = int(np.searchsorted(positions, first))
            while following < len(positions) and positions[following] < first:
                following += 1
            if following == len(positions):
                break
        is_near = not is_clear or positions[following] <= max(last, first + length - 1)
        if is_near and text[begin] != _HASH:
            for source in range(begin, at - 1):
                kept[size + source - begin] = text[source]
            size += at - begin
            kept[size - 1] = _NEWLINE
    return kept[:size].copy()
