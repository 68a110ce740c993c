"""A random effect of covariance tau K, and its estimate by restricted maximum likelihood.

With D the root of the weights W, the working trait has variance V = scale inv(D) CC' inv(D), so the root of
inv(V) is inv(C) D / sqrt(scale). CC' is I + tau DKD where the random effect has one variance for all, and
I + tau K where it is proportional to each person's own. A sample that is left out has weight zero, so
every trait shares the kinship's layout.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from fst.models.design import Design
from fst.models.roots import FamilyRoot

if TYPE_CHECKING:
    from fst.models.kinship import Kinship

_TAUS = (1e-5, 0.5, 2.0, 10.0, 200.0)  # from what counts as none to what RIDGE allows


class Working:
    """Generalised least squares at one tau, for a trait and weights of the design's samples."""

    def __init__(
        self,
        design: Design,
        kinship: "Kinship",
        trait: np.ndarray,
        weights: np.ndarray,
        tau: float,
        *,
        proportional: bool = False,
    ) -> None:
        self._design, self._kinship, forest = design, kinship, kinship.forest
        roots, values = np.zeros((2, len(design.used)))
        roots[design.used], values[design.used] = np.sqrt(weights), trait
        spread = (design.used if proportional else roots) * np.sqrt(tau)
        self._inverse = forest.inverse(forest.cholesky(kinship.entries, spread, 1.0)[0])
        self._root = forest.matrix(self._inverse * np.repeat(roots, forest.lengths))
        self._columns, whitened = self._root @ design.columns, self._root @ values
        self._whitener = design.whitener(self._columns.T @ self._columns)
        self._errors = whitened - self._columns @ (
            self._whitener @ (whitened @ self._columns @ self._whitener)
        )
        self.residuals = (self._errors @ self._root)[design.used]  # P times the trait
        self._trait, self._weights = trait, weights

    def matched(self) -> tuple[float, float]:
        """The scale at which the residuals have their expected sum of squares, and the slope at that scale.

        With equal weights these are REML's. Otherwise each person counts by their weight, as in a score, so
        that scores have the right variance even where those of little weight resemble their relatives less.
        """
        design, weights, residuals = self._design, self._weights, self.residuals
        fitted = (self._root.T @ self._columns @ self._whitener)[design.used]
        basis = (design.columns @ self._whitener)[design.used]
        trace = self._root.data @ self._root.data - np.vdot(fitted, fitted)
        scale, errors = float(residuals @ residuals / trace), self._trait - basis @ (self._trait @ fitted)
        expected = weights @ (1 - np.vecdot(basis, fitted)) - trace
        observed = residuals @ (weights * errors) / scale - trace
        return scale, float(np.log(max(observed, 1e-300) / max(expected, 1e-300)))

    def slope(self) -> float:
        """The log of r'Kr over its expectation tr(PK), which has the sign of REML's slope in tau.

        Since tau K = V - inv(W), both are differences of sums of squares.
        """
        images = self._kinship.forest.matrix(self._inverse).T @ self._columns
        fitted = self._whitener.shape[1] - np.vdot(self._whitener, images.T @ images @ self._whitener)
        expected = len(self._errors) - self._inverse @ self._inverse - fitted
        observed = self._errors @ self._errors - self.residuals @ (self.residuals / self._weights)
        return float(np.log(max(observed, 1e-300) / max(expected, 1e-300)))

    def root(self, scale: float) -> tuple[FamilyRoot, np.ndarray]:
        """And its whitener."""
        kinship, sd = self._kinship, np.sqrt(scale)
        table = (self._root[:, kinship.slots >= 0].T @ self._columns / scale).astype(np.float32)
        return FamilyRoot(kinship, self._root.data / sd, self._design.columns, table), self._whitener * sd


def estimate_tau(slope: Callable[[float], float]) -> float:
    """The first at which the restricted likelihood stops rising."""
    from scipy.optimize import brentq

    by_share, shares = cache(lambda share: slope(share / (1 - share))), [tau / (1 + tau) for tau in _TAUS]
    for k, share in enumerate(shares):
        if by_share(share) <= 0:
            best = brentq(by_share, shares[k - 1], share, xtol=1e-6) if k else 0.0
            return best / (1 - best)
    return _TAUS[-1]
