"""A cohort's genotypes as evidence: each set is read once, for all traits."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass

import numpy as np

from fst.association.stats import ScoreStats
from fst.carriers import Carriers
from fst.io.genotypes import Reader
from fst.null.counts import AlleleCounts
from fst.null.model import NullModel
from fst.options.cohort import CohortOptions
from fst.scanning.collapsing import marker_of
from fst.scanning.evidence import Block, Evidence, Tally, TraitLabel
from fst.scanning.plan import VariantSet
from fst.scanning.quality import quality_failures
from fst.scanning.traits import Trait

FIRTH_BELOW = 0.01
_FIRTH_COLUMNS = ["beta_firth", "firth_low", "firth_high"]


@dataclass(frozen=True)
class CohortEvidence:
    model: NullModel
    carriers: Carriers
    counts: AlleleCounts
    tally: Tally
    options: CohortOptions

    @classmethod
    def of(cls, model: NullModel, carriers: Carriers, options: CohortOptions) -> "CohortEvidence":
        counts = model.count(carriers)
        tally = Tally(
            counts.mac,
            counts.maf,
            counts.called,
            carriers.counts_alt != counts.flipped,
            model.case_mac(carriers, counts) if model.family == "logistic" else None,
            quality_failures(counts, model.n, options),
        )
        return cls(model, carriers, counts, tally, options)

    @property
    def n(self) -> int:
        return self.model.n

    def scored(self, kept: np.ndarray, *, once: bool = False) -> tuple[ScoreStats, np.ndarray]:
        return self.model.score_carriers(self.carriers, self.counts, kept), kept

    def collapsed(self, kept: np.ndarray, merged: np.ndarray) -> Evidence:
        marker = marker_of(self.carriers.take(merged), self.counts.flipped[merged], len(self.model.used))
        carriers = Carriers.concatenate([self.carriers.take(kept), marker])
        return CohortEvidence.of(self.model, carriers, self.options)

    def describe(self, used: np.ndarray, weights: np.ndarray, p: float) -> tuple[Block, None]:
        if self.model.family != "logistic" or not p < FIRTH_BELOW:
            return {}, None
        firth = self.model.firth_carriers(self.carriers, self.counts, used, weights)
        return dict(zip(_FIRTH_COLUMNS, astuple(firth), strict=True)), None

    def left_out(self) -> None:
        return None


@dataclass(frozen=True)
class CohortSource:
    reader: Reader
    traits: list[Trait]
    options: CohortOptions

    @property
    def labels(self) -> list[TraitLabel]:
        return [
            TraitLabel(t.name, t.model.n, t.model.family == "logistic")
            if t.model
            else TraitLabel(t.name, 0, False, t.problem)
            for t in self.traits
        ]

    @property
    def columns(self) -> list[str]:
        return _FIRTH_COLUMNS if any(label.binary for label in self.labels) else []

    def read(self, variant_set: VariantSet, variants: np.ndarray) -> Iterator[CohortEvidence]:
        carriers = self.reader.read(variants)
        for trait in self.traits:
            if trait.model:
                yield CohortEvidence.of(trait.model_on(variant_set.chrom), carriers, self.options)
