"""Turning a VCF record's calls and dosages into entries."""

from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cyvcf2 import VCF, Variant

from fst.errors import InputError
from fst.io.genotypes.sites import HAPLOID_CHROMOSOMES
from fst.io.genotypes.sparse import Sifter, expected_copies
from fst.io.variants import plain_contig
from fst.jit import kernel

_NO_ALLELE = -(1 << 31) + 1  # pads a call that has fewer alleles than the record's longest
_ROUNDING = 0.011  # by which a written dosage may pass its bounds
_DOSAGE_FIELDS = ("DS", "HDS", "GP")


class Rules(NamedTuple):
    hard_calls: bool
    ignore_filter: bool


class Call(NamedTuple):
    """Of one ALT allele."""

    entries: tuple[np.ndarray, np.ndarray, bool]
    ploidy: np.ndarray | None  # None if no call has just one allele


def dosage_fields(vcf: VCF, rules: Rules) -> list[str]:
    """Those that the header declares. A record's dosages come from the first that it has."""
    formats = {line["ID"]: line["Type"] for line in vcf.header_iter() if line.type == "FORMAT"}
    declared = [name for name in _DOSAGE_FIELDS if formats.get(name) in ("Float", "Integer")]
    return [] if rules.hard_calls else declared


class Decoder:
    """Keeps its work space between records, so each thread needs its own."""

    def __init__(self, path: Path, vcf: VCF, rules: Rules) -> None:
        self._path, self._count, self._rules = path, len(vcf.samples), rules
        self._dosage_fields = dosage_fields(vcf, rules)
        self._sift, self._dosages = Sifter(self._count), np.empty(self._count, np.float32)
        self._ploidy = np.empty(self._count, np.uint8)
        self._uncalled = np.zeros((self._count, 2), np.int32)

    def __call__(self, record: Variant) -> list[Call]:
        """A haploid call on X, Y or MT is coded 0 or 2. Any other that is not diploid is missing."""
        fields, alt_count = record.FORMAT, len(record.ALT)
        field = next((name for name in self._dosage_fields if name in fields), None)
        try:
            # htslib's own codes, which come twice as fast as cyvcf2's genotypes.
            alleles = record.format("GT", int)[:] if "GT" in fields else self._uncalled
            stated = _stated_dosages(record, field) if field else None
            void = _unfounded_calls(record, self._rules.ignore_filter)
        except Exception:
            raise self._fault(record, "calls that cannot be read") from None
        if stated is None and "GT" not in fields and not set(fields).isdisjoint(_DOSAGE_FIELDS):
            needs = "GT, or dosages or probabilities that the header declares"
            raise self._fault(record, f"{':'.join(fields)}, but needs {needs}")
        may_be_haploid = plain_contig(record.CHROM) in HAPLOID_CHROMOSOMES
        calls = []
        for allele in range(1, max(alt_count, 1) + 1):
            highest, haploid = _count_copies(alleles, allele, may_be_haploid, self._dosages, self._ploidy)
            if not alt_count:  # the specification's own examples call an allele that ALT does not name
                self._dosages[self._dosages > 0] = -1
            elif highest > alt_count:
                raise self._fault(record, f"a call of allele {highest}, but {alt_count} in ALT")
            if stated is not None and stated.shape[1] == alt_count:
                self._use_dosages(record, stated[:, allele - 1], alleles if may_be_haploid else None)
            self._dosages[void] = -1
            calls.append(Call(self._sift(self._dosages), self._ploidy.copy() if haploid else None))
        return calls

    def _use_dosages(self, record: Variant, stated: np.ndarray, alleles: np.ndarray | None) -> None:
        """Where a sample has none, its call stands: PLINK leaves out the dosages that equal the call."""
        given = ~np.isnan(stated)
        stated = np.where(given, stated, 0).astype(np.float32, copy=False)
        low, high = stated.min(), stated.max()
        if low < -_ROUNDING or high > 2 + _ROUNDING:
            raise self._fault(record, f"the dosage {low if low < 0 else high:g}, which is not from 0 to 2")
        if alleles is not None:
            haploid = self._ploidy == 1
            haploid |= alleles[:, 1] == _NO_ALLELE if alleles.shape[1] > 1 else True
            if not (stated[haploid] > 1 + _ROUNDING).any():  # else the file has doubled them already
                stated = np.where(haploid, 2 * stated, stated)
        np.copyto(self._dosages, np.clip(stated, 0, 2), where=given)

    def _fault(self, record: Variant, fault: str) -> InputError:
        return InputError(f"{self._path}: the record at {record.CHROM}:{record.POS} has {fault}")


def _stated_dosages(record: Variant, field: str) -> np.ndarray | None:
    """Samples x ALT alleles, NaN where not given. None for a GP that is PHRED-scaled, as before VCF 4.3."""
    values, alt_count = record.format(field), len(record.ALT)
    if values.dtype.kind == "i":
        values = np.where(values > _NO_ALLELE, values, np.nan)
    if field == "DS":
        return values
    if field == "HDS":  # one for each haplotype
        return values[:, :1] + np.nan_to_num(values[:, 1:2]).sum(axis=1, keepdims=True)
    if not alt_count or (values > 1 + _ROUNDING).any():
        return None
    haploid = np.isnan(values[:, alt_count + 1]) if values.shape[1] > alt_count + 1 else True
    values = np.nan_to_num(values)
    copies = np.column_stack([expected_copies(values, haploid, allele + 1) for allele in range(alt_count)])
    return np.where(values.any(axis=1, keepdims=True), copies, np.nan)


def _unfounded_calls(record: Variant, ignore_filter: bool) -> np.ndarray:
    """The samples whose call failed its own filter, or has no reads and was not imputed."""
    fields, samples = record.FORMAT, [np.empty(0, int)]
    if "FT" in fields and not ignore_filter:
        samples.append(np.flatnonzero(~np.isin(record.format("FT"), ["PASS", ".", ""])))
    if {"DS", "HDS"}.isdisjoint(fields):
        reads = _most_reads(record, "DP") if "DP" in fields else np.array([-1])
        if "AD" in fields and reads.min() < 0:
            reads = np.where(reads < 0, _most_reads(record, "AD"), reads)
        samples.append(np.flatnonzero(reads == 0))
    return np.concatenate(samples)


def _most_reads(record: Variant, field: str) -> np.ndarray:
    """Negative where a sample has no value."""
    reads = record.format(field)
    if reads.dtype.kind == "U":  # the header does not declare the field
        return np.where(reads == ".", -1, np.char.strip(reads, "0,") != "")
    return reduce(np.maximum, reads.T)


@kernel
def _count_copies(
    alleles: np.ndarray, allele: int, may_be_haploid: bool, dosages: np.ndarray, ploidy: np.ndarray
) -> tuple[int, bool]:
    """Also finds the highest allele, and whether any call is haploid.

    A row of `alleles` has, for each allele of a sample, twice its number plus 2 and its phase: 0 if missing.
    """
    width, highest, any_haploid = alleles.shape[1], 0, False
    for i in range(len(alleles)):
        first, second = (alleles[i, 0] >> 1) - 1, (alleles[i, 1] >> 1) - 1 if width > 1 else -1
        known = max(first, second)
        highest, ploidy[i] = max(highest, known), 2
        if known < 0 or (width > 2 and alleles[i, 2] != _NO_ALLELE):
            dosages[i] = -1
        elif min(first, second) >= 0:
            dosages[i] = (first == allele) + (second == allele)
        elif may_be_haploid:
            dosages[i], ploidy[i], any_haploid = 2 * (known == allele), 1, True
        else:
            dosages[i] = -1
    return highest, any_haploid
