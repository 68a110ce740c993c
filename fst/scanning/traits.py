"""Fitting each trait's null model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fst.errors import InputError, UnfitTrait
from fst.null.fit import fit_null
from fst.null.model import NullModel
from fst.options.model import ModelOptions
from fst.scanning.cohort import Cohort
from fst.scanning.record import Record


@dataclass(frozen=True)
class Trait:
    name: str
    model: NullModel | None  # None if it could not be fitted
    problem: str = ""

    def model_on(self, chrom: str | None) -> NullModel:
        """The model for a set on this chromosome, or on these, with commas between them."""
        assert self.model
        return self.model


def fit_traits(cohort: Cohort, options: ModelOptions, record: Record) -> list[Trait]:
    fitted = []
    for name, column in cohort.traits.items():
        values = _without_plink_zeros(column, options)
        present = cohort.usable & values.notna().to_numpy()
        record.drop("sample", values.index[cohort.usable & ~present], "missing_trait", name)
        try:
            model = fit_null(
                values, cohort.covariates, options.transform, family=options.family, case=options.case
            )
        except UnfitTrait as problem:
            fitted.append(Trait(name, None, str(problem)))
            continue
        fitted.append(Trait(name, model))
        record.drop("sample", values.index[present & ~model.used], "separated_by_covariate", name)
        _describe(name, model, options, record)
    problems = [trait.problem for trait in fitted if not trait.model]
    if len(problems) == len(fitted):
        raise InputError("; ".join(problems))
    for message in problems:
        record.warn(f"Not tested: {message}.")
    return fitted


def _without_plink_zeros(values: pd.Series, options: ModelOptions) -> pd.Series:
    """PLINK writes a missing status as 0 beside 1 and 2, which looks just like a count."""
    if (
        options.family == "linear"
        or values.dtype != float
        or values.max() != 2
        or set(values.dropna()) != {0, 1, 2}
    ):
        return values
    if options.family == "auto":
        raise InputError(
            f"trait {values.name!r} has the values 0, 1 and 2: give --family logistic if they are PLINK's "
            "missing, control and case, or --family linear if they are amounts"
        )
    return values.mask(values == 0)


def _describe(name: str, model: NullModel, options: ModelOptions, record: Record) -> None:
    if model.family == "linear":
        record.info(f"Trait {name}: {model.n:,} samples, linear model, transform {options.transform}.")
    else:
        cases = np.count_nonzero(model.cases)
        record.info(
            f"Trait {name}: {cases:,} cases (coded {model.case}) and {model.n - cases:,} controls, "
            "logistic model."
        )
    if model.separating:
        record.warn(
            f"Trait {name}: cases are separated from controls by {', '.join(model.separating)}. "
            "The samples that this predicts without error tell nothing about genotypes, and are left out."
        )
    if model.aliased:
        record.warn(f"Trait {name}: dropped covariates that the others determine: {', '.join(model.aliased)}")
