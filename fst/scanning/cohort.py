"""Matching phenotypes, covariates and lists of samples to genotyped samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fst.cohort.phenotypes import Phenotypes, SampleTable
from fst.errors import InputError, examples
from fst.io.genotypes import Genotypes, open_genotypes
from fst.io.samples import UNKNOWN, Samples, read_sample_list
from fst.io.variants import Wanted
from fst.options.cohort import CohortOptions
from fst.scanning.covariate_columns import covariates_besides
from fst.scanning.record import Record
from fst.scanning.sample_places import none_shared, places_among
from fst.scanning.sex import with_ploidy


@dataclass(frozen=True)
class Cohort:
    """The phenotypes of the genotype file's samples, in its order."""

    traits: pd.DataFrame
    covariates: pd.DataFrame
    usable: np.ndarray  # listed, with every covariate
    people: Samples  # finds other files' samples among these


def read_cohort(options: CohortOptions, wanted: Wanted | None, record: Record) -> tuple[Genotypes, Cohort]:
    """The variant table has at least the `wanted` variants that the files hold. None stands for all."""
    tables = _read_tables(options, record)  # first, since a pass over a VCF can be long
    genotypes = open_genotypes(
        options.genotypes,
        wanted,
        ignore_filter=options.ignore_filter,
        hard_calls=options.hard_calls,
        bgen_samples=options.bgen_samples,
        ref_last=options.ref_last,
        warn=record.warn,
    )
    people, sexes = genotypes.people, None
    usable, names, covariates = _chosen(people, options, record), people.names, []
    for table, reason in zip(tables, ("not_in_phenotypes", "missing_covariate"), strict=False):
        rows = _rows_of(people, table.people, table is tables[0], record)
        record.drop("sample", names[usable & (rows < 0)], reason)
        usable &= rows >= 0
        if table is tables[0]:
            traits = table.traits.reset_index(drop=True).reindex(rows).set_axis(names)
        covariates.append(table.covariates.reset_index(drop=True).reindex(rows).set_axis(names))
        if sexes is None and table.people.sexes is not None:
            sexes = np.where(rows >= 0, table.people.sexes[rows], UNKNOWN)
    if not usable.any():
        raise InputError("no sample is left that has genotypes and phenotypes and passes --keep and --remove")
    joined = pd.concat(covariates, axis=1)
    record.detail(f"Covariates: {', '.join(joined) or 'none'}")
    usable = _with_every_covariate(joined, usable, record)
    cohort = Cohort(traits, joined, usable, people)
    return with_ploidy(genotypes, sexes, options, record), cohort


def _read_tables(options: CohortOptions, record: Record) -> list[Phenotypes]:
    """The phenotypes, then the separate covariates if there are any."""
    pheno = SampleTable.read(
        options.pheno, options.id_column, options.missing_codes, record.warn, traits=options.trait
    )
    if options.covar is None:
        return [pheno.take(options.trait, options.covariates, options.categorical, options.sex_column)]
    covar = SampleTable.read(
        options.covar, options.id_column, options.missing_codes, record.warn, any_id_column=True
    )
    covariates = options.covariates or covariates_besides(
        covar, [*options.trait, *options.categorical], record
    )

    def split(names: list[str]) -> tuple[list[str], list[str]]:
        elsewhere = [name for name in names if pheno.table.find(name) and not covar.table.find(name)]
        return elsewhere, [name for name in names if name not in elsewhere]

    numbers, categories = split(covariates), split(options.categorical)
    sex_here = not options.sex_column or bool(pheno.table.find(options.sex_column))
    return [
        pheno.take(options.trait, numbers[0], categories[0], options.sex_column if sex_here else False),
        covar.take(
            [], numbers[1], categories[1], False if options.sex_column and sex_here else options.sex_column
        ),
    ]


def _chosen(people: Samples, options: CohortOptions, record: Record) -> np.ndarray:
    chosen = np.ones(len(people), bool)
    for sources, keep, reason in ((options.keep, True, "not_kept"), (options.remove, False, "removed")):
        listed = np.zeros(len(people), bool)
        for source in sources:
            if (samples := read_sample_list(source, options.id_column, people)) is None:
                continue
            places = places_among(people, samples)
            listed[places[places >= 0]] = True
            if (places >= 0).any():
                record.info(
                    f"{samples.label} lists {len(samples):,} samples; {(places >= 0).sum():,} are genotyped."
                )
            elif keep:
                raise InputError(none_shared(samples, people))
            elif samples.families is not None and samples.families.isin(people.ids).any():
                raise InputError(
                    f"{samples.label} has IIDs where FIDs belong; give it a header that names IID"
                )
            else:
                record.warn(f"Nobody is removed: {none_shared(samples, people)}.")
        if sources:
            record.drop("sample", people.names[chosen & (listed != keep)], reason)
            chosen &= listed == keep
    return chosen


def _rows_of(people: Samples, listed: Samples, is_phenotypes: bool, record: Record) -> np.ndarray:
    """Each genotyped sample's row among those listed, or -1."""
    places = places_among(people, listed)
    found, rows = places >= 0, np.full(len(people), -1)
    rows[places[found]] = np.flatnonzero(found)
    if not found.any():
        raise InputError(none_shared(listed, people))
    if (repeated := found & (rows[places] != np.arange(len(listed)))).any():
        raise InputError(
            f"{listed.label} repeats sample IDs, and {people.label} has no FIDs that tell them apart: "
            f"{examples(listed.ids[repeated])}"
        )
    report = record.warn if found.sum() < min(len(listed), len(people)) / 2 else record.info
    kind = "phenotypes" if is_phenotypes else "covariates"
    report(f"Samples: {len(people):,} genotyped, {len(listed):,} with {kind}, {found.sum():,} in both.")
    if is_phenotypes:
        record.drop("sample", listed.names[~found], "not_in_genotypes")
    return rows


def _with_every_covariate(covariates: pd.DataFrame, listed: np.ndarray, record: Record) -> np.ndarray:
    usable = listed & covariates.notna().all(axis=1).to_numpy()
    if not usable.any():
        emptiest = covariates[listed].isna().sum().idxmax()
        raise InputError(f"no sample has all the covariates; {emptiest!r} is missing most often")
    record.drop("sample", covariates.index[listed & ~usable], "missing_covariate")
    for name, values in covariates.select_dtypes(exclude="number")[usable].items():
        record.info(f"Covariate {name}: {values.nunique():,} categories.")
    return usable
