"""From named covariates to an orthonormal basis of the space that they span."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from fst.errors import InputError, UnfitTrait

MOST_COLUMNS = 1000
_ALIASED = 1e-11  # share of a column's variance that the columns before it leave unexplained
_WELL_SPREAD = 1e-4  # the least share of a direction's length that a trait's samples must have to share it


@dataclass(frozen=True)
class Design:
    """Small, but for `columns`, which the traits of a run share."""

    used: np.ndarray
    columns: np.ndarray  # a row for everyone
    mixing: np.ndarray  # the basis is columns[used] @ mixing; its first column is constant
    aliased: list[str]  # covariates that add nothing to those before them
    names: list[str]  # of the others
    coefficients: np.ndarray  # basis[:, 1:] = those, centred and of length one, @ coefficients

    def basis(self) -> np.ndarray:
        """Used samples x rank, made anew."""
        return (self.columns if self.used.all() else self.columns.compress(self.used, axis=0)) @ self.mixing

    def whitener(self, gram: np.ndarray) -> np.ndarray:
        """What makes weighted columns orthonormal, from their products with each other."""
        return self.mixing @ _whitener(self.mixing.T @ gram @ self.mixing)

    def require_spare_samples(self, label: str) -> None:
        if (count := np.count_nonzero(self.used)) < self.mixing.shape[1] + 2:
            raise UnfitTrait(f"{label} has {count} usable samples, too few for its covariates")

    def columns_behind(self, predictor: np.ndarray) -> list[str]:
        """The names of the columns that mainly make up a linear predictor."""
        sizes = np.abs(self.coefficients @ (predictor @ self.basis()[:, 1:]))
        return [name for name, size in zip(self.names, sizes, strict=True) if size >= 0.2 * sizes.max()]


class Covariates:
    """The designs of traits that each have some of the samples in `pool`."""

    def __init__(self, table: pd.DataFrame, pool: np.ndarray) -> None:
        self.table, self.usable = table, pool & table.notna().all(axis=1).to_numpy()
        self._whole = design_of(table, self.usable) if self.usable.any() else None

    def design(self, used: np.ndarray) -> Design:
        assert (whole := self._whole)
        if np.array_equal(used, whole.used):
            return whole
        rows = whole.columns.compress(used, axis=0)
        lengths, axes = np.linalg.eigh(gram := rows.T @ rows)
        if lengths[0] > _WELL_SPREAD:
            mixing = _whitener(gram)
            return replace(whole, used=used, mixing=mixing, coefficients=whole.coefficients @ mixing[1:, 1:])
        own, axes, lengths = design_of(self.table, used), axes[:, ::-1], lengths[::-1]
        rank = own.mixing.shape[1]
        if rank < len(lengths) and lengths[rank - 1] > _WELL_SPREAD and lengths[rank] < 1e-13:
            # Such as sex, for a trait of women.
            inverse = axes[:, :rank] / lengths[:rank] @ axes[:, :rank].T
            return replace(own, columns=whole.columns, mixing=inverse @ (whole.columns.T @ own.columns))
        return own


def design_of(covariates: pd.DataFrame, used: np.ndarray) -> Design:
    """Columns that are not numeric are categories. No value of a used sample may be missing."""
    names, columns = _numeric_columns(covariates[used])
    constant = columns.max(axis=1) == columns.min(axis=1)
    columns -= columns.mean(axis=1, keepdims=True)
    gram = columns @ columns.T
    lengths = np.where(constant, np.inf, np.sqrt(gram.diagonal()))
    kept = _independent(gram / lengths / lengths[:, None])
    rows, coefficients = columns[kept], np.diag(lengths[kept])
    for _ in range(2):  # the second Cholesky pass mends what the first loses to rounding
        whitener = _whitener(rows @ rows.T)
        rows, coefficients = whitener.T @ rows, coefficients @ whitener
        rows -= rows.mean(axis=1, keepdims=True)
    basis = np.zeros((len(used), len(rows) + 1))
    basis[used, 0], basis[used, 1:] = rows.shape[1] ** -0.5, rows.T
    aliased, names = list(compress(names, ~kept)), list(compress(names, kept))
    return Design(used, basis, np.eye(basis.shape[1]), aliased, names, coefficients)


def residuals_of(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    centred = values - values.mean()
    return centred - basis @ (centred @ basis)


def whitener_of(basis: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What makes the basis orthonormal under these weights. It leaves the first column constant."""
    scaled = basis * np.sqrt(weights)[:, None]
    return _whitener(scaled.T @ scaled)


def _whitener(gram: np.ndarray) -> np.ndarray:
    return np.linalg.inv(np.linalg.cholesky(gram)).T


def _numeric_columns(covariates: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    names, columns = [], []
    for name, values in covariates.items():
        if pd.api.types.is_numeric_dtype(values):
            names.append(str(name))
            columns.append(values.to_numpy(float))
            if np.isinf(columns[-1]).any():
                raise InputError(f"covariate {name!r} has an infinite value")
        else:
            codes, levels = pd.factorize(values.astype(str), sort=True)
            if len(levels) > MOST_COLUMNS:
                raise InputError(
                    f"covariate {name!r} has {len(levels):,} categories; the limit is {MOST_COLUMNS:,}"
                )
            # A lone category keeps its column, so that it is reported as aliased.
            for code in range(len(levels) > 1, len(levels)):
                names.append(f"{name}={levels[code]}")
                columns.append(codes == code)
        if len(names) > MOST_COLUMNS:
            raise InputError(f"the covariates make more than {MOST_COLUMNS:,} columns, which is the limit")
    return names, np.array(columns, dtype=float).reshape(len(names), len(covariates))


def _independent(correlation: np.ndarray) -> np.ndarray:
    """Which columns are kept, taking them in the user's order."""
    kept = np.zeros(len(correlation), bool)
    for j in range(len(correlation)):
        if correlation[j, j] > _ALIASED:
            kept[j] = True
            correlation[j:, j:] -= np.outer(correlation[j:, j], correlation[j, j:]) / correlation[j, j]
    return kept
