"""A BGEN variant's block of probabilities: unpacked with its checksum, which the bgen library skips.

The usual kind of block is then scanned for carriers, so that it need not be unpacked a second time.
"""

import struct

import numpy as np
import pyarrow as pa
from zlib_ng import zlib_ng

from fst.jit import kernel

_HEADER = struct.Struct("<IHBB")  # samples, alleles, and the least and the greatest ploidy
_MOST_BYTES_PER_SAMPLE = 1 << 12
_RUN = 64  # samples that are passed over at once
_DIPLOID = np.uint8(2)


class BlockScanner:
    """Keeps its work space between variants, so each thread needs its own."""

    def __init__(self, sample_count: int, compression: str | None) -> None:
        self._count, self._compression, self._zstd = sample_count, compression, pa.Codec("zstd")
        self._usual = _HEADER.pack(sample_count, 2, 2, 2)
        self._samples, self._copies = np.empty(sample_count, np.uint32), np.empty(sample_count, np.float32)

    def __call__(self, block: bytes) -> tuple[np.ndarray, np.ndarray, bool] | None:
        """Entries of the second allele, or None unless biallelic, diploid, unphased and of 8 or 16 bits."""
        data, chances = self._unpacked(block), _HEADER.size + self._count + 2
        pair_type = {b"\0\x08": np.uint16, b"\0\x10": np.uint32}.get(data[chances - 2 : chances])
        if not (pair_type and data.startswith(self._usual)):
            return None
        pairs = np.frombuffer(data, pair_type, self._count, chances)
        ploidy = np.frombuffer(data, np.uint8, self._count, _HEADER.size)
        count, counts_second = _scan(pairs, ploidy, self._samples, self._copies)
        return self._samples[:count].copy(), self._copies[:count].copy(), counts_second

    def _unpacked(self, block: bytes) -> bytes:
        if not self._compression:
            return block
        size = int.from_bytes(block[:4], "little")
        if size > _MOST_BYTES_PER_SAMPLE * (self._count + 1):
            raise ValueError(f"a variant claims to take {size:,} bytes")
        if self._compression == "zstd":
            return self._zstd.decompress(block[4:], size, asbytes=True)
        try:
            return zlib_ng.decompress(block[4:], bufsize=size + 1)
        except zlib_ng.error as error:  # type: ignore[misc]
            raise ValueError(str(error)) from None


@kernel
def _scan(pairs: np.ndarray, ploidy: np.ndarray, samples: np.ndarray, copies: np.ndarray) -> tuple[int, bool]:
    """A pair has the chances of no copy and, above it, of one. A missing call sets a bit of its ploidy."""
    bits = 4 * pairs.itemsize
    whole, votes = (1 << bits) - 1, 0
    for i in range(0, len(pairs), len(pairs) // 32 + 1):
        votes += (ploidy[i] == _DIPLOID) * (2 * (pairs[i] & whole) + (pairs[i] >> bits) - whole)
    common = np.uint32(whole if votes >= 0 else 0)
    count, size = np.uint64(0), np.uint64(len(pairs))
    for run in range(-(-len(pairs) // _RUN)):
        first = np.uint64(run * _RUN)
        if first + np.uint64(_RUN) <= size:
            differs = np.uint32(0)
            for k in range(_RUN):
                place = first + np.uint64(k)
                differs = np.uint32(differs | (pairs[place] ^ common) | (ploidy[place] ^ _DIPLOID))
            if not differs:
                continue
        for i in range(first, min(first + np.uint64(_RUN), size)):
            if pairs[i] != common or ploidy[i] != _DIPLOID:
                of_first = min(2 * (pairs[i] & whole) + (pairs[i] >> bits), 2 * whole)
                counted = 2 * whole - of_first if votes >= 0 else of_first
                samples[count], copies[count] = i, counted / whole if ploidy[i] == _DIPLOID else -1
                count += np.uint64(1)
    return int(np.int64(count)), votes >= 0
