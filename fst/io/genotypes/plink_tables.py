"""PLINK's sample and variant tables: .fam and .psam, .bim and .pvar."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from fst.io.genotypes.sites import has_failed, in_par
from fst.io.samples import Samples, plink_sexes
from fst.io.table import Table
from fst.io.variants import variant_table

_BIM_COLUMNS = {6: ("chrom", "id", "cm", "pos", "alt", "ref"), 5: ("chrom", "id", "pos", "alt", "ref")}


def read_samples(path: Path) -> Samples:
    def fam_columns(count: int) -> list[str] | None:
        return ["fid", "iid", "pat", "mat", "sex", *map(str, range(count - 5))] if count >= 5 else None

    table = Table.read(path, lambda names: "iid" in names, {"fid", "iid"}, "the column IID", fam_columns)
    sexes = plink_sexes(table.columns[sex].to_pandas()) if (sex := table.find("sex")) else None
    return replace(Samples.of(table, "iid"), sexes=sexes)


def read_variants(path: Path) -> pd.DataFrame:
    """A variant table with a row per ALT allele, its `id`, its `record` and its `allele` number there."""
    columns = {"chrom", "id", "ref", "alt"}
    expected, used = "the columns CHROM, POS, ID, REF, ALT", {*columns, "pos", "filter"}
    # In batches, since an INFO column can be many times the size of the rest.
    batches = list(
        Table.batches(path, columns.issubset, {*columns, "filter"}, expected, _BIM_COLUMNS.get, columns=used)
    )
    table = replace(batches[0], columns=pa.concat_tables([_as_positions(batch) for batch in batches]))
    alt = table.text("alt")
    if alt.str.contains(",", regex=False).any():
        alt = alt.str.split(",").explode().astype(str)
    records = alt.index.to_numpy()
    contigs = table.text("chrom").take(records)
    variants = variant_table(contigs, table.integers("pos")[records], table.text("ref").take(records), alt)
    alleles = 1 + np.arange(len(records)) - np.searchsorted(records, records)
    failed = np.zeros(len(records), bool)
    if column := table.find("filter"):
        failed = has_failed(table.labels(column).fillna(""))[records]
    names = table.text("id").array.take(records)
    return variants.assign(id=names, record=records, allele=alleles, failed=failed, par=in_par(contigs))


def _as_positions(batch: Table) -> pa.Table:
    """So that every batch has the same types."""
    name = batch.require("pos")
    return batch.columns.set_column(batch.names.index(name), name, pa.array(batch.integers(name)))
