"""Starting values: each class is fitted alone to a sample, from several splits of its variants."""

import numpy as np
from scipy.special import logit

from scoring.macie.em import LEAST_VARIANCE, maximize, split_blocks
from scoring.macie.likelihood import ClassParameters, Parameters
from scoring.threads import Workers

_SHARES = (0.1, 0.4, 0.8)
_TOLERANCE, _MOST_STEPS = 1e-5, 40


def start_class(
    values: np.ndarray, gaussian: int, factors: int, signs: np.ndarray, pool: Workers
) -> Parameters:
    """The likeliest of the fits. `signs` is -1 for the columns in which lower means more functional."""
    present = ~np.isnan(values)
    centres = np.nansum(values, axis=1) / np.maximum(present.sum(axis=1), 1)
    filled = np.where(present, values, centres[:, None])
    standard = (filled - centres[:, None]) / (filled.std(axis=1)[:, None] + 1e-12)
    directions = [signs]
    if factors:
        # A strong factor can hide the states along the plain sum of the columns.
        correlation = standard @ standard.T / standard.shape[1]
        directions.append(np.linalg.solve(correlation + 0.05 * np.eye(len(signs)), signs))
    blocks, fits = split_blocks([values], [gaussian]), []
    for direction in directions:
        ranks = np.argsort(np.argsort(-direction @ standard, kind="stable"))
        for share in _SHARES:
            on = ranks < np.clip(share * len(ranks), 1, len(ranks) - 1)
            start = Parameters([_from_split(filled, on, gaussian, factors)], np.array([1 - share, share]))
            fits.append(maximize(blocks, start, pool, _TOLERANCE, _MOST_STEPS))
    sound = [fit for fit in fits if len(values) == 1 or not collapsed(fit.parameters.classes[0]).any()]
    return max(sound or fits, key=lambda fit: fit.history[-1]).parameters


def collapsed(own: ClassParameters) -> np.ndarray:
    """The Gaussian columns that do not vary within a state. Their likelihood has no bound."""
    return own.variances + np.square(own.loadings[: len(own.variances)]).sum(axis=1) < 10 * LEAST_VARIANCE


def _from_split(values: np.ndarray, on: np.ndarray, gaussian: int, factors: int) -> ClassParameters:
    """The two groups' means, and the principal components of what is left."""
    means = np.array([values[:, ~on].mean(axis=1), values[:, on].mean(axis=1)])
    residuals = values - means[on.astype(int)].T
    spread = np.sqrt(residuals.var(axis=1) + LEAST_VARIANCE)
    sizes, axes = np.linalg.eigh(residuals @ residuals.T / np.outer(spread, spread) / len(on))
    loadings = 0.7 * (axes * np.sqrt(sizes.clip(0.01)))[:, ::-1][:, :factors]
    variances = spread**2 * (1 - np.square(loadings).sum(axis=1))
    loadings[:gaussian] *= spread[:gaussian, None]
    means[:, gaussian:] = logit(means[:, gaussian:].clip(0.02, 0.98))
    return ClassParameters(means, loadings, variances[:gaussian])
