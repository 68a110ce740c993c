"""Which allele each entry of a VCF's annotation is about.

An entry spells its allele as the record did when it was annotated. `bcftools norm` may since have split the
record, and trimmed and moved its parts, each of which still has the entries of all.
"""

import re
from collections import Counter, defaultdict
from os.path import commonprefix

import numpy as np
import pandas as pd

from fst.io.variants import overlap_numbers

_OF_ONE_ALLELE = "missense|synonymous|stop_gained"  # no two alleles that are spelled alike both have these
_FARTHEST_MOVE = 100  # bases

Allele = tuple[str, str]  # REF and ALT


def allele_rows(alleles: pd.DataFrame, entries: pd.DataFrame, is_vep: bool, was_split: bool) -> np.ndarray:
    """For each entry's `record` and `name`, its row of `alleles` or -1. `text` is an allele's annotation."""
    ref, alt, record = alleles.ref, alleles.alt, alleles.record.to_numpy()

    def any_of_record(records: np.ndarray, flags: pd.Series) -> np.ndarray:
        return np.bincount(records, flags, len(alleles))[record] > 0

    def rows_of(known: pd.DataFrame) -> np.ndarray:
        known = known.drop_duplicates(["record", "name"], keep=False).reset_index()
        return entries.merge(known, how="left")["index"].fillna(-1).to_numpy(int)

    # VEP leaves out an indel's first base if all of the record's alleles share it.
    is_indel = ref.str.len() != alt.str.len()
    is_short = is_vep & any_of_record(record, is_indel) & (alt != "*")
    is_short &= ~any_of_record(record, (ref.str.slice(0, 1) != alt.str.slice(0, 1)) & (alt != "*"))
    named = alleles[["record"]].assign(name=alt.mask(is_short, alt.str.slice(1).replace("", "-")))
    rows, records = rows_of(named), entries.record.to_numpy()
    is_plain = (ref.str.len() + alt.str.len() == 2) & ~any_of_record(records, ~entries.name.isin([*"ACGT"]))
    is_hard = any_of_record(records, rows < 0) & ~is_plain
    # Records with one annotation at an indel's position may be the parts of one, for which VEP picked.
    beside = alleles[alleles.pos.isin(alleles.pos[is_indel]) & ~alleles.record.duplicated(keep=False)]
    texts = beside.text[beside.duplicated(["pos", "text"], keep=False)]
    is_hard[texts.index[was_split | texts.str.contains(_OF_ONE_ALLELE)]] = True
    if not len(hard := alleles[any_of_record(record, is_hard)]):
        return rows

    written, sites = defaultdict(set), defaultdict(list)
    for number, name in entries[entries.record.isin(hard.record)].drop_duplicates().to_numpy().tolist():
        written[number].add(name)
    reach = hard.ref.str.len() + _FARTHEST_MOVE * (hard.record.map(lambda number: len(written[number])) > 1)
    numbers = overlap_numbers(hard.assign(start=hard.pos, end=hard.pos + reach), ["chrom", "text"])
    parts = hard.assign(site=numbers)[["site", "record", "ref", "alt"]].to_numpy().tolist()
    for site, number, *allele in parts:
        sites[site].append((number, tuple(allele)))
    names = {
        site: _names({allele for _, allele in own}, written[own[0][0]] - {"*"}, is_vep, was_split)
        for site, own in sites.items()
    }
    named.loc[hard.index, "name"] = [names[site].get(tuple(allele)) for site, _, *allele in parts]
    return rows_of(named)


def _names(site: set[Allele], written: set[str], is_vep: bool, was_split: bool) -> dict[Allele, str]:
    """The `written` names of those of a site's alleles for which that is beyond doubt."""
    gains = {(ref, alt): len(alt) - len(ref) for ref, alt in site if alt != "*"}
    lengths = {name: len(name.strip("-")) for name in written}
    # While no allele is lost, names differ in length as alleles do, wherever those have moved.
    shifts = {a - b for a, b in zip(sorted(lengths.values()), sorted(gains.values()), strict=False)}
    is_whole, fits = len(gains) == len(written) > 1 and len(shifts) == 1, {}
    for allele, gain in gains.items():
        pool = {name for name in written if not is_whole or lengths[name] - gain in shifts}
        is_clear = is_whole and len(pool) == 1
        fits[allele] = list(pool) if is_clear else _names_alone(*allele, pool, is_vep, was_split)
    names = {allele: own[0] for allele, own in fits.items() if len(own) == 1}
    claims = Counter(names.values())
    return {a: name for a, name in names.items() if claims[name] == 1 or (name == a[1] and not gains[a])}


def _names_alone(ref: str, alt: str, written: set[str], is_vep: bool, was_split: bool) -> list[str]:
    """Those that may be an allele's, with or without the bases that it shared with its fellows."""
    if not alt.isalpha():  # VEP calls <DEL> "deletion"
        return [name for name in written if name == alt or not re.fullmatch("[ACGTN-]+", name)]
    bases = _new_bases(ref, alt)
    if len(ref) == len(alt):  # where VEP has cut a base off, the change may lie anywhere in a name
        # So it may where the alleles of CT>AT,CA have changed different bases.
        starts = {i for n in written for i in range(len(n)) if n.startswith(ref, i)}
        return [
            n
            for n in written
            if n.startswith((alt, bases))
            or ("-" in written and bases in n)
            or (len(set(map(len, written))) == 1 and any(n.startswith(alt, i) for i in starts))
        ]
    if len(written) == 1 and is_vep:  # moving an insertion rotates its bases
        return [n for n in written if n in (alt, alt[1:]) or sorted(n.strip("-")) == sorted(bases)]
    if len(written) == 1 and was_split:  # only VEP picks among alleles
        return list(written)
    spellings = (alt, alt[1:]) if is_vep else (alt,)
    fits = [name for name in written if name.strip("-").startswith(spellings)]
    return fits if any(name.strip("-") in spellings for name in fits) else []


def _new_bases(ref: str, alt: str) -> str:
    start = len(commonprefix([ref, alt]))
    end = len(commonprefix([ref[start:][::-1], alt[start:][::-1]]))
    return alt[start : len(alt) - end]
