"""Sparse genotypes: the form in which readers hand them to null models."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Carriers(NamedTuple):
    """Variant j's entries, from starts[j] to starts[j + 1], are its carriers and missing calls.

    Either allele may be the one counted. Readers count the rarer, which keeps the entries few.
    """

    starts: np.ndarray  # int64
    samples: np.ndarray  # uint32, rising within a variant
    copies: np.ndarray  # float32 or float64, from 0 to 2; negative where the call is missing
    counts_alt: np.ndarray  # per variant: whether the counted allele is ALT

    @property
    def entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.starts, self.samples, self.copies

    @classmethod
    def join(cls, variants: Sequence[tuple[np.ndarray, np.ndarray, bool]]) -> "Carriers":
        """From each variant's samples, copies and `counts_alt`."""
        samples, copies, counts_alt = zip(*variants, strict=True)
        starts = np.cumsum([0, *map(len, samples)])
        return cls(starts, np.concatenate(samples), np.concatenate(copies), np.array(counts_alt))


def entries_of(copies: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """One variant for `Carriers.join`, from everyone's copies of ALT (negative if missing)."""
    samples = np.flatnonzero(copies != 0)
    flip = 2 * len(samples) > len(copies) and np.count_nonzero(copies != 2) < len(samples)
    if flip:
        copies = np.where(copies < 0, copies, 2 - copies)
        samples = np.flatnonzero(copies != 0)
    return samples.astype(np.uint32), copies[samples], not flip
