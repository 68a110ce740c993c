"""The rank-based inverse normal transform."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from fst.models.design import residuals_of

_KNOTS = np.linspace(-3, 3, 13)
_CLEAR_GAIN = 0.03  # in the log likelihood of a sample
_FAR_BETTER, _EVEN = 0.6, 1.5  # ratios of residual variances
_TIED = 1e-12  # residuals this close, in standard deviations, differ only by rounding


def rank_normal(values: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their normal quantiles."""
    order, quantiles = np.argsort(values), _normal_quantiles(len(values))
    firsts = np.flatnonzero(np.diff(values[order], prepend=-np.inf) > _TIED * values.std())
    if len(firsts) < len(values):
        sizes = np.diff(firsts, append=len(values))
        quantiles = np.repeat(np.add.reduceat(quantiles, firsts) / sizes, sizes)
    out = np.empty(len(values))
    out[order] = quantiles
    return out


def lost_to_ties(ranked: np.ndarray) -> float:
    """The share of a continuous trait's variance that the result of `rank_normal` lacks."""
    quantiles = _normal_quantiles(len(ranked))
    return 1 - float(ranked @ ranked / (quantiles @ quantiles))


def acts_linearly(values: np.ndarray, ranked: np.ndarray, basis: np.ndarray) -> bool:
    """Whether the covariates fit the trait clearly better on its own scale, as a baseline measurement does.

    The two normal likelihoods are compared, with the transform's slope taken from a few quantiles.
    """
    gain = np.log(residuals_of(ranked, basis).std() / residuals_of(values, basis).std())
    slopes = np.diff(np.quantile(values, ndtr(_KNOTS))) / np.diff(_KNOTS)
    if not slopes.all():
        return False
    gain += np.average(np.log(slopes), weights=np.diff(ndtr(_KNOTS)))
    return bool(gain > _CLEAR_GAIN + 2 / np.sqrt(len(values)))


def is_only_rounded(values: np.ndarray, ranked: np.ndarray, basis: np.ndarray) -> bool:
    """Whether a tied trait follows the covariates far better on its own scale, with noise of one size."""
    errors = residuals_of(values, basis)
    if errors.var() / values.var() > _FAR_BETTER * residuals_of(ranked, basis).var() / ranked.var():
        return False
    fitted = (values - errors).round(9)
    low, high = np.quantile(fitted, [0.25, 0.9])
    spreads = [np.square(errors[end]).mean() / errors.var() for end in (fitted <= low, fitted >= high)]
    return min(spreads) > 1 / _EVEN and max(spreads) < _EVEN


@lru_cache(4)
def _normal_quantiles(count: int) -> np.ndarray:
    return ndtri((np.arange(count) + 0.5) / count)
