"""Matching phenotypes to genotyped samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.genotypes import Genotypes, open_genotypes
from fst.io.phenotypes import Phenotypes, read_phenotypes
from fst.io.variants import Wanted
from fst.options.cohort import CohortOptions
from fst.scanning.record import Record


@dataclass(frozen=True)
class Cohort:
    """The phenotypes of the genotype file's samples, in its order."""

    traits: pd.DataFrame
    covariates: pd.DataFrame
    usable: np.ndarray  # listed, with every covariate
    families: pd.Index | None = None  # each sample's FID, if the genotype file has them


def read_cohort(options: CohortOptions, wanted: Wanted | None, record: Record) -> tuple[Genotypes, Cohort]:
    """The variant table has at least the `wanted` variants that the files hold. None stands for all."""
    genotypes = open_genotypes(options.genotypes)
    record.detail(f"Covariates: {', '.join(options.covariates + options.categorical) or 'none'}")
    phenotypes = read_phenotypes(
        options.pheno, options.trait, options.covariates, options.categorical, options.id_column, record.warn
    )
    return genotypes, match_samples(phenotypes, genotypes, record)


def match_samples(phenotypes: Phenotypes, genotypes: Genotypes, record: Record) -> Cohort:
    listed, genotyped = phenotypes.traits.index, genotypes.samples
    rows = np.arange(len(listed)) if listed.equals(genotyped) else listed.get_indexer(genotyped)
    traits, covariates = (
        table.reset_index(drop=True).reindex(rows).set_axis(genotyped)
        for table in (phenotypes.traits, phenotypes.covariates)
    )
    shared = rows >= 0
    if not shared.any():
        raise InputError(
            f"no sample is in both {phenotypes.label} ({examples(listed)}) and {genotypes.paths[1]} "
            f"({examples(genotyped)}); IDs are compared as text"
        )
    report = record.warn if shared.sum() < min(len(listed), len(genotyped)) / 2 else record.info
    report(
        f"Samples: {len(genotyped):,} genotyped, {len(listed):,} with phenotypes, {shared.sum():,} in both."
    )
    record.drop("sample", genotyped[~shared], "not_in_phenotypes")
    record.drop("sample", listed.delete(rows[shared]), "not_in_genotypes")
    usable = shared & covariates.notna().all(axis=1).to_numpy()
    if not usable.any():
        emptiest = covariates[shared].isna().sum().idxmax()
        raise InputError(f"no sample has all the covariates; {emptiest!r} is missing most often")
    record.drop("sample", genotyped[shared & ~usable], "missing_covariate")
    for name, values in covariates[usable].select_dtypes(exclude="number").items():
        record.info(f"Covariate {name}: {values.nunique():,} categories.")
    return Cohort(traits, covariates, usable, genotypes.families)
