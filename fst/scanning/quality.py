"""The checks that a variant's calls must pass among a trait's samples."""

import numpy as np

from fst.jit import kernel
from fst.models.counts import AlleleCounts
from fst.options.cohort import CohortOptions

_TIED = 1 + 1e-7  # outcomes this close in probability are equally likely but for rounding


def quality_failures(
    counts: AlleleCounts, sample_count: int, options: CohortOptions
) -> dict[str, np.ndarray]:
    """For each reason, the variants that it rules out. The first that applies is reported."""
    failures = {"missing_calls": call_rate(counts, sample_count) < options.min_call_rate}
    if options.min_hwe_p:
        failures["hardy_weinberg"] = hardy_weinberg_p(counts) < options.min_hwe_p
    return failures


def call_rate(counts: AlleleCounts, sample_count: int) -> np.ndarray:
    """Among the samples that have the chromosome."""
    return counts.called / np.maximum(sample_count - counts.absent, 1)


def hardy_weinberg_p(counts: AlleleCounts) -> np.ndarray:
    """The two-sided exact test, on the diploid calls."""
    return _exact_test(counts.called - counts.haploid, counts.heterozygotes, counts.homozygotes)


@kernel
def _exact_test(people: np.ndarray, heterozygotes: np.ndarray, homozygotes: np.ndarray) -> np.ndarray:
    """Sums the chances, given the allele count, of the numbers of homozygotes no likelier than that seen."""
    p = np.ones(len(people))
    for j in range(len(p)):
        n, single = int(people[j]), int(heterozygotes[j])
        seen = min(int(homozygotes[j]), n - single - int(homozygotes[j]))
        minor = single + 2 * seen
        if minor < 2:
            continue
        chances = np.zeros(minor // 2 + 1)
        middle = minor * minor // (4 * n)  # near the peak, so that nothing overflows
        chances[middle] = 1.0
        for k in range(middle, len(chances) - 1):
            mixed = minor - 2.0 * k
            chances[k + 1] = chances[k] * mixed * (mixed - 1) / (4.0 * (k + 1) * (n - minor + k + 1))
        for k in range(middle, 0, -1):
            mixed = minor - 2.0 * k
            chances[k - 1] = chances[k] * 4.0 * k * (n - minor + k) / ((mixed + 2) * (mixed + 1))
        tail = total = 0.0
        for chance in chances:
            total += chance
            tail += chance * (chance <= chances[seen] * _TIED)
        p[j] = tail / total
    return p
