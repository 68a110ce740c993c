"""Firth's penalised logistic regression of a trait on a burden, which stays finite with few carriers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

_Z = float(ndtri(0.975))
_MOST_STEPS = 100
_LARGEST_MOVE = 5.0  # in any sample's log odds
_EXACT = 2048  # samples whose terms are never approximated
_CUBIC = 0.002
_BLOCK = 4096  # samples, so that products stay in the cache


@dataclass(frozen=True)
class FirthEffect:
    """The log odds ratio per unit of burden, and its 95% profile-likelihood interval."""

    beta: float
    low: float
    high: float


class _Height(NamedTuple):
    value: float
    gradient: np.ndarray
    information: np.ndarray
    weights: np.ndarray
    variances: np.ndarray  # of each sample's fitted log odds


@dataclass(frozen=True)
class _Likelihood:
    """Penalised. Coefficients are changes from the null fit, and the burden's is the last."""

    cases: np.ndarray
    log_odds: np.ndarray
    columns: np.ndarray  # coefficients x samples

    def at(self, coefficients: np.ndarray, other_information: np.ndarray | float = 0.0) -> _Height:
        predictor = self.log_odds + coefficients @ self.columns
        risks = expit(predictor)
        weights = risks * (1 - risks)
        information = self.information(weights) + other_information
        inverse = np.linalg.inv(information)
        variances = np.concatenate([np.einsum("pi,pi->i", inverse @ x, x) for _, x in self._blocks()])
        return _Height(
            log_likelihood(self.cases, predictor) + 0.5 * float(np.linalg.slogdet(information)[1]),
            self.columns @ (self.cases - risks + weights * variances * (0.5 - risks)),
            information,
            weights,
            variances,
        )

    def information(self, weights: np.ndarray) -> np.ndarray:
        return reduce(np.add, ((x * weights[part]) @ x.T for part, x in self._blocks()))

    def of(self, samples: np.ndarray) -> "_Likelihood":
        return _Likelihood(self.cases[samples], self.log_odds[samples], self.columns[:, samples])

    def _blocks(self) -> list[tuple[slice, np.ndarray]]:
        parts = (slice(start, start + _BLOCK) for start in range(0, len(self.cases), _BLOCK))
        return [(part, self.columns[:, part]) for part in parts]


class _Expansion:
    """The likelihood near `centre`: exact in a few samples, and quadratic in the rest.

    Making one takes a pass over everyone. Its values then cost only the few.
    """

    def __init__(self, whole: _Likelihood, centre: np.ndarray, few: np.ndarray | None = None) -> None:
        total = whole.at(centre)
        if few is None:  # those whose log odds move most: rare carriers, and rare categories
            few = np.argpartition(-total.variances, min(_EXACT, len(whole.cases)) - 1)
        self._whole, self._centre, self._few = whole, centre, few[:_EXACT]
        self.exact = whole.of(self._few)
        self._curvature = total.information - self.exact.information(total.weights[self._few])
        own = self.exact.at(centre, self._curvature)
        self._value, self._slope = total.value - own.value, total.gradient - own.gradient

    def at(self, coefficients: np.ndarray) -> _Height:
        move, own = coefficients - self._centre, self.exact.at(coefficients, self._curvature)
        bend = self._curvature @ move
        value = own.value + self._value + float((self._slope - bend / 2) @ move)
        return own._replace(value=value, gradient=own.gradient + self._slope - bend)

    def settled(
        self, solve: Callable[["_Expansion", np.ndarray], np.ndarray], start: np.ndarray
    ) -> tuple[np.ndarray, "_Expansion"]:
        """What `solve` finds, once that is near enough to an expansion's centre; and that expansion."""
        near = self
        for _ in range(_MOST_STEPS):
            start = solve(near, start)
            move = start - near._centre
            changes = np.abs(move @ self._whole.columns)
            changes[self._few] = 0
            # The cubic terms change the height by at most reach * size / 6, and the peak's place by
            # reach * sqrt(size) / 2 standard errors.
            reach, size = changes.max(), abs(move @ near._curvature @ move)
            if reach * max(size, math.sqrt(size), 0.1) < _CUBIC:
                break
            start = near._centre + move / max(reach, 1)
            near = _Expansion(self._whole, start, self._few)
        return start, near


def firth_effect(cases: np.ndarray, basis: np.ndarray, risks: np.ndarray, burden: np.ndarray) -> FirthEffect:
    """`basis` spans the covariates, and `risks` are those of the null fit.

    What the covariates leave of their log odds, a random effect or a polygenic prediction, is held fixed.
    """
    best, at_best = _fit(cases, basis, risks, burden)
    peak, _, information, *_ = at_best.at(best)
    covariances = np.linalg.inv(information)[-1]
    path = covariances / covariances[-1]  # along which the covariates' effects stay nearly right

    def limit(near: _Expansion, start: np.ndarray) -> np.ndarray:
        """The root of twice the drop in likelihood is nearly linear in the distance, so secants find it."""
        distance, last_distance, last_root = start[-1] - best[-1], 0.0, 0.0
        for _ in range(_MOST_STEPS):
            start, height = _maximise(near, start, len(best) - 1)
            root = math.sqrt(max(2 * (peak - height), 0))
            slope = max((root - last_root) / (abs(distance) - abs(last_distance)), 1e-9)
            last_distance, last_root = distance, root
            distance *= min(max(1 + (_Z - root) / slope / abs(distance), 0.5), 2)
            start = start + (distance - last_distance) * path
            if abs(root - _Z) < 1e-3:
                break
        return start

    wald = _Z * math.sqrt(covariances[-1]) * path
    low, high = (float(at_best.settled(limit, best + side * wald)[0][-1]) for side in (-1, 1))
    return FirthEffect(float(best[-1]), low, high)


def firth_estimate(
    cases: np.ndarray, basis: np.ndarray, risks: np.ndarray, burden: np.ndarray
) -> tuple[float, float]:
    """That of `firth_effect` and its Wald standard error, without the cost of the interval."""
    best, at_best = _fit(cases, basis, risks, burden)
    return float(best[-1]), math.sqrt(np.linalg.inv(at_best.at(best).information)[-1, -1])


def _fit(
    cases: np.ndarray, basis: np.ndarray, risks: np.ndarray, burden: np.ndarray
) -> tuple[np.ndarray, _Expansion]:
    columns = np.empty((basis.shape[1] + 1, len(cases)))
    columns[:-1], columns[-1] = basis.T, burden
    null = np.zeros(len(columns))
    return _Expansion(_Likelihood(cases, logit(risks), columns), null).settled(
        lambda near, start: _maximise(near, start, len(columns))[0], null
    )


def _maximise(near: _Expansion, coefficients: np.ndarray, free: int) -> tuple[np.ndarray, float]:
    """Over the first `free` coefficients. Also returns the maximum."""
    here = near.at(coefficients)
    for _ in range(_MOST_STEPS):
        step = np.zeros(len(coefficients))
        step[:free] = np.linalg.solve(here.information[:free, :free], here.gradient[:free])
        if here.gradient @ step < 1e-7:
            break
        step /= max(np.abs(step @ near.exact.columns).max() / _LARGEST_MOVE, 1)
        # With few carriers the penalty is as curved as the likelihood, and a full step overshoots.
        while (moved := near.at(coefficients + step)).value < here.value + 0.3 * here.gradient @ step - 1e-9:
            step /= 2
        coefficients, here = coefficients + step, moved
    return coefficients, here.value


def log_likelihood(cases: np.ndarray, predictor: np.ndarray) -> float:
    losses = np.where(cases, -predictor, predictor)
    return -float(np.maximum(losses, 0).sum() + np.log1p(np.exp(-np.abs(losses))).sum())
