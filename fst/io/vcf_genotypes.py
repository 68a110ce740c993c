"""VCF and BCF genotypes: finding the samples and the wanted records."""

import re
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

import pandas as pd
from cyvcf2 import VCF, Variant

from fst.errors import InputError
from fst.io.genotype_files import GenotypeFiles
from fst.io.hts_index import indexed_contigs
from fst.io.samples import Samples
from fst.io.sites import Selection, Sites
from fst.io.vcf_calls import Decoder, checked, open_vcf, require_end
from fst.io.vcf_readers import IndexedVcfReader, Rows, Spool, SpooledVcfReader, in_regions, marked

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
        contigs = indexed_contigs(path, files.index) if files.index else None
        if files.index and contigs is None:
            warn(f"{files.index} is damaged or belongs to another file, so all of {path} is read.")
        variants, reader = (
            _by_index(path, files.index, contigs, selection, hard_calls)
            if files.index and contigs is not None
            else _in_one_pass(path, vcf, selection, hard_calls)
        )
    except UnicodeDecodeError:
        raise InputError(f"{path} is damaged, or has text that is not UTF-8") from None
    return samples, variants, reader, int(length[1]) if length else None


def _in_one_pass(
    path: Path, vcf: VCF, selection: Selection | None, hard_calls: bool
) -> tuple[pd.DataFrame, SpooledVcfReader]:
    decode, sites, spool, numbers = Decoder(path, vcf, hard_calls), Sites(), Spool(path), []
    for number, record in enumerate(checked(vcf, path)):
        if _added(record, sites, selection):
            spool.add(decode(record))
            numbers.append(number)
    if not numbers:
        raise InputError(f"{path} has no variants")
    return sites.table(), SpooledVcfReader(path.absolute(), hard_calls, numbers, spool)


def _by_index(
    path: Path, index: Path, contigs: list[str], selection: Selection | None, hard_calls: bool
) -> tuple[pd.DataFrame, IndexedVcfReader]:
    """Passes over the samples' columns, which are parsed when a set needs them."""
    vcf, sites = open_vcf(path, index=index, sites_only=True), Sites()
    rest: Iterable[Variant] = checked(vcf, path)
    first = next(iter(rest), None)
    if first is None:
        raise InputError(f"{path} has no variants")
    records = marked(chain([first], rest))
    if selection and selection.is_by_position(first.ID or ".", first.POS):
        start = next(records)
        regions = (
            in_regions(vcf, path, contig, selection.regions(contig, _QUERY_GAP))
            for contig in contigs or vcf.seqnames
        )
        others = (pair for pair in marked(chain.from_iterable(regions)) if pair[0] != start[0])
        records = chain([start], others)
    marks = [mark for mark, record in records if _added(record, sites, selection)]
    variants = sites.table()
    rows = Rows(variants.record.to_numpy(), variants.allele.to_numpy())
    return variants, IndexedVcfReader(path.absolute(), index.absolute(), hard_calls, rows, marks)


def _added(record: Variant, sites: Sites, selection: Selection | None) -> bool:
    contig, pos, name, ref = record.CHROM, record.POS, record.ID or ".", record.REF
    if selection and sites.count and not selection.has(contig, pos, len(ref), name):
        return False
    sites.add(contig, pos, name, ref, record.ALT, record.FILTER is not None)
    return True
