"""Telling a file of sets by its first lines."""

import re
from contextlib import suppress
from pathlib import Path

from fst.errors import InputError, examples
from fst.io.lines import Lines
from fst.io.sets.regions import BED_SETTINGS
from fst.io.sets.tables import EXPECTED, is_set_header
from fst.io.table import Table
from fst.io.vcf_info import is_sites_file

_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 16, 200
_CHROM = r"(chr\S+|\d{1,2}|[XYM]|MT|XY)"
_VARIANT = r"(rs\d+|[^\s,]+[:_-]\d+[:_-][ACGTN*<DI-][^\s,]*|[^\s,]+:\d+)"
_ALLELE = r"([ACGTN*DI-]+|<\S+>)"
# What most lines look like once single spaces separate their fields. The first format that fits is taken.
_SHAPES = {
    "GTF or GFF3": r"\S+ .+ \d+ \d+ \S+ [-+.?] [012.]( .*)?",
    "refFlat": r"\S+ \S+ \S+ [-+]( \d+){5} [\d,]+ [\d,]+",
    "SAIGE": r"\S+ (var|anno|weight)( .*)?",
    "GMMAT": rf"\S+ \S+ \d[\d.e+]* {_ALLELE} {_ALLELE} \S+",
    "EPACTS with positions": rf"\S+ \S+ \d+ \d+ {_VARIANT}( .*)?",
    "regenie set list": rf"\S+ {_CHROM} \d+ {_VARIANT}(,.*)?|(?!{_CHROM} )\S+ {_CHROM} \d+ \S+",
    "BED": rf"{_CHROM} \d+ \d+( .*)?",
    "RAREMETAL, EPACTS or SAIGE one-line": rf"\S+( {_VARIANT})+",
    "regenie annotation": rf"{_VARIANT} (?!{_VARIANT} )\S+( \S+)+",
    "SKAT SetID": r"\S+ \S+",
}
TABLE, VCF = "table", "annotated VCF"


def recognise(path: Path) -> str:
    """The name of the file's format."""
    if not path.is_file() or path.suffix.lower() in (".parquet", ".pq"):  # a pipe can be read only once
        return TABLE
    if is_sites_file(path):
        return VCF
    if _has_header(path):
        return TABLE
    lines = next(Lines.batches(path, _SAMPLE_BYTES), None)
    if lines is None:
        raise InputError(f"{path} is empty")
    texts = (text for text in lines.text[:_SAMPLE_LINES].to_pylist() if not re.match(BED_SETTINGS, text))
    sample = [" ".join(field[:200] for field in text.split(None, 20)[:20]) for text in texts]
    if ".bed" in (suffix.lower() for suffix in path.suffixes[-2:]):
        return "BED"
    if ".gmt" in (suffix.lower() for suffix in path.suffixes):
        raise InputError(f"{path} lists pathways; give it as --pathways, and the genes' variants as --sets")
    for name, shape in _SHAPES.items():
        if 2 * sum(bool(re.fullmatch(shape, line, re.IGNORECASE)) for line in sample) > len(sample):
            return name
    raise InputError(
        f"cannot tell the format of {path}, which starts {examples(sample[:1])}. A table needs a header with "
        f"{EXPECTED}; give regenie's files as --anno-file and --set-list, and name a BED file *.bed"
    )


def _has_header(path: Path) -> bool:
    verdicts = []

    def is_header(names: set[str]) -> bool:
        verdicts.append(is_set_header(names))
        return verdicts[-1]

    with suppress(InputError):  # the format's own reader reports what is wrong
        next(Table.batches(path, is_header, (), EXPECTED, size=_SAMPLE_BYTES))
    return any(verdicts)
