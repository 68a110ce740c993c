"""A cohort's genotypes as evidence: each set is read once, for all traits."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fst.association.stats import ScoreStats
from fst.carriers import Carriers
from fst.errors import UnfitTrait
from fst.io.genotypes import Reader
from fst.models.counts import AlleleCounts
from fst.models.model import NullModel
from fst.options.cohort import CohortOptions
from fst.scanning.collapsing import marker_of
from fst.scanning.evidence import Block, Evidence, Tally, TraitLabel
from fst.scanning.plan import VariantSet
from fst.scanning.quality import quality_failures
from fst.scanning.traits import Trait


@dataclass(frozen=True)
class CohortEvidence:
    model: NullModel
    carriers: Carriers
    counts: AlleleCounts
    tally: Tally
    options: CohortOptions

    @classmethod
    def of(cls, model: NullModel, carriers: Carriers, options: CohortOptions) -> "CohortEvidence":
        counts, among_cases = model.count(carriers), model.count_in_cases(carriers)
        tally = Tally(
            counts.mac,
            counts.maf,
            counts.called,
            carriers.counts_alt != counts.flipped,
            among_cases.minor_copies(counts.flipped) if among_cases else None,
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
        return self.model.details(self.carriers, self.counts, used, weights, p), None

    def variant_effects(self, stats: ScoreStats, origin: np.ndarray) -> np.ndarray:
        return stats.variant_effects()

    def missingness_follows_trait(self, used: np.ndarray) -> bool:
        return self.model.missingness_follows_trait(self.carriers, self.counts, used)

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
            TraitLabel(t.name, t.model.n, t.model.cases is not None)
            if t.model
            else TraitLabel(t.name, 0, False, t.problem)
            for t in self.traits
        ]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for t in self.traits if t.model for name in t.model.columns))

    def read(self, variant_set: VariantSet, variants: np.ndarray) -> Iterator[CohortEvidence | str]:
        carriers = self.reader.read(variants)
        for trait in self.traits:
            if trait.model:
                try:
                    yield CohortEvidence.of(trait.model_on(variant_set.chrom), carriers, self.options)
                except UnfitTrait as problem:
                    yield str(problem)
