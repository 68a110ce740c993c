"""Fitting each trait's null model."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from fst.errors import InputError, UnfitTrait, examples
from fst.io.offsets import read_prediction_list
from fst.models.design import Covariates
from fst.models.fit import fit_trait
from fst.models.model import NullModel
from fst.models.offsets import OffsetModels
from fst.options.model import ModelOptions
from fst.scanning.cohort import Cohort
from fst.scanning.families import with_families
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


def model_files(options: ModelOptions) -> list[Path]:
    """Those that are read beside the ones that the options name."""
    if options.offsets:
        return list(read_prediction_list(Path(options.offsets)).values())
    if not isinstance(options.kinship, str | PathLike):
        return []
    from fst.io.kinship import companion_files

    return companion_files(Path(options.kinship))


def fit_traits(cohort: Cohort, options: ModelOptions, record: Record, *, threads: int = 1) -> list[Trait]:
    people = cohort.people
    samples, usable, kinship = cohort.traits.index, cohort.usable, None
    names, measured = list(cohort.traits), cohort.traits.notna().to_numpy().any(axis=1)
    loco_files = _loco_files(Path(options.offsets), names) if options.offsets else {}
    if options.kinship is not None:
        from fst.scanning.relatives import match_kinship

        kinship, usable = match_kinship(options.kinship, options.min_relatedness, people, usable, record)
    covariates = Covariates(cohort.covariates, usable & measured)
    columns = with_families(cohort.traits, options, record)

    def fit(name: str) -> tuple[Trait, dict[str, np.ndarray]]:
        """Also returns the samples that are left out, by reason."""
        values, family = columns[name]
        present = usable & values.notna().to_numpy()
        left_out = {"missing_trait": usable & ~present}
        if loco_files:
            from fst.scanning.relatives import match_predictions

            chroms, predictions = match_predictions(loco_files[name], people)
            left_out["no_prediction"] = present & np.isnan(predictions).any(axis=0)
            present &= ~left_out["no_prediction"]
            values = values.where(present)
        try:
            model = fit_trait(values, covariates, replace(options, family=family), kinship)
        except UnfitTrait as problem:
            return Trait(name, None, str(problem)), left_out
        offsets = (
            OffsetModels(model, chroms, predictions.compress(model.used, axis=1)) if loco_files else None
        )
        return Trait(name, model, "", offsets), left_out | {"separated_by_covariate": present & ~model.used}

    done = dict(map_threaded(fit, names, threads, "Fitting traits" if len(names) > 4 else None))
    for name in names:
        trait, left_out = done[name]
        for reason, marked in left_out.items():
            record.drop("sample", samples[marked], reason, name)
        lacking = np.count_nonzero(left_out.get("no_prediction", False))
        if 10 * lacking > np.count_nonzero(usable & ~left_out["missing_trait"]):
            record.warn(
                f"{loco_files[name]} lacks {lacking:,} samples with trait {name}, which are left out."
            )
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


def _describe(trait: Trait, options: ModelOptions, record: Record) -> None:
    if not (model := trait.model):
        return
    name, (lines, warnings) = trait.name, model.describe(related=options.kinship is not None)
    for line in lines + ([f"offsets for {len(trait.offsets.chroms)} chromosomes"] if trait.offsets else []):
        record.info(f"Trait {name}: {line}.")
    for line in warnings:
        record.warn(f"Trait {name}: {line}.")
    if model.aliased:
        record.warn(f"Trait {name}: dropped covariates that the others determine: {', '.join(model.aliased)}")
