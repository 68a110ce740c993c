"""`fit_null`: from a trait and its covariates to the null model of the right family."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fst.errors import InputError, UnfitTrait, examples, require_choice
from fst.models.design import Covariates, Design, residuals_of
from fst.models.linear import fit_linear
from fst.models.logistic import Separation, fit_logistic
from fst.models.model import NullModel
from fst.models.tied import NOTABLE_TIES, fit_tied
from fst.models.transform import acts_linearly, is_only_rounded, lost_to_ties, rank_normal
from fst.options.model import FAMILIES, ModelOptions

if TYPE_CHECKING:
    from fst.models.kinship import Kinship

# Control, then case. 1 and 2 are PLINK's codes.
_CODINGS = [
    ("0", "1"),
    ("1", "2"),
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("control", "case"),
    ("unaffected", "affected"),
]


def fit_null(
    y: ArrayLike,
    covariates: ArrayLike | pd.DataFrame | None = None,
    transform: str = "rank-normal",
    *,
    family: str = "auto",
    case: object = None,
    variance: str = "model",
    impute: str = "covariates",
    sample_ids: Sequence[object] | None = None,
    kinship: Any = None,
) -> NullModel:
    """Fit a trait on covariates and an intercept. Samples with a missing value (NaN) are left out.

    Rows are matched by position, here and in `NullModel.score`, but covariates with y's index in another
    order are matched by it. A DataFrame's text and category
    columns are categorical. A trait with two values gets the logistic model, and no transform; `case`
    says which is the case. `variance` and `impute` are as for `fst test`.
    `kinship`, a dense or sparse relationship matrix with a diagonal near 1, makes the model a mixed one.
    It is matched by label, if it is a DataFrame labelled with `sample_ids`, or else y's index.
    """
    options = ModelOptions(transform, family, None if case is None else _text(case), variance, impute)
    require_choice("family", family, FAMILIES)
    if np.ndim(y) != 1:
        raise InputError(f"y has shape {np.shape(y)}, but must be one trait: a value per sample")
    trait, table = pd.Series(y).infer_objects(), pd.DataFrame(covariates).infer_objects()
    if covariates is None:
        table = pd.DataFrame(index=trait.index)
    ids = trait.index if sample_ids is None else pd.Index(sample_ids)
    if isinstance(covariates, pd.DataFrame | pd.Series) and isinstance(y, pd.Series):
        table = table.iloc[_rows_of(trait.index, table.index, "the covariates")]
    if not len(trait) == len(table) == len(ids):
        raise InputError(f"y has {len(trait)} samples, the covariates {len(table)} and the IDs {len(ids)}")
    relatives = None
    if kinship is not None:
        from fst.models.kinship import Kinship

        relatives = Kinship.of(_in_order(kinship, ids), ids, logging.getLogger("fst").warning)
    return fit_trait(trait.set_axis(ids), Covariates(table, trait.notna().to_numpy()), options, relatives)


def _in_order(kinship: Any, ids: pd.Index) -> Any:
    """A default index holds positions, and no IDs."""
    if not isinstance(kinship, pd.DataFrame) or any(
        isinstance(i, pd.RangeIndex) for i in (ids, kinship.index)
    ):
        return kinship
    rows, columns = (_rows_of(ids, axis, "the kinship matrix") for axis in kinship.axes)
    return kinship.iloc[rows, rows if isinstance(kinship.columns, pd.RangeIndex) else columns]


def _rows_of(ids: pd.Index, labels: pd.Index, what: str) -> np.ndarray:
    """Labels that have nothing to do with the IDs stand for positions, and so does a default index."""
    positions, names, theirs = np.arange(len(labels)), ids.astype(str), labels.astype(str)
    if names.equals(theirs) or not (found := names.isin(theirs)).any():
        return positions
    if any(index.equals(pd.RangeIndex(len(index))) for index in (ids, labels)):
        if len(ids) != len(labels) or not found.all():
            return positions
        problem = "is that of y in another order; sort one of them, or"
    elif found.all() and theirs.is_unique:
        return theirs.get_indexer(names)
    else:
        problem = f"lacks {examples(names[~found])};" if theirs.is_unique else "repeats labels;"
    raise InputError(f"the index of {what} {problem} pass an array to match by position")


def fit_trait(
    trait: pd.Series, covariates: Covariates, options: ModelOptions, kinship: "Kinship | None" = None
) -> NullModel:
    """`trait` is indexed by sample ID. Its covariates and kinship may serve other traits too."""
    label = "the trait" if trait.name is None else f"trait {trait.name!r}"
    plain = _fit_unrelated(trait, covariates, options, label)
    return plain.with_relatives(kinship, label) if kinship and kinship.relates(plain.used) else plain


def _fit_unrelated(trait: pd.Series, covariates: Covariates, options: ModelOptions, label: str) -> NullModel:
    family, used = options.family, trait.notna().to_numpy() & covariates.usable
    levels = trait[used].unique()
    if len(levels) < 2:
        raise UnfitTrait(
            f"{label} has " + ("one value only" if len(levels) else "no sample with complete data")
        )

    if family == "auto" and 2 < len(levels) < 5 and -9 in list(levels) and set(levels) <= {-9, 0, 1, 2}:
        raise InputError(f"{label} looks like a case status with -9 for missing; use NaN there")

    if family == "linear" or (family == "auto" and len(levels) > 2):
        if not pd.api.types.is_numeric_dtype(trait):
            raise InputError(f"{label} is neither numeric nor binary: it has {examples(levels)}")
        values = trait[used].to_numpy(float)
        if np.isinf(values).any():
            raise InputError(f"{label} has an infinite value")
        return _fit_quantitative(values, covariates.design(used), options, label)
    case = _case_level(list(levels), options.case, label)
    model = _fit_unseparated((trait == case).fillna(False).to_numpy(bool), covariates, used, options, label)
    model.case = _text(case)
    return model


def _fit_quantitative(values: np.ndarray, design: Design, options: ModelOptions, label: str) -> NullModel:
    design.require_spare_samples(label)
    if residuals_of(values, basis := design.basis()).std() < 1e-7 * values.std():
        raise UnfitTrait(f"{label} is fully explained by the covariates")
    if options.transform == "none":
        return fit_linear(values, design, options, rank=False)
    if lost_to_ties(ranked := rank_normal(values)) > NOTABLE_TIES:
        if not is_only_rounded(values, ranked, basis):
            return fit_tied(ranked, design, options)
    elif not acts_linearly(values, ranked, basis):
        return fit_linear(ranked, design, options, rank=True)
    model = fit_linear(values, design, options, rank=True)
    model.found = ["the covariates fit its own scale better, so only the residuals are ranked", *model.found]
    return model


def _text(level: object) -> str:
    return f"{level:g}" if isinstance(level, float | np.floating) else str(level)


def _case_level(levels: list[object], case: object, label: str) -> object:
    by_name = {_text(level).lower(): level for level in levels}
    if len(by_name) != 2:
        raise InputError(f"{label} is not binary: it has {examples(levels)}")
    if case is not None:
        if _text(case).lower() not in by_name:
            raise InputError(
                f"{label} has the values {examples(sorted(by_name))}, and not the case {_text(case)!r}"
            )
        return by_name[_text(case).lower()]
    for coding in _CODINGS:
        if set(coding) == by_name.keys():
            return by_name[coding[1]]
    raise InputError(f"{label} has the values {examples(sorted(by_name))}; say which is the case with --case")


def _fit_unseparated(
    cases: np.ndarray, covariates: Covariates, used: np.ndarray, options: ModelOptions, label: str
) -> NullModel:
    """Samples whose outcome a covariate gives away add nothing to any score, so they can be set aside."""
    used, culprits = used.copy(), list[str]()
    while True:
        design = covariates.design(used.copy())
        design.require_spare_samples(label)
        try:
            model = fit_logistic(cases[used], design, options, label)
        except Separation as separation:
            culprits += design.columns_behind(separation.direction)
            used[np.flatnonzero(used)[separation.samples]] = False
            if len(np.unique(cases[used])) < 2:
                raise UnfitTrait(
                    f"the cases and controls of {label} are separated by {', '.join(dict.fromkeys(culprits))}"
                ) from None
        else:
            model.separating = list(dict.fromkeys(culprits))
            return model
