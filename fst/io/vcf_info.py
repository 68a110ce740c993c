"""The records of a VCF, a BCF or a .pvar without their genotypes, and the annotations in their INFO."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
from fst.io.bgzf import require_whole
from fst.io.delimited import unreadable
from fst.io.lines import flags, split_lines, text_chunks

_HEADER_BYTES, _RECORDS_AT_ONCE = 1 << 16, 20_000
_DEFINITION = r'^##INFO=<ID=([^,>]+)(?=.*?,Number=([^,>]+))(?=.*?,Type=(\w+))(?:.*?Description="(.*)")?'


@dataclass(frozen=True)
class InfoField:
    number: str
    is_numeric: bool
    subfields: list[str]  # of VEP's CSQ, SnpEff's ANN and their like


@dataclass(frozen=True)
class SitesFile:
    path: Path
    fields: dict[str, InfoField]
    columns: list[str]  # up to INFO

    @classmethod
    def open(cls, path: Path) -> "SitesFile":
        header = _header(path)
        names = header[-1].removeprefix("#").split("\t") if header else []
        if not {"CHROM", "POS", "REF", "ALT", "INFO"} <= set(names):
            raise InputError(f"{path} has no header line with #CHROM, POS, REF, ALT and INFO")
        definitions = (match.groups("") for line in header if (match := re.match(_DEFINITION, line)))
        fields = {
            name: InfoField(number, kind in ("Float", "Integer"), _subfields(description))
            for name, number, kind, description in definitions
        }
        return cls(path, fields, names[: names.index("INFO") + 1])

    @property
    def consequences(self) -> str | None:
        """The field that VEP or SnpEff wrote."""
        return next((name for name, field in self.fields.items() if field.subfields), None)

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

    def _values(self, name: str) -> tuple[np.ndarray, np.ndarray, pa.Array]:
        found = pc.extract_regex(self.info, f"(?:^|;){re.escape(name)}=(?P<value>[^;]*)")
        return _entries(pc.struct_field(found, 0))

    def values(self, name: str, field: InfoField) -> tuple[np.ndarray, pa.Array]:
        """A field's entries as text, after the rows of `alleles` that they describe."""
        records, places, values = self._values(name)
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
        """A row for each entry of CSQ or ANN: its `allele`, a row of `alleles` or -1, and these subfields."""
        records, _, entries = self._values(name)
        subfields = field.subfields
        names = [name for name in dict.fromkeys(["Allele", "ALLELE_NUM", *wanted]) if name in subfields]
        last = max(map(subfields.index, names))
        padded = pc.binary_join_element_wise(entries, *(pa.scalar(s, entries.type) for s in ("|" * last, "")))
        parts = pc.split_pattern(padded, "|", max_splits=last + 1)
        table = pa.table({name: pc.list_element(parts, subfields.index(name)) for name in names}).to_pandas()
        table["allele"] = self._allele_rows(records, table, is_vep="Consequence" in subfields)
        return table

    def _allele_rows(self, records: np.ndarray, entries: pd.DataFrame, is_vep: bool) -> np.ndarray:
        """A record that was split after its annotation still has the entries of the other alleles."""
        alleles, count = self.alleles, len(self.pos)
        written, rows = entries.Allele.str.upper(), np.full(len(records), -1)
        alt, ref = alleles.alt.str.upper(), alleles.ref.str.upper()
        alt_counts = np.bincount(alleles.record, minlength=count)
        first = np.cumsum(alt_counts) - alt_counts
        if "ALLELE_NUM" in entries:
            number = pd.to_numeric(entries.ALLELE_NUM, errors="coerce").fillna(0).to_numpy(int)
            numbered = (alt_counts[records] > 1) & (number >= 1) & (number <= alt_counts[records])
            rows[numbered] = (first[records] + number - 1)[numbered]

        # VEP leaves out an indel's first base if all of the record's alleles share it.
        short = alt.str.slice(1).replace("", "-")
        differs = (alt.str.slice(0, 1) != ref.str.slice(0, 1)) & (alt != "*")
        is_indel = np.bincount(alleles.record, alt.str.len() != ref.str.len(), count) > 0
        shortened = (is_vep & is_indel & (np.bincount(alleles.record, differs, count) == 0))[alleles.record]
        for spelling in (short.where(shortened, alt), alt):
            open_rows = np.flatnonzero((np.bincount(records[rows >= 0], minlength=count) == 0)[records])
            known = pd.DataFrame({"record": alleles.record, "text": spelling}).drop_duplicates()
            asked = pd.DataFrame({"record": records[open_rows], "text": written.array.take(open_rows)})
            rows[open_rows] = asked.merge(known.reset_index(), how="left")["index"].fillna(-1)

        # With one ALT and one annotated allele, the spelling does not matter: <DEL> is called "deletion".
        mixed = written.array != written.array.take(np.searchsorted(records, records))
        sole = (alt_counts == 1) & (np.bincount(records, mixed, count) == 0)
        return np.where(sole[records], first[records], rows)


def is_bcf(path: Path) -> bool:
    return path.suffix.lower() == ".bcf"


def is_sites_file(path: Path) -> bool:
    return not {".vcf", ".bcf", ".pvar"}.isdisjoint(suffix.lower() for suffix in path.suffixes[-2:]) and (
        path.suffix.lower() in (".vcf", ".bcf", ".pvar", ".gz", ".bgz", ".zst", ".bz2", ".xz")
    )


def _entries(column: pa.Array) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """The items between commas, after their rows and their places in those."""
    lists = pc.split_pattern(column, ",")
    rows = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0).to_numpy())
    return rows, np.arange(len(rows)) - np.searchsorted(rows, rows), lists.flatten()


def _subfields(description: str) -> list[str]:
    names = [name.strip(" '\"") for name in description.rpartition(":")[2].split("|")]
    return names if "Allele" in names and not {"Consequence", "Annotation"}.isdisjoint(names) else []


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


def _header(path: Path) -> list[str]:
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
