"""Sparse genotypes as readers hand them to null models, and their carriers as those group them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Some of a variant's carriers, who have the same class and copies. Each one's residual is a draw from the
# class's shape, with the chances multiplied by exp(tilt * value), centred, and scaled to `sd` if not 0.
CELL = np.dtype([("shape", "<u4"), ("copies", "u1"), ("count", "<u4"), ("tilt", "<f8"), ("sd", "<f8")])
BINARY_SHAPE = np.array([[0.0, 1.0], [0.5, 0.5]])  # whose tilt is the log odds


class Carriers(NamedTuple):
    """Variant j's entries, from starts[j] to starts[j + 1], are its carriers and missing calls.

    Either allele may be the one counted. Readers count the rarer, which keeps the entries few.
    A haploid call is coded 0 or 2, and a sample that lacks the chromosome has a missing call.
    """

    starts: np.ndarray  # int64
    samples: np.ndarray  # uint32, rising within a variant
    copies: np.ndarray  # float32 or float64, from 0 to 2; negative where the call is missing
    counts_alt: np.ndarray  # per variant: whether the counted allele is ALT
    # Per variant: every sample's 0, 1 or 2, in an array that variants share. None stands for all 2.
    ploidy: Sequence[np.ndarray | None] | None = None

    @property
    def entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.starts, self.samples, self.copies

    @property
    def ploidies(self) -> Sequence[np.ndarray | None]:
        return self.ploidy or [None] * len(self.counts_alt)

    def variant(self, j: int | np.integer) -> tuple[np.ndarray, np.ndarray, bool]:
        entries = slice(self.starts[j], self.starts[j + 1])
        return self.samples[entries], self.copies[entries], self.counts_alt[j]

    def take(self, variants: np.ndarray) -> "Carriers":
        starts, entries = take_runs(self.starts, variants)
        ploidy = self.ploidy and [self.ploidy[j] for j in variants]
        return Carriers(
            starts, self.samples[entries], self.copies[entries], self.counts_alt[variants], ploidy
        )

    @classmethod
    def join(
        cls,
        variants: Sequence[tuple[np.ndarray, np.ndarray, bool]],
        ploidy: Sequence[np.ndarray | None] = (),
    ) -> "Carriers":
        """From each variant's samples, copies and `counts_alt`."""
        if not variants:
            return cls(np.zeros(1, np.int64), np.empty(0, np.uint32), np.empty(0), np.empty(0, bool))
        samples, copies, counts_alt = zip(*variants, strict=True)
        starts = np.cumsum([0, *map(len, samples)])
        return cls(
            starts, np.concatenate(samples), np.concatenate(copies), np.array(counts_alt), _if_any(ploidy)
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Carriers"]) -> "Carriers":
        """The variants of each part in turn."""
        if len(parts) < 2:
            return parts[0] if parts else cls.join([])
        return cls(
            np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)])),
            np.concatenate([part.samples for part in parts]),
            np.concatenate([part.copies for part in parts]),
            np.concatenate([part.counts_alt for part in parts]),
            _if_any([ploidy for part in parts for ploidy in part.ploidies]),
        )


class Cells(NamedTuple):
    """What the null distributions of scores need. Variant j has the cells from starts[j] to starts[j + 1]."""

    starts: np.ndarray
    table: np.ndarray  # of dtype CELL
    shapes: np.ndarray  # classes x (rising values, their chances) x atoms. Spare atoms repeat the last value

    @classmethod
    def none(cls, size: int) -> "Cells":
        """Of normal scores."""
        return cls(np.zeros(size + 1, np.int64), np.empty(0, CELL), np.empty((0, 2, 0)))

    @classmethod
    def of_mean_risks(cls, carriers: np.ndarray, risks: np.ndarray) -> "Cells":
        """Of a binary trait, from variants x (heterozygotes, homozygotes)."""
        variants, twice = np.nonzero(carriers)
        table, known = np.zeros(len(twice), CELL), risks[variants, twice].astype(float).clip(1e-14, 1 - 1e-14)
        table["copies"], table["count"] = twice + 1, np.maximum(np.round(carriers[variants, twice]), 1)
        table["tilt"] = np.log(known / (1 - known))
        return cls(variants.searchsorted(np.arange(len(carriers) + 1)), table, BINARY_SHAPE[None])

    @classmethod
    def concatenate(cls, parts: Sequence["Cells"]) -> "Cells":
        """The variants of each part in turn. Those that have shapes must have equally many atoms."""
        starts = np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]))
        if not (parts := [part for part in parts if len(part.table)]):
            return cls.none(len(starts) - 1)
        table = np.concatenate([part.table for part in parts], dtype=CELL)
        firsts = np.cumsum([0, *(len(part.shapes) for part in parts[:-1])], dtype=np.uint32)
        table["shape"] += firsts.repeat([len(part.table) for part in parts])
        return cls(starts, table, np.concatenate([part.shapes for part in parts], dtype=float))

    def take(self, variants: np.ndarray) -> "Cells":
        starts, cells = take_runs(self.starts, variants)
        return Cells(starts, self.table[cells], self.shapes)


def take_runs(starts: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Run i has the entries from starts[i] to starts[i + 1]. Returns the new starts, and the old entries."""
    sizes = starts[runs + 1] - starts[runs]
    taken = np.concatenate([[0], np.cumsum(sizes)])
    return taken, np.arange(taken[-1]) + np.repeat(starts[runs] - taken[:-1], sizes)


def entries_of(copies: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """One variant for `Carriers.join`, from everyone's copies of ALT (negative if missing)."""
    samples = np.flatnonzero(copies != 0)
    flip = 2 * len(samples) > len(copies) and np.count_nonzero(copies != 2) < len(samples)
    if flip:
        copies = np.where(copies < 0, copies, 2 - copies)
        samples = np.flatnonzero(copies != 0)
    return samples.astype(np.uint32), copies[samples], not flip


def _if_any(ploidy: Sequence[np.ndarray | None]) -> Sequence[np.ndarray | None] | None:
    return ploidy if any(array is not None for array in ploidy) else None
