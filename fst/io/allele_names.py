"""Which allele each entry of a VCF's annotation is about.

An entry spells its allele as the record did when it was annotated. The record may since have been split
and trimmed, as by `bcftools norm`, and each part then still has the entries of all.
"""

import re
from collections import defaultdict
from os.path import commonprefix

import numpy as np
import pandas as pd

from fst.io.variants import overlap_numbers

_OF_ONE_ALLELE = "missense|synonymous|stop_gained"  # no two alleles that are spelled alike both have these


def allele_rows(alleles: pd.DataFrame, entries: pd.DataFrame, is_vep: bool, was_split: bool) -> np.ndarray:
    """For each entry's `record` and `name`, its row of `alleles` or -1. `text` is an allele's annotation."""
    ref, alt, records = alleles.ref, alleles.alt, entries.record.to_numpy()
    is_short = is_vep & (ref.str.len() != alt.str.len()) & (ref.str.slice(0, 1) == alt.str.slice(0, 1))
    spelled = alt.mask(is_short, alt.str.slice(1).replace("", "-"))
    rows = np.searchsorted(alleles.record, records)
    is_plain = ~alleles.record.duplicated(keep=False)
    beside = alleles.text[alleles.pos.duplicated(keep=False)]
    is_plain[beside.index[was_split | beside.str.contains(_OF_ONE_ALLELE)]] = False
    misfits = records[~is_plain.to_numpy()[rows] | (spelled.array.take(rows) != entries.name.array)]
    hard, is_hard = alleles[alleles.record.isin(misfits)], np.isin(records, misfits)

    written, sites, known = defaultdict(set), defaultdict(list), list[tuple]()
    for record, name in entries[is_hard].drop_duplicates().to_numpy().tolist():
        written[record].add(name)
    spans = hard.assign(start=hard.pos, end=hard.pos + hard.ref.str.len())
    columns = hard.assign(site=overlap_numbers(spans, ["chrom", "text"])).reset_index()
    for site, *allele in columns[["site", "index", "record", "pos", "ref", "alt"]].to_numpy().tolist():
        sites[site].append(allele)
    for site in sites.values():
        own_rows, own_records, *_ = zip(*site, strict=True)
        names = _names([tuple(allele[2:]) for allele in site], written[own_records[0]], is_vep, was_split)
        known += zip(own_rows, own_records, names, strict=True)
    table = pd.DataFrame(known, columns=["row", "record", "name"]).astype({"record": int, "name": "str"})
    table = table[table.name != ""].drop_duplicates(["record", "name"], keep=False)
    rows[is_hard] = entries[is_hard].merge(table, how="left").row.astype(float).fillna(-1)
    return rows


def _names(site: list[tuple[int, str, str]], written: set[str], is_vep: bool, was_split: bool) -> list[str]:
    """What each of a site's alleles is called among the `written` names, or ""."""
    bases = dict(sorted(pair for pos, ref, _ in site for pair in enumerate(ref, pos)))
    start, whole = min(bases), "".join(bases.values())
    padded = [
        whole[: pos - start] + alt + whole[pos - start + len(ref) :] if alt.isalpha() else alt
        for pos, ref, alt in site
    ]
    spellings, plain = [padded], [alt for alt in padded if alt != "*"]
    if is_vep:
        # VEP leaves out an indel's first base if all of a record's alleles share it, or else all shared ones.
        if all(alt[0] == whole[0] for alt in plain) and any(len(alt) != len(whole) for alt in plain):
            spellings.insert(0, [alt if alt == "*" else alt[1:] or "-" for alt in padded])
        spellings.append([_changed_bases(ref, alt) or "-" for _, ref, alt in site])
    for names in spellings:
        if written <= set(names) and len(set(names)) == len(set(padded)):
            return names
    is_sole = len(written) == 1
    fits = ([n for n in written if _may_name(n, *allele[1:], is_vep, was_split, is_sole)] for allele in site)
    return [names[0] if len(names) == 1 else "" for names in fits]


def _may_name(name: str, ref: str, alt: str, is_vep: bool, was_split: bool, is_sole: bool) -> bool:
    """For an allele that has lost its fellows, and perhaps the bases that it shared with them."""
    if not alt.isalpha():  # VEP calls <DEL> "deletion"
        return name == alt or (alt != "*" and not re.fullmatch("[ACGTN*-]+", name))
    if name.startswith(alt) and not (is_vep and is_sole and len(ref) != len(alt)):
        return True
    if len(ref) == len(alt) or not is_vep:  # only VEP picks among alleles, so another's sole one has moved
        return len(ref) != len(alt) and is_sole and was_split
    if is_sole:  # moving an insertion to the left rotates its bases
        return sorted(name.strip("-")) == sorted(_changed_bases(ref, alt))
    return name != "*" and name.strip("-").startswith(alt[1:])


def _changed_bases(ref: str, alt: str) -> str:
    start = len(commonprefix([ref, alt]))
    end = len(commonprefix([ref[start:][::-1], alt[start:][::-1]]))
    return alt[start : len(alt) - end]
