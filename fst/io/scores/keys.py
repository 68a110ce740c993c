"""How a table of scores names its variants: by alleles, by interval, by position or by name."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.io.delimited import plain_name
from fst.io.sets.regions import bed_interval
from fst.io.table import Table
from fst.io.variants import (
    CHROM,
    END,
    POS,
    START,
    chromosomes,
    match_alleles,
    match_names,
    match_spans,
    variant_table,
    with_named_alleles,
)

NAME = ("variant", "id", "rsid", "snp")
TEXT_COLUMNS = {*CHROM, *NAME, "ref", "alt"}
KEY_COLUMNS = {*TEXT_COLUMNS, *POS, *START, *END}
_ORDERED = [("ref", "alt"), ("reference", "alternate"), ("ref_allele", "alt_allele")]
_UNORDERED = [("other_allele", "effect_allele"), ("allele0", "allele1"), ("allele1", "allele2"), ("a1", "a2")]
_BUILD, _POS = "(hg19|hg38|grch37|grch38|b37|b38)", "(?:pos|position|bp)"
_BUILD_POS = re.compile(rf"{_BUILD}[_.]{_POS}(?:\(1-based\))?|{_POS}[_.]{_BUILD}")
LONGEST_PADDING = 100  # bases that both alleles may share at their start, and still be found by an index


@dataclass(frozen=True)
class Hits:
    rows: np.ndarray  # of the table
    found: np.ndarray  # the variants that they match
    # Indels with their alleles swapped, which count only if no other batch has the indel itself.
    doubtful: np.ndarray | None = None


def has_keys(names: set[str]) -> bool:
    chrom, pos, start, end, name = (not names.isdisjoint(key) for key in (CHROM, POS, START, END, NAME))
    pos = pos or any(map(_BUILD_POS.fullmatch, names))
    return "variant" in names or (name and not chrom) or (chrom and (pos or (start and end)))


def allele_hits(keys: pd.DataFrame, variants: pd.DataFrame) -> Hits:
    """`keys` is a variant table."""
    rows, found = match_alleles(keys, variants)
    is_swapped = keys.ref.str.len().to_numpy()[rows] != variants.ref.iloc[found].str.len().to_numpy()
    return Hits(rows, found, is_swapped)


@dataclass(frozen=True)
class Keys:
    """The columns of the most specific way that a table allows."""

    name: str | None = None
    chrom: str = ""
    start: str = ""  # the position, if there is no end
    end: str | None = None
    ref: str | None = None
    alt: str | None = None
    build: str = ""  # `start` again, in a table with positions of several genome builds

    @classmethod
    def of_each_build(cls, table: Table) -> list["Keys"]:
        chrom, pos, keys = table.find(*CHROM), table.find(*POS), []
        for name in table.names if pos or not table.find("variant") else []:
            if found := _BUILD_POS.fullmatch(plain_name(name)):
                build = found[1] or found[2]
                keys.append(cls._of(table, table.find(f"{build}_chr", f"chr_{build}") or chrom, name))
        keys = list(dict.fromkeys([cls._of(table, chrom, pos), *keys] if pos or not keys else keys))
        return keys if len(keys) == 1 else [replace(each, build=each.start) for each in keys]

    @classmethod
    def _of(cls, table: Table, chrom: str | None, pos: str | None) -> "Keys":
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
        if self.ref and plain_name(self.ref) not in dict(_ORDERED):
            variants = variants.drop(columns="ref_known", errors="ignore")
        if self.name:
            matches = match_names(table.text(self.name), variants)
        else:
            chrom = table.labels(self.chrom).fillna("") if self.build else table.text(self.chrom)
            if self.ref and self.alt and not self.end:
                alleles = table.text(self.ref), table.text(self.alt)
                return allele_hits(variant_table(chrom, self._positions(table), *alleles), variants)
            first, last = self.bases(table)
            matches = match_spans(chromosomes(chrom), first - 1, last, variants)
        if self.alt:
            ref = table.labels(self.ref) if self.ref else None
            matches = with_named_alleles(matches, ref, table.labels(self.alt), variants)
        return Hits(*matches)

    def _positions(self, table: Table) -> np.ndarray:
        """A variant of one genome build may have no place in another."""
        if _BUILD_POS.fullmatch(plain_name(self.start)) or self.build:
            return np.nan_to_num(table.numbers(self.start), nan=-LONGEST_PADDING).astype(np.int64)
        return table.integers(self.start)

    def bases(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last that each row may be about."""
        if self.end:
            start, end = bed_interval(table, self.start, self.end)
            return start + 1, end
        pos = self._positions(table)
        if not self.ref:
            return pos, pos
        lengths = [_lengths(chunk) for chunk in table.columns[self.ref].chunks]
        return pos, pos + pa.chunked_array(lengths).fill_null(1).to_numpy() - 1


def _allele_columns(table: Table) -> tuple[str | None, str | None]:
    """Columns of numbers with such names as A1 are scores."""
    for names in (*_ORDERED, *_UNORDERED):
        ref, alt = map(table.find, names)
        if ref and alt and (names == _ORDERED[0] or not (table.is_numeric(ref) or table.is_numeric(alt))):
            return ref, alt
    return None, table.find("alt")


def _lengths(text: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(text.type):
        return _lengths(text.dictionary).take(text.indices)
    return pc.binary_length(text.cast(pa.large_string()))
