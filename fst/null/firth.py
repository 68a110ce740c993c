"""Firth's penalised logistic regression of a trait on a burden, which stays finite with few carriers."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri

_Z = float(ndtri(0.975))
_MOST_STEPS = 100
_LARGEST_MOVE = 5.0  # in any sample's log odds


@dataclass(frozen=True)
class FirthEffect:
    """The log odds ratio per unit of burden, and its 95% profile-likelihood interval."""

    beta: float
    low: float
    high: float


def firth_effect(cases: np.ndarray, basis: np.ndarray, risks: np.ndarray, burden: np.ndarray) -> FirthEffect:
    """`basis` spans the covariates, and `risks` are those of the null fit.

    What the covariates leave of their log odds, a random effect or a polygenic prediction, is held fixed.
    """
    start = (log_odds := logit(risks)) @ basis
    offset = log_odds - basis @ start
    # The burden is made orthogonal to the covariates, so that changing its effect leaves theirs nearly right.
    weighted = basis.T * (risks * (1 - risks))
    columns = np.vstack([basis.T, burden - basis @ np.linalg.solve(weighted @ basis, weighted @ burden)])
    best, peak, variance = _maximise(cases, offset, columns, np.append(start, 0), len(columns))

    def limit(side: int) -> float:
        """The root of twice the drop in likelihood is nearly linear in the distance, so secants find it."""
        coefficients, distance, last_distance, last_root = best.copy(), _Z * math.sqrt(variance), 0.0, 0.0
        for _ in range(_MOST_STEPS):
            coefficients[-1] = best[-1] + side * distance
            coefficients, height, _ = _maximise(cases, offset, columns, coefficients, len(columns) - 1)
            root = math.sqrt(max(2 * (peak - height), 0))
            slope = max((root - last_root) / (distance - last_distance), 1e-9)
            last_distance, last_root = distance, root
            distance = min(max(distance + (_Z - root) / slope, distance / 2), distance * 2)
            if abs(root - _Z) < 1e-3:
                break
        return float(best[-1] + side * distance)

    return FirthEffect(float(best[-1]), limit(-1), limit(1))


def _maximise(
    cases: np.ndarray, offset: np.ndarray, columns: np.ndarray, coefficients: np.ndarray, free: int
) -> tuple[np.ndarray, float, float]:
    """Over the first `free` coefficients. Also returns the maximum, and the last coefficient's variance."""
    height, risks, information = _penalised(cases, offset, columns, coefficients)
    for _ in range(_MOST_STEPS):
        inverse, weights = np.linalg.inv(information), risks * (1 - risks)
        leverage = weights * np.einsum("pi,pi->i", inverse @ columns, columns)
        gradient = columns[:free] @ (cases - risks + leverage * (0.5 - risks))
        step = np.zeros(len(columns))
        step[:free] = np.linalg.solve(information[:free, :free], gradient)
        if gradient @ step[:free] < 1e-7:
            break
        step /= max(np.abs(step @ columns).max() / _LARGEST_MOVE, 1)
        # With few carriers the penalty is as curved as the likelihood, and a full step overshoots.
        while (moved := _penalised(cases, offset, columns, coefficients + step))[
            0
        ] < height + 0.3 * gradient @ step[:free] - 1e-9:
            step /= 2
        coefficients, (height, risks, information) = coefficients + step, moved
    return coefficients, height, float(inverse[-1, -1])


def _penalised(
    cases: np.ndarray, offset: np.ndarray, columns: np.ndarray, coefficients: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    predictor = offset + coefficients @ columns
    risks = expit(predictor)
    scaled = columns * np.sqrt(risks * (1 - risks))
    information = scaled @ scaled.T
    return (
        log_likelihood(cases, predictor) + 0.5 * float(np.linalg.slogdet(information)[1]),
        risks,
        information,
    )


def log_likelihood(cases: np.ndarray, predictor: np.ndarray) -> float:
    losses = np.where(cases, -predictor, predictor)
    return -float(np.maximum(losses, 0).sum() + np.log1p(np.exp(-np.abs(losses))).sum())
