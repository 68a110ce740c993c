"""The summary of a variant set from which every test is computed."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from fst.association.covariance import DenseCovariance, Structured
from fst.association.distributions import ScoreDistributions
from fst.errors import InputError


class Effects(Protocol):
    """Estimates for a model in which an effect is not simply its score over that score's variance."""

    def take(self, index: np.ndarray) -> "Effects": ...

    def of_burden(self, weights: np.ndarray, u: float, variance: float) -> tuple[float, float]:
        """The effect and its standard error, given the burden's own score and variance."""

    def of_variants(self, stats: "ScoreStats") -> np.ndarray:
        """Rows of effects and of standard errors."""


class ScoreStats:
    """Score statistics `u` of minor alleles, their null covariance `cov`, and optionally frequencies.

    `cov` is a matrix, or for large sets a factored form that `numpy.asarray` turns into one.
    `mac` tells ACAT-V which variants to pool. A null model supplies `distributions` where the scores are
    not normal, which switch on the correction for that, and `effects`.
    """

    def __init__(
        self,
        u: ArrayLike,
        cov: ArrayLike | Structured,
        maf: ArrayLike | None = None,
        *,
        mac: ArrayLike | None = None,
        distributions: ScoreDistributions | None = None,
        effects: Effects | None = None,
    ) -> None:
        self.u = vector("u", u)
        size = len(self.u)
        self.maf = None if maf is None else vector("maf", maf, size)
        if self.maf is not None and ((self.maf < 0) | (self.maf > 1)).any():
            raise InputError("maf must lie between 0 and 1")
        self.mac = None if mac is None else vector("mac", mac, size)
        self.distributions, self.effects = distributions, effects
        self.cov = cov if isinstance(cov, Structured) else _checked_matrix(cov, size)

    @property
    def covariance(self) -> DenseCovariance | Structured:
        return as_covariance(self.cov)

    def take(self, index: np.ndarray) -> "ScoreStats":
        """Of some of the variants."""
        cov = self.covariance.select(index, np.ones(len(index)))
        maf, mac = (None if values is None else values[index] for values in (self.maf, self.mac))
        return ScoreStats(
            self.u[index],
            cov.compact() if isinstance(cov, Structured) else cov.toarray(),
            maf,
            mac=mac,
            distributions=self.distributions and self.distributions.take(index),
            effects=self.effects and self.effects.take(index),
        )

    def variant_effects(self) -> np.ndarray:
        """Rows of each variant's own effect and of its standard error. All must have some variance."""
        if self.effects:
            return self.effects.of_variants(self)
        variances = self.covariance.diagonal()
        return np.array([self.u / variances, variances**-0.5])

    def __repr__(self) -> str:
        return f"ScoreStats({len(self.u)} variants)"


def as_covariance(cov: np.ndarray | Structured) -> DenseCovariance | Structured:
    return DenseCovariance(cov) if isinstance(cov, np.ndarray) else cov


def vector(name: str, values: ArrayLike, size: int | None = None) -> np.ndarray:
    """A finite float for each variant."""
    array = np.array(values, dtype=float, ndmin=1)
    if array.ndim != 1 or size not in (None, len(array)):
        wanted = "a vector" if size is None else f"({size},)"
        raise InputError(f"{name} has shape {array.shape}, not {wanted}: one value per variant")
    if not np.isfinite(array).all():
        raise InputError(
            f"{name} has a missing or infinite value at position {np.argmin(np.isfinite(array))}"
        )
    return array


def _checked_matrix(cov: ArrayLike, size: int) -> np.ndarray:
    dense = cov.toarray() if hasattr(cov, "toarray") else cov
    matrix = np.atleast_2d(np.ascontiguousarray(dense, dtype=float))
    if matrix.shape != (size, size):
        raise InputError(f"cov has shape {matrix.shape}, but u has {size} values")
    variances = matrix.diagonal()
    if (variances < -1e-10 * variances.max(initial=0)).any():
        raise InputError(f"cov has a negative variance at position {np.argmin(variances)}")
    # Two products with one vector find what comparing with the transpose would, at a tenth of the cost.
    with np.errstate(invalid="ignore"):
        probe = 2 + np.sin(np.arange(size))
        left, right = probe @ matrix, matrix @ probe
    if not np.isfinite(left).all():
        raise InputError("cov has a missing or infinite value")
    if np.abs(left - right).max(initial=0) > 1e-4 * max(
        np.abs(left).max(initial=0), variances.max(initial=0)
    ):
        raise InputError("cov is not symmetric")
    return matrix
