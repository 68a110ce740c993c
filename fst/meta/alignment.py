"""Matching the studies' variants by position and alleles."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.io.study import UNKNOWN_ALLELES, Study

_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_SWAP_GAP = 0.2  # an indel and its mirror image are one variant if their frequencies are this close
_FREQUENCY_GAP = 0.3  # beyond sampling error


class Link(NamedTuple):
    """One study's variants, in the order of the aligned table."""

    variants: np.ndarray
    rows: np.ndarray  # in the study
    swapped: np.ndarray  # whether the study's ALT is the table's REF
    frequencies: np.ndarray  # of the table's ALT

    def take(self, index: np.ndarray) -> "Link":
        return Link(*(values[index] for values in self))

    def find(self, variants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places in `variants` of those that the study has, and their places in the link."""
        if not len(self.variants):
            return np.empty(0, int), np.empty(0, int)
        found = self.variants.searchsorted(variants.astype(self.variants.dtype))
        places = np.flatnonzero(self.variants.take(found, mode="clip") == variants)
        return places, found[places]


@dataclass
class Alignment:
    variants: (
        pd.DataFrame
    )  # a variant table with `id`, and `support`: the alleles of the studies that have it
    links: list[Link]
    alleles: list[float]  # of each study
    conflicts: list[tuple[int, np.ndarray, str]]  # a study, the variants for which it is left out, and why

    def leave_out(self, study: int, unwanted: np.ndarray, reason: str) -> None:
        """`unwanted` marks entries of the study's link."""
        if unwanted.any():
            self.conflicts.append((study, np.unique(self.links[study].variants[unwanted]), reason))
            self.links[study] = self.links[study].take(~unwanted)

    def left_out(self) -> list[np.ndarray]:
        """For each study, the variants for which it is."""
        variants = [np.empty(0, int) for _ in self.links]
        for study, more, _ in self.conflicts:
            variants[study] = np.union1d(variants[study], more)
        return variants

    def settle_rivals(self, listed: np.ndarray) -> None:
        """Where a site's variants have no reference base in common, the listed or better supported stays."""
        pairs = _at_same_site(self.variants, np.arange(len(self.variants)))
        ours, theirs = (
            [pairs[f"{allele}{side}"].str[0] for allele in ("ref", "alt")] for side in ("", "_other")
        )
        pairs = pairs[
            ~np.any(
                [(a == b) | a.isin(UNKNOWN_ALLELES) | b.isin(UNKNOWN_ALLELES) for a in ours for b in theirs],
                0,
            )
        ]
        stronger = _stronger(pairs) | ~pairs.row_other.isin(listed)
        pairs = pairs[pairs.row.isin(listed) & stronger]
        if not len(pairs):
            return
        ref, alt = (pairs[allele].str.translate(_COMPLEMENT) for allele in ("ref_other", "alt_other"))
        strand = (
            ((ref == pairs.ref) & (alt == pairs.alt)) | ((ref == pairs.alt) & (alt == pairs.ref))
        ).to_numpy()
        winners, losers = pairs.row.to_numpy(), pairs.row_other.to_numpy()
        for study, link in enumerate(self.links):
            clash = np.isin(losers, link.variants) & ~np.isin(winners, link.variants)
            for reason, chosen in (("opposite_strand", clash & strand), ("alleles_differ", clash & ~strand)):
                if chosen.any():
                    self.conflicts.append((study, np.unique(winners[chosen]), reason))
            self.links[study] = link.take(~np.isin(link.variants, losers[clash]))


def align(studies: Sequence[Study], names: pd.Series) -> Alignment:
    """`names` are those by which variants will be asked for: of a variant's IDs, it keeps one of these."""
    alleles = [2.0 * max(trait.n for trait in study.traits) for study in studies]
    table, links, named = _union(studies, pa.array(names, pa.large_string()))
    table["support"], table["frequency"] = _pooled(links, alleles, len(table))
    target = _swap_targets(table, links)
    table.loc[target[named.index], "id"] = named.array
    monomorphic = _monomorphic_matches(table, target)
    kept = (target == np.arange(len(table))) & ~np.isin(target, monomorphic.row_other)
    renumbered = (np.cumsum(kept) - 1).astype(np.int32)

    alignment = Alignment(table[kept].reset_index(drop=True), links, alleles, [])
    for study, link in enumerate(links):
        link = _redirected(link, target, monomorphic)
        link = link.take(kept[link.variants])
        link = link._replace(variants=renumbered[link.variants])
        links[study] = link = link.take(np.argsort(link.variants, kind="stable"))
        again = np.diff(link.variants) == 0
        alignment.leave_out(study, np.append(again, False) | np.append(False, again), "stored_twice")
    alignment.variants["support"] = _pooled(links, alleles, len(alignment.variants))[0]
    return alignment


def _union(studies: Sequence[Study], names: pa.Array) -> tuple[pd.DataFrame, list[Link], pd.Series]:
    """The variants that differ in any way, and the IDs that are among `names`, by row."""
    keys = ids = pa.array([], pa.large_string())
    tables, links, named, known = [], [], [], []
    for study in studies:
        table = study.variants()
        own_ids, *columns = (
            pa.chunked_array([pa.array(table[c])]).cast(pa.large_string()).combine_chunks()
            for c in ("id", "chrom", "pos", "ref", "alt")
        )
        own = pc.binary_join_element_wise(*columns, pa.scalar(":", pa.large_string()))
        codes = pc.index_in(own, keys).fill_null(-1).to_numpy().copy()
        new = np.flatnonzero(codes < 0)
        new_codes = own.take(new).dictionary_encode().indices.to_numpy()
        codes[new] = len(keys) + new_codes
        new = new[np.unique(new_codes, return_index=True)[1]]
        keys, ids = pa.concat_arrays([keys, own.take(new)]), pa.concat_arrays([ids, own_ids.take(new)])
        renamed = np.union1d(new, np.flatnonzero(pc.not_equal(own_ids, ids.take(codes))))
        if len(renamed):
            renamed = renamed[np.asarray(pc.is_in(own_ids.take(renamed), names))]
        named.append(table.id.iloc[renamed].set_axis(codes[renamed]))
        tables.append(table[["chrom", "pos", "ref", "alt", "id"]].iloc[new])
        known.append(codes[table.ref_known.to_numpy()])
        rows = np.arange(len(codes), dtype=np.int32)
        links.append(Link(codes, rows, np.zeros(len(codes), bool), table.alt_frequency.to_numpy(np.float32)))
    union = pd.concat(tables, ignore_index=True)
    union["ref_known"] = np.bincount(np.concatenate(known), minlength=len(union)) > 0
    return union, links, pd.concat(named)


def _pooled(links: Sequence[Link], alleles: Sequence[float], size: int) -> tuple[np.ndarray, np.ndarray]:
    """Roughly, each variant's number of alleles and its frequency."""
    support, copies = np.zeros((2, size))
    for link, count in zip(links, alleles, strict=True):
        called = ~np.isnan(link.frequencies)
        support[link.variants[called]] += count
        copies[link.variants[called]] += count * link.frequencies[called]
    return support, copies / np.where(support > 0, support, np.nan)


def _at_same_site(table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """Each ordered pair of these rows at one position. The second's columns end in _other."""
    table = table.iloc[rows].assign(row=rows)
    table = table[table.pos.duplicated(keep=False)]
    pairs = table.merge(table, on=["chrom", "pos"], suffixes=("", "_other"))
    return pairs[pairs.row != pairs.row_other]


def _stronger(pairs: pd.DataFrame) -> pd.Series:
    """Ties go by the alleles, so that the order of the studies does not matter."""
    earlier = pairs.ref + ":" + pairs.alt < pairs.ref_other + ":" + pairs.alt_other
    return (pairs.support > pairs.support_other) | ((pairs.support == pairs.support_other) & earlier)


def _swap_targets(table: pd.DataFrame, links: Sequence[Link]) -> np.ndarray:
    """Each row, or the row that has the same variant with its alleles the other way round."""
    pairs = _at_same_site(table, np.arange(len(table)))
    leads = _stronger(pairs).where(pairs.ref_known == pairs.ref_known_other, pairs.ref_known)
    pairs = pairs[(pairs.ref == pairs.alt_other) & (pairs.alt == pairs.ref_other) & leads]
    gap = (pairs.frequency + pairs.frequency_other - 1).abs()
    agree = (gap < _SWAP_GAP) & (gap < (pairs.frequency - pairs.frequency_other).abs())
    agree &= ~pairs.ref_known_other  # with both REFs known, an insertion is not the deletion
    indel = pairs.ref.str.len() != pairs.alt.str.len()
    if (indel & agree).any():
        for link in links:  # a study that has both knows them to be two
            agree &= ~(pairs.row.isin(link.variants) & pairs.row_other.isin(link.variants))
    pairs, target = pairs[~indel | agree], np.arange(len(table))
    target[pairs.row_other] = pairs.row
    return target


def _monomorphic_matches(table: pd.DataFrame, target: np.ndarray) -> pd.DataFrame:
    """For a site with one allele (row_other), the variants (row) that have that allele."""
    pairs = _at_same_site(table, np.flatnonzero(target == np.arange(len(table))))
    no_ref, no_alt = pairs.ref_other.isin(UNKNOWN_ALLELES), pairs.alt_other.isin(UNKNOWN_ALLELES)
    seen = pairs.alt_other.where(no_ref, pairs.ref_other)
    whole = ~pairs.ref.isin(UNKNOWN_ALLELES) & ~pairs.alt.isin(UNKNOWN_ALLELES)
    pairs = pairs.assign(swapped=(seen == pairs.ref) == no_ref)
    return pairs[(no_ref != no_alt) & whole & ((seen == pairs.ref) | (seen == pairs.alt))]


def _redirected(link: Link, target: np.ndarray, monomorphic: pd.DataFrame) -> Link:
    variants, rows, swapped = target[link.variants], link.rows, target[link.variants] != link.variants
    if len(monomorphic):
        constant = np.flatnonzero(np.isin(link.frequencies, (0, 1)))
        more = monomorphic.merge(pd.DataFrame({"row_other": variants[constant], "entry": constant}))
        more = more[~more.row.isin(variants)].drop_duplicates("row")
        variants, rows = np.append(variants, more.row), np.append(rows, rows[more.entry])
        swapped = np.append(swapped, swapped[more.entry] != more.swapped)
    frequencies = link.frequencies[rows]
    return Link(variants, rows, swapped, np.where(swapped, 1 - frequencies, frequencies))


def leave_out_odd_frequencies(alignment: Alignment, spared: np.ndarray) -> None:
    """At A/T and C/G sites, a frequency that mirrors the median of all studies is a strand error. Any other
    difference may be one of ancestry. The variants `spared` are not checked."""
    alleles = alignment.alleles
    lowest, highest = np.full((2, len(alignment.variants)), np.nan, np.float32)
    for link in alignment.links:
        lowest[link.variants] = np.fmin(lowest[link.variants], link.frequencies)
        highest[link.variants] = np.fmax(highest[link.variants], link.frequencies)
    highest[spared] = np.nan
    sites = alignment.variants.iloc[spread := np.flatnonzero(highest - lowest > _FREQUENCY_GAP)]
    if not len(spread := spread[(sites.ref + sites.alt).isin(["AT", "TA", "CG", "GC"])]):
        return
    frequencies = np.full((len(alleles), len(spread)), np.nan, np.float32)
    for row, link in zip(frequencies, alignment.links, strict=True):
        places, found = link.find(spread)
        row[places] = link.frequencies[found]
    weights = np.array(alleles)[:, None] * ~np.isnan(frequencies)
    median = np.quantile(np.nan_to_num(frequencies), 0.5, axis=0, weights=weights, method="inverted_cdf")
    for study, link in enumerate(alignment.links):
        odd = np.abs(frequencies[study] - median) > _FREQUENCY_GAP + 1.5 / np.sqrt(alleles[study])
        odd &= np.abs(frequencies[study] + median - 1) < _SWAP_GAP
        alignment.leave_out(study, np.isin(link.variants, spread[odd]), "frequency_differs")
