"""The null tail of Fisher's sum of -log p over all D_k and B_k.

Far out, each -log p is nearly linear in its statistic, so the sum is nearly one quadratic form: the
proxy. Draws are tilted along the proxy, and its leading direction is integrated exactly.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from fst.association.components import Components, NullStatistics
from fst.association.covariance import Covariance
from fst.association.family import Family
from fst.association.sampling import (
    DEEPEST,
    TARGET_ERROR,
    Estimate,
    Lines,
    block_size,
    leading_directions,
    plain_estimate,
    tilt,
    tilt_steps,
)
from fst.association.spectrum import exact_spectrum
from fst.association.surprise import SurpriseTable, surprise
from fst.jit import kernel
from fst.tails.normal import log_outside

_RUNGS = 24
_PILOT_DRAWS, _FIRST_DRAWS, _MOST_DRAWS = 192, 320, 200_000


def fisher_estimate(family: Family, rng: np.random.Generator) -> Estimate:
    family = family.settled()
    estimate = _model_estimate(family, rng)
    if not family.components.variants.distributions:
        return estimate
    # Far out, rare events can make all the tests one test.
    return replace(estimate, log_p=max(estimate.log_p, float(family.log_p.min())))


def _model_estimate(family: Family, rng: np.random.Generator) -> Estimate:
    components, shrinkage = family.components, max(family.log_p.min() / DEEPEST, 1.0)
    observed, mean = -float(family.log_p.sum()) / shrinkage, len(family.log_p)
    observed = min(observed, mean + (observed - mean) / components.double_counting())
    table = SurpriseTable(
        family.spectra, len(components.weights), min(observed, -8 * max(family.log_p.min(), DEEPEST))
    )
    statistics = NullStatistics(components, np.ones(len(components.weights)), 1.0)
    plain = plain_estimate(
        components.correlation, lambda draws: table(statistics(draws)).sum(axis=1) >= observed, rng
    )
    if plain:
        return plain

    sampler = _TailSampler(family, table, statistics, observed)
    sampler.adapt(_PILOT_DRAWS, rng)
    log_weights = np.empty(0)
    while True:
        count = min(block_size(len(components.z)), max(_FIRST_DRAWS, len(log_weights) // 2))
        log_weights = np.concatenate([log_weights, sampler.sample(count, rng)[0]])
        weights = np.exp(log_weights - log_weights.max())
        error = weights.std() / weights.mean() / math.sqrt(len(weights))
        if len(weights) > _MOST_DRAWS or (len(weights) >= _FIRST_DRAWS and error < 0.75 * TARGET_ERROR):
            return Estimate(min(log_weights.max() + math.log(weights.mean()), 0.0) * shrinkage, error)


class _TailSampler:
    """Draws from a mixture of tilts, from none to the strongest, whose shares adapt to the tail."""

    def __init__(
        self, family: Family, table: SurpriseTable, statistics: NullStatistics, observed: float
    ) -> None:
        self._table, self._statistics, self._observed = table, statistics, observed
        components, count = family.components, len(family.components.weights)
        level = max(observed / count, 2.0)  # as if one kind of test made up the whole sum
        slopes = table.slopes(level)
        varying = np.flatnonzero(components.burden_weights.any(axis=1))
        self._size, self._cov = len(components.z), _WithBurdens.of(components, varying)
        squares = np.concatenate([slopes[:count] @ components.weights**2, slopes[count:][varying]])
        weights = np.sqrt(squares / squares.sum())
        proxy = exact_spectrum(self._cov, weights, -level, 1.0, tolerance=0.05)
        self._weights = weights[None].astype(np.float32)
        self._reader, self._direction = leading_directions(self._cov, self._weights, proxy.leading)
        top = max(float(np.square(self._weights * self._direction).sum()), proxy.values.max())
        self._gaps = np.maximum(np.linspace(1, 0, _RUNGS) ** 2, 0.25 / (1 + level))
        self._tilts = (1 - self._gaps) / (2 * top)
        self._cumulants = proxy.cumulants(self._tilts)
        self._steps = tilt_steps(1 - 2 * self._tilts[-1] * proxy.values[0, 1:].max(), len(weights))
        self._shares = np.full(_RUNGS, 1 / _RUNGS)

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The log weight of each draw, and each rung's log share in its density."""
        rung = rng.choice(_RUNGS, count, p=self._shares)
        weights = np.repeat(self._weights, count, axis=0)
        draws = tilt(
            self._cov, weights, self._cov.draw(rng, count), self._tilts[rung], self._gaps[rung], self._steps
        )
        lines = Lines.through(draws, weights, self._reader, self._direction)
        ratios = (
            lines.log_tilt_ratio(self._tilts[:, None], self._cumulants[:, None])
            + np.log(self._shares)[:, None]
        )
        mixture = logsumexp(ratios, axis=0)
        base, direction = lines.base[:, : self._size], self._direction[:, : self._size]
        low, high = _crossings(
            self._statistics(direction)[0],
            self._statistics.cross(base, direction),
            self._statistics(base),
            -lines.b / lines.a,
            self._table.knots,
            self._table.depths,
            self._observed,
        )
        return log_outside(low, high) - mixture, ratios - mixture

    def adapt(self, count: int, rng: np.random.Generator) -> None:
        log_weights, log_shares = self.sample(count, rng)
        earned = np.exp(log_shares + log_weights - log_weights.max()).sum(axis=1)
        self._shares = 0.75 * earned / earned.sum() + 0.25 / _RUNGS


class _WithBurdens:
    """The correlation of z followed by its burdens. The proxy is a weighted sum of their squares."""

    def __init__(self, cov: Covariance, burdens: np.ndarray, images: np.ndarray) -> None:
        self._cov, self._burdens, self._size = cov, burdens, burdens.shape[1]
        self._border = np.hstack([images, images @ burdens.T])

    @classmethod
    def of(cls, components: Components, varying: np.ndarray) -> "_WithBurdens":
        return cls(
            components.correlation, components.burden_weights[varying], components.burden_images[varying]
        )

    def diagonal(self) -> np.ndarray:
        return np.ones(self._border.shape[1])

    def times(self, rows: np.ndarray) -> np.ndarray:
        return self._bordered(rows, self._cov.times(rows[:, : self._size]), self._border)

    def squared_times(self, rows: np.ndarray) -> np.ndarray:
        return self._bordered(rows, self._cov.squared_times(rows[:, : self._size]), self._border**2)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        draws = self._cov.draw(rng, count)
        return np.hstack([draws, draws @ self._burdens.T.astype(np.float32)])

    def toarray(self) -> np.ndarray:
        return np.vstack([np.hstack([self._cov.toarray(), self._border[:, : self._size].T]), self._border])

    def _bordered(self, rows: np.ndarray, inner: np.ndarray, border: np.ndarray) -> np.ndarray:
        border = border.astype(rows.dtype)
        return np.hstack([inner + rows[:, self._size :] @ border[:, : self._size], rows @ border.T])


@kernel
def _crossings(
    a: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
    middles: np.ndarray,
    knots: np.ndarray,
    depths: np.ndarray,
    observed: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Where Fisher's sum of the statistics a x**2 + 2 b x + c passes `observed`, on each side of its dip."""
    ends = np.empty((2, len(middles)))
    for draw in range(len(middles)):
        for side in range(2):
            # The sum is nearly linear in t = (x - middle)**2: use secants, kept inside a bracket.
            t, low, high, last_t, last_miss = 0.0, 0.0, math.inf, 0.0, 0.0
            x = middles[draw]
            for _ in range(100):
                x = middles[draw] + (2 * side - 1) * math.sqrt(t)
                miss = -observed
                for k in range(len(a)):
                    miss += surprise((a[k] * x + 2 * b[draw, k]) * x + c[draw, k], knots, depths, k)
                if miss >= 0:
                    high = t
                else:
                    low = t
                following = t - miss * (t - last_t) / (miss - last_miss) if t else -4 * miss / len(a)
                if high == 0 or (t > 0 and abs(following - t) < 0.002):
                    break
                last_t, last_miss = t, miss
                t = following if low < following < high else min(2 * t + 1, (low + high) / 2)
            ends[side, draw] = x
    return ends[0], ends[1]
