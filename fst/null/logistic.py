"""The logistic null model of a case-control trait."""

import numpy as np
from scipy.special import expit, logit

from fst.errors import UnfitTrait
from fst.null.design import Design
from fst.null.firth import log_likelihood
from fst.null.model import NullModel

_MOST_STEPS = 100
_FLAT = 1e-12
_CONVERGED = 1e-9  # in twice the log-likelihood that another step would gain


class Separation(Exception):
    """The likelihood rises forever along `direction`, which predicts `samples` without error."""

    def __init__(self, direction: np.ndarray) -> None:
        self.direction, self.samples = direction, np.abs(direction) > 1e-3 * np.abs(direction).max()


def fit_logistic(
    cases: np.ndarray, design: Design, label: str = "the trait", offset: np.ndarray | float = 0.0
) -> NullModel:
    """By Newton's method. `cases` and `offset` cover the design's samples."""
    design.spare_samples(label)
    basis, predictor = design.basis(), np.full(len(cases), logit(cases.mean()) - np.mean(offset)) + offset
    fit = log_likelihood(cases, predictor)
    for _ in range(_MOST_STEPS):
        risks = expit(predictor)
        gradient, scaled = (cases - risks) @ basis, basis * np.sqrt(risks * (1 - risks))[:, None]
        curvatures, axes = np.linalg.eigh(scaled.T @ scaled)
        if curvatures[0] < _FLAT * curvatures[-1]:  # the samples that bear on one axis are all certain
            raise Separation(basis @ axes[:, 0])
        coefficients = axes @ (gradient @ axes / curvatures)
        step = basis @ coefficients
        if gradient @ coefficients < _CONVERGED:
            if np.abs(step).max() > 0.1:  # nothing is left to gain, yet the steps do not shrink
                raise Separation(step)
            risks = np.clip(expit(predictor + step), 1e-14, 1 - 1e-14)
            return NullModel.weighted(design, cases - risks, risks * (1 - risks), risks)
        while (moved := log_likelihood(cases, predictor + step)) < fit - 1e-7:
            step /= 2
        predictor, fit = predictor + step, moved
    raise UnfitTrait(f"the logistic model of {label} does not converge")
