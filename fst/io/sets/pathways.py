"""Pathways in GMT format: a name, a description, then genes, separated by tabs."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from fst.errors import InputError, examples
from fst.io.lines import Lines
from fst.io.sets.listing import Listing


def read_gmt(path: Path) -> pd.DataFrame:
    """The columns pathway and gene."""
    lines = replace(Lines.read(path), separator="\t")
    lines.require(lines.counts >= 3, "a pathway, a description and genes, separated by tabs")
    names = lines.column(0)
    lines.require(~names.duplicated(), "a pathway that no earlier line has")
    rows, genes = lines.rest(2)
    table = pd.DataFrame({"pathway": names.array.take(rows), "gene": genes.str.strip()})
    return table[table.gene != ""].drop_duplicates(ignore_index=True)


def with_pathways(listing: Listing, path: Path) -> Listing:
    """Keeps the sets that are genes of a pathway."""
    pathways, members, regions = read_gmt(path), listing.members, listing.regions
    sets = pd.concat([members.set, regions.set]).drop_duplicates()
    lacking, unused = pathways[~pathways.gene.isin(sets)], sets[~sets.isin(pathways.gene)]
    if len(lacking) == len(pathways):
        raise InputError(
            f"no gene of {path} ({examples(pathways.gene)}) is the name of a set ({examples(sets)})"
        )
    dropped = [
        pd.DataFrame({"kind": "gene", "id": lacking.gene, "set": lacking.pathway, "reason": "not_in_sets"}),
        pd.DataFrame({"kind": "set", "id": unused, "set": unused, "reason": "in_no_pathway"}),
    ]
    return replace(
        listing,
        members=members[~members.set.isin(unused)].reset_index(drop=True),
        regions=regions[~regions.set.isin(unused)].reset_index(drop=True),
        pathways=pathways,
        dropped=listing.dropped + dropped,
    )
