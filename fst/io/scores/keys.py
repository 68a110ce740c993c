"""How a table of scores names its variants: by alleles, by interval, by position or by name."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.io.sets.regions import bed_interval
from fst.io.table import Table
from fst.io.variants import (
    alleles_differ,
    chromosomes,
    match_alleles,
    match_names,
    match_spans,
    variant_table,
)

CHROM, POS = ("chrom", "chr", "chromosome"), ("pos", "position", "bp", "pos(1-based)")
START, END, NAME = ("start", "chromstart"), ("end", "chromend"), ("variant", "id", "rsid", "snp")
TEXT_COLUMNS = {*CHROM, *NAME, "ref", "alt"}
KEY_COLUMNS = {*TEXT_COLUMNS, *POS, *START, *END}
_ALLELES = [
    ("ref", "alt"),
    ("reference", "alternate"),
    ("ref_allele", "alt_allele"),
    ("other_allele", "effect_allele"),
    ("allele0", "allele1"),
    ("allele1", "allele2"),
    ("a1", "a2"),
]
LONGEST_PADDING = 100  # bases that both alleles may share at their start, and still be found by an index


@dataclass(frozen=True)
class Hits:
    rows: np.ndarray  # of the table
    found: np.ndarray  # the variants that they match
    # Indels with their alleles swapped, which count only if no other batch has the indel itself.
    doubtful: np.ndarray | None = None


def has_keys(names: set[str]) -> bool:
    chrom, pos, start, end, name = (not names.isdisjoint(key) for key in (CHROM, POS, START, END, NAME))
    return "variant" in names or (name and not chrom) or (chrom and (pos or (start and end)))


def allele_hits(keys: pd.DataFrame, variants: pd.DataFrame) -> Hits:
    """`keys` is a variant table."""
    rows, found = match_alleles(keys, variants)
    return Hits(
        rows, found, keys.ref.str.len().to_numpy()[rows] != variants.ref.iloc[found].str.len().to_numpy()
    )


@dataclass(frozen=True)
class Keys:
    """The columns of the most specific way that a table allows."""

    name: str | None = None
    chrom: str = ""
    start: str = ""  # the position, if there is no end
    end: str | None = None
    ref: str | None = None
    alt: str | None = None

    @classmethod
    def of(cls, table: Table) -> "Keys":
        chrom, pos = table.find(*CHROM), table.find(*POS)
        ref, alt = _allele_columns(table)
        if chrom and pos and ref:
            return cls(chrom=chrom, start=pos, ref=ref, alt=alt)
        if table.find("variant") or not chrom:
            return cls(name=table.require(*NAME), ref=ref, alt=alt)
        if pos:
            return cls(chrom=chrom, start=pos, alt=alt)
        return cls(chrom=chrom, start=table.require(*START), end=table.require(*END), ref=ref, alt=alt)

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.name, self.chrom, self.start, self.end, self.ref, self.alt) if name]

    def match(self, table: Table, variants: pd.DataFrame) -> Hits:
        if self.name:
            rows, found = match_names(table.text(self.name), variants)
        elif self.ref and self.alt and not self.end:
            chrom, alleles = table.text(self.chrom), (table.text(self.ref), table.text(self.alt))
            return allele_hits(variant_table(chrom, table.integers(self.start), *alleles), variants)
        else:
            first, last = self.bases(table)
            rows, found = match_spans(chromosomes(table.text(self.chrom)), first - 1, last, variants)
        if not self.alt:
            return Hits(rows, found)
        # A row that names an allele is not about the site's others.
        theirs, alt = variants.iloc[found], table.labels(self.alt).fillna("").str.upper().iloc[rows]
        if self.ref:
            ref = table.labels(self.ref).fillna("").iloc[rows]
        else:
            ref = theirs.ref.mask(theirs.ref.array == alt.array, theirs.alt)
        ours = variant_table(theirs.chrom, theirs.pos.to_numpy(), ref, alt)
        fits = ~alleles_differ(rows, ours, theirs)
        return Hits(rows[fits], found[fits])

    def bases(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last that each row may be about."""
        if self.end:
            start, end = bed_interval(table, self.start, self.end)
            return start + 1, end
        pos = table.integers(self.start)
        if not self.ref:
            return pos, pos
        lengths = [_lengths(chunk) for chunk in table.columns[self.ref].chunks]
        return pos, pos + pa.chunked_array(lengths).fill_null(1).to_numpy() - 1


def _allele_columns(table: Table) -> tuple[str | None, str | None]:
    """Columns of numbers with such names as A1 are scores."""
    for names in _ALLELES:
        ref, alt = map(table.find, names)
        if ref and alt and (names == _ALLELES[0] or not (table.is_numeric(ref) or table.is_numeric(alt))):
            return ref, alt
    return None, table.find("alt")


def _lengths(text: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(text.type):
        return _lengths(text.dictionary).take(text.indices)
    return pc.binary_length(text.cast(pa.large_string()))
