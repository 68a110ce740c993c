"""PLINK's sample and variant tables: .fam and .psam, .bim and .pvar."""

from pathlib import Path

import numpy as np
import pandas as pd

from fst.io.table import Table
from fst.io.variants import variant_table

_BIM_COLUMNS = {6: ("chrom", "id", "cm", "pos", "alt", "ref"), 5: ("chrom", "id", "pos", "alt", "ref")}


def read_samples(path: Path) -> tuple[pd.Index, pd.Index | None]:
    """The IIDs, and the FIDs if there are any."""

    def fam_columns(count: int) -> list[str] | None:
        return ["fid", "iid", *map(str, range(count - 2))] if count >= 5 else None

    table = Table.read(path, lambda names: "iid" in names, {"fid", "iid"}, "the column IID", fam_columns)
    return pd.Index(table.text("iid")), pd.Index(table.text("fid")) if table.find("fid") else None


def read_variants(path: Path) -> pd.DataFrame:
    """A variant table with a row per ALT allele, its `id`, its `record` and its `allele` number there."""
    columns = {"chrom", "id", "ref", "alt"}
    table = Table.read(
        path, columns.issubset, columns, "the columns CHROM, POS, ID, REF, ALT", _BIM_COLUMNS.get
    )
    alt = table.text("alt")
    if alt.str.contains(",", regex=False).any():
        alt = alt.str.split(",").explode().astype(str)
    records = alt.index.to_numpy()
    variants = variant_table(
        table.text("chrom").take(records),
        table.integers("pos")[records],
        table.text("ref").take(records),
        alt,
    )
    alleles = 1 + np.arange(len(records)) - np.searchsorted(records, records)
    return variants.assign(id=table.text("id").array.take(records), record=records, allele=alleles)
