"""GenoNet's unsupervised part: least squares for all tissues, from one streamed matrix of cross-products."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from scoring.threads import Workers

_RANK_TOLERANCE = 1e-13  # of the largest eigenvalue; smaller ones are rounding errors of the cross-products

# A block of features x variants, and the prior for those variants or a way to work it out from them.
Rows = tuple[np.ndarray, np.ndarray | Callable[[np.ndarray], np.ndarray]]


@dataclass(frozen=True)
class LeastSquares:
    coefficients: np.ndarray  # tissues x (intercept, features)
    means: np.ndarray  # of the features
    constant: np.ndarray  # whether each feature is
    variants: int
    missing: int  # values


def fit_least_squares(
    blocks: Iterable[Rows], transform: Callable[[np.ndarray], np.ndarray], pool: Workers
) -> LeastSquares:
    """A missing feature counts as its mean. Collinear features share their effect (least norm)."""
    first = next(blocks := iter(blocks))
    count = len(first[0])
    # Sums of squares about a typical value lose no digits, and are exactly zero for a constant.
    shift = pd.DataFrame(transform(first[0][:, :255]).T).median().fillna(0).to_numpy(float)

    def products(block: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Of the rows (1, features, prior), and of the indicators of the features that have gaps."""
        features, prior = block[0], block[1](block[0]) if callable(block[1]) else block[1]
        rows = np.empty_like(features, float, shape=(1 + count + len(prior), features.shape[1]))
        rows[0], rows[1 + count :] = 1, prior
        np.subtract(transform(features), shift[:, None], out=rows[1 : 1 + count])
        gappy = np.flatnonzero(np.isnan(rows @ rows[0]))
        gaps = np.isnan(rows[gappy])
        rows[gappy] = np.where(gaps, 0, rows[gappy])
        indicators = gaps.astype(float)
        return rows @ rows.T, gappy, rows @ indicators.T, indicators @ indicators.T

    for number, (own, gappy, own_mixed, own_gaps) in enumerate(pool.map(products, chain([first], blocks))):
        if not number:
            gram, mixed, gap_gram = np.zeros((3, *own.shape))
        gram += own
        mixed[:, gappy] += own_mixed
        gap_gram[np.ix_(gappy, gappy)] += own_gaps

    variants, gap_counts = gram[0, 0], mixed[0]
    means = gram[0] / np.maximum(variants - gap_counts, 1)
    mixed *= means
    gram += mixed + mixed.T + gap_gram * np.outer(means, means)
    covariance, x, y = gram / variants - np.outer(means, means), slice(1, 1 + count), slice(1 + count, None)

    constant = covariance.diagonal()[x] <= 1e-12 * gram.diagonal()[x] / variants
    sds = np.sqrt(np.where(constant, np.inf, covariance.diagonal()[x]))
    sizes, axes = np.linalg.eigh(covariance[x, x] / np.outer(sds, sds))
    kept = sizes > _RANK_TOLERANCE * sizes[-1]
    slopes = (covariance[y, x] / sds) @ axes[:, kept] / sizes[kept] @ axes[:, kept].T / sds
    centres = means[x] + shift
    coefficients = np.c_[means[y] - slopes @ centres, slopes]
    return LeastSquares(coefficients, centres, constant, int(variants), int(gap_counts.sum()))
