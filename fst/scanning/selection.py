"""Some of a set's variants, ready to be tested."""

from dataclasses import dataclass, replace

import numpy as np

from fst.association.stats import ScoreStats
from fst.association.weights import frequency_weights
from fst.scanning.evidence import Evidence

MARKER = -1  # in place of a member's number: the collapsed variants


@dataclass(frozen=True)
class Scores:
    """Variants x scores. `run_tests` takes it for a DataFrame, which is far slower to make."""

    values: np.ndarray
    columns: list[str]

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return self.values


@dataclass(frozen=True)
class Given:
    """What the user's files say of each of some variants."""

    members: np.ndarray  # of the plan
    weights: np.ndarray | None
    multiply: bool  # whether those multiply the frequency weights, or replace them
    scores: Scores | None

    def all_weights(self, maf: np.ndarray) -> np.ndarray:
        if self.weights is None:
            return frequency_weights(maf)
        return self.weights * frequency_weights(maf) if self.multiply else self.weights

    def collapsed(self, kept: np.ndarray, merged: np.ndarray) -> "Given":
        """The marker has the mean of its variants' scores and weights."""
        weights, scores = self.weights, self.scores
        if weights is not None:
            weights = np.append(weights[kept], weights[merged].mean())
        if scores is not None:
            known = np.count_nonzero(~np.isnan(scores.values[merged]), axis=0)
            means = np.nansum(scores.values[merged], axis=0) / np.where(known > 0, known, np.nan)
            scores = Scores(np.vstack([scores.values[kept], means]), scores.columns)
        return Given(np.append(self.members[kept], MARKER), weights, self.multiply, scores)


@dataclass(frozen=True)
class Selection:
    evidence: Evidence
    given: Given
    weights: np.ndarray  # of all of the evidence's variants
    stats: ScoreStats
    origin: np.ndarray  # the variant behind each statistic
    varies: np.ndarray  # whether each statistic has any variance

    @classmethod
    def of(cls, evidence: Evidence, kept: np.ndarray, given: Given) -> "Selection":
        (stats, origin), weights = evidence.scored(kept), given.all_weights(evidence.tally.maf)
        return cls(evidence, given, weights, stats, origin, stats.covariance.diagonal() > 0)

    def tested_scores(self) -> Scores | None:
        scores = self.given.scores
        return scores and Scores(scores.values[self.origin], scores.columns)

    def varying(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(self.origin[self.varies]))

    def only(self, chosen: np.ndarray) -> "Selection":
        index = np.flatnonzero(chosen[self.origin])
        if len(index) == len(self.origin):
            return self
        return replace(
            self, stats=self.stats.take(index), origin=self.origin[index], varies=self.varies[index]
        )

    def collapsed(self, chosen: np.ndarray, most_copies: float) -> "Selection":
        rare = np.round(self.evidence.tally.mac) <= most_copies
        kept, merged = np.flatnonzero(chosen & ~rare), np.flatnonzero(chosen & rare)
        if not most_copies or len(merged) < 2:
            return self.only(chosen)
        evidence, given = self.evidence.collapsed(kept, merged), self.given.collapsed(kept, merged)
        return Selection.of(evidence, np.arange(len(kept) + 1), given)
