"""Resolving the listed sets against the variants that a run can test."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.sets import Listing
from fst.io.variants import Catalog, match_names
from fst.scanning.record import Record


@dataclass(frozen=True)
class VariantSet:
    name: str
    members: slice  # of the plan's members
    chrom: str | None
    start: int | None
    end: int | None


@dataclass(frozen=True)
class Plan:
    sets: list[VariantSet]  # in genomic order
    variants: np.ndarray  # each member's row in the genotype file's variant table
    names: pd.Series  # each member as it was listed
    masks: dict[str, np.ndarray] = field(default_factory=dict)  # which members each has; with none, "all"
    weights: np.ndarray | None = None  # each member's, in place of the frequency weights
    frequencies: np.ndarray | None = None  # each member's MAF from elsewhere, for the limits; NaN if unknown


def plan_sets(listing: Listing, catalog: Catalog, record: Record) -> Plan:
    listed, variants = listing.members, catalog.variants
    rows, found = match_names(listed.variant, variants)
    if not len(rows):
        first = variants.iloc[0]
        raise InputError(
            f"no variant of the sets ({examples(listed.variant)}) is in {catalog.label}, which "
            f"starts with {first.id!r} at {first.chrom}:{first.pos}:{first.ref}:{first.alt}; "
            "is the genome build the same?"
        )
    set_codes, set_names = pd.factorize(listed.set)
    chrom_codes, chroms = pd.factorize(variants.chrom)
    sorted_chroms = sorted(chroms, key=_natural)
    chrom, pos = pd.Index(sorted_chroms).get_indexer(chroms)[chrom_codes], variants.pos.to_numpy()

    def drop(listed_rows: np.ndarray, reason: str) -> None:
        dropped = listed.iloc[listed_rows]
        record.drop("variant", dropped.variant, reason, sets=dropped.set)

    absent = np.flatnonzero(np.bincount(rows, minlength=len(listed)) == 0)
    drop(absent, "not_in_genotypes")
    unclear = _ambiguous(rows, found, variants)
    drop(np.unique(rows[unclear]), "ambiguous")
    rows, found = rows[~unclear], found[~unclear]
    order = np.lexsort((found, pos[found], chrom[found], set_codes[rows]))
    rows, found = rows[order], found[order]
    repeated = (np.diff(found, prepend=-1) == 0) & (np.diff(set_codes[rows], prepend=-1) == 0)
    drop(rows[repeated], "listed_twice")
    rows, found = rows[~repeated], found[~repeated]
    report = record.warn if 2 * len(absent) > len(listed) else record.info
    report(f"Sets: {len(set_names):,}, listing {len(listed):,} variants; {len(absent):,} are not genotyped.")

    bounds = np.searchsorted(set_codes[rows], np.arange(len(set_names) + 1)).tolist()
    sets = []
    for name, first, last in zip(set_names.tolist(), bounds, bounds[1:], strict=False):
        here = found[first:last]
        spanned = [sorted_chroms[rank] for rank in np.unique(chrom[here])]
        start, end = (int(pos[here[0]]), int(pos[here[-1]])) if len(spanned) == 1 else (None, None)
        sets.append(VariantSet(name, slice(first, last), ",".join(spanned) or None, start, end))
    sets.sort(key=lambda s: (s.chrom is None, _natural(s.chrom or ""), s.start or 0, s.name))
    return Plan(sets, found, listed.variant.iloc[rows].reset_index(drop=True))


def _natural(chrom: str) -> tuple[float, str]:
    number = re.match(r"\d+", chrom)
    return (int(number[0]) if number else np.inf, chrom)


def _ambiguous(rows: np.ndarray, found: np.ndarray, variants: pd.DataFrame) -> np.ndarray:
    """A name may cover several alleles of one site, but not several sites or one allele stored twice."""
    several = np.flatnonzero(np.bincount(rows)[rows] > 1)
    if not len(several):
        return np.zeros(len(rows), bool)
    hits = variants.iloc[found[several]].assign(row=rows[several])
    by_row = hits.groupby("row")
    unclear = (by_row.chrom.transform("nunique") > 1) | (by_row.pos.transform("nunique") > 1)
    return np.isin(rows, hits.row[unclear | hits.duplicated(["row", "ref", "alt"])])
