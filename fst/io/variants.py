"""Finding the variants that a table names among those of a genotype file.

A variant table has the columns chrom, pos, ref and alt, as `variant_table` normalises them. Its column
`ref_known`, if it has one, marks the rows whose REF is known to be the genome's allele.
"""

import re
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Matches = tuple[np.ndarray, np.ndarray]  # rows of the query, and the rows that they match

_CHROMOSOME_CODES = {
    "23": "X",
    "24": "Y",
    "25": "X",
    "XY": "X",
    "PAR1": "X",
    "PAR2": "X",
    "26": "MT",
    "M": "MT",
}
CHROM, POS = ("chrom", "chr", "chromosome"), ("pos", "position", "bp", "pos(1-based)")  # names of columns
START, END = ("start", "chromstart"), ("end", "chromend")
POSITION_BITS = 40
_LAST_BASE = (1 << POSITION_BITS) - 1
KEY_PATTERN = r"^(?P<chrom>.+?)[:_-](?P<pos>\d{1,12})[:_-](?P<ref>[^:_/>-]+|-)[:_/>-](?P<alt>[^:_/]+)$"


@dataclass(frozen=True)
class Catalog:
    """The variants that a run can test: those of a genotype file, or of several studies' summaries."""

    label: str  # how messages name it
    variants: pd.DataFrame  # a variant table, with an `id` column
    notes: list[str] = field(default_factory=list, kw_only=True)  # for the log


@dataclass(frozen=True)
class Wanted:
    """What the sets may need of a genotype file, so that a reader can pass over the rest."""

    names: pd.Series  # as `match_names` takes them
    spans: pd.DataFrame  # chrom, start and end, as `match_spans` takes them


@dataclass(frozen=True)
class Places:
    """Where some variants are, for passing over rows that cannot be about them."""

    by_chrom: dict[str, np.ndarray]  # sorted positions

    @classmethod
    def of(cls, variants: pd.DataFrame) -> "Places":
        pos = variants.pos.to_numpy(np.int64)
        return cls({name: np.sort(pos[rows]) for name, rows in variants.groupby("chrom").indices.items()})

    @cached_property
    def positions(self) -> np.ndarray:
        """On any chromosome."""
        return np.sort(np.concatenate([np.empty(0, np.int64), *self.by_chrom.values()]))

    def hold_any(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Whether each range of bases has one of the positions."""
        if not len(first):
            return np.zeros(0, bool)
        low, high = np.searchsorted(self.positions, [first.min(), last.max() + 1])
        near = np.append(self.positions[low:high], np.iinfo(np.int64).max)
        return near[np.searchsorted(near, first)] <= last


def chromosomes(names: pd.Series) -> pd.Series:
    """Without the chr prefix, and with letters for PLINK's numbers of X, Y and MT."""
    codes, distinct = pd.factorize(names)
    plain = [re.sub(r"^(\d+)\.0$", r"\1", name.upper().removeprefix("CHR")) for name in distinct]
    plain = [name.lstrip("0") or "0" if name.isdigit() else name for name in plain]
    return pd.Series(pd.array([_CHROMOSOME_CODES.get(name, name) for name in plain], "str").take(codes))


@cache
def plain_contig(contig: str) -> str:
    return chromosomes(pd.Series([contig])).iloc[0]


@cache
def chromosome_order(chrom: str) -> tuple[float, str]:
    """A key that puts numbered chromosomes first."""
    number = re.match(r"\d+", chrom)
    return (int(number[0]) if number else np.inf, chrom)


def variant_table(chrom: pd.Series, pos: np.ndarray, ref: pd.Series, alt: pd.Series) -> pd.DataFrame:
    """Alleles are in upper case, less the bases that they share: at the end first, then at the start."""
    table = pd.DataFrame({"chrom": chromosomes(chrom), "pos": pos})
    table["ref"], table["alt"] = ref.str.upper().array, alt.str.upper().array
    padded = np.flatnonzero((table.ref.str.len() > 1) & (table.alt.str.len() > 1))
    if len(padded):
        trimmed = map(_trimmed, *(table[column].iloc[padded] for column in ("pos", "ref", "alt")))
        for column, values in zip(("pos", "ref", "alt"), zip(*trimmed, strict=True), strict=True):
            table.loc[padded, column] = list(values)
    return table


def variant_keys(variants: pd.DataFrame) -> pd.Series:
    """As chrom:pos:ref:alt."""
    chrom, pos, ref, alt = (variants[name].astype("str") for name in ("chrom", "pos", "ref", "alt"))
    return chrom + ":" + pos + ":" + ref + ":" + alt


def _trimmed(pos: int, ref: str, alt: str) -> tuple[int, str, str]:
    spare, start, end = min(len(ref), len(alt)) - 1, 0, 0
    while end < spare and ref[-1 - end] == alt[-1 - end]:
        end += 1
    while start + end < spare and ref[start] == alt[start]:
        start += 1
    return pos + start, ref[start : len(ref) - end], alt[start : len(alt) - end]


def match_names(names: pd.Series, variants: pd.DataFrame) -> Matches:
    """By the `id` column of `variants`; else as chrom:pos:ref:alt; else as a part of an ID like rs1;rs2."""
    codes, id_codes = _shared_codes(names, variants.id)
    matches = [_own_alleles(names, variants, *equal_pairs(np.where(names == ".", -3, codes), id_codes))]
    others = np.flatnonzero(np.bincount(matches[0][0], minlength=len(names)) == 0)
    if len(others):
        is_key, keys = _as_keys(names.iloc[others])
        rows, found = match_alleles(keys, variants)
        matches.append((others[is_key][rows], found))
        others = others[~is_key]
    if len(others) and len(several := np.flatnonzero(variants.id.str.contains(";", regex=False, na=False))):
        parts = variants.id.iloc[several].set_axis(several).str.split(";").explode().astype("str")
        rows, found = equal_pairs(*_shared_codes(names.iloc[others], parts))
        matches.append((others[rows], parts.index.to_numpy()[found]))
    rows, found = map(np.concatenate, zip(*matches, strict=True))
    return rows, found


def _as_keys(names: pd.Series) -> tuple[np.ndarray, pd.DataFrame]:
    """Which names spell out a variant, and the variant table of those."""
    parts = pc.extract_regex(pa.chunked_array([pa.array(names, pa.large_string())]), KEY_PATTERN)
    chrom, pos, ref, alt = (part.to_pandas() for part in parts.drop_null().flatten())
    return parts.is_valid().to_numpy(), variant_table(chrom, pos.to_numpy(np.int64), ref, alt)


def _own_alleles(names: pd.Series, variants: pd.DataFrame, rows: np.ndarray, found: np.ndarray) -> Matches:
    """PLINK names a multi-allelic record for its first ALT. Such an ID does not stand for the others."""
    later = variants.allele.to_numpy()[found] > 1 if "allele" in variants else np.zeros(len(rows), bool)
    if not len(pairs := np.flatnonzero(later | (np.bincount(rows)[rows] > 1))):
        return rows, found
    is_key, keys = _as_keys(names.iloc[rows[pairs]].str.replace(".*;.*", "", regex=True))
    pairs = pairs[is_key]
    differ = _alleles_differ(rows[pairs], keys, variants.iloc[found[pairs]])
    wrong = pairs[differ & (later[pairs] | np.isin(rows[pairs], rows[pairs[~differ]]))]
    return np.delete(rows, wrong), np.delete(found, wrong)


def with_named_alleles(pairs: Matches, ref: pd.Series | None, alt: pd.Series, table: pd.DataFrame) -> Matches:
    """A row that names an allele is not about its site's others."""
    rows, found = pairs
    theirs, alt = table.iloc[found], alt.fillna("").str.upper().iloc[rows]
    other = theirs.ref.mask(theirs.ref.array == alt.array, theirs.alt) if ref is None else ref.iloc[rows]
    ours = variant_table(theirs.chrom, theirs.pos.to_numpy(), other.fillna(""), alt)
    fits = ~_alleles_differ(rows, ours, theirs)
    return rows[fits], found[fits]


def _alleles_differ(rows: np.ndarray, query: pd.DataFrame, variants: pd.DataFrame) -> np.ndarray:
    """For pairs of a query's row and a variant: whether both spell out their bases, and those differ."""
    exact, swapped = _compared(query, variants)
    columns = (table[name] for table in (query, variants) for name in ("ref", "alt"))
    spelled = np.all([column.str.fullmatch("[ACGT]+") for column in columns], axis=0)
    return spelled & ~exact & (~swapped | np.isin(rows, rows[exact]))


def match_alleles(query: pd.DataFrame, variants: pd.DataFrame) -> Matches:
    """By position and alleles. A swapped indel matches only where neither side has an exact partner."""
    rows, found = match_spans(query.chrom, query.pos.to_numpy() - 1, query.pos.to_numpy(), variants)
    ours = query[["ref", "alt"]].take(rows)
    exact, swapped = _compared(ours, variants.filter(["ref", "alt", "ref_known"]).take(found))
    if not swapped.any():
        return rows[exact], found[exact]
    taken = np.isin(rows, rows[exact]) | np.isin(found, found[exact])
    keep = exact | (swapped & ~(taken & _is_indel(ours)))
    return rows[keep], found[keep]


def _compared(query: pd.DataFrame, variants: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Row by row: whether the alleles are the same, and whether they may be the same but swapped."""
    exact, swapped = (_are_same(query, variants[a], variants[b]) for a, b in (("ref", "alt"), ("alt", "ref")))
    # Two orders of a substitution's alleles are one variant, but A>AT and AT>A are two.
    if "ref_known" in variants and swapped.any():
        swapped = swapped & ~(variants.ref_known.to_numpy(bool) & _is_indel(variants))
    return exact, swapped


def _are_same(query: pd.DataFrame, their_ref: pd.Series, their_alt: pd.Series) -> np.ndarray:
    """An N that starts the query's REF stands for any base, and a REF of nothing else for any as long."""
    ref, alt, their_ref = (column.reset_index(drop=True) for column in (query.ref, query.alt, their_ref))
    if (is_open := ref.str.startswith("N")).any():
        first, is_blank = their_ref.str.slice(0, 1), ref.str.fullmatch("N+")
        alt = alt.mask(is_open & alt.str.startswith("N"), first + alt.str.slice(1))
        filled = ref.mask(is_open, first + ref.str.slice(1))
        ref = filled.mask(is_blank & (ref.str.len() == their_ref.str.len()), their_ref)
    return (ref.array == their_ref.array) & (alt.array == their_alt.array)


def _is_indel(variants: pd.DataFrame) -> np.ndarray:
    return (variants.ref.str.len() != variants.alt.str.len()).to_numpy()


def site_numbers(chrom_codes: np.ndarray, pos: np.ndarray) -> np.ndarray:
    """Chromosome and position as one number, which sorts as they do."""
    return (chrom_codes.astype(np.int64) << POSITION_BITS) + pos


def match_spans(chrom: pd.Series, start: np.ndarray, end: np.ndarray, variants: pd.DataFrame) -> Matches:
    """The variants with start < pos <= end, which is what a BED interval means."""
    ours, theirs = (codes << POSITION_BITS for codes in _shared_codes(chrom, variants.chrom))
    return _pairs_between(
        ours + np.maximum(start, -1) + 1, ours + np.minimum(end, _LAST_BASE), theirs + variants.pos.to_numpy()
    )


def merged(starts: np.ndarray, ends: np.ndarray, gap: int) -> tuple[list[int], list[int]]:
    """The starts and ends of closed intervals, once those within `gap` of each other are joined."""
    order = np.argsort(starts)
    starts, ends = starts[order], np.maximum.accumulate(ends[order])
    breaks = np.flatnonzero(starts[1:] > ends[:-1] + gap)
    return [*starts[:1].tolist(), *starts[breaks + 1].tolist()], [*ends[breaks].tolist(), *ends[-1:].tolist()]


def overlap_numbers(spans: pd.DataFrame, keys: list[str]) -> np.ndarray:
    """A number that rows share if their `keys` are equal and their intervals overlap, as in a chain."""
    codes = spans.groupby(keys, sort=False).ngroup().to_numpy()
    starts, ends = (site_numbers(codes, spans[name].to_numpy(np.int64)) for name in ("start", "end"))
    return np.searchsorted(merged(starts, ends, -1)[0], starts, "right")


def _shared_codes(first: pd.Series, second: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Numbers that are equal where a value of the first equals one of the second."""
    if 4 * len(first) > len(second):
        codes = pd.factorize(pd.concat([first, second], ignore_index=True))[0].astype(np.int64)
        return codes[: len(first)], codes[len(first) :]
    codes, distinct = pd.factorize(first)  # a genome's worth of IDs need not go into the hash table
    found = pc.index_in(pa.array(second.astype("str")), pa.array(distinct.astype("str"))).fill_null(-2)
    return codes.astype(np.int64), found.to_numpy().astype(np.int64)


def equal_pairs(query: np.ndarray, keys: np.ndarray) -> Matches:
    return _pairs_between(query, query, keys)


def _pairs_between(low: np.ndarray, high: np.ndarray, keys: np.ndarray) -> Matches:
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    first = np.searchsorted(keys, low)
    counts = np.maximum(np.searchsorted(keys, high, side="right") - first, 0)
    rows = np.repeat(np.arange(len(low)), counts)
    return rows, order[np.arange(len(rows)) + (first - np.cumsum(counts) + counts)[rows]]
