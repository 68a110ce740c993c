"""Writing a simulated cohort as files that `fst test` reads."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pgenlib
from pyarrow import Table, csv

from fst.errors import InputError

if TYPE_CHECKING:
    from simulations.cohort import Cohort

_MARKER = "simulated.truth.tsv"
_MISSING = -9
_BLOCK_CALLS = 1 << 22


def write_cohort(cohort: "Cohort", folder: Path) -> None:
    """cohort.* holds everyone, and study<k>.* each study if there are several.

    Files of these names are replaced only where an earlier simulation wrote them.
    """
    folder.mkdir(parents=True, exist_ok=True)
    keys = cohort.variants[["chrom", "pos", "ref", "alt"]]
    with TemporaryDirectory(prefix=".simulating", dir=folder) as scratch:
        drafts = Path(scratch)
        _write(cohort.variants[["set", "variant"]], drafts / "sets.tsv")
        _write(keys.join(cohort.scores), drafts / "scores.tsv")
        _write(keys.join(cohort.annotations), drafts / "annotations.tsv")
        _write(cohort.truth, drafts / _MARKER)
        ends = np.cumsum([0, *cohort.shape.studies])
        _write_study(cohort, slice(0, ends[-1]), drafts / "cohort")
        for k in range(1, len(ends) if len(ends) > 2 else 0):
            _write_study(cohort, slice(ends[k - 1], ends[k]), drafts / f"study{k}")
        names = sorted(path.name for path in drafts.iterdir())
        if not (folder / _MARKER).exists() and (
            taken := [name for name in names if (folder / name).exists()]
        ):
            raise InputError(
                f"{folder / taken[0]} exists, and is not from a simulation; choose another folder"
            )
        for name in names:
            (drafts / name).replace(folder / name)


def _write_study(cohort: "Cohort", people: slice, prefix: Path) -> None:
    phenotypes = cohort.covariates.join(cohort.traits).iloc[people].reset_index()
    sites = cohort.variants[["chrom", "pos", "variant", "ref", "alt"]]
    _write(phenotypes, prefix.with_suffix(".pheno.tsv"))
    _write(phenotypes[["IID"]].set_axis(["#IID"], axis=1), prefix.with_suffix(".psam"))
    _write(sites.set_axis(["#CHROM", "POS", "ID", "REF", "ALT"], axis=1), prefix.with_suffix(".pvar"))
    by_variant, step = cohort.genotypes[people].T, max(_BLOCK_CALLS // len(phenotypes), 1)
    with pgenlib.PgenWriter(
        os.fsencode(prefix.with_suffix(".pgen")), len(phenotypes), len(sites), False
    ) as writer:
        for start in range(0, len(sites), step):
            calls = by_variant[start : start + step].toarray()
            writer.append_biallelic_batch(np.nan_to_num(calls, nan=_MISSING).astype(np.int8, copy=False))


def _write(table: pd.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        file.write("\t".join(table.columns).encode() + b"\n")
        options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
        csv.write_csv(Table.from_pandas(table, preserve_index=False), file, options)
