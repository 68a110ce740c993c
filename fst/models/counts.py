"""Allele counts among one model's samples."""

from dataclasses import dataclass

import numpy as np

from fst.carriers import Carriers
from fst.jit import kernel


@dataclass(frozen=True)
class AlleleCounts:
    """Per variant. A haploid call, which is coded 0 or 2, counts as one allele."""

    copies: np.ndarray  # of the counted allele, which need not be the minor one
    called: np.ndarray  # samples
    haploid: np.ndarray  # those of them with one allele
    absent: np.ndarray  # samples that lack the chromosome, and so are not expected to have a call
    heterozygotes: np.ndarray  # among the diploid calls, with dosages rounded
    homozygotes: np.ndarray  # likewise, for the counted allele
    hemizygotes: np.ndarray  # haploid calls of the counted allele

    @property
    def means(self) -> np.ndarray:
        """What a missing call is set to: twice the frequency, which is the mean code in either sex."""
        return 2 * self.copies / np.maximum(self.alleles, 1)

    @property
    def flipped(self) -> np.ndarray:
        """Whether the counted allele is the major one."""
        return self.means > 1

    @property
    def alleles(self) -> np.ndarray:
        return 2 * self.called - self.haploid

    @property
    def mac(self) -> np.ndarray:
        return self.minor_copies(self.flipped)

    @property
    def maf(self) -> np.ndarray:
        return self.mac / np.maximum(self.alleles, 1)

    def minor_copies(self, flipped: np.ndarray) -> np.ndarray:
        """`flipped` may come from a larger sample than this one."""
        return np.where(flipped, self.alleles - self.copies, self.copies)

    def carriers(self, flipped: np.ndarray) -> np.ndarray:
        """Variants x the calls coded 1 and 2 for the minor allele."""
        twice = self.homozygotes + self.hemizygotes
        return np.column_stack(
            [self.heterozygotes, np.where(flipped, self.called - self.heterozygotes - twice, twice)]
        )


def count_alleles(carriers: Carriers, row_of: np.ndarray, sample_count: int) -> AlleleCounts:
    """Among the `sample_count` samples whose `row_of` is not negative."""
    every = np.arange(len(carriers.counts_alt))
    copies, missing, heterozygotes, homozygotes = _count(*carriers.entries, every, row_of)
    haploid, absent, hemizygotes = np.zeros((3, len(every)))
    sharing: dict[int, list[int]] = {}
    for j, ploidy in enumerate(carriers.ploidy or ()):
        if ploidy is not None:
            sharing.setdefault(id(ploidy), []).append(j)
    for group in sharing.values():
        ploidy, variants = carriers.ploidies[group[0]], np.array(group)
        haploid_rows = np.where(ploidy == 1, row_of, -1)
        theirs = _count(*carriers.entries, variants, haploid_rows)
        copies[variants] -= theirs[0] / 2
        haploid[variants] = np.count_nonzero(haploid_rows >= 0) - theirs[1]
        heterozygotes[variants] -= theirs[2]
        homozygotes[variants] -= theirs[3]
        hemizygotes[variants] = theirs[3]
        absent[variants] = np.count_nonzero((ploidy == 0) & (row_of >= 0))
    return AlleleCounts(
        copies, sample_count - missing, haploid, absent, heterozygotes, homozygotes, hemizygotes
    )


@kernel
def _count(
    starts: np.ndarray, samples: np.ndarray, copies: np.ndarray, variants: np.ndarray, row_of: np.ndarray
) -> np.ndarray:
    """Rows for the sum of the codes, the missing calls, the heterozygotes and the homozygotes."""
    sums = np.empty((4, len(variants)))
    for i, j in enumerate(variants):
        total, missing, carriers, homozygotes = 0.0, 0, 0, 0
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            code = copies[entry] * (row_of[samples[entry]] >= 0)
            total += max(code, 0)
            missing += code < 0
            carriers += code >= 0.5
            homozygotes += code > 1.5
        sums[0, i], sums[1, i], sums[2, i], sums[3, i] = total, missing, carriers - homozygotes, homozygotes
    return sums
