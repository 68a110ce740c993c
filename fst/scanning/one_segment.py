"""Summarising one segment of variants for every trait."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from fst.carriers import Carriers, Cells
from fst.errors import UnfitTrait
from fst.io.study import FIGURES, Part
from fst.io.summary import SEGMENT_TYPES, TraitSegment
from fst.meta.segments import Segment
from fst.meta.summarizing import summarised
from fst.models.counts import count_alleles
from fst.scanning.cohort_source import CohortSource
from fst.scanning.quality import quality_failures
from fst.scanning.traits import Trait


class Summarised(NamedTuple):
    alt_frequencies: np.ndarray
    copies: np.ndarray  # of the minor allele among all genotyped samples: 0, 1, or 2 for anything else
    follows_trait: np.ndarray  # for each trait, whether the missing calls do
    traits: list[TraitSegment]

    def packed(self) -> bytes:
        """The number of arrays, their sizes, and their bytes."""
        arrays = [*self[:3], *(array for trait in self.traits for array in trait)]
        sizes = np.array([len(arrays), *(array.nbytes for array in arrays)], np.int64)
        return b"".join(array.tobytes() for array in (sizes, *arrays))

    @classmethod
    def unpacked(cls, outcome: bytes) -> "Summarised":
        count = int(np.frombuffer(outcome, np.int64, 1)[0])
        ends = np.cumsum(np.frombuffer(outcome, np.int64, count, 8))
        pieces = iter(np.split(np.frombuffer(outcome, np.uint8, offset=8 * (count + 1)), ends[:-1]))
        frequencies, copies, follows = (next(pieces).view(dtype) for dtype in (float, np.uint8, bool))
        traits = [TraitSegment(*(next(pieces).view(dtype) for dtype in SEGMENT_TYPES)) for _ in follows]
        traits = [trait._replace(low_rank=trait.low_rank.reshape(len(copies), -1)) for trait in traits]
        return cls(frequencies, copies, follows, traits)


@dataclass(frozen=True)
class SegmentSummarizer:
    source: CohortSource
    variants: np.ndarray  # each row's in the genotype file
    chroms: pd.Series
    conditioning: int  # how many of the first rows
    usable: np.ndarray  # the samples
    secret: int

    def __call__(self, segment: Segment) -> bytes:
        rows = np.concatenate([segment.partners, np.arange(segment.start, segment.stop)])
        first, carriers = len(segment.partners), self.source.reader.read(self.variants[rows])
        counts = count_alleles(carriers, self.usable.astype(np.int32) - 1, int(np.count_nonzero(self.usable)))
        alleles = np.where(counts.alleles > 0, counts.alleles, np.nan)
        frequencies = counts.minor_copies(~carriers.counts_alt) / alleles
        parts, follows = zip(
            *(self._part(trait, carriers, rows, first) for trait in self.source.traits), strict=True
        )
        segments = [TraitSegment.of(part, rows, first) for part in parts]
        mac = count_alleles(carriers, np.zeros(len(self.usable), np.int32), len(self.usable)).mac[first:]
        copies = np.select([mac == 0, mac == 1], [0, 1], 2).astype(np.uint8)
        return Summarised(frequencies[first:], copies, np.array(follows), segments).packed()

    def _part(self, trait: Trait, carriers: Carriers, rows: np.ndarray, first: int) -> tuple[Part, bool]:
        """And whether the missing calls follow the trait."""
        assert trait.model
        width = trait.model.design.mixing.shape[1]
        try:
            model = trait.model_on(",".join(self.chroms.array.take(rows).unique()))
        except UnfitTrait:
            figures, none = np.zeros(len(rows), FIGURES), np.empty(0, int)
            figures["failure"] = "trait_not_fitted"
            return Part(figures, np.zeros((len(rows), width)), none, none, none, Cells.none(len(rows))), False
        counts = model.count(carriers)
        failures = quality_failures(counts, model.n, self.source.options)
        part = summarised(model, carriers, counts, failures, int(rows.searchsorted(self.conditioning)), first)
        passed = first + np.flatnonzero(part.figures["failure"][first:] == b"")
        rotated = part._replace(low_rank=part.low_rank @ _rotation(self.secret, width))
        return rotated, model.missingness_follows_trait(carriers, counts, passed)


@cache
def _rotation(secret: int, size: int) -> np.ndarray:
    """Without it, a singleton's loadings would be its carrier's covariates, one per column."""
    return np.linalg.qr(np.random.default_rng(secret).normal(size=(size, size))).Q
