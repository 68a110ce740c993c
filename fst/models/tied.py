"""The null model of a trait with many equal values: zero-inflated, ordinal or a count.

A person's chance of the normal score t is proportional to base(t) exp(eta t), where eta is linear in the
covariates and the base is fitted too (Rathouz and Gao 2009). With two values that is logistic regression, and
with a normal base it is linear regression. It gives each person's mean and variance; the variance is then
corrected by the covariates, and the residuals' shape is taken as observed.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from fst.models.classes import ResidualClasses, observed_shapes
from fst.models.design import Design, residuals_of
from fst.models.linear import LinearModel
from fst.models.model import NullModel
from fst.models.variance import checked_weights, fit_variances
from fst.options.model import ModelOptions

NOTABLE_TIES = 0.002  # as a share of the variance; a floor that holds 2% of the samples takes this much
_LEVELS, _GRID = 32, 256
_MOST_STEPS, _CONVERGED = 25, 0.01
_LEAST_VARIANCE = 1e-4  # keeps eta finite in a group whose values are all the lowest
_MOST_CLASSES, _CLASS_SIZE = 6, 150  # in samples that lack the commonest value


class TiedModel(LinearModel):
    conditions_by_projection = False  # a strong variant changes its carriers' variances
    scores: np.ndarray  # the trait, rank-normalised

    def with_offset(self, offset: np.ndarray) -> NullModel:
        return fit_tied(self.scores, self.design, self.options, offset)


@dataclass(frozen=True)
class _Tilts:
    """The mean and variance of the tilted base, on a grid of eta."""

    grid: np.ndarray
    chances: np.ndarray  # grid x levels
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, levels: np.ndarray, log_base: np.ndarray, predictor: np.ndarray) -> "_Tilts":
        grid = np.linspace(predictor.min() - 0.01, predictor.max() + 0.01, _GRID)
        chances = softmax(log_base + np.outer(grid, levels), axis=1)
        means = chances @ levels
        variances = np.maximum(chances @ levels**2 - means**2, 0)
        return cls(grid, chances, means + _LEAST_VARIANCE * grid, variances + _LEAST_VARIANCE)

    def predictor_of(self, means: np.ndarray) -> np.ndarray:
        return np.interp(means, self.means, self.grid)

    def at(self, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each person's mean and variance, and how many people are expected at each level."""
        places = (predictor - self.grid[0]) / (self.grid[1] - self.grid[0])
        left = places.astype(int)
        past = places - left
        means, variances = (v[left] + past * np.diff(v)[left] for v in (self.means, self.variances))
        people = np.bincount(left, 1 - past, _GRID) + np.bincount(left + 1, past, _GRID)
        return means, variances, people @ self.chances


def fit_tied(
    scores: np.ndarray, design: Design, options: ModelOptions, offset: np.ndarray | None = None
) -> LinearModel:
    """`scores` are the rank-normalised trait of the design's samples. An offset gets its own coefficient."""
    basis = columns = design.basis()
    if offset is not None and (length := np.linalg.norm(offset := residuals_of(offset, basis))) > 1e-6:
        columns = np.column_stack([basis, offset / length])
    standard = scores / scores.std()
    tilts, predictor = _fit_tilts(standard, columns)
    means, expected, _ = tilts.at(predictor)
    errors, ratios, found = standard - means, np.ones(len(means)), ["its values are tied"]
    if options.variance == "model":
        variances = fit_variances(errors, design, basis, expected)
        ratios, found = variances.ratios, [*found, variances.describe()]
    ratios = ratios * (errors @ (errors / ratios) / expected.sum())
    # A unit of eta moves a mean by its variance. This makes that one residual standard deviation on average.
    unit = expected.mean() / np.sqrt(np.mean(expected * ratios))
    residuals, weights = errors / ratios / unit, expected / ratios / unit**2
    if options.variance == "model":
        weights = checked_weights(residuals, weights, design, basis)
    model = TiedModel.of(design, basis, residuals / weights, weights, options)
    model.scores, model.found = scores, found

    members = _classes(predictor, expected, len(scores) - np.unique(scores, return_counts=True)[1].max())
    centres = tilts.predictor_of(np.bincount(members, means) / np.maximum(np.bincount(members), 1))
    shapes = observed_shapes(errors / np.sqrt(ratios / ratios.mean()), members)
    model.classes = ResidualClasses(members, shapes, means, tilts.predictor_of, centres, model.weights)
    return model


def _fit_tilts(scores: np.ndarray, columns: np.ndarray) -> tuple[_Tilts, np.ndarray]:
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
        log_base += np.log(counts / _Tilts.of(levels, log_base, predictor).at(predictor)[2]).clip(-5, 5)
        means, variances, _ = _Tilts.of(levels, log_base, predictor).at(predictor)
        gradient = (scores - means) @ columns
        coefficients = np.linalg.solve(columns.T @ (columns * variances[:, None]), gradient)
        step = columns @ coefficients
        predictor += step / max(np.abs(step).max() / largest_move, 1)
        if gradient @ coefficients < _CONVERGED:
            break
    return _Tilts.of(levels, log_base, predictor), predictor


def _classes(predictor: np.ndarray, variances: np.ndarray, informative: int) -> np.ndarray:
    """By fitted value, each with the same share of the variance."""
    count = min(max(informative // _CLASS_SIZE, 1), _MOST_CLASSES)
    bins = (predictor - predictor.min()) * (_GRID / max(np.ptp(predictor), 0.01))
    shares = np.bincount(bins := bins.astype(int), variances) / variances.sum()
    return np.minimum(count * (np.cumsum(shares) - shares / 2), count - 1).astype(np.uint8)[bins]
