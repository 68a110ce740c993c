"""VCF and BCF genotypes: finding the samples and the wanted records."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import pandas as pd
from cyvcf2 import VCF, Variant

from fst.errors import InputError
from fst.io.genotypes.sites import Selection, Sites
from fst.io.genotypes.vcf_calls import Decoder, Site, checked, every_record, open_vcf, require_end
from fst.io.genotypes.vcf_readers import IndexedVcfReader, Rows, Spool, SpooledVcfReader, in_regions, marked
from fst.io.hts_index import fitting_index
from fst.io.samples import Samples
from fst.options.genotype_files import GenotypeFiles

_QUERY_GAP = 20_000  # bases: about as near as an index can seek
_X_LENGTH = re.compile(r"^##contig=<ID=(?:chr)?(?:X|23),.*?\blength=(\d+)", re.MULTILINE)


def read_vcf(
    files: GenotypeFiles, selection: Selection | None, hard_calls: bool, warn: Callable[[str], None]
) -> tuple[Samples, pd.DataFrame, IndexedVcfReader | SpooledVcfReader, int | None]:
    """Also gives the length of X, if the header does. The first record is kept, for messages to quote."""
    path = files.genotypes
    require_end(path)
    try:
        vcf = open_vcf(path)
        samples = Samples(str(path), pd.Index(vcf.samples, dtype=str))
        if not len(samples):
            raise InputError(f"{path} has no samples: it lists sites, without genotypes")
        length = _X_LENGTH.search(vcf.raw_header)
        index = files.index if files.index and fitting_index(files.index, path) else None
        if files.index and not index:
            warn(f"{files.index} is damaged or belongs to another file, so all of {path} is read.")
        variants, reader = (
            _by_index(path, index, selection, hard_calls)
            if index
            else _in_one_pass(path, vcf, selection, hard_calls)
        )
    except UnicodeDecodeError:
        raise InputError(f"{path} is damaged, or has text that is not UTF-8") from None
    return samples, variants, reader, int(length[1]) if length else None


def _in_one_pass(
    path: Path, vcf: VCF, selection: Selection | None, hard_calls: bool
) -> tuple[pd.DataFrame, SpooledVcfReader]:
    decode, sites, spool, numbers = Decoder(path, vcf, hard_calls), Sites(), Spool(path), []
    for number, record in enumerate(every_record(vcf, path)):
        if _added(record, sites, selection):
            spool.add(decode(record))
            numbers.append(number)
    if not numbers:
        raise InputError(f"{path} has no variants")
    return sites.table(), SpooledVcfReader(path.absolute(), hard_calls, numbers, spool)


def _by_index(
    path: Path, index: Path, selection: Selection | None, hard_calls: bool
) -> tuple[pd.DataFrame, IndexedVcfReader]:
    """Passes over the samples' columns, which are parsed when a set needs them."""
    sites, records = Sites(), checked(_indexed_sites(path, index, selection), path)
    if not (first := next(marked(records), None)):
        raise InputError(f"{path} has no variants")
    others = (pair for pair in marked(records) if pair[0] != first[0])
    marks = [mark for mark, record in chain([first], others) if _added(record, sites, selection)]
    variants = sites.table()
    rows = Rows(variants.record.to_numpy(), variants.allele.to_numpy())
    return variants, IndexedVcfReader(path.absolute(), index.absolute(), hard_calls, rows, marks)


def _indexed_sites(path: Path, index: Path, selection: Selection | None) -> Iterator[Site]:
    """The first record, then all that may be wanted. By pysam: cyvcf2 ends a region quietly at damage."""
    import pysam

    def plain(record: pysam.VariantRecord) -> Site:
        failed = ";".join(str(name) for name in record.filter if name != "PASS") or None
        return Site(record.chrom, record.pos, record.id, record.ref or ".", list(record.alts or ()), failed)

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
    sites.add(contig, pos, name, ref, record.ALT, record.FILTER is not None)
    return True
