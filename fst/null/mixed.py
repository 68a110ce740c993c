"""Mixed models with a random effect of covariance tau K: REML, and penalised quasi-likelihood if binary.

The working trait has variance V = scale (inv(W) + tau K). With D the root of W and CC' = I + tau DKD, the
root of inv(V) is inv(C) D / sqrt(scale). A sample that is left out has weight zero, so every trait shares
the kinship's layout.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import expit, logit

from fst.errors import UnfitTrait
from fst.null.design import Design
from fst.null.kinship import Kinship
from fst.null.model import NullModel
from fst.null.roots import FamilyRoot

_TAUS = (1e-5, 0.5, 2.0, 10.0, 200.0)  # from what counts as none to what RIDGE allows
_MOST_STEPS = 100
_LARGEST_MOVE = 2.0  # in a sample's log odds
_LARGEST_LOG_ODDS = 23.0


def fit_mixed(plain: NullModel, kinship: Kinship, label: str = "the trait") -> NullModel:
    """From the same trait's model without relatives, which has transformed it and chosen its samples."""
    if not kinship.relates(plain.used):
        return plain
    model = _fit_linear(plain, kinship) if plain.risks is None else _fit_logistic(plain, kinship, label)
    model.case, model.separating = plain.case, plain.separating
    return model


def model_at(design: Design, kinship: Kinship, weights: np.ndarray, tau: float, scale: float) -> NullModel:
    """With these variances, and scores of zero."""
    return _Working(design, kinship, np.zeros(len(weights)), weights, tau).model(scale)


class _Working:
    """Generalised least squares at one tau, for a trait and weights of the design's samples."""

    def __init__(
        self, design: Design, kinship: Kinship, trait: np.ndarray, weights: np.ndarray, tau: float
    ) -> None:
        self._design, self._kinship, self._tau, forest = design, kinship, tau, kinship.forest
        self._roots, values = np.zeros((2, len(design.used)))
        self._roots[design.used], values[design.used] = np.sqrt(weights), trait
        self._inverse = forest.inverse(forest.cholesky(kinship.entries, self._roots * np.sqrt(tau), 1.0)[0])
        self._root = forest.matrix(self._inverse * np.repeat(self._roots, forest.lengths))
        self._columns, whitened = self._root @ design.columns, self._root @ values
        self._whitener = design.whitener(self._columns.T @ self._columns)
        self._errors = whitened - self._columns @ (
            self._whitener @ (whitened @ self._columns @ self._whitener)
        )
        self.residuals = (self._errors @ self._root)[design.used]  # P times the trait
        self._noise = self.residuals @ (self.residuals / weights)

    def scale(self) -> float:
        """Its REML estimate."""
        return float(self._errors @ self._errors) / (len(self.residuals) - self._whitener.shape[1])

    def slope(self, scale: float) -> float:
        """The log of r'Kr over its expectation tr(PK), which has the sign of REML's slope in tau.

        Since tau K = V - inv(W), both are differences of sums of squares.
        """
        images = self._kinship.forest.matrix(self._inverse).T @ self._columns
        fitted = self._whitener.shape[1] - np.vdot(self._whitener, images.T @ images @ self._whitener)
        expected = len(self._roots) - self._inverse @ self._inverse - fitted
        observed = (self._errors @ self._errors - self._noise) / scale
        return float(np.log(max(observed, 1e-300) / max(expected, 1e-300)))

    def model(self, scale: float, risks: np.ndarray | None = None) -> NullModel:
        design, kinship, sd = self._design, self._kinship, np.sqrt(scale)
        table = (self._root[:, kinship.slots >= 0].T @ self._columns / scale).astype(np.float32)
        root = FamilyRoot(kinship, self._root.data / sd, design.columns, table)
        model = NullModel(design, self.residuals / scale, root, self._whitener * sd, risks)
        model.variance_components = {"genetic": self._tau * scale, "residual": scale}
        if risks is None:
            model.residual_variance = scale * float(1 + self._tau * kinship.diagonal[design.used].mean())
        return model


def _estimate(slope: Callable[[float], float]) -> float:
    """The first tau at which the restricted likelihood stops rising."""
    from scipy.optimize import brentq

    by_share, shares = cache(lambda share: slope(share / (1 - share))), [tau / (1 + tau) for tau in _TAUS]
    for k, share in enumerate(shares):
        if by_share(share) <= 0:
            best = brentq(by_share, shares[k - 1], share, xtol=1e-6) if k else 0.0
            return best / (1 - best)
    return _TAUS[-1]


def _fit_linear(plain: NullModel, kinship: Kinship) -> NullModel:
    trait, weights = plain.residuals * plain.residual_variance, np.ones(plain.n)

    def slope(tau: float) -> float:
        working = _Working(plain.design, kinship, trait, weights, tau)
        return working.slope(working.scale())

    if not (tau := _estimate(slope)):
        return plain
    working = _Working(plain.design, kinship, trait, weights, tau)
    return working.model(working.scale())


def _fit_logistic(plain: NullModel, kinship: Kinship, label: str) -> NullModel:
    cases, predictor = plain.cases, logit(plain.risks).clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)

    def converged(tau: float) -> _Working:
        """Newton's method for the fixed and random effects, from where the last tau left them."""
        nonlocal predictor
        for _ in range(_MOST_STEPS):
            risks = expit(predictor)
            weights, errors = risks * (1 - risks), cases - risks
            working = _Working(plain.design, kinship, predictor + errors / weights, weights, tau)
            step = ((errors - working.residuals) / weights).clip(-_LARGEST_MOVE, _LARGEST_MOVE)
            last, predictor = predictor, (predictor + step).clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
            if np.abs(predictor - last).max() < 1e-4:
                return working
        raise UnfitTrait(f"the logistic mixed model of {label} does not converge")

    if not (tau := _estimate(lambda tau: converged(tau).slope(1.0))):
        return plain
    return converged(tau).model(1.0, expit(predictor))
