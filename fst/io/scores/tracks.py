"""Scores that are not in tables: bigWig tracks, and the INFO fields of a VCF."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fst.io.bigwig import Positions
from fst.io.scores.keys import LONGEST_PADDING, Hits, allele_hits
from fst.io.scores.values import Values
from fst.io.tabix import Layout, TabixFile, find_index
from fst.io.table import Table
from fst.io.variants import Places, merged, plain_contig, variant_keys, variant_table
from fst.io.vcf_info import Sites, SitesFile, is_bcf

_WIDEST_GAP = 1 << 14  # the index of a BCF resolves no less


class Track:
    """A bigWig file, whose score is named for the file."""

    def __init__(self, path: Path) -> None:
        self._path, self.label, self.names = path, str(path), [path.stem]
        self.text: list[str] = []
        self.warnings: list[str] = []

    def look_up(self, values: Values, places: Places, threads: int) -> None:
        column = Positions(values.variants).look_up(self._path).astype(float)
        rows = np.flatnonzero(np.isfinite(column))
        values.add(self.label, Hits(rows, rows), [(self.names[0], column)], largest=False)


@dataclass(frozen=True, kw_only=True)
class _Entries(Table):
    sites: Sites
    alleles: np.ndarray

    def place(self, row: int) -> str:
        return f"at {variant_keys(self.sites.alleles).iloc[self.alleles[row]]}"


class InfoScores:
    """INFO fields, and those that VEP's plug-ins add to each consequence."""

    def __init__(self, path: Path) -> None:
        self._file, self._index, self.label = SitesFile.open(path), find_index(path), str(path)
        fields, nested = self._file.fields, self._file.consequences
        own = [name for name, field in fields.items() if not field.subfields]
        self.names = list(dict.fromkeys([*own, *(fields[nested].subfields if nested else [])]))
        self.text: list[str] = []
        self.warnings: list[str] = []

    def look_up(self, values: Values, places: Places, threads: int) -> None:
        numeric = {name for name, field in self._file.fields.items() if field.is_numeric}
        for sites in self._batches(places, threads):
            if not len(sites.pos):
                continue
            alleles = sites.alleles
            keys = variant_table(alleles.chrom, alleles.pos.to_numpy(), alleles.ref, alleles.alt)
            columns = {}
            for name, rows, text in self._entries(sites):
                entries = _Entries(self.label, pa.table({name: text}), sites=sites, alleles=rows)
                if name not in numeric and not entries.is_numeric(name):
                    self.text.append(name)
                    continue
                numbers, columns[name] = entries.numbers(name), np.full(len(alleles), np.nan)
                np.fmax.at(columns[name], rows, numbers)
                if (numbers < columns[name][rows]).any():
                    values.reduced[name] = None
            values.add(self.label, allele_hits(keys, values.variants), columns.items(), largest=False)

    def _entries(self, sites: Sites) -> Iterator[tuple[str, np.ndarray, pa.Array]]:
        """Each score's name, and its values as text after their rows of `sites.alleles`."""
        fields, nested = self._file.fields, self._file.consequences
        names = [name for name in self.names if name not in self.text]
        yield from ((name, *sites.values(name, fields[name])) for name in names if name in fields)
        if nested and (subfields := [name for name in names if name not in fields]):
            entries = sites.annotations(nested, fields[nested], subfields)
            for name in subfields:
                parts = entries[entries.allele >= 0].set_index("allele")[name].str.split("&").explode()
                yield name, parts.index.to_numpy(int), pa.array(parts.astype("str"))

    def _batches(self, places: Places, threads: int) -> Iterator[Sites]:
        file = self._file
        if self._index and not is_bcf(file.path):
            layout = Layout(file.columns.index("POS"), -1, file.columns.index("REF"), LONGEST_PADDING)
            yield from map(file.parse, TabixFile(file.path, self._index).lines(places, layout, threads))
            return

        def regions(contig: str) -> list[tuple[int, int]]:
            positions = places.by_chrom.get(plain_contig(contig), places.positions[:0])
            return list(zip(*merged(np.maximum(positions - 1, 0), positions, _WIDEST_GAP), strict=True))

        for sites in file.bcf_batches(regions) if self._index else file.batches():
            pos = sites.pos.to_numpy()
            yield sites.only(places.hold_any(pos, pos + pc.binary_length(sites.ref).to_numpy() - 1))
