"""Gene models, from GTF, GFF3 or refFlat, as regions labelled with their part of the gene."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.errors import InputError, examples
from fst.io.lines import Lines, flags
from fst.io.sets.listing import Listing, gene_names
from fst.io.sets.regions import widened
from fst.io.variants import chromosomes
from fst.options.sets import SetOptions, base_counts

_GENE, _PROMOTER = "gene", "promoter"
_PARTS = r"(?i)^(exon|cds|intron|.*utr|.*_codon|selenocysteine)$"  # these lie within a transcript
_GENE_KINDS = r"(?i)(?:^|_|pseudo)gene$"
_DEEPEST_NESTING = 5


def read_gff(path: Path, options: SetOptions) -> Listing:
    """GTF and GFF3 differ only in their last column."""
    asked, kinds, pieces, has_transcripts = _lower(options.features), set(), [], False
    for lines in _feature_lines(path):
        kind = lines.column(2)
        kinds |= set(kind.unique())
        is_part = kind.str.match(_PARTS)
        has_transcripts |= not is_part.all()
        needed = ~is_part | kind.str.lower().isin(asked) | (not has_transcripts)
        if len(lines := lines.only(needed.to_numpy())):
            pieces.append(_features(lines))
    features = pd.concat(pieces, ignore_index=True)
    if (features.id != "").any():
        features = _under_their_genes(features)
    return _gene_regions(path, features[features.gene != ""], kinds, options)


def read_refflat(path: Path, options: SetOptions) -> Listing:
    lines = Lines.read(path)
    lines.require(lines.counts == 11, "the 11 fields of refFlat")
    table = lines.table(cds_start=lines.column(6), cds_end=lines.column(7))
    starts, ends = (lines.column(index).str.rstrip(",").str.split(",") for index in (9, 10))
    lines.require(starts.str.len() == ends.str.len(), "as many exon ends as starts")
    starts, ends = starts.explode().astype("str"), ends.explode().astype("str")
    rows = starts.index.to_numpy()
    bounds = lines.table(rows, start=starts, end=ends)
    genes = pd.DataFrame({"gene": lines.column(0), "chrom": chromosomes(lines.column(2))})
    exons = genes.assign(reverse=lines.column(3) == "-", symbol="", type="", label="exon").iloc[rows]
    exons = exons.assign(start=bounds.integers("start"), end=bounds.integers("end"))
    coding = exons.assign(
        start=np.maximum(exons.start, table.integers("cds_start")[rows]),
        end=np.minimum(exons.end, table.integers("cds_end")[rows]),
        label="CDS",
    )
    features = pd.concat([exons, coding[coding.start < coding.end]], ignore_index=True)
    return _gene_regions(path, features, {"exon", "CDS"}, options)


def _feature_lines(path: Path) -> Iterator[Lines]:
    for lines in Lines.batches(path):
        is_sequence = np.cumsum(flags(pc.starts_with(lines.text, ">"))) > 0  # GFF3 may end in FASTA
        lines = lines.only(~is_sequence).by_tabs()
        if len(lines):
            lines.require(
                flags(pc.greater_equal(pc.count_substring(lines.text, "\t"), 7)), "9 fields with tabs"
            )
            last = lines.only(np.arange(len(lines)) == len(lines) - 1)  # a cut file's may lack a quote
            last.require(~flags(pc.match_substring_regex(last.text, '\\w "[^";]*$')), "closed quotes")
            yield lines.only(lines.counts > 8)
        if is_sequence.any():
            return


def _features(lines: Lines) -> pd.DataFrame:
    attributes = pc.list_element(lines.fields, 8)
    is_gff3 = flags(pc.match_substring_regex(attributes[:1], r"^\w+=")).all()

    def attribute(names: str) -> pd.Series:
        pattern = f'(?:^|;) ?(?:{names})[= ]"?(?P<value>[^";]*)'
        return pc.struct_field(pc.extract_regex(attributes, pattern), 0).fill_null("").to_pandas()

    bounds = lines.table(start=lines.column(3), end=lines.column(4))
    start, end = bounds.integers("start") - 1, bounds.integers("end")
    lines.require(start < end, "a feature that ends at or after its start")
    chrom = lines.column(0).str.replace(r"^NC_0000(\d\d)\.\d+$", r"\1", regex=True)  # RefSeq's names
    columns = {
        "chrom": chromosomes(chrom.str.replace(r"^NC_012920\.\d+$", "MT", regex=True)),
        "start": start,
        "end": end,
        "reverse": lines.column(6) == "-",
        "label": lines.column(2),
        "gene": attribute("gene_id"),
        "symbol": attribute("gene_name|Name" if is_gff3 else "gene_name|gene"),
        "type": attribute("gene_type|gene_biotype|biotype"),
        "id": attribute("ID") if is_gff3 else "",
        "parent": attribute("Parent") if is_gff3 else "",
    }
    return pd.DataFrame(columns)


def _under_their_genes(features: pd.DataFrame) -> pd.DataFrame:
    """In GFF3, a feature names only its parent."""
    owners = features.id.drop_duplicates().loc[lambda ids: ids != ""]
    parent = pd.Index(owners).get_indexer(features.parent.str.replace(",.*", "", regex=True))
    top = np.where(parent >= 0, owners.index.to_numpy()[parent], np.arange(len(features)))
    for _ in range(_DEEPEST_NESTING):
        top = top[top]
    genes = features.iloc[top].reset_index(drop=True)
    by_id = genes.id.str.removeprefix("gene:").where(genes.label.str.contains(_GENE_KINDS), genes.gene)
    escaped = genes.symbol.str.contains("%", regex=False)
    symbol = genes.symbol.mask(escaped, genes.symbol[escaped].map(unquote))
    return features.assign(gene=by_id, symbol=symbol, type=genes.type)


def _gene_regions(path: Path, features: pd.DataFrame, kinds: set[str], options: SetOptions) -> Listing:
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
    genes["set"] = gene_names(genes.symbol, genes.gene)
    elsewhere = genes.set.duplicated(keep=False)  # one ID on two chromosomes
    genes["set"] = genes.set.mask(elsewhere, genes.set + "_" + genes.chrom)

    parts = features[features.label.str.lower().isin(_lower(asked) - {_GENE})]
    pieces = [parts.merge(genes[["gene", "chrom", "set"]])]
    if _GENE in _lower(asked):
        pieces.append(genes.assign(label=_GENE))
    if options.promoter:
        upstream, downstream = [*base_counts("--promoter", options.promoter), 0][:2]
        origin = genes.end.where(genes.reverse, genes.start)
        pieces.append(widened(genes.assign(start=origin, end=origin, label=_PROMOTER), upstream, downstream))
    regions = pd.concat(pieces)[["set", "chrom", "start", "end", "reverse", "label"]].drop_duplicates()
    if regions.empty:
        raise InputError(f"no gene chosen from {path} has {examples(asked)}")
    bare = genes.set[~genes.set.isin(regions.set)]
    dropped = pd.DataFrame({"kind": "set", "id": bare, "set": bare, "reason": "lacks_the_features"})
    return Listing(regions=regions.reset_index(drop=True), dropped=[dropped])


def _lower(names: list[str]) -> set[str]:
    return {name.lower() for name in names}
