"""The weighted burden and dispersion statistics B_k and D_k from which every test is built."""

import math
from dataclasses import dataclass

import numpy as np

from fst.association.clumps import clumped
from fst.association.covariance import Covariance
from fst.association.distributions import OUTLYING, ScoreDistributions
from fst.tails.normal import log_two_sided, two_sided_quantile

LOG_NOTABLE = math.log(0.1)  # only p-values below this are worth a convolution
_NO_VARIANCE = 1e-12
# Set by simulation: the stretched variances already allow for the rest of the double counting.
_TAIL_SHARE = 1 / 3


@dataclass(frozen=True)
class Variants:
    """A set on a standard scale. `distributions` is None where the scores are normal."""

    z: np.ndarray
    correlation: Covariance
    distributions: ScoreDistributions | None
    log_p: np.ndarray
    stretch: np.ndarray  # the standard deviation at which the normal law gives each z its exact p

    @classmethod
    def of(
        cls, z: np.ndarray, correlation: Covariance, distributions: ScoreDistributions | None
    ) -> "Variants":
        log_p, stretch = (
            distributions.variant_log_p(z) if distributions else log_two_sided(z),
            np.ones(len(z)),
        )
        if distributions:
            outlying = np.abs(z) > OUTLYING
            stretch[outlying] = np.abs(z[outlying]) / two_sided_quantile(np.minimum(log_p[outlying], -0.5))
        return cls(z, correlation, distributions, log_p, stretch)

    def burdens(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's weighted sum as a z, and its log p."""
        scaled, images = _unit_variance(unit_rows(weights), self.correlation)
        x = scaled @ self.z
        return x, self.distributions.burden_log_p(x, scaled, images) if self.distributions else log_two_sided(
            x
        )


@dataclass(frozen=True)
class Components:
    """A D_k and a B_k for each row of weights, and a normal model of them.

    Where scores are not normal, that model has the variants' stretched variances (Zhao et al. 2020).
    """

    variants: Variants
    z: np.ndarray  # standard normal in the model
    weights: np.ndarray  # D_k = sum((weights[k] * z)**2), with mean one
    burden_weights: np.ndarray  # B_k = (burden_weights[k] @ z)**2 has mean one, or is zero if constant
    burden_images: np.ndarray  # burden_weights @ correlation
    dispersions: np.ndarray  # each D_k, shrunk by as much as the model overstates B_k
    burden_log_p: np.ndarray

    @classmethod
    def of(cls, variants: Variants, weights: np.ndarray) -> "Components":
        z, rows = variants.z / variants.stretch, unit_rows(weights * variants.stretch)
        burden_weights, images = _unit_variance(rows, variants.correlation)
        dispersions, burdens = np.square(rows) @ np.square(z), burden_weights @ z
        if not variants.distributions:
            return cls(variants, z, rows, burden_weights, images, dispersions, log_two_sided(burdens))
        x, log_p = variants.burdens(weights)
        outlying = (np.abs(x) > OUTLYING) & (log_p < -0.5)
        dispersions[outlying] /= np.maximum((burdens[outlying] / two_sided_quantile(log_p[outlying])) ** 2, 1)
        return cls(variants, z, rows, burden_weights, images, dispersions, log_p)

    @property
    def correlation(self) -> Covariance:
        return self.variants.correlation

    def corrected(self, dispersion_log_p: np.ndarray) -> np.ndarray:
        """The larger of two p-values: the model handles LD, and convolution sums of rare events."""
        variants, notable = self.variants, dispersion_log_p < LOG_NOTABLE
        if not variants.distributions or not notable.any():
            return dispersion_log_p
        weights, out = self.weights[notable] / variants.stretch, dispersion_log_p.copy()
        merged = clumped(weights, self.correlation, variants.distributions.carriers())
        convolved = variants.distributions.dispersion_log_p(weights**2 @ variants.z**2, merged, out.min())
        out[notable] = np.maximum(out[notable], convolved)
        return out

    def double_counting(self) -> float:
        """By what factor the model overstates the evidence in D_k and B_k together.

        A case among rare carriers raises both, so skewness ties them more closely than normal scores would.
        """
        if not self.variants.distributions:
            return 1.0
        cov, (skewness, kurtosis) = self.correlation, self.variants.distributions.shape()
        squares = self.weights**2
        in_model = np.vecdot(squares, self.burden_images**2) / np.sqrt(
            np.vecdot(squares, cov.squared_times(squares))
        )
        rows = unit_rows(self.weights / self.variants.stretch)
        squares, images = rows**2, _unit_variance(rows, cov)[1]
        variances = 2 * np.vecdot(squares, cov.squared_times(squares)) + squares**2 @ kurtosis
        shared = np.minimum(((squares * images) @ skewness) ** 2 / np.maximum(variances, _NO_VARIANCE), 1)
        return 1 + _TAIL_SHARE * float(np.mean(shared * (1 - in_model)) / (1 + np.mean(in_model)))


def unit_rows(weights: np.ndarray) -> np.ndarray:
    weights = weights / np.abs(weights).max(axis=1, keepdims=True)
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


def _unit_variance(weights: np.ndarray, correlation: Covariance) -> tuple[np.ndarray, np.ndarray]:
    """The rows, and their products with the correlation, scaled so that rows @ z has variance one."""
    images = correlation.times(weights)
    variances = np.vecdot(weights, images)[:, None]
    scale = (variances > _NO_VARIANCE) / np.sqrt(np.maximum(variances, _NO_VARIANCE))
    return weights * scale, images * scale


class NullStatistics:
    """All D_k and then all B_k, each over its unit, for rows of float32 draws."""

    def __init__(self, components: Components, dispersion_units: np.ndarray, burden_unit: float) -> None:
        self._dispersion = (components.weights**2 / dispersion_units[:, None]).astype(np.float32).T
        self._burden = (components.burden_weights / np.sqrt(burden_unit)).astype(np.float32).T

    def __call__(self, draws: np.ndarray) -> np.ndarray:
        return self.cross(draws, draws)

    def cross(self, draws: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The bilinear forms that belong to the statistics."""
        count = self._burden.shape[1]
        out = np.empty((len(draws), 2 * count), np.float32)
        np.matmul(draws * other, self._dispersion, out=out[:, :count])
        burdens = draws @ self._burden
        np.multiply(burdens, burdens if other is draws else other @ self._burden, out=out[:, count:])
        return out
