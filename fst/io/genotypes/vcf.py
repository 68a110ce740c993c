"""VCF and BCF genotypes: finding the samples and the wanted records."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from cyvcf2 import VCF, Variant

from fst.errors import InputError
from fst.io.genotypes.sites import Selection, Sites
from fst.io.genotypes.vcf_calls import Decoder, Rules, dosage_fields
from fst.io.genotypes.vcf_files import checked, every_record, has_phase_marks, open_vcf, require_end
from fst.io.genotypes.vcf_readers import IndexedVcfReader, Spool, SpooledVcfReader, in_regions, marked
from fst.io.hts_index import fitting_index
from fst.io.samples import Samples
from fst.options.genotype_files import GenotypeFiles

_QUERY_GAP = 20_000  # bases: about as near as an index can seek
_X_LENGTH = re.compile(r"^##contig=<ID=(?:chr)?(?:X|23),.*?\blength=(\d+)", re.MULTILINE)
_PROVISIONAL_REF = re.compile(r"^##INFO=<ID=PR,.*Provisional", re.MULTILINE)  # PLINK's mark


class Site(NamedTuple):
    """A record's first columns, named as in cyvcf2's records."""

    CHROM: str
    POS: int
    ID: str | None
    REF: str
    ALT: list[str]
    FILTER: str | None


def read_vcf(
    files: GenotypeFiles, selection: Selection | None, rules: Rules, warn: Callable[[str], None]
) -> tuple[Samples, pd.DataFrame, IndexedVcfReader | SpooledVcfReader, int | None, list[str]]:
    """Also gives the length of X, if the header does, and notes. The first record is kept, for messages."""
    path, index = files.genotypes, files.index
    require_end(path)
    if index and (not (fits := fitting_index(index, path)) or has_phase_marks(path, only_start=True)):
        fault = "is not used with leading phase marks" if fits else "is damaged or belongs to another file"
        warn(f"{index} {fault}, so all of {path} is read.")
        index = None
    try:
        vcf = open_vcf(path, index=index)
        samples, header = Samples(str(path), pd.Index(vcf.samples, dtype=str)), vcf.raw_header
        if not len(samples):
            raise InputError(f"{path} has no samples: it lists sites, without genotypes")
        variants, reader = (
            _by_index(path, index, selection, rules) if index else _in_one_pass(path, vcf, selection, rules)
        )
    except UnicodeDecodeError:
        raise InputError(f"{path} is damaged, or has text that is not UTF-8") from None
    dosages, length = dosage_fields(vcf, rules), _X_LENGTH.search(header)
    variants = variants.assign(ref_known=not _PROVISIONAL_REF.search(header), dosage=bool(dosages))
    return samples, variants, reader, int(length[1]) if length else None, [_note(header, dosages, rules)]


def _note(header: str, dosages: list[str], rules: Rules) -> str:
    note = f"Genotypes: from {', or else '.join([*dosages, 'GT'])}"
    if not (dosages or rules.hard_calls):
        note += ", since the header declares no DS, HDS or GP"
    if "GP" in dosages:
        note += "; GP is not used if it is PHRED-scaled"
    if re.search("^##FORMAT=<ID=(DP|AD|FT),", header, re.MULTILINE):
        note += f"; calls that have no reads{'' if rules.ignore_filter else ' or fail FT'} are missing"
    return f"{note}."


def _in_one_pass(
    path: Path, vcf: VCF, selection: Selection | None, rules: Rules
) -> tuple[pd.DataFrame, SpooledVcfReader]:
    decode, sites, spool, numbers = Decoder(path, vcf, rules), Sites(), Spool(path), []
    for number, record in enumerate(every_record(vcf, path)):
        if _added(record, sites, selection):
            spool.add(decode(record))
            numbers.append(number)
    if not numbers:
        raise InputError(f"{path} has no variants")
    return sites.table(), SpooledVcfReader(path.absolute(), rules, numbers, spool)


def _by_index(
    path: Path, index: Path, selection: Selection | None, rules: Rules
) -> tuple[pd.DataFrame, IndexedVcfReader]:
    """Passes over the samples' columns, which are parsed when a set needs them."""
    sites, records = Sites(), checked(_indexed_sites(path, index, selection), path)
    if not (first := next(marked(records), None)):
        raise InputError(f"{path} has no variants")
    others = (pair for pair in marked(records) if pair[0] != first[0])
    marks = [mark for mark, record in chain([first], others) if _added(record, sites, selection)]
    variants = sites.table()
    return variants, IndexedVcfReader(path.absolute(), index.absolute(), rules, variants, marks)


def _indexed_sites(path: Path, index: Path, selection: Selection | None) -> Iterator[Site]:
    """The first record, then all that may be wanted. By pysam: cyvcf2 ends a region quietly at damage."""
    import pysam

    def plain(record: pysam.VariantRecord) -> Site:
        filters = ";".join(map(str, record.filter))
        return Site(record.chrom, record.pos, record.id, record.ref or ".", list(record.alts or ()), filters)

    def query(region: str) -> Iterator[Site]:
        return map(plain, file.fetch(region=region))

    pysam.set_verbosity(0)
    file = pysam.VariantFile(str(path.absolute()), index_filename=str(index.absolute()), drop_samples=True)
    try:
        for first in islice(map(plain, file), 1):
            yield first
            if selection and selection.is_by_position(first.ID or ".", first.POS):
                for contig in file.index:
                    yield from in_regions(query, contig, selection.regions(contig, _QUERY_GAP))
            else:
                yield first
                yield from map(plain, file)
    finally:
        with suppress(OSError):  # it repeats any error that reading has raised
            file.close()


def _added(record: Variant | Site, sites: Sites, selection: Selection | None) -> bool:
    contig, pos, name, ref = record.CHROM, record.POS, record.ID or ".", record.REF
    if selection and sites.count and not selection.has(contig, pos, len(ref), name):
        return False
    sites.add(contig, pos, name, ref, record.ALT, record.FILTER or "")
    return True
