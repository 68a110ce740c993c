"""A trait's distribution as one base, tilted for each person.

The chance of the normal score t is proportional to base(t) exp(eta t), where eta is linear in the covariates
and the base is fitted too (Rathouz and Gao 2009). With two values that is logistic regression, and with a
normal base it is linear regression.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from fst.models.design import residuals_of

_LEVELS, _GRID = 32, 256
_MOST_STEPS, _CONVERGED = 25, 0.01
_LEAST_VARIANCE = 1e-4  # keeps eta finite in a group whose values are all the lowest


@dataclass(frozen=True)
class Tilts:
    """The tilted base, on a grid of eta."""

    levels: np.ndarray
    grid: np.ndarray
    chances: np.ndarray  # grid x levels
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, levels: np.ndarray, log_base: np.ndarray, predictor: np.ndarray) -> "Tilts":
        grid = np.linspace(predictor.min() - 0.01, predictor.max() + 0.01, _GRID)
        chances = softmax(log_base + np.outer(grid, levels), axis=1)
        means = chances @ levels
        return cls(levels, grid, chances, means, np.maximum(chances @ levels**2 - means**2, 0))

    def predictor_of(self, means: np.ndarray) -> np.ndarray:
        return np.interp(means, self.means, self.grid)

    def places(self, predictor: np.ndarray) -> np.ndarray:
        """On the grid, with their fractions."""
        return (predictor - self.grid[0]) / (self.grid[1] - self.grid[0])

    def at(self, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each person's mean and variance, and how many people are expected at each level."""
        left = (places := self.places(predictor)).astype(int)
        past = places - left
        means, variances = (v[left] + past * np.diff(v)[left] for v in (self.means, self.variances))
        people = np.bincount(left, 1 - past, _GRID) + np.bincount(left + 1, past, _GRID)
        return means + _LEAST_VARIANCE * predictor, variances + _LEAST_VARIANCE, people @ self.chances


def fit_tilts(scores: np.ndarray, columns: np.ndarray) -> tuple[Tilts, np.ndarray]:
    """Newton's steps for eta take turns with proportional fitting of the base. `columns` are orthonormal."""
    bins = ((scores - scores.min()) * (_LEVELS / np.ptp(scores))).astype(int)
    counts = np.bincount(bins)
    levels, counts = np.bincount(bins, scores)[counts > 0] / counts[counts > 0], counts[counts > 0]
    # The start is the solution for a normal trait.
    errors = residuals_of(scores, columns)
    precision = 1 / max(errors.var(), 0.01)
    predictor, log_base = (scores - errors) * precision, np.log(counts) - (precision - 1) * levels**2 / 2
    largest_move = 4 * precision / np.ptp(levels)
    for _ in range(_MOST_STEPS):
        log_base += np.log(counts / Tilts.of(levels, log_base, predictor).at(predictor)[2]).clip(-5, 5)
        means, variances, _ = Tilts.of(levels, log_base, predictor).at(predictor)
        gradient = (scores - means) @ columns
        coefficients = np.linalg.solve(columns.T @ (columns * variances[:, None]), gradient)
        step = columns @ coefficients
        predictor += step / max(np.abs(step).max() / largest_move, 1)
        if gradient @ coefficients < _CONVERGED:
            break
    return Tilts.of(levels, log_base, predictor), predictor
