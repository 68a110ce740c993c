"""The linear null model of a quantitative trait."""

import numpy as np
import pandas as pd

from fst.errors import UnfitTrait
from fst.null.design import Design, residuals_of
from fst.null.model import NullModel
from fst.null.roots import DiagonalRoot
from fst.null.transform import rank_normal

_HEAVY_TIES = 0.05  # share of the samples at the commonest value
_REFIT_LOSS = 0.005  # share of the ranks' variance that the covariates explain, beyond chance


def fit_linear(
    values: np.ndarray, design: Design, transform: str, ids: pd.Index, label: str = "the trait"
) -> NullModel:
    """`values` and `ids` cover the design's samples."""
    spare, basis = design.spare_samples(label), design.basis()
    residuals = residuals_of(values, basis)
    if residuals.std() < 1e-7 * values.std():
        raise UnfitTrait(f"{label} is fully explained by the covariates")
    if transform == "rank-normal":
        residuals = residuals_of(rank_normal(residuals, ids), basis)
        # Covariates alone order the residuals of tied values. The second fit then takes that order out
        # again and leaves the ties, so they must be broken in the trait itself.
        if 1 - residuals.var() > _REFIT_LOSS + 2 * (1 - spare / len(values)) and _is_heavily_tied(values):
            residuals = residuals_of(rank_normal(residuals_of(rank_normal(values, ids), basis), ids), basis)
    return _model(design, residuals, spare)


def refit_linear(plain: NullModel, offset: np.ndarray) -> NullModel:
    """`offset` predicts the trait after its transform, less the covariates and with variance one."""
    design, variance = plain.design, plain.residual_variance
    residuals = residuals_of(plain.residuals * variance - offset * variance**0.5, design.basis())
    return _model(design, residuals, design.spare_samples("the trait"))


def _model(design: Design, residuals: np.ndarray, spare: int) -> NullModel:
    variance = float(residuals @ residuals) / spare
    root = DiagonalRoot(np.array([variance**-0.5]), design.columns)
    model = NullModel(design, residuals / variance, root, design.mixing * variance**0.5)
    model.residual_variance = model.variance_components["residual"] = variance
    return model


def _is_heavily_tied(values: np.ndarray) -> bool:
    return bool(np.unique(values, return_counts=True)[1].max() > max(_HEAVY_TIES * len(values), 1))
