"""The variants that a run is conditioned on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.genotypes import Genotypes
from fst.io.table import Table
from fst.io.variants import Catalog, match_names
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


def with_conditioning(cohort: Cohort, named: pd.Series, genotypes: Genotypes) -> Cohort:
    """Each variant becomes a covariate, with its missing calls set to the mean."""
    if not len(named):
        return cohort
    carriers, columns = genotypes.reader.read(named.index.to_numpy()), {}
    for name, start, stop in zip(named, carriers.starts, carriers.starts[1:], strict=False):
        copies = np.zeros(len(cohort.usable))
        copies[carriers.samples[start:stop]] = carriers.copies[start:stop]
        if not (called := cohort.usable & (copies >= 0)).any():
            raise InputError(f"cannot condition on {name!r}: no sample has a call")
        columns[f"variant {name}"] = np.where(copies < 0, copies[called].mean(), copies)
    added = pd.DataFrame(columns, index=cohort.covariates.index)
    return replace(cohort, covariates=pd.concat([cohort.covariates, added], axis=1))
