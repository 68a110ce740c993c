"""Scores that are not in tables: bigWig tracks, and the INFO fields of a VCF."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.io.bigwig import Positions
from fst.io.scores.keys import LONGEST_PADDING, Hits, allele_hits
from fst.io.scores.reader import ScoreReader
from fst.io.scores.values import Values
from fst.io.tabix import Layout, TabixFile, find_index
from fst.io.table import Table
from fst.io.variants import Places, merged, plain_contig, variant_keys, variant_table
from fst.io.vcf_info import Sites, SitesFile, is_bcf

_WIDEST_GAP = 1 << 14  # the index of a BCF resolves no less
_SPLICE_SCORES = ["DS_AG", "DS_AL", "DS_DG", "DS_DL"]  # SpliceAI's own score is the largest


class Track(ScoreReader):
    """A bigWig file, whose score is named for the file."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path), [path.stem])

    def look_up(self, by_build: Mapping[str, Values], places: Places, threads: int) -> None:
        values = by_build[""]
        column = Positions(values.variants).look_up(self.label).astype(float)
        rows = np.flatnonzero(np.isfinite(column))
        values.add(self.label, Hits(rows, rows), [(self.names[0], column)], largest=False)


@dataclass(frozen=True, kw_only=True)
class _Entries(Table):
    sites: Sites
    alleles: np.ndarray

    def place(self, row: int) -> str:
        return f"at {variant_keys(self.sites.alleles).iloc[self.alleles[row]]}"


class InfoScores(ScoreReader):
    """INFO fields, and the parts of those that VEP and SpliceAI write for each allele."""

    def __init__(self, path: Path) -> None:
        self.file, self._index = SitesFile.open(path), find_index(path)
        fields = self.file.fields
        self._parts: dict[str, tuple[str, list[str]]] = {}  # each score's field, and its subfields there
        for name, field in fields.items():
            if set(_SPLICE_SCORES) <= set(field.subfields):
                self._parts[name] = name, _SPLICE_SCORES
            for part in field.subfields:
                if part not in fields:
                    self._parts.setdefault(part, (name, [part]))
        self.whole = [name for name, field in fields.items() if not field.subfields or name in self._parts]
        super().__init__(str(path), list(dict.fromkeys([*self.whole, *self._parts])))

    def look_up(self, by_build: Mapping[str, Values], places: Places, threads: int) -> None:
        values = by_build[""]
        for sites in self._batches(places, threads):
            if not len(sites.pos):
                continue
            alleles, columns = sites.alleles, []
            keys = variant_table(alleles.chrom, alleles.pos.to_numpy(), alleles.ref, alleles.alt)
            for name, rows, text in self._entries(sites):
                entries = _Entries(self.label, pa.table({name: text}), sites=sites, alleles=rows)
                columns.append((name, self.numbers(entries, name, rows, len(alleles))))
            per_gene = not self._parts.keys().isdisjoint(self.names)  # SpliceAI has a record for each
            values.add(self.label, allele_hits(keys, values.variants), columns, per_gene)

    def _entries(self, sites: Sites) -> Iterator[tuple[str, np.ndarray, pa.Array]]:
        """Each score's name, and its values as text after their rows of `sites.alleles`."""
        names = [name for name in self.names if name not in self.unused]
        fields, nested = self.file.fields, {name: self._parts[name] for name in names if name in self._parts}
        yield from ((name, *sites.values(name, fields[name])) for name in names if name not in nested)
        for field in dict.fromkeys(field for field, _ in nested.values()):
            own = {name: parts for name, (home, parts) in nested.items() if home == field}
            entries = sites.annotations(field, fields[field], list(chain(*own.values())))
            entries = entries[entries.allele >= 0]
            for name, parts in own.items():
                text = pd.concat([entries[part] for part in parts])
                yield name, np.tile(entries.allele, len(parts)), pa.array(text)

    def _batches(self, places: Places, threads: int) -> Iterator[Sites]:
        file = self.file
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
