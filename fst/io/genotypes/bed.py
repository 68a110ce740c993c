"""PLINK 1 .bed genotypes: two bits per call, scanned 32 calls at a time for the few that matter.

pgenlib unpacks every call: for rare variants of 100,000 people it takes 45 µs a variant, and this takes 4.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from fst.carriers import Carriers
from fst.errors import InputError
from fst.jit import kernel

_MAGIC = b"\x6c\x1b\x01"
_BLOCK_BYTES = 1 << 19  # stays in the processor's cache between reading and scanning
_PROBES = 256
_LOW_BITS = np.uint64(0x5555555555555555)


class BedReader:
    def __init__(
        self, path: Path, sample_count: int, variants: pd.DataFrame, warn: Callable[[str], None]
    ) -> None:
        self._path, self._sample_count = path.absolute(), sample_count
        self._records = variants.record.to_numpy()
        self._width = (sample_count + 3) // 4
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise InputError(f"{path} is not a variant-major PLINK 1 .bed file")
        record_count = self._records[-1] + 1
        size, expected = path.stat().st_size, len(_MAGIC) + self._width * record_count
        if size != expected:
            raise InputError(
                f"{path} is truncated, or does not belong with its .bim and .fam: it has {size:,} bytes, "
                f"where {record_count:,} variants of {sample_count:,} samples take {expected:,}"
            )
        spare = self._spare_bits()
        fault = (
            f"{path} has calls for more than the {sample_count:,} samples of its .fam; has that lost a line?"
        )
        if len(spare) > 1:
            raise InputError(fault)
        if any(spare):  # all alike, as a program that pads with ones would also leave them
            warn(fault)

    def _spare_bits(self) -> set[int]:
        """Those after the last sample, in some records. The file's size hides up to three lost samples."""
        used, spare = 2 * (self._sample_count % 4 or 4), set()
        with self._path.open("rb", buffering=0) as file:
            for record in self._records[:: len(self._records) // _PROBES + 1].tolist():
                file.seek(len(_MAGIC) + (record + 1) * self._width - 1)
                spare.add(file.read(1)[0] >> used)
        return spare

    def read(self, variants: np.ndarray) -> Carriers:
        records, width = self._records[variants], self._width
        if not len(records):
            return Carriers.join([])
        buffer = np.zeros(max(_BLOCK_BYTES // width, 1) * width + 8, np.uint8)
        starts = np.zeros(len(records) + 1, np.int64)
        counts_alt = np.empty(len(records), bool)
        most = min(len(buffer) // width, len(records)) * self._sample_count
        samples, copies = np.empty(most, np.uint32), np.empty(most, np.float32)
        # Records that follow each other in the file are read together.
        run_starts = np.flatnonzero(np.diff(records, prepend=-2) != 1).tolist()
        step, parts = (len(buffer) - 8) // width, []
        with self._path.open("rb", buffering=0) as file:
            for run_start, run_end in zip(run_starts, [*run_starts[1:], len(records)], strict=True):
                file.seek(len(_MAGIC) + int(records[run_start]) * width)
                for first in range(run_start, run_end, step):
                    count = min(step, run_end - first)
                    if file.readinto(buffer[: count * width].data) != count * width:
                        raise InputError(f"{self._path} was cut short while it was being read")
                    found = _scan(
                        buffer,
                        self._sample_count,
                        starts[first : first + count + 1],
                        samples,
                        copies,
                        counts_alt[first:],
                    )
                    parts.append((samples[:found].copy(), copies[:found].copy()))
        all_samples, all_copies = map(np.concatenate, zip(*parts, strict=True))
        return Carriers(starts, all_samples, all_copies, counts_alt)


@kernel
def _scan(
    buffer: np.ndarray,
    sample_count: int,
    starts: np.ndarray,
    samples: np.ndarray,
    copies: np.ndarray,
    counts_alt: np.ndarray,
) -> int:
    """Write the entries of consecutive records, continue `starts`, and return the number written.

    The codes are 0 and 3 for the homozygotes, 2 for a heterozygote and 1 for a missing call.
    """
    width, word_count = (sample_count + 3) // 4, (sample_count + 31) // 32
    one, place = np.uint64(1), np.uint64(0)
    last_mask = _LOW_BITS >> np.uint64(2 * (32 * word_count - sample_count))
    for record in range(len(starts) - 1):
        words = buffer[record * width : record * width + 8 * word_count].view(np.uint64)
        # Count the allele that the first words suggest is the rarer: either choice gives the same result.
        votes = 0
        for i in range(min(word_count, 16)):
            for probe in (0, 20, 42):
                code = (words[i] >> np.uint64(probe)) & np.uint64(3)
                votes += (code == 3) - (code == 0)
        common = ~np.uint64(0) if votes >= 0 else np.uint64(0)
        counts_alt[record] = votes >= 0
        for i in range(word_count):
            word = words[i]
            if word == common:
                continue
            differs = word ^ common
            pending = (differs | differs >> one) & (last_mask if i == word_count - 1 else _LOW_BITS)
            while pending:
                lowest = np.int64(pending & (~pending + one))  # as a float, its exponent is the bit's place
                shift = np.uint64((np.float64(lowest).view(np.int64) >> 52) - 1023)
                code = (word >> shift) & np.uint64(3)
                samples[place] = np.uint64(32 * i) + (shift >> one)
                copies[place] = -1.0 if code == 1 else (1.0 if code == 2 else 2.0)
                place += one
                pending &= pending - one
        starts[record + 1] = starts[0] + np.int64(place)
    return starts[-1] - starts[0]
