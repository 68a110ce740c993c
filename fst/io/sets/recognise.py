"""Telling a file of sets by its first lines."""

import re
from contextlib import suppress
from pathlib import Path

import pandas as pd

from fst.errors import InputError, examples
from fst.io.bgzf import require_whole
from fst.io.lines import Lines
from fst.io.sets.consequences import is_annotator_header
from fst.io.sets.regions import BED_SETTINGS, RANGE
from fst.io.sets.tables import EXPECTED, is_set_header
from fst.io.table import Table
from fst.io.vcf_info import is_sites_file
from fst.options.group import Source

TABLE, VCF, GFF, ANNOTATED = "table", "annotated VCF", "GTF or GFF3", "VEP or ANNOVAR table"
_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 16, 200
_CHROM = r"(chr\S+|\d{1,2}|[XYM]|MT|XY)"
_VARIANT = r"(rs\d+|[^\s,]+[:_-]\d+[:_-][ACGTN*<DI-][^\s,]*|[^\s,]+:\d+)"
_POS = r"\d[\d.e+]*"  # R writes 1e+05
_ALLELE = r"([ACGTN*DI-]+|<\S+>)"
# What most lines look like once single spaces separate their fields. The first format that fits is taken.
_SHAPES = {
    GFF: r"\S+ .+ \d+ \d+ \S+ [-+.?] [012.]( .*)?",
    "refFlat": r"\S+ \S+ \S+ [-+]( \d+){5} [\d,]+ [\d,]+",
    "SAIGE": r"\S+ (var|anno|weight)( .*)?",
    "GMMAT": rf"\S+ \S+ {_POS} {_ALLELE} {_ALLELE} \S+",
    "EPACTS with positions": rf"\S+ \S+ \d+ \d+ {_VARIANT}( .*)?",
    "regenie set list": rf"\S+ {_CHROM} {_POS} {_VARIANT}([, ].*)?|(?!{_CHROM} )\S+ {_CHROM} {_POS} \S+",
    "BED": rf"{_CHROM} {_POS} {_POS}( .*)?",
    "rvtests": rf"\S+ {RANGE}([, ].*)?",
    "RAREMETAL, EPACTS or SAIGE one-line": rf"\S+( {_VARIANT})+",
    "regenie annotation": rf"{_VARIANT} (?!{_VARIANT} )\S+( \S+)+",
    "SKAT SetID": r"\S+ \S+",
}


def recognise(source: Source) -> str:
    """The name of its format."""
    if isinstance(source, pd.DataFrame) or (path := Path(source)).suffix.lower() in (".parquet", ".pq"):
        return _table_kind(source) or TABLE
    if not path.is_file():  # a pipe can be read only once
        return TABLE
    require_whole(path)  # or it would only be said to have no known format
    if is_sites_file(path):
        return VCF
    sample, suffixes = _sample(path), [suffix.lower() for suffix in path.suffixes[-2:]]
    shape = next((name for name, pattern in _SHAPES.items() if _most_fit(pattern, sample)), None)
    if shape != GFF and (kind := _table_kind(path)):  # a gene's attributes may hold the words of a header
        return kind
    if ".bed" in suffixes:
        return "BED"
    if ".gmt" in suffixes:
        raise InputError(f"{path} lists pathways; give it as --pathways, and the genes' variants as --sets")
    if shape:
        return shape
    if next(Lines.batches(path, _SAMPLE_BYTES), None) is None:
        raise InputError(f"{path} is empty")
    raise InputError(
        f"cannot tell the format of {path}, which starts {examples(sample[:1])}. A table needs a header with "
        f"{EXPECTED}; give regenie's files as --anno-file and --set-list, and name a BED file *.bed"
    )


def _sample(path: Path) -> list[str]:
    """The first fields of the first lines, if they can be read."""
    with suppress(InputError):
        for lines in Lines.batches(path, _SAMPLE_BYTES):
            texts = lines.plain().text[:_SAMPLE_LINES].to_pylist()
            rows = (text.split(None, 20)[:20] for text in texts if not re.match(BED_SETTINGS, text))
            return [" ".join(field[:200] for field in row) for row in rows]
    return []


def _most_fit(pattern: str, sample: list[str]) -> bool:
    return 2 * sum(bool(re.fullmatch(pattern, line, re.IGNORECASE)) for line in sample) > len(sample)


def _table_kind(source: Source) -> str | None:
    kinds = []

    def is_header(names: set[str]) -> bool:
        kinds.append(ANNOTATED if is_annotator_header(names) else TABLE if is_set_header(names) else None)
        return kinds[-1] is not None

    with suppress(InputError):  # the format's own reader reports what is wrong
        next(Table.batches(source, is_header, (), EXPECTED, size=_SAMPLE_BYTES))
    return next(filter(None, kinds), None)
