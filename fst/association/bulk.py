"""Making a p-value uniform in the bulk, where Cauchy's tail and the normal approximation both fail.

A quick stand-in for the test's statistic is computed on the data and on null draws, and the data's rank
among the draws is the p-value. That is uniform however rough the stand-in is.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from fst.association.blends import BLENDS, STAND_INS, Blend, Weighting
from fst.association.components import unit_rows
from fst.association.covariance import DenseCovariance, Structured, lower_root
from fst.association.distributions import ScoreDistributions
from fst.association.noise import normal_noise
from fst.association.stats import ScoreStats

TAIL = 0.02  # up to here p is the test's own; it then gives way to the rank
_TAIL, _BULK = math.log(TAIL), math.log(0.1)
_DRAWS = 512
_MOST_LINKED = 256  # the commonest variants, whose LD the draws keep
_NEARLY_NORMAL = 0.2  # the excess kurtosis of the variants that make up D
_BLUR = 0.02  # of the stand-in's logarithm, so that equal outcomes count half


def uniform_log_p(
    log_p: float,
    test: str,
    stats: ScoreStats,
    weights: np.ndarray,
    scores: np.ndarray,
    masks: np.ndarray,
    seed: Sequence[int],
) -> float:
    """`log_p` is that of the test, or the Cauchy combination of its masks.

    `scores` is variants x scores, and `masks` is masks x variants.
    """
    exact = len(masks) == 1 and test not in BLENDS
    if log_p < _TAIL or (exact and not stats.distributions):
        return log_p
    variances = stats.covariance.diagonal()
    used = np.flatnonzero(np.any(masks, axis=0) & (variances > 0) & (weights != 0))
    assert stats.mac is not None and stats.maf is not None
    used = used[np.argsort(np.round(stats.mac[used]), kind="stable")]
    sd, distributions = np.sqrt(variances[used]), stats.distributions and stats.distributions.take(used)
    if distributions and exact and _is_nearly_normal(distributions, weights[used] * sd):
        return log_p
    if len(used) == 1 and not distributions:
        return log_p

    blends = []
    for mask in masks:
        own = used[inside := np.flatnonzero(mask[used])]
        weighting = Weighting.of(weights[own], scores[own], stats.maf[own], stats.mac[own])[0]
        blends.append((inside, (BLENDS | STAND_INS)[test](weighting)))
    draws = _Draws(stats.covariance.select(used, 1 / sd), distributions, stats.u[used] / sd, seed)
    strengths = np.log(sum(draws.strengths(inside, blend, sd[inside]) for inside, blend in blends))
    rank = math.log(float(expit((strengths - strengths[0]) / _BLUR).mean()))
    share = min((log_p - _TAIL) / (_BULK - _TAIL), 1)
    return log_p + share * (max(rank, _TAIL) - log_p)


def _is_nearly_normal(distributions: ScoreDistributions, weights: np.ndarray) -> bool:
    fourths = unit_rows(weights[None])[0] ** 4
    return bool(abs(distributions.shape()[1] @ fourths) < _NEARLY_NORMAL * fourths.sum())


class _Draws:
    """Columns of z, the first of them the observed one. The variants must come from the rarest up.

    Each variant is then a regression on the rarer ones, plus the score of the carriers that they leave.
    """

    def __init__(
        self,
        correlation: DenseCovariance | Structured,
        distributions: ScoreDistributions | None,
        z: np.ndarray,
        seed: Sequence[int],
    ) -> None:
        rng, self._correlation = np.random.default_rng(seed), correlation
        self._first = first = max(len(z) - _MOST_LINKED, 0)
        linked = np.arange(first, len(z))
        self._root = lower_root(correlation.select(linked, np.ones(len(linked))).toarray()).astype(np.float32)
        if distributions:
            left = np.concatenate([np.ones(first), np.maximum(self._root.diagonal() ** 2, 1e-9)])
            self._z = distributions.thinned(left[distributions.owners]).draw(rng, _DRAWS)
        else:
            self._z = normal_noise(rng, len(z), _DRAWS)
        self._z[first:] = self._root @ self._z[first:]
        self._z[:, 0] = z

    def strengths(self, inside: np.ndarray, blend: Blend, sd: np.ndarray) -> np.ndarray:
        """About the mean of 1 / p over the blend's parts, for each column."""
        z, count = self._z[inside], len(blend.dispersions) + len(blend.burdens)
        dispersions, burdens = (
            unit_rows(rows * sd).astype(np.float32) for rows in (blend.dispersions, blend.burdens)
        )
        alone = np.flatnonzero(blend.shares[count:])
        sizes = np.vstack(
            [np.sqrt(np.square(dispersions) @ np.square(z)), np.abs(burdens @ z), np.abs(z[alone])]
        )
        if self._first:
            sizes[len(dispersions) : count, 0] *= self._drawn_share(inside, burdens)
        # Each part is given the mean and spread of a half-normal, whose 1 / p the sixth power follows.
        sizes -= sizes.mean(axis=1, keepdims=True)
        sizes *= 0.6 / np.sqrt(np.vecdot(sizes, sizes) / _DRAWS + 1e-3)[:, None]
        sizes += 0.8
        terms = np.square(np.maximum(sizes, 0, out=sizes)) / 6 + 1
        terms *= np.square(terms)
        shares = np.concatenate([blend.shares[:count], blend.shares[count + alone]])
        return (shares / shares.sum()) @ np.square(terms)

    def _drawn_share(self, inside: np.ndarray, burdens: np.ndarray) -> np.ndarray:
        """The burdens' standard deviations in the draws, which lack some LD, over the true ones."""
        rows = np.zeros((len(burdens), len(self._z)), np.float32)
        rows[:, inside] = burdens
        true = np.vecdot(rows, self._correlation.times(rows))
        rows[:, self._first :] = rows[:, self._first :] @ self._root
        return np.sqrt(np.vecdot(rows, rows) / np.maximum(true, 1e-6))
