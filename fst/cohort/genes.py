"""Naming genes, and choosing the regions of their models."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from fst.errors import InputError, examples
from fst.io.sets.listing import Listing, left_out
from fst.io.variants import overlap_numbers
from fst.options.sets import SetOptions, base_counts

_GENE, _PROMOTER = "gene", "promoter"
_BOUNDS = {"start": "min", "end": "max"}


def gene_names(genes: pd.DataFrame) -> pd.Series:
    """A `symbol`; or the `gene` ID if there is none; or both where distinct genes share one, as Y_RNA do.

    Genes are distinct if one database gives them several IDs, at several places of the main chromosomes.
    """
    keys = list(genes.filter(["symbol", "chrom", "reverse"]))
    spans = genes.groupby([*keys, "gene"], as_index=False).agg(_BOUNDS)
    is_on_x = spans.symbol.isin(spans.symbol[spans.chrom == "X"])
    is_copy = spans.chrom.str.contains("[_.]") | ((spans.chrom == "Y") & is_on_x)  # as 6_GL000250v2_alt
    spans = spans.assign(locus=overlap_numbers(spans, keys), is_ncbi=spans.gene.str.isdigit())
    counts = spans[~is_copy & (spans.gene != "")].groupby(["symbol", "is_ncbi"])[["gene", "locus"]].nunique()
    symbols, ids = genes.symbol, genes.gene
    shared = symbols.isin(counts.index[counts.min(axis=1) > 1].get_level_values("symbol")) & (ids != "")
    return symbols.mask(shared, symbols[shared] + "_" + ids[shared]).mask(symbols == "", ids)


def gene_regions(path: Path, features: pd.DataFrame, kinds: set[str], options: SetOptions) -> Listing:
    if features.empty:
        raise InputError(f"{path} has no genes: no feature has a gene_id, or a gene as its parent")
    offered = sorted({*kinds, _GENE})
    asked = options.features or ([] if options.promoter else [_GENE])
    if unknown := [name for name in asked if name.lower() not in _lower(offered)]:
        hint = "; promoters need --promoter" if _PROMOTER in unknown else ""
        raise InputError(f"{path} has no feature {unknown[0]!r}; it has {examples(offered, 20)}{hint}")
    groups = pa.table(features).group_by(["gene", "chrom"], use_threads=False)
    summaries = {"start": "min", "end": "max", "reverse": "first", "symbol": "max", "type": "max"}
    genes = groups.aggregate(list(summaries.items())).to_pandas()
    genes = genes.rename(columns={f"{name}_{how}": name for name, how in summaries.items()})
    if options.gene_types:
        types = sorted(set(genes.type) - {""})
        if unknown := [name for name in options.gene_types if name.lower() not in _lower(types)]:
            known = f"it has {examples(types, 20)}" if types else "it gives no types"
            raise InputError(f"{path} has no gene of the type {unknown[0]!r}; {known}")
        genes = genes[genes.type.str.lower().isin(_lower(options.gene_types))]
    # RefSeq numbers the copies of one gene, as in gene-TNF-2 and TNF_1.
    ids = genes.gene.str.removeprefix("gene-")
    is_copy = (ids == genes.symbol) | (ids.str.replace(r"[-_]\d+$", "", regex=True) == genes.symbol)
    genes["set"] = gene_names(genes.assign(gene=genes.gene.mask(is_copy, genes.symbol)))

    features = features.merge(genes[["gene", "chrom", "set"]])
    pieces, loci = [features[features.label.str.lower().isin(_lower(asked) - {_GENE})]], _loci(features)
    if _GENE in _lower(asked):
        pieces.append(loci.assign(label=_GENE))
    if options.promoter:
        upstream, downstream = [*base_counts("--promoter", options.promoter), 0][:2]
        origin = loci.end.where(loci.reverse, loci.start)
        pieces.append(widened(loci.assign(start=origin, end=origin, label=_PROMOTER), upstream, downstream))
    regions = pd.concat(pieces)[["set", "chrom", "start", "end", "reverse", "label"]].drop_duplicates()
    if regions.empty:
        raise InputError(f"no gene chosen from {path} has {examples(asked)}")
    bare = genes.set[~genes.set.isin(regions.set)].drop_duplicates()
    dropped = left_out("set", bare, bare, "lacks_the_features")
    return Listing(regions=regions.reset_index(drop=True), dropped=[dropped])


def _loci(features: pd.DataFrame) -> pd.DataFrame:
    """The stretches that each gene's transcripts cover."""
    keys = ["set", "chrom", "reverse"]
    spans = features.groupby([*keys, "whole"], as_index=False, sort=False).agg(_BOUNDS)
    spans["locus"] = overlap_numbers(spans, keys)
    return spans.groupby([*keys, "locus"], as_index=False, sort=False).agg(_BOUNDS)


def widened(regions: pd.DataFrame, upstream: int, downstream: int) -> pd.DataFrame:
    """Upstream is to the right where `reverse` says so."""
    reverse = regions.reverse.fillna(False).to_numpy(bool) if "reverse" in regions else False
    return regions.assign(
        start=np.maximum(regions.start - np.where(reverse, downstream, upstream), 0),
        end=regions.end + np.where(reverse, upstream, downstream),
    )


def _lower(names: list[str]) -> set[str]:
    return {name.lower() for name in names}
