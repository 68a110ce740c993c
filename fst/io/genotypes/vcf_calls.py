"""Opening a VCF or BCF with htslib, and turning its records' calls and dosages into entries."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cyvcf2 import VCF, Variant
from cyvcf2.cyvcf2 import set_htslib_log_level
from zlib_ng import gzip_ng

from fst.errors import InputError, examples
from fst.io.bgzf import require_whole
from fst.io.genotypes.sites import HAPLOID_CHROMOSOMES
from fst.io.genotypes.sparse import Sifter
from fst.io.variants import plain_contig
from fst.jit import kernel

_NO_ALLELE = -(1 << 31) + 1  # pads a call that has fewer alleles than the record's longest
_CONTIG = re.compile(rb"([^\t#][^\t]*)\t(?:[^\t]*\t){8}")  # of a line that has calls
_BUFFER = 1 << 20
_ROUNDING = 0.011  # by which a written dosage may pass its bounds


class Call(NamedTuple):
    """Of one ALT allele."""

    entries: tuple[np.ndarray, np.ndarray, bool]
    ploidy: np.ndarray | None  # None if no call has just one allele


class Site(NamedTuple):
    """A record's first columns, named as in cyvcf2's records."""

    CHROM: str
    POS: int
    ID: str | None
    REF: str
    ALT: list[str]
    FILTER: str | None


def open_vcf(path: Path, *, index: Path | None = None) -> VCF:
    set_htslib_log_level(0)
    try:
        vcf = VCF(str(path.absolute()))
        if index:
            vcf.set_index(str(index.absolute()))
    except Exception:  # cyvcf2 raises the base class
        raise InputError(f"cannot read {path}: {_header_fault(path)}") from None
    return vcf


def require_end(path: Path) -> None:
    """htslib reads a file that was cut between blocks, or inside its last call, as a shorter one."""
    require_whole(path)
    with path.open("rb") as file:
        start = file.read(2)
        file.seek(max(path.stat().st_size - 4096, 0))
        end = file.read()
    if start == b"##" and not end.endswith(b"\n"):
        shapes = {re.sub(rb"[^/|:,]+", b"0", cell).replace(b"|", b"/") for cell in end.split(b"\t")[-2:]}
        if len(shapes) > 1 or b"/" not in min(shapes):  # a haploid call may be the start of another
            raise InputError(f"{path} is truncated: it ends in the middle of a line")


def checked(records: Iterable[Variant | Site], path: Path) -> Iterator[Variant]:
    record = None
    try:
        for record in records:
            yield record
    except Exception:
        place = f"after the record at {record.CHROM}:{record.POS}" if record else "at the first record read"
        raise InputError(f"{path} is truncated, damaged or not valid VCF {place}") from None


def every_record(vcf: VCF, path: Path) -> Iterator[Variant]:
    """cyvcf2 overlooks the faults of a line whose contig is new to it, and may then crash."""
    for contig in _contigs_in_text(path):
        with suppress(Exception):  # a name that htslib cannot declare fails on its line too
            vcf.add_to_header(f"##contig=<ID={contig}>")
    for record in checked(vcf, path):
        if record.FORMAT:
            yield record
        elif record.CHROM.strip():
            raise InputError(
                f"{path} is truncated or damaged: a line that starts {examples([record.CHROM])} has no calls"
            )


class Decoder:
    """Keeps its work space between records, so each thread needs its own."""

    def __init__(self, path: Path, vcf: VCF, hard_calls: bool) -> None:
        self._path, self._count = path, len(vcf.samples)
        formats = {line["ID"]: line["Type"] for line in vcf.header_iter() if line.type == "FORMAT"}
        self._has_dosages = not hard_calls and formats.get("DS") in ("Float", "Integer")
        self._sift, self._dosages = Sifter(self._count), np.empty(self._count, np.float32)
        self._ploidy = np.empty(self._count, np.uint8)
        self._uncalled = np.zeros((self._count, 2), np.int32)

    def __call__(self, record: Variant) -> list[Call]:
        """A haploid call on X, Y or MT is coded 0 or 2. Any other that is not diploid is missing."""
        fields, alt_count = record.FORMAT, len(record.ALT)
        try:
            # htslib's own codes, which come twice as fast as cyvcf2's genotypes.
            alleles = record.format("GT", int)[:] if "GT" in fields else self._uncalled
            stated = record.format("DS") if self._has_dosages and "DS" in fields else None
        except Exception:
            raise self._fault(record, "calls that cannot be read") from None
        if stated is None and "GT" not in fields and not {"DS", "GP", "HDS"}.isdisjoint(fields):
            raise self._fault(record, f"{':'.join(fields)}, but needs GT, or a DS that the header declares")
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
            calls.append(Call(self._sift(self._dosages), self._ploidy.copy() if haploid else None))
        return calls

    def _use_dosages(self, record: Variant, stated: np.ndarray, alleles: np.ndarray | None) -> None:
        """Where a sample has none, its call stands: PLINK leaves out the dosages that equal the call."""
        given = stated > -(1 << 30) if stated.dtype.kind == "i" else ~np.isnan(stated)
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


def _lines(path: Path) -> Iterator[bytes]:
    with BufferedReader(path.open("rb", 0), _BUFFER) as file:
        is_packed = file.peek(2).startswith(b"\x1f\x8b")
        yield from BufferedReader(gzip_ng.GzipNGFile(fileobj=file), _BUFFER) if is_packed else file


def _contigs_in_text(path: Path) -> list[str]:
    contigs, start = dict[bytes, None](), b"\t"
    with suppress(Exception):  # htslib's pass tells where the damage is
        for line in _lines(path):
            if line.startswith(b"BCF\2"):
                break
            if not line.startswith(start) and (match := _CONTIG.match(line)):
                contigs[match[1]], start = None, match[1] + b"\t"
    return [contig.decode() for contig in contigs]


def _header_fault(path: Path) -> str:
    """htslib gives its reason only on the terminal."""
    with suppress(Exception):
        for line in _lines(path):
            if not line.startswith((b"##", b"BCF")):
                counts = Counter(line.decode().rstrip().split("\t")[9:])
                if line.startswith(b"#CHROM") and (repeated := [n for n in counts if counts[n] > 1]):
                    return f"it repeats sample IDs: {examples(repeated)}"
                break
    return "its header is truncated, damaged, or not that of a VCF or BCF"
