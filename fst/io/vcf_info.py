"""The records of a VCF, a BCF or a .pvar without their genotypes, and the annotations in their INFO."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.errors import InputError, examples
from fst.io.allele_names import allele_rows
from fst.io.bgzf import require_whole
from fst.io.delimited import unreadable
from fst.io.lines import flags, split_lines, text_chunks
from fst.options.group import Source

_HEADER_BYTES, _RECORDS_AT_ONCE = 1 << 16, 20_000
_DEFINITION = r'^##INFO=<ID=([^,>]+)(?=.*?,Number=([^,>]+))(?:.*?Description="(.*)")?'


@dataclass(frozen=True)
class InfoField:
    number: str
    subfields: list[str]  # of VEP's CSQ, SnpEff's ANN and their like, which have entries for each allele
    was_split: bool  # bcftools norm has run since it was written


@dataclass(frozen=True)
class SitesFile:
    path: Path
    fields: dict[str, InfoField]
    columns: list[str]  # up to INFO

    @classmethod
    def open(cls, path: Path) -> "SitesFile":
        header = header_lines(path)
        names = header[-1].removeprefix("#").split("\t") if header else []
        if not {"CHROM", "POS", "REF", "ALT", "INFO"} <= set(names):
            raise InputError(f"{path} has no header line with #CHROM, POS, REF, ALT and INFO")
        last_norm = max(
            (i for i, line in enumerate(header) if line.startswith("##bcftools_norm")), default=-1
        )
        fields = {
            match[1]: InfoField(match[2], _subfields(match[3] or ""), i < last_norm)
            for i, line in enumerate(header)
            if (match := re.match(_DEFINITION, line))
        }
        return cls(path, fields, names[: names.index("INFO") + 1])

    @property
    def consequences(self) -> str | None:
        """The field that VEP or SnpEff wrote."""
        terms = {"Consequence", "Annotation"}
        return next((name for name, field in self.fields.items() if terms & set(field.subfields)), None)

    def batches(self) -> Iterator["Sites"]:
        if is_bcf(self.path):
            yield from self.bcf_batches(None)
            return
        for data in text_chunks(self.path):
            if not data.endswith((b"\n", b"\r")):
                raise InputError(f"{self.path} is truncated: its last line has no end")
            yield self.parse(data)

    def bcf_batches(self, regions: Callable[[str], list[tuple[int, int]]] | None) -> Iterator["Sites"]:
        """With an index, `regions` may give the spans to read of each contig."""
        with _open_bcf(self.path) as file:
            records = iter(file)
            if regions:
                spans = [(contig, *span) for contig in file.index for span in regions(contig)]
                records = (record for span in spans for record in file.fetch(*span))
            while text := "".join(map(str, islice(records, _RECORDS_AT_ONCE))):
                yield self.parse(text.encode())

    def parse(self, data: bytes) -> "Sites":
        lines = split_lines(data, self.path)
        lines = lines.filter(pc.invert(pc.or_(pc.equal(lines, ""), pc.starts_with(lines, "#"))))
        fields = pc.split_pattern(lines, "\t", max_splits=len(self.columns))
        self._require(
            lines, pc.greater_equal(pc.list_value_length(fields), len(self.columns)), "too few fields"
        )
        chrom, pos, ref, alt, info = (
            pc.list_element(fields, self.columns.index(name))
            for name in ("CHROM", "POS", "REF", "ALT", "INFO")
        )
        self._require(lines, pc.match_substring_regex(pos, r"^\d{1,12}$"), "no whole number as its position")
        return Sites(chrom, pos.cast(pa.int64()), ref, alt, info)

    def _require(self, lines: pa.Array, good: pa.Array, fault: str) -> None:
        if (row := pc.index(good, False).as_py()) >= 0:
            raise InputError(f"{self.path}: a record has {fault}: {examples([lines[row].as_py()])}")


@dataclass(frozen=True)
class Sites:
    chrom: pa.Array
    pos: pa.Array
    ref: pa.Array
    alt: pa.Array
    info: pa.Array

    def only(self, chosen: np.ndarray) -> "Sites":
        return Sites(
            *(column.filter(chosen) for column in (self.chrom, self.pos, self.ref, self.alt, self.info))
        )

    @cached_property
    def alleles(self) -> pd.DataFrame:
        """A row for each ALT: chrom, pos, ref and alt as they are written, its `record` and its `number`."""
        records, numbers, alt = _entries(self.alt)
        columns = {name: getattr(self, name).take(records) for name in ("chrom", "pos", "ref")}
        return pa.table(columns | {"alt": alt, "record": records, "number": numbers + 1}).to_pandas()

    def _text(self, name: str) -> pa.Array:
        return pc.struct_field(pc.extract_regex(self.info, f"(?:^|;){re.escape(name)}=(?P<value>[^;]*)"), 0)

    def values(self, name: str, field: InfoField) -> tuple[np.ndarray, pa.Array]:
        """A field's entries as text, after the rows of `alleles` that they describe."""
        records, places, values = _entries(self._text(name))
        entries = pd.DataFrame({"record": records, "entry": np.arange(len(records))})
        if field.number in ("A", "R", "."):
            # A list of free length is taken as one value per ALT where it is as long.
            counts = np.bincount(self.alleles.record, minlength=len(self.pos))[records]
            per_allele = (field.number != ".") | (np.bincount(records)[records] == counts)
            entries["own"] = np.where(per_allele, places + (field.number != "R"), -1)
        pairs = entries.merge(self.alleles[["record", "number"]].reset_index(names="allele"))
        if "own" in pairs:
            pairs = pairs[(pairs.own == pairs.number) | (pairs.own < 0)]
        return pairs.allele.to_numpy(), values.take(pairs.entry.to_numpy())

    def annotations(self, name: str, field: InfoField, wanted: list[str]) -> pd.DataFrame:
        """A row for each entry: its `record`, its `allele` (a row of `alleles`, or -1) and subfields."""
        records, _, entries = _entries(text := self._text(name))
        subfields = field.subfields
        names = [name for name in dict.fromkeys(["Allele", "ALLELE_NUM", *wanted]) if name in subfields]
        last = max(map(subfields.index, names))
        padded = pc.binary_join_element_wise(entries, *(pa.scalar(s, entries.type) for s in ("|" * last, "")))
        parts = pc.split_pattern(padded, "|", max_splits=last + 1)
        table = pa.table({name: pc.list_element(parts, subfields.index(name)) for name in names}).to_pandas()
        alleles = self.alleles.assign(
            text=text.take(self.alleles.record.to_numpy()).fill_null("").to_pandas()
        )
        alleles = alleles.assign(ref=alleles.ref.str.upper(), alt=alleles.alt.str.upper())
        named = pd.DataFrame({"record": records, "name": table.Allele.str.upper()})
        rows = allele_rows(alleles, named, "Consequence" in subfields, field.was_split)
        if "ALLELE_NUM" in table:  # it counts only while the record has as many alleles as it had
            number = pd.to_numeric(table.ALLELE_NUM, errors="coerce").fillna(0).astype(int)
            first, stop = (np.searchsorted(alleles.record, records, side) for side in ("left", "right"))
            is_whole = (stop - first > 1) & (number.groupby(records).transform("max") <= stop - first)
            is_shared = number.groupby(rows).transform("nunique") > 1
            rows = np.where(is_whole & (number > 0), first + number - 1, np.where(is_shared, -1, rows))
        return table.assign(allele=rows, record=records)


def is_bcf(path: Path) -> bool:
    return path.suffix.lower() == ".bcf"


def is_sites_file(source: Source) -> bool:
    """By its name, or else by its header: VEP calls its VCF variant_effect_output.txt."""
    path = Path() if isinstance(source, pd.DataFrame) else Path(source)
    if re.search(r"(?i)\.(vcf|bcf|pvar)(\.(b?gz|zst|bz2|xz|zip))?$", path.name):
        return True
    with suppress(InputError):  # the reader of tables reports it
        if path.is_file() and next(text_chunks(path, 256), b"").startswith(b"##fileformat=VCF"):
            return "\tFILTER\tINFO" in header_lines(path)[-1]
    return False


def _entries(column: pa.Array) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """The items between commas, after their rows and their places in those."""
    lists = pc.split_pattern(column, ",")
    rows = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0).to_numpy())
    return rows, np.arange(len(rows)) - np.searchsorted(rows, rows), lists.flatten()


def _subfields(description: str) -> list[str]:
    names = [name.strip(" '\"") for name in description.rpartition(":")[2].split("|")]
    names = ["Allele" if name == "ALLELE" else name for name in names]
    return names if "Allele" in names and not {"Consequence", "Annotation", "DS_AG"}.isdisjoint(names) else []


@contextmanager
def _open_bcf(path: Path) -> Iterator[Any]:
    import pysam

    require_whole(path)
    verbosity = pysam.set_verbosity(0)  # htslib calls it an error that a file has no index
    try:
        with pysam.VariantFile(str(path.resolve()), drop_samples=True) as file:
            yield file
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None
    finally:
        pysam.set_verbosity(verbosity)


def header_lines(path: Path) -> list[str]:
    if is_bcf(path):
        with _open_bcf(path) as file:
            return str(file.header).splitlines()
    header: list[str] = []
    for data in text_chunks(path, _HEADER_BYTES):
        lines = split_lines(data, path)
        header += lines.filter(is_header := flags(pc.starts_with(lines, "#"))).to_pylist()
        if not is_header.all():
            break
    return header
