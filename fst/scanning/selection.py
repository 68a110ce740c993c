"""Some of a set's variants, ready to be tested."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fst.association.stats import ScoreStats
from fst.association.weights import frequency_weights
from fst.scanning.evidence import Evidence

MARKER = -1  # in place of a member's number: the collapsed variants


@dataclass(frozen=True)
class Selection:
    """`members`, `weights` and `scores` cover all of the evidence's variants."""

    evidence: Evidence
    members: np.ndarray  # of the plan
    own_weights: np.ndarray | None
    scores: pd.DataFrame | None
    stats: ScoreStats
    origin: np.ndarray  # the variant behind each statistic

    @classmethod
    def of(
        cls,
        evidence: Evidence,
        kept: np.ndarray,
        members: np.ndarray,
        own_weights: np.ndarray | None,
        scores: pd.DataFrame | None,
    ) -> "Selection":
        return cls(evidence, members, own_weights, scores, *evidence.scored(kept))

    @property
    def weights(self) -> np.ndarray:
        return frequency_weights(self.evidence.tally.maf) if self.own_weights is None else self.own_weights

    def tested_scores(self) -> pd.DataFrame | None:
        if self.scores is None:
            return None
        return pd.DataFrame(self.scores.to_numpy()[self.origin], columns=self.scores.columns, copy=False)

    def varying(self) -> np.ndarray:
        return np.unique(self.origin[self.stats.covariance.diagonal() > 0])

    def only(self, chosen: np.ndarray) -> "Selection":
        index = np.flatnonzero(chosen[self.origin])
        if len(index) == len(self.origin):
            return self
        return replace(self, stats=self.stats.take(index), origin=self.origin[index])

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
            values = scores.to_numpy()
            known = np.count_nonzero(~np.isnan(values[merged]), axis=0)
            means = np.nansum(values[merged], axis=0) / np.where(known > 0, known, np.nan)
            scores = pd.DataFrame(np.vstack([values[kept], means]), columns=scores.columns, copy=False)
        evidence, members = self.evidence.collapsed(kept, merged), np.append(self.members[kept], MARKER)
        return Selection.of(evidence, np.arange(len(members)), members, weights, scores)
