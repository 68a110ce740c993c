"""Everyone's dosages, as libraries decode them, to the few entries that matter."""

from itertools import islice

import numpy as np

from fst.jit import kernel

_BLOCK = 64


def expected_copies(chances: np.ndarray, haploid: np.ndarray | bool, allele: int) -> np.ndarray:
    """From samples x genotypes in the order of VCF and BGEN: 0/0, 0/1, 1/1, 0/2 and so on, or 0, 1, 2."""
    width = chances.shape[1]
    pairs = islice(((low, high) for high in range(width) for low in range(high + 1)), width)
    diploid = chances @ np.array([pair.count(allele) for pair in pairs], np.float32)
    # The last chance may be a remainder, whose rounding would leave traces of the allele in everyone.
    return np.where(haploid, chances[:, allele], diploid).round(6).clip(0, 2)


class Sifter:
    """Keeps its work space between variants, so each thread needs its own."""

    def __init__(self, sample_count: int) -> None:
        self._samples, self._copies = np.empty(sample_count, np.uint32), np.empty(sample_count, np.float32)

    def __call__(self, dosages: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        """One variant for `Carriers.join`, from float32 copies of ALT: negative or NaN if missing."""
        count, counts_alt = _sift(dosages, self._samples, self._copies)
        return self._samples[:count].copy(), self._copies[:count].copy(), counts_alt


@kernel
def _sift(dosages: np.ndarray, samples: np.ndarray, copies: np.ndarray) -> tuple[int, bool]:
    # Count the allele that a few samples suggest is the rarer: either choice gives the same result.
    votes = 0
    for i in range(0, len(dosages), len(dosages) // 32 + 1):
        votes += (0 <= dosages[i] < 1) - (dosages[i] > 1)
    common = np.float32(0 if votes >= 0 else 2)
    bits, common_bits = dosages.view(np.uint32), np.float32(common).view(np.uint32)
    count, size = np.uint64(0), np.uint64(len(dosages))
    for block in range(-(-len(dosages) // _BLOCK)):
        first = np.uint64(block * _BLOCK)
        if first + np.uint64(_BLOCK) <= size:
            differs = np.uint32(0)
            for k in range(_BLOCK):
                differs = np.uint32(differs | (bits[first + np.uint64(k)] ^ common_bits))
            if not differs:
                continue
        for i in range(first, min(first + np.uint64(_BLOCK), size)):
            if dosages[i] != common:
                samples[count] = i
                copies[count] = abs(min(dosages[i], np.float32(2)) - common) if dosages[i] >= 0 else -1
                count += np.uint64(1)
    return int(np.int64(count)), votes >= 0
