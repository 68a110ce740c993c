"""The linear null model of a quantitative trait."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import sparse

from fst.models.classes import ResidualClasses, observed_shapes
from fst.models.design import Design, residuals_of, whitener_of
from fst.models.mixed import Working, estimate_tau
from fst.models.model import NullModel
from fst.models.roots import DiagonalRoot
from fst.models.transform import rank_normal
from fst.models.variance import checked_weights, fit_variances
from fst.options.model import ModelOptions

if TYPE_CHECKING:
    from fst.models.kinship import Kinship

_NOTABLE_SHAPE = (0.15, 0.3)  # skewness and excess kurtosis
_SHAPE_CLASSES = 3


class LinearModel(NullModel):
    """Effects are in the trait's units, which after rank-normalising are residual standard deviations."""

    family = "linear"
    found: Sequence[str] = ()  # lines for the log

    @classmethod
    def of(
        cls, design: Design, basis: np.ndarray, errors: np.ndarray, weights: np.ndarray, options: ModelOptions
    ) -> Self:
        """By weighted least squares. `weights` may be one for all, and are right up to a factor."""
        if len(weights) == 1:
            whitener, residuals = design.mixing / np.sqrt(weights), weights * residuals_of(errors, basis)
        else:
            whitener = whitener_of(basis, weights)
            residuals = weights * (errors - basis @ (whitener @ ((weights * errors) @ basis @ whitener)))
            whitener = design.mixing @ whitener
        scale = float(residuals @ residuals / weights.mean()) / (len(basis) - basis.shape[1])
        root = DiagonalRoot(np.sqrt(weights / scale), design.columns)
        model = cls(design, options, residuals / scale, weights / scale, root, whitener * scale**0.5)
        model.residual_variance = model.variance_components["residual"] = scale
        return model

    @property
    def transform(self) -> str:
        return self.options.transform

    def with_offset(self, offset: np.ndarray) -> NullModel:
        """`offset` predicts the trait after its transform, less the covariates and with variance one."""
        values = self.residuals / self.weights - offset * self.residual_variance**0.5
        return fit_linear(values, self.design, self.options, rank=False)

    def with_relatives(self, kinship: "Kinship", label: str) -> NullModel:
        """The whole covariance is scaled by each person's variance: D(tau K + I)D."""
        trait, weights = self.residuals / self.weights, self.person_weights * self.residual_variance

        def working(tau: float) -> Working:
            return Working(self.design, kinship, trait, weights, tau, proportional=True)

        if not (tau := estimate_tau(lambda tau: working(tau).matched()[1])):
            return self
        scale = (fit := working(tau)).matched()[0]
        model = LinearModel(self.design, self.options, fit.residuals / scale, self.weights, *fit.root(scale))
        model.variance_components = {"genetic": tau * scale, "residual": scale}
        model.residual_variance = scale * float(1 + tau * kinship.diagonal[self.used].mean())
        model.found = self.found
        if self.classes:
            links = kinship.links[self.used][:, self.used]
            together = _kurtosis_by_family(model.residuals, self.person_weights, links)
            alone = _kurtosis_by_family(self.residuals, self.person_weights, 0 * links)
            model.classes = self.classes.rarer(together / alone)
        model.conditions_by_projection = self.conditions_by_projection
        return model

    def describe(self, related: bool) -> tuple[list[str], list[str]]:
        genetic, residual = self.variance_components.values()
        lines, warnings = [f"{self.n:,} samples, linear model, transform {self.transform}"], list[str]()
        lines += self.found
        if self.classes:
            lines.append("p-values come from the residuals' own distribution, which is not normal")
        if not related:
            return [*lines, f"residual variance {residual:.5g}"], warnings
        if residual < 0.01 * genetic:
            warnings.append(
                "next to no residual variance. If one person was sequenced twice, keep one of the samples: "
                "equal values make the trait look wholly heritable"
            )
        heritability = 1 - residual / self.residual_variance
        return [*lines, f"{self.describe_components()}; heritability {heritability:.3f}"], warnings


def fit_linear(values: np.ndarray, design: Design, options: ModelOptions, *, rank: bool) -> LinearModel:
    """`values` cover the design's samples. `rank` makes the residuals normal, each on its own scale."""
    basis = design.basis()
    errors = residuals_of(values, basis)
    if options.variance == "constant":
        return LinearModel.of(design, basis, rank_normal(errors) if rank else errors, np.ones(1), options)
    variances = fit_variances(errors, design, basis)
    precisions = variances.ratios.mean() / variances.ratios
    if rank:
        errors = rank_normal(errors * np.sqrt(precisions)) / np.sqrt(precisions)
    weights = checked_weights(errors * precisions, precisions, design, basis)
    model = LinearModel.of(design, basis, errors * precisions / weights, weights, options)
    model.found = [variances.describe()]
    standard = model.residuals / np.sqrt(model.weights)
    if (members := _classes_by_shape(standard, basis)) is not None:
        shapes = observed_shapes(standard, members, _SHAPE_CLASSES)
        untilted = np.zeros_like, np.zeros(len(shapes))
        model.classes = ResidualClasses(members, shapes, model.weights, *untilted, model.weights)
    return model


def _kurtosis_by_family(residuals: np.ndarray, weights: np.ndarray, links: sparse.csr_array) -> float:
    """That which independent carriers would need, to give a score the tails that related ones do.

    Relatives share both their variants and their outlying values. A carrier's relative has the allele with
    the chance in `links`, and the family's carriers add their residuals as one draw.
    """
    spread = links - links.power(2)
    mean, variance = residuals + links @ residuals, spread @ residuals**2
    third = (spread - 2 * spread.multiply(links)) @ residuals**3
    fourth = np.mean(residuals * (mean**3 + 3 * mean * variance + third)) / np.mean(residuals * mean) ** 2
    # Normal residuals give this much more in a family than alone, and the covariance holds that already.
    return float(fourth - 3 * np.mean(weights * (links @ weights)) / weights.mean() ** 2)


def _classes_by_shape(standard: np.ndarray, basis: np.ndarray) -> np.ndarray | None:
    """By the skewness or the kurtosis that the covariates predict; None if everyone's are near the normal's.

    Ranking makes the residuals normal as a whole, but not within an ancestry or a batch.
    """
    squares, count = standard**2, basis.shape[1]
    hermite = standard * (squares - 3), squares * (squares - 6) + 3
    strongest, members = count + 4 * np.sqrt(2 * count) + 4, None
    for terms, variance, notable in zip(hermite, (6, 24), _NOTABLE_SHAPE, strict=True):
        coefficients = terms @ basis
        if (evidence := coefficients @ coefficients / variance) > strongest:
            fitted = basis @ coefficients * (1 - count / evidence)
            low, high = np.quantile(fitted, [0.01, 0.99])
            if max(-low, high) > notable:
                places = (fitted - low) / max(high - low, notable) * _SHAPE_CLASSES
                strongest, members = evidence, places.clip(0, _SHAPE_CLASSES - 1).astype(np.uint8)
    return members
