"""Gene models, from GTF, GFF3 or refFlat, as a table of features and the kinds of feature on offer.

A feature has chrom, start, end, reverse, its kind as `label`, and its gene's ID, symbol and type. The parts
of one transcript share their `whole`.
"""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fst.io.lines import Lines, flags
from fst.io.variants import chromosomes

_PARTS = r"(?i)^(exon|cds|intron|.*utr|.*_codon|selenocysteine)$"  # these lie within a transcript
_GENE_KINDS = r"(?i)(?:^|_|pseudo)gene$"
_DEEPEST_NESTING = 5


def read_gff(path: Path, parts: set[str]) -> tuple[pd.DataFrame, set[str]]:
    """GTF and GFF3 differ only in their last column. Of a transcript's parts, only these are read."""
    asked, kinds, pieces, has_transcripts = (
        parts | ({"stop_codon"} if "cds" in parts else set()),
        set(),
        [],
        False,
    )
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
    stops = features[features.label == "stop_codon"]  # GTF leaves them out of the CDS
    features = pd.concat([features, stops.assign(label="CDS")], ignore_index=True)
    return features[features.gene != ""], kinds


def read_refflat(path: Path, parts: set[str]) -> tuple[pd.DataFrame, set[str]]:
    lines = Lines.read(path)
    lines.require(lines.counts == 11, "the 11 fields of refFlat")
    table = lines.table(cds_start=lines.column(6), cds_end=lines.column(7))
    starts, ends = (lines.column(index).str.rstrip(",").str.split(",") for index in (9, 10))
    lines.require(starts.str.len() == ends.str.len(), "as many exon ends as starts")
    starts, ends = starts.explode().astype("str"), ends.explode().astype("str")
    rows = starts.index.to_numpy()
    bounds = lines.table(rows, start=starts, end=ends)
    genes = pd.DataFrame({"gene": lines.column(0), "chrom": chromosomes(lines.column(2))})
    exons = genes.assign(reverse=lines.column(3) == "-", symbol=genes.gene, type="", label="exon").iloc[rows]
    exons = exons.assign(whole=rows, start=bounds.integers("start"), end=bounds.integers("end"))
    coding = exons.assign(
        start=np.maximum(exons.start, table.integers("cds_start")[rows]),
        end=np.minimum(exons.end, table.integers("cds_end")[rows]),
        label="CDS",
    )
    return pd.concat([exons, coding[coding.start < coding.end]], ignore_index=True), {"exon", "CDS"}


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
        "parent": attribute("Parent" if is_gff3 else "transcript_id"),
    }
    is_part = columns["label"].str.match(_PARTS)
    return pd.DataFrame(columns).assign(whole=columns["parent"].where(is_part, lines.numbers.astype(str)))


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
