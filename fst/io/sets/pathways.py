"""Pathways in GMT format: a name, a description, then genes, separated by tabs."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from fst.io.lines import Lines


def read_gmt(path: Path) -> pd.DataFrame:
    """The columns pathway and gene."""
    lines = replace(Lines.read(path), separator="\t")
    lines.require(lines.counts >= 3, "a pathway, a description and genes, separated by tabs")
    names = lines.column(0)
    lines.require(~names.duplicated(), "a pathway that no earlier line has")
    rows, genes = lines.rest(2)
    table = pd.DataFrame({"pathway": names.array.take(rows), "gene": genes.str.strip()})
    return table[table.gene != ""]
