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
class Selection:
    """`members`, `weights` and `scores` cover all of the evidence's variants."""

    evidence: Evidence
    members: np.ndarray  # of the plan
    own_weights: np.ndarray | None  # the user's
    weights: np.ndarray
    scores: Scores | None
    stats: ScoreStats
    origin: np.ndarray  # the variant behind each statistic
    varies: np.ndarray  # whether each statistic has any variance

    @classmethod
    def of(
        cls,
        evidence: Evidence,
        kept: np.ndarray,
        members: np.ndarray,
        own_weights: np.ndarray | None,
        scores: Scores | None,
    ) -> "Selection":
        stats, origin = evidence.scored(kept)
        weights = frequency_weights(evidence.tally.maf) if own_weights is None else own_weights
        return cls(
            evidence, members, own_weights, weights, scores, stats, origin, stats.covariance.diagonal() > 0
        )

    def tested_scores(self) -> Scores | None:
        return self.scores and Scores(self.scores.values[self.origin], self.scores.columns)

    def varying(self) -> np.ndarray:
        return np.unique(self.origin[self.varies])

    def only(self, chosen: np.ndarray) -> "Selection":
        index = np.flatnonzero(chosen[self.origin])
        if len(index) == len(self.origin):
            return self
        return replace(
            self, stats=self.stats.take(index), origin=self.origin[index], varies=self.varies[index]
        )

    def collapsed(self, chosen: np.ndarray, most_copies: float) -> "Selection":
        """The marker has the mean of its variants' scores and own weights, but its own frequency."""
        rare = np.round(self.evidence.tally.mac) <= most_copies
        kept, merged = np.flatnonzero(chosen & ~rare), np.flatnonzero(chosen & rare)
        if not most_copies or len(merged) < 2:
            return self.only(chosen)
        weights, scores = self.own_weights, self.scores
        if weights is not None:
            weights = np.append(weights[kept], weights[merged].mean())
        if scores is not None:
            values = scores.values
            known = np.count_nonzero(~np.isnan(values[merged]), axis=0)
            means = np.nansum(values[merged], axis=0) / np.where(known > 0, known, np.nan)
            scores = Scores(np.vstack([values[kept], means]), scores.columns)
        evidence, members = self.evidence.collapsed(kept, merged), np.append(self.members[kept], MARKER)
        return Selection.of(evidence, np.arange(len(members)), members, weights, scores)
