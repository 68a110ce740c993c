"""Resolving the listed sets against the variants that a run can test."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.sets import Listing
from fst.io.sets.masks import mask_members
from fst.io.variants import (
    Catalog,
    Matches,
    chromosome_order,
    match_names,
    match_spans,
    site_numbers,
    variant_keys,
)
from fst.scanning.members import Members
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
    multiply_weights: bool = False  # `weights` multiply the frequency weights instead, as in GMMAT


def plan_sets(listing: Listing, catalog: Catalog, record: Record) -> Plan:
    for note in (*catalog.notes, *listing.notes):
        record.info(note)
    for warning in listing.warnings:
        record.warn(warning)
    for kind, dropped in (group for table in listing.dropped for group in table.groupby("kind")):
        record.drop(str(kind), dropped.id, dropped.reason, sets=dropped.set)

    variants = catalog.variants
    chrom_codes, chroms = pd.factorize(variants.chrom)
    sorted_chroms = sorted(chroms, key=chromosome_order)
    chrom, pos = pd.Index(sorted_chroms).get_indexer(chroms)[chrom_codes], variants.pos.to_numpy()
    ranks = np.empty(len(variants), np.int64)
    ranks[np.argsort(site_numbers(chrom, pos), kind="stable")] = np.arange(len(variants))

    by_name = not listing.members.empty
    members = (_named if by_name else _in_regions)(listing, catalog, record)
    members, repeats = members.once_each(ranks)
    if by_name:
        _drop(repeats, "listed_twice", record)
    members = _usable(members, variants, record, check_copies=not by_name)
    if listing.pathways is not None:
        members, _ = members.in_pathways(listing.pathways).once_each(ranks)
        record.info(f"Pathways: {len(members.set_names):,}, with {len(members.sets):,} variants in all.")
    if listing.window:
        members, _ = members.in_windows(variants, *listing.window).once_each(ranks)
        record.info(f"Windows: {len(members.set_names):,} hold a variant.")
    if members.set_names.empty:
        raise InputError("no variant is left for any window")
    members.check_sizes()

    frequencies = None
    if listing.frequencies is not None:
        frequencies = _values(listing.frequencies, catalog, "--aaf-file")[members.variants]
        known = np.count_nonzero(~np.isnan(frequencies))
        report = record.warn if 2 * known < len(frequencies) else record.info
        report(f"Frequencies: --aaf-file has {known:,} of the sets' {len(frequencies):,} variants.")
    if members.weights is not None:
        verb = "multiply" if listing.multiply_weights else "replace"
        record.info(f"Weights: the given ones {verb} the frequency weights.")
    return Plan(
        _variant_sets(members, sorted_chroms, chrom[members.variants], pos[members.variants]),
        members.variants,
        pd.Series(members.labels.take(members.names)),
        dict(zip(listing.masks, members.masks, strict=True)),
        members.weights,
        frequencies,
        listing.multiply_weights,
    )


def _named(listing: Listing, catalog: Catalog, record: Record) -> Members:
    listed, variants = listing.members, catalog.variants
    rows, found = match_names(listed.variant, variants)
    if not len(rows):
        raise _nothing_found(f"no variant of the sets ({examples(listed.variant)}) is in", catalog)
    absent = listed[np.bincount(rows, minlength=len(listed)) == 0]
    record.drop("variant", absent.variant, "not_in_genotypes", sets=absent.set)
    usable = np.flatnonzero(_exclusions(variants, found) == "")
    unclear = np.unique(rows[usable][_ambiguous(rows[usable], found[usable], variants)])
    record.drop("variant", listed.variant.iloc[unclear], "ambiguous", sets=listed.set.iloc[unclear])
    clear = ~np.isin(rows, unclear)
    rows, found = rows[clear], found[clear]
    members = _members(listing, listed, (rows, found), catalog, record)
    report = record.warn if 2 * len(absent) > len(listed) else record.info
    counts = f"{len(members.set_names):,}, listing {len(listed):,} variants"
    report(f"Sets: {counts}; {len(absent):,} are not genotyped.")
    return replace(members, labels=listed.variant.array, names=rows)


def _in_regions(listing: Listing, catalog: Catalog, record: Record) -> Members:
    regions, variants = listing.regions, catalog.variants
    if listing.is_genome_wide:
        regions, matches = (
            pd.DataFrame({"set": [""]}),
            (np.zeros(len(variants), int), np.arange(len(variants))),
        )
    else:
        matches = match_spans(regions.chrom, regions.start.to_numpy(), regions.end.to_numpy(), variants)
        first = regions.iloc[0]
        if not len(matches[0]):
            example = f"{first.chrom}:{first.start + 1}-{first.end}"
            raise _nothing_found(f"no region of the sets ({example}, ...) holds a variant of", catalog)
        count = np.count_nonzero(np.bincount(matches[1]))
        record.info(
            f"Sets: {regions.set.nunique():,}, whose {len(regions):,} regions hold {count:,} variants."
        )
    unnamed = variants.id.isna() | variants.id.isin([".", ""])
    labels = variants.id.mask(unnamed, variant_keys(variants[unnamed]))
    return replace(_members(listing, regions, matches, catalog, record), labels=labels.array)


def _members(
    listing: Listing, table: pd.DataFrame, matches: Matches, catalog: Catalog, record: Record
) -> Members:
    """From the rows of the listing's `table` and the variants that they match."""
    rows, found = matches
    codes, names = pd.factorize(table.set)
    masks, warnings = np.empty((0, len(rows)), bool), list[str]()
    if listing.masks:
        labels = table.label if "label" in table else pd.Series("", table.index)
        masks = mask_members(listing.masks, labels, warnings)[:, rows]
    for warning in warnings:
        record.warn(warning)
    weights = table.weight.to_numpy(float)[rows] if "weight" in table else None
    if listing.weights is not None:
        weights = _values(listing.weights, catalog, "--weight-file")[found]
    return Members(
        names, catalog.variants.id.array, codes[rows].astype(np.int64), found, found, masks, weights
    )


def _usable(members: Members, variants: pd.DataFrame, record: Record, check_copies: bool) -> Members:
    exclusions = _exclusions(variants, members.variants)
    kept = np.asarray(exclusions == "")
    _drop(members.take(~kept), exclusions[~kept], record)
    failures = {}
    if check_copies:
        failures["ambiguous"] = _stored_twice(variants, members.variants[kept])[members.variants]
    if len(members.masks):
        failures["in_no_mask"] = ~members.masks.any(axis=0)
    if members.weights is not None:
        failures |= {"no_weight": np.isnan(members.weights), "zero_weight": members.weights == 0}
    for reason, fails in failures.items():
        _drop(members.take(kept & fails), reason, record)
        kept = kept & ~fails
    return members if kept.all() else members.take(kept)


def _drop(members: Members, reason: object, record: Record) -> None:
    sets = members.set_names.array.take(members.sets)
    record.drop("variant", members.labels.take(members.names), reason, sets=sets)


def _exclusions(variants: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """Why the genotype file's reader left each of these out, or ""."""
    return variants.excluded.array.take(rows) if "excluded" in variants else np.full(len(rows), "")


def _values(table: pd.DataFrame, catalog: Catalog, option: str) -> np.ndarray:
    """Each variant's value in a table of names and values, or NaN."""
    rows, found = match_names(table.variant, catalog.variants)
    if not len(rows):
        raise _nothing_found(f"no variant of {option} ({examples(table.variant)}) is in", catalog)
    values, given = np.full(len(catalog.variants), np.nan), table.value.to_numpy()[rows]
    np.fmax.at(values, found, given)
    if (clash := given < values[found]).any():
        raise InputError(
            f"{option} gives {table.variant.iloc[rows[np.argmax(clash)]]!r} two different values"
        )
    return values


def _variant_sets(
    members: Members, chroms: list[str], chrom: np.ndarray, pos: np.ndarray
) -> list[VariantSet]:
    bounds = np.searchsorted(members.sets, np.arange(len(members.set_names) + 1)).tolist()
    sets = []
    for name, first, last in zip(members.set_names.tolist(), bounds, bounds[1:], strict=False):
        place: tuple[str | None, int | None, int | None]
        if first < last and chrom[first] == chrom[last - 1]:
            place = chroms[chrom[first]], int(pos[first]), int(pos[last - 1])
        else:
            place = ",".join(chroms[rank] for rank in np.unique(chrom[first:last])) or None, None, None
        sets.append(VariantSet(name, slice(first, last), *place))
    return sorted(sets, key=lambda s: (not s.chrom, chromosome_order(s.chrom or ""), s.start or 0, s.name))


def _nothing_found(problem: str, catalog: Catalog) -> InputError:
    starts = ""
    if len(first := catalog.variants[:1]):
        starts = f", which starts with {first.id.iloc[0]!r} at {variant_keys(first).iloc[0]}"
    return InputError(f"{problem} {catalog.label}{starts}; is the genome build the same?")


def _ambiguous(rows: np.ndarray, found: np.ndarray, variants: pd.DataFrame) -> np.ndarray:
    """A name may cover several alleles of one site, but not several sites or one allele stored twice."""
    several = np.flatnonzero(np.bincount(rows)[rows] > 1)
    if not len(several):
        return np.zeros(len(rows), bool)
    hits = variants.iloc[found[several]].assign(row=rows[several])
    site = "record" if "record" in hits else "pos"  # trimming can move one allele of a record
    by_row = hits.groupby("row")
    moved = (by_row.pos.transform("nunique") > 1) & (by_row[site].transform("nunique") > 1)
    unclear = (by_row.chrom.transform("nunique") > 1) | moved
    return np.isin(rows, hits.row[unclear | hits.duplicated(["row", "pos", "ref", "alt"])])


def _stored_twice(variants: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """Whether each variant has a copy among these rows."""
    rows = np.flatnonzero(np.bincount(rows))
    rows = rows[variants.pos.iloc[rows].duplicated(keep=False).to_numpy()]
    twice = np.zeros(len(variants), bool)
    twice[rows] = variants.iloc[rows].duplicated(["chrom", "pos", "ref", "alt"], keep=False)
    return twice
