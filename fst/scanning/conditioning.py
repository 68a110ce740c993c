"""The variants that a run is conditioned on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.genotypes import Genotypes
from fst.io.table import Table
from fst.io.variants import Catalog, match_names
from fst.options.model import ModelOptions
from fst.options.testing import MOST_CONDITIONING, ConditionOptions
from fst.scanning.cohort import Cohort
from fst.scanning.record import Record


def conditioning_names(options: ConditionOptions) -> pd.Series:
    names = list(options.condition)
    if options.condition_list is not None:
        table = Table.read(
            options.condition_list,
            lambda header: "variant" in header,
            {"variant"},
            "the column 'variant', or nothing but one variant per line",
            {1: ["variant"]}.get,
        )
        names += table.text("variant").tolist()
    if len(set(names)) > MOST_CONDITIONING:
        raise InputError(
            f"{len(set(names)):,} variants to condition on are past the limit of {MOST_CONDITIONING}"
        )
    return pd.Series(names, dtype="str")


def lacking_names(names: pd.Series, catalog: Catalog) -> pd.Series:
    return names.drop(names.index[match_names(names, catalog.variants)[0]]) if len(names) else names


def find_conditioning(names: pd.Series, catalog: Catalog, record: Record) -> pd.Series:
    """Their names, indexed by their rows in the catalog, in an order that is not the user's."""
    if not len(names):
        return names
    rows, found = match_names(names, catalog.variants)
    matches = np.bincount(rows, minlength=len(names))
    if (matches == 0).any():
        raise InputError(f"cannot condition on {examples(names[matches == 0])}: not in {catalog.label}")
    if (matches > 1).any():
        raise InputError(
            f"cannot condition on {examples(names[matches > 1])}, which fits several variants of "
            f"{catalog.label}; write chrom:pos:ref:alt"
        )
    named = names.iloc[rows].set_axis(found)
    if (again := named.index.duplicated()).any():
        record.warn(f"Named more than once for conditioning: {', '.join(named[again])}.")
    named = named[~again]
    named = named[
        catalog.variants.iloc[named.index]
        .set_axis(named.index)
        .sort_values(["chrom", "pos", "ref", "alt"])
        .index
    ]
    record.info(f"Conditioning variants: {', '.join(named)}.")
    return named


def with_conditioning(
    cohort: Cohort, named: pd.Series, genotypes: Genotypes, options: ModelOptions, record: Record
) -> Cohort:
    """Each variant becomes a covariate. An imputed call would leave part of its effect for its neighbours to
    show, so samples without a call are left out, unless the mean is asked for."""
    if not len(named):
        return cohort
    carriers, columns, usable = genotypes.reader.read(named.index.to_numpy()), {}, cohort.usable.copy()
    for j, (name, ploidy) in enumerate(zip(named, carriers.ploidies, strict=True)):
        samples, calls, _ = carriers.variant(j)
        copies = np.zeros(len(usable))
        copies[samples] = calls
        if not (called := cohort.usable & (copies >= 0)).any():
            raise InputError(f"cannot condition on {name!r}: no sample has a call")
        columns[f"variant {name}"] = np.where(copies < 0, copies[called].mean(), copies)
        if options.impute != "mean":
            usable &= called if ploidy is None else called | (ploidy == 0)
    if not usable.any():
        raise InputError(
            "no sample has a call of every conditioning variant; name fewer, or give --impute mean"
        )
    lost = cohort.usable & ~usable
    record.drop("sample", cohort.people.names[lost], "missing_conditioning_call")
    if 10 * np.count_nonzero(lost) > np.count_nonzero(cohort.usable):
        record.warn(
            f"{np.count_nonzero(lost):,} samples lack a call of a conditioning variant, and are left out."
        )
    added = pd.DataFrame(columns, index=cohort.covariates.index)
    return replace(cohort, covariates=pd.concat([cohort.covariates, added], axis=1), usable=usable)
