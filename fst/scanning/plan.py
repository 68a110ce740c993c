"""Resolving the listed sets against the variants that a run can test."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fst.cohort.masks import mask_members, row_labels
from fst.cohort.scores import look_up_scores, read_score_table
from fst.errors import InputError, examples
from fst.io.sets.listing import Listing
from fst.io.variants import (
    Catalog,
    Matches,
    chromosome_order,
    match_names,
    match_spans,
    site_numbers,
    variant_keys,
    with_named_alleles,
)
from fst.io.vcf_info import SitesFile
from fst.scanning.members import Members
from fst.scanning.record import Record

_MONTH = "(?:jan|feb|mar|mrz|mär|apr|may|jun|jul|aug|sep|sept|oct|okt|nov|dec|dez)"
_DATE = rf"\d\d?[-./ ]+{_MONTH}(?:[-./ ]\d+)?|{_MONTH}[-. ]\d\d|\d+[-/]\d\d?[-/]\d+(?: 00:00:00)?"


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

    members = _listed(listing, catalog, ranks, record)
    _check_dates(members, chrom, record)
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
    if listing.frequencies:
        frequencies = _frequencies(listing.frequencies, catalog, members.variants, record)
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


def _listed(listing: Listing, catalog: Catalog, ranks: np.ndarray, record: Record) -> Members:
    """The usable variants that the sets name, and those that their regions hold."""
    rows, parts, count = _listed_rows(listing, record), [], len(listing.members)

    def members_of(own: np.ndarray, found: np.ndarray, names: np.ndarray, labels: pd.Series) -> Members:
        members = replace(rows.take(own), variants=found, names=names, labels=labels.array)
        if listing.weights is None:
            return members
        return replace(members, weights=_values(listing.weights, catalog, "--weight-file")[found])

    if count:
        own, found, labels = _named(listing.members, catalog, record)
        members, repeats = members_of(own, found, own, labels).once_each(ranks)
        _drop(repeats, "listed_twice", record)
        parts.append(_usable(members, catalog.variants, record, check_copies=False))
    if not (count and listing.regions.empty):
        own, found = _in_regions(listing.regions, catalog, record)
        members, _ = members_of(count + own, found, found, _names_of(catalog.variants)).once_each(ranks)
        parts.append(_usable(members, catalog.variants, record, check_copies=True))
    return parts[0] if len(parts) == 1 else parts[0].joined(parts[1]).once_each(ranks)[0]


def _listed_rows(listing: Listing, record: Record) -> Members:
    """The rows of the listing's members and then of its regions, as yet without variants."""
    sets, labels = pd.concat([listing.members.set, listing.regions.set]), row_labels(listing)
    if listing.is_genome_wide:
        sets = labels = pd.Series([""])
    codes, names = pd.factorize(sets)
    warnings = list[str]()
    masks = mask_members(listing.masks, labels, warnings) if listing.masks else np.empty((0, len(sets)), bool)
    for warning in warnings:
        record.warn(warning)
    weights = listing.members.weight.to_numpy(float) if "weight" in listing.members else None
    return Members(names, sets.array, codes.astype(np.int64), codes, codes, masks, weights)


def _named(
    listed: pd.DataFrame, catalog: Catalog, record: Record
) -> tuple[np.ndarray, np.ndarray, pd.Series]:
    """Rows of `listed`, the variants that they match, and what to call each row."""
    variants, labels = catalog.variants, listed.variant
    rows, found = _matches(listed, variants)
    if not len(rows):
        raise _nothing_found(f"no variant of the sets ({examples(labels)}) is in", catalog)
    absent = listed[np.bincount(rows, minlength=len(listed)) == 0]
    record.drop("variant", absent.variant, "not_in_genotypes", sets=absent.set)
    usable = np.flatnonzero(_exclusions(variants, found) == "")
    unclear = np.unique(rows[usable][_ambiguous(rows[usable], found[usable], variants)])
    record.drop("variant", labels.iloc[unclear], "ambiguous", sets=listed.set.iloc[unclear])
    report = record.warn if 2 * len(absent) > len(listed) else record.info
    counts = f"{len(listed.set.unique()):,}, listing {len(listed):,} variants"
    report(f"Sets: {counts}; {len(absent):,} are not genotyped.")
    if (lacks_ref := labels.str.contains(":N", regex=False).to_numpy()[rows]).any():  # as in VEP's tables
        labels = labels.copy()
        labels.iloc[rows[lacks_ref]] = _names_of(variants.iloc[found[lacks_ref]].reset_index()).array
    clear = ~np.isin(rows, unclear)
    return rows[clear], found[clear], labels


def _matches(table: pd.DataFrame, variants: pd.DataFrame) -> Matches:
    matches = match_names(table.variant, variants)
    return with_named_alleles(matches, table.ref, table.alt, variants) if "alt" in table else matches


def _in_regions(regions: pd.DataFrame, catalog: Catalog, record: Record) -> Matches:
    variants = catalog.variants
    if regions.empty:
        return np.zeros(len(variants), int), np.arange(len(variants))
    matches = match_spans(regions.chrom, regions.start.to_numpy(), regions.end.to_numpy(), variants)
    first = regions.iloc[0]
    if not len(matches[0]):
        example = f"{first.chrom}:{first.start + 1}-{first.end}"
        raise _nothing_found(f"no region of the sets ({example}, ...) holds a variant of", catalog)
    count = np.count_nonzero(np.bincount(matches[1]))
    record.info(f"Sets: {regions.set.nunique():,}, whose {len(regions):,} regions hold {count:,} variants.")
    return matches


def _names_of(variants: pd.DataFrame) -> pd.Series:
    unnamed = variants.id.isna() | variants.id.isin([".", ""])
    return variants.id.mask(unnamed, variant_keys(variants[unnamed]))


def _check_dates(members: Members, chrom: np.ndarray, record: Record) -> None:
    """Spreadsheets turn both MARC1 and MARCH1 into 1-Mar."""
    dates = np.flatnonzero(members.set_names.str.fullmatch(_DATE, case=False))
    cause = "a spreadsheet has probably turned gene symbols such as MARCH1 and SEPT2 into dates"
    for number in dates:
        if len(np.unique(chrom[members.variants[members.sets == number]])) > 1:
            raise InputError(
                f"the set {members.set_names[number]!r} has variants on several chromosomes; {cause}, "
                "and so joined two genes. Restore their names"
            )
    if len(dates):
        record.warn(f"Some sets are named {examples(members.set_names[dates])}; {cause}.")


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


def _frequencies(
    sources: list[pd.DataFrame | Path], catalog: Catalog, rows: np.ndarray, record: Record
) -> np.ndarray:
    """The minor allele's, for these rows of the catalog."""
    tables = (_in_vcf(s, catalog, rows, record) if isinstance(s, Path) else s for s in sources)
    table = pd.concat(tables, ignore_index=True)
    minor = table.value.where(table.value <= 0.5, (1 - table.value).round(15))
    return _values(table.assign(value=minor), catalog, "--aaf-file")[rows]


def _in_vcf(path: Path, catalog: Catalog, rows: np.ndarray, record: Record) -> pd.DataFrame:
    """Its frequencies of these rows of the catalog. It is read only near them, since gnomAD is large."""
    fields, variants = (
        SitesFile.open(path).fields,
        catalog.variants.iloc[np.unique(rows)].reset_index(drop=True),
    )
    if not (name := next((name for name in ("AF", "AF_joint") if name in fields), None)):
        raise InputError(f"--aaf-file {path} has no INFO field AF")
    values = look_up_scores(read_score_table(path, [name]), variants, record.warn).values[0]
    return pd.DataFrame({"variant": variant_keys(variants), "value": values}).dropna()


def _values(table: pd.DataFrame, catalog: Catalog, option: str) -> np.ndarray:
    """Each variant's value in a table of names and values, or NaN."""
    rows, found = _matches(table, catalog.variants)
    if not len(rows):
        quoted = f" ({examples(table.variant)})" if len(table) else ""
        raise _nothing_found(f"no variant of {option}{quoted} is in", catalog)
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
