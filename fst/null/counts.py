"""Allele counts among one model's samples."""

from dataclasses import dataclass

import numpy as np

from fst.carriers import Carriers
from fst.jit import kernel


@dataclass(frozen=True)
class AlleleCounts:
    """Per variant."""

    copies: np.ndarray  # of the counted allele, which need not be the minor one
    called: np.ndarray  # samples

    @property
    def means(self) -> np.ndarray:
        """What a missing call is set to."""
        return self.copies / np.maximum(self.called, 1)

    @property
    def flipped(self) -> np.ndarray:
        """Whether the counted allele is the major one."""
        return self.means > 1

    @property
    def alleles(self) -> np.ndarray:
        return 2 * self.called

    @property
    def mac(self) -> np.ndarray:
        return self.minor_copies(self.flipped)

    @property
    def maf(self) -> np.ndarray:
        return self.mac / np.maximum(self.alleles, 1)

    def minor_copies(self, flipped: np.ndarray) -> np.ndarray:
        """`flipped` may come from a larger sample than this one."""
        return np.where(flipped, self.alleles - self.copies, self.copies)


def count_alleles(carriers: Carriers, row_of: np.ndarray, sample_count: int) -> AlleleCounts:
    """Among the `sample_count` samples whose `row_of` is not negative."""
    copies, missing = _count(*carriers.entries, row_of)
    return AlleleCounts(copies, sample_count - missing)


@kernel
def _count(
    starts: np.ndarray, samples: np.ndarray, copies: np.ndarray, row_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    totals, missing = np.empty(len(starts) - 1), np.empty(len(starts) - 1)
    for j in range(len(totals)):
        total, absent = 0.0, 0
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            included = row_of[samples[entry]] >= 0
            total += included * max(copies[entry], 0)
            absent += included & (copies[entry] < 0)
        totals[j], missing[j] = total, absent
    return totals, missing
