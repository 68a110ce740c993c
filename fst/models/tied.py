"""The null model of a trait with many equal values: zero-inflated, ordinal or a count.

A tilted base gives each person's mean and variance. The variance is then corrected by the covariates, and the
residuals' shape is taken as observed, in classes of people who are alike.
"""

import numpy as np

from fst.errors import UnfitTrait
from fst.models.classes import ResidualClasses, binned, observed_shapes
from fst.models.design import Design, residuals_of
from fst.models.linear import LinearModel
from fst.models.model import NullModel
from fst.models.tilts import Tilts, fit_tilts
from fst.models.transform import rank_normal
from fst.models.variance import checked_weights, fit_variances
from fst.options.model import ModelOptions

NOTABLE_TIES = 0.002  # as a share of the variance; a floor that holds 2% of the samples takes this much
_STRONG = 0.2  # share of the variance, above which the covariates' scale matters
_MOST_CLASSES, _CLASS_SIZE = 6, 150  # of one spread, and in samples that lack the commonest value
_SPREADS, _SPREAD_WIDTH = 3, 0.2  # levels of the log of the variance's correction, and their least width
_CERTAIN = 0.001  # share of the variance; what is left below that is an error of the fit
_QUIET = 0.2  # of the typical variance


class TiedModel(LinearModel):
    conditions_by_projection = False  # a strong variant changes its carriers' variances
    scores: np.ndarray  # the trait, rank-normalised

    def with_offset(self, offset: np.ndarray) -> NullModel:
        return fit_tied(self.scores, self.design, self.options, offset)


def fit_tied(
    scores: np.ndarray, design: Design, options: ModelOptions, offset: np.ndarray | None = None
) -> LinearModel:
    """`scores` are the rank-normalised trait of the design's samples. An offset gets its own coefficient."""
    basis, standard = design.basis(), scores / scores.std()
    tilts, predictor = fit_tilts(standard, _columns(standard, basis, offset))
    means, expected, _ = tilts.at(predictor)
    errors, ratios, found = standard - means, np.ones(len(means)), ["its values are tied"]
    if expected.mean() < _CERTAIN or errors.var() < _CERTAIN:
        raise UnfitTrait("the covariates give away the trait's values")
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
    model.classes = _classes(standard, tilts, predictor, weights * (ratios * unit) ** 2, model.weights)
    return model


def _columns(standard: np.ndarray, basis: np.ndarray, offset: np.ndarray | None) -> np.ndarray:
    """Orthonormal. A skewed baseline predicts a ranked trait only once it is ranked too."""
    errors, columns = residuals_of(standard, basis), basis
    if errors.var() < 1 - _STRONG:
        ranked = residuals_of(rank_normal((standard - errors).round(9)), basis)
        if (length := np.linalg.norm(ranked)) > 1e-3 and abs(ranked @ errors) > 5 * length * errors.std():
            columns = np.column_stack([columns, ranked / length])
    if offset is not None and (length := np.linalg.norm(offset := residuals_of(offset, columns))) > 1e-6:
        columns = np.column_stack([columns, offset / length])
    return columns


def _classes(
    standard: np.ndarray, tilts: Tilts, predictor: np.ndarray, variances: np.ndarray, weights: np.ndarray
) -> ResidualClasses:
    """`variances` are the trait's, and `weights` those of the model's residuals.

    At either end of eta, people may be so sure to have the floor or the ceiling that their own residuals do
    not show the rare step away from it. Those two classes come last, and take their shapes from the base.
    """
    (fitted, expected, _), places = tilts.at(predictor), tilts.places(predictor).round().astype(int)
    typical = np.average(tilts.variances[places], weights=expected)
    low, high = np.flatnonzero(tilts.variances >= _QUIET * typical)[[0, -1]].tolist()
    inner, ratios = (low <= places) & (places <= high), variances / expected
    values, counts = np.unique(standard, return_counts=True)
    informative = standard != values[counts.argmax()]
    members = np.zeros(len(standard), np.uint8)
    members[inner] = _alike(places[inner], variances[inner], ratios[inner], informative[inner])

    count, means = int(members.max()) + 1, np.interp(predictor, tilts.grid, tilts.means)
    totals, sizes = np.bincount(members[inner], means[inner]), np.bincount(members[inner])
    centres, ends = [*tilts.predictor_of(totals / np.maximum(sizes, 1)), *tilts.grid[[low, high]]], []
    errors = (standard - fitted) / np.sqrt(ratios / np.average(ratios, weights=expected))
    for k, (edge, quiet, inward) in enumerate(
        (
            (low, places < low, np.s_[: low + 1]),
            (high, places > high, np.s_[: high - 1 if high else None : -1]),
        )
    ):
        # The step's size is fixed, so it is its chance that must give each person's variance.
        rising = np.maximum.accumulate(tilts.variances[inward])
        members[quiet], means[quiet] = count + k, np.interp(variances[quiet], rising, tilts.means[inward])
        ends.append(binned(tilts.levels - tilts.means[edge], tilts.chances[edge]))
    shapes = np.concatenate([observed_shapes(errors[inner], members[inner], count), ends])
    return ResidualClasses(members, shapes, means, tilts.predictor_of, np.array(centres), weights)


def _alike(
    places: np.ndarray, variances: np.ndarray, ratios: np.ndarray, informative: np.ndarray
) -> np.ndarray:
    """Classes by the correction of the variance, and then by eta, with equal shares of the variance."""
    logs, members, first = np.log(ratios), np.empty(len(places), int), 0
    low, high = np.quantile(logs, [0.01, 0.99])
    spreads = ((logs - low) / max((high - low) / _SPREADS, _SPREAD_WIDTH)).clip(0, _SPREADS - 1).astype(int)
    for own in (spreads == spread for spread in np.flatnonzero(np.bincount(spreads))):
        count = min(max(int(informative[own].sum()) // _CLASS_SIZE, 1), _MOST_CLASSES)
        shares = np.bincount(places[own], variances[own]) / variances[own].sum()
        by_place = np.minimum(count * (np.cumsum(shares) - shares / 2), count - 1).astype(int)
        members[own], first = first + by_place[places[own]], first + count
    return members
