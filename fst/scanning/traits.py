"""Fitting each trait's null model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fst.errors import InputError, UnfitTrait, examples
from fst.io.offsets import read_prediction_list, read_predictions
from fst.null.design import Covariates
from fst.null.fit import fit_trait
from fst.null.model import NullModel
from fst.null.offsets import OffsetModels
from fst.options.model import ModelOptions
from fst.scanning.cohort import Cohort
from fst.scanning.pool import map_threaded
from fst.scanning.record import Record


@dataclass(frozen=True)
class Trait:
    name: str
    model: NullModel | None  # None if it could not be fitted. It has no offset
    problem: str = ""
    offsets: OffsetModels | None = None

    def model_on(self, chrom: str | None) -> NullModel:
        """The model for a set on this chromosome, or on these, with commas between them.

        Its samples are those of `model`. Its offset is the prediction that leaves out all of the chromosomes.
        """
        assert self.model
        return self.offsets.on(chrom.split(",")) if self.offsets and chrom else self.model


def fit_traits(cohort: Cohort, options: ModelOptions, record: Record, *, threads: int = 1) -> list[Trait]:
    samples, usable, kinship = cohort.traits.index, cohort.usable, None
    names, measured = list(cohort.traits), cohort.traits.notna().to_numpy().any(axis=1)
    loco_files = _loco_files(Path(options.offsets), names) if options.offsets else {}
    if options.kinship is not None:
        from fst.scanning.relatives import match_kinship

        kinship, usable = match_kinship(options.kinship, options.min_relatedness, samples, usable, record)
    covariates = Covariates(cohort.covariates, usable & measured)

    def fit(name: str) -> tuple[Trait, dict[str, np.ndarray]]:
        """Also returns the samples that are left out, by reason."""
        values = _without_plink_zeros(cohort.traits[name], options)
        present = usable & values.notna().to_numpy()
        left_out = {"missing_trait": usable & ~present}
        if loco_files:
            chroms, predictions = _predictions(loco_files[name], cohort)
            left_out["no_prediction"] = present & np.isnan(predictions).any(axis=0)
            present &= ~left_out["no_prediction"]
            values = values.where(present)
        try:
            model = fit_trait(values, covariates, options, kinship)
        except UnfitTrait as problem:
            return Trait(name, None, str(problem)), left_out
        offsets = (
            OffsetModels(model, chroms, predictions.compress(model.used, axis=1)) if loco_files else None
        )
        return Trait(name, model, "", offsets), left_out | {"separated_by_covariate": present & ~model.used}

    done = dict(map_threaded(fit, names, threads, "Fitting traits" if len(names) > 4 else None))
    for name in names:
        trait, left_out = done[name]
        for reason, people in left_out.items():
            record.drop("sample", samples[people], reason, name)
        _describe(trait, options, record)
    fitted = [done[name][0] for name in names]
    problems = [trait.problem for trait in fitted if not trait.model]
    if len(problems) == len(fitted):
        raise InputError("; ".join(problems))
    for message in problems:
        record.warn(f"Not tested: {message}.")
    return fitted


def _loco_files(path: Path, traits: list[str]) -> dict[str, Path]:
    files = read_prediction_list(path)
    files = {name.casefold(): file for name, file in files.items()} | files
    if absent := [name for name in traits if name not in files and name.casefold() not in files]:
        raise InputError(f"{path} has no predictions for {examples(absent)}")
    return {name: files.get(name) or files[name.casefold()] for name in traits}


def _predictions(path: Path, cohort: Cohort) -> tuple[list[str], np.ndarray]:
    """The chromosomes, and their predictions for the cohort's samples."""
    found, samples = read_predictions(path), cohort.traits.index
    # Step 1 often runs on array genotypes, whose family IDs are 0 or the sample's where ours are not.
    prefixes = [*([] if cohort.families is None else [cohort.families]), samples, "0"]
    places = np.full(len(samples), -1)
    for prefix in prefixes:
        if (places < 0).any():
            places = np.where(places < 0, found.ids.get_indexer(prefix + "_" + samples), places)
    if (places < 0).all():
        raise InputError(
            f"no sample of {path} ({examples(found.ids)}) is genotyped "
            f"({examples(prefixes[0] + '_' + samples)}); IDs are compared as FID_IID"
        )
    return found.chroms, np.where(places >= 0, found.values[:, places], np.float32("nan"))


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


def _describe(trait: Trait, options: ModelOptions, record: Record) -> None:
    if not (model := trait.model):
        return
    name, (genetic, residual) = trait.name, model.variance_components.values()
    if model.family == "linear":
        record.info(f"Trait {name}: {model.n:,} samples, linear model, transform {options.transform}.")
    else:
        cases = np.count_nonzero(model.cases)
        record.info(
            f"Trait {name}: {cases:,} cases (coded {model.case}) and {model.n - cases:,} controls, "
            "logistic model."
        )
    if options.kinship is not None:
        share = f"; heritability {1 - residual / model.residual_variance:.3f}" * (model.family == "linear")
        record.info(
            f"Trait {name}: variance components {genetic:.5g} genetic, {residual:.5g} residual{share}."
        )
    elif model.family == "linear":
        record.detail(f"Trait {name}: residual variance {residual:.5g}.")
    if trait.offsets:
        record.info(f"Trait {name}: offsets for {len(trait.offsets.chroms)} chromosomes.")
    if model.separating:
        record.warn(
            f"Trait {name}: cases are separated from controls by {', '.join(model.separating)}. "
            "The samples that this predicts without error tell nothing about genotypes, and are left out."
        )
    if model.aliased:
        record.warn(f"Trait {name}: dropped covariates that the others determine: {', '.join(model.aliased)}")
