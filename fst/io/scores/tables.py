"""Tables of scores: held in memory if small, and otherwise read by index, by row group or as a stream."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fst.errors import examples
from fst.io.annotators import converter, is_vep_header
from fst.io.delimited import parse_rows, plain_name
from fst.io.scores.keys import KEY_COLUMNS, LONGEST_PADDING, TEXT_COLUMNS, Keys, has_keys
from fst.io.scores.parquet import parquet_batches
from fst.io.scores.reader import ScoreReader
from fst.io.scores.values import Values
from fst.io.tabix import Layout, TabixFile, find_index
from fst.io.table import Table
from fst.io.text import decoded
from fst.io.variants import Places
from fst.options.group import Source

_EXPECTED = "the columns 'chrom pos ref alt', or 'chrom start end', or 'variant', and then the scores"
_HEAD_BYTES, _WIDE = 1 << 17, 20
# Published GenoNet files have no header. Roadmap has no epigenomes 60 and 64.
_GENONET = ["chrom", "start", "end", "id", *(f"E{n:03}" for n in range(1, 130) if n not in (60, 64))]
_PER_TRANSCRIPT = re.compile("transcript(_id)?|ensembl_transcriptid|feature(id)?|consequence|aaalt")


@dataclass(frozen=True)
class _Excerpt(Table):
    """Some of a file's rows, whose numbers there are unknown."""

    def place(self, row: int) -> str:
        start = " ".join(str(column[row]) for column in self.columns.columns[:3])
        return f"the row that starts {examples([start])}"


class ScoreTable(ScoreReader):
    def __init__(self, source: Source, is_small: bool) -> None:
        self._source, self._tabix, self._is_parquet = source, None, False
        if isinstance(source, Path) and source.is_file():
            self._is_parquet = source.suffix.lower() in (".parquet", ".pq")
            self._tabix = TabixFile(source, index) if (index := find_index(source)) else None
        self._is_held = is_small and not (self._tabix or self._is_parquet)
        head = next(self._stream(None, None if self._is_held else _HEAD_BYTES))
        self._convert = converter(head)
        self._head = head = self._convert(head) if self._convert else head
        self._builds = Keys.of_each_build(head)
        keys = {*KEY_COLUMNS, *(plain_name(name) for keys in self._builds for name in keys.columns)}
        names = [head.require(name) for name in head.names if name and plain_name(name) not in keys]
        super().__init__(head.label, names)
        if any(head.columns[i].null_count < len(head.columns) for i, n in enumerate(head.names) if not n):
            self.warnings.append(f"{self.label}: a column without a name is not used as a score.")

    def look_up(self, by_build: Mapping[str, Values], places: Places, threads: int) -> None:
        largest = any(_PER_TRANSCRIPT.fullmatch(plain_name(name)) for name in self._head.names)
        for name in [] if self._is_held else self.names:  # text is then left unread
            self.numbers(self._head, name)
        indexed = self._indexed()
        builds = [indexed[0]] if indexed else self._builds
        for table in self._batches(indexed, places, threads):
            for keys in builds:
                values = by_build[keys.build]
                if len((hits := keys.match(table, values.variants)).rows) or keys is builds[0]:
                    columns = ((n, self.numbers(table, n)) for n in self.names if n not in self.unused)
                    values.add(self.label, hits, columns, largest or bool(keys.build))

    def _batches(self, indexed: tuple[Keys, Layout] | None, places: Places, threads: int) -> Iterator[Table]:
        builds, keys = self._builds, self._builds[0]
        wanted = {*(name for keys in builds for name in keys.columns), *self.names} - set(self.unused)
        columns = [name for name in self._head.names if name in wanted]
        if self._is_held:
            yield self._head
        elif keys.name:
            yield from self._stream(columns)
        elif self._is_parquet and not (self._convert or keys.build):
            pieces = parquet_batches(Path(self.label), columns, keys, places, threads)
            yield from (_Excerpt(self.label, piece) for piece in pieces)
        elif self._tabix and indexed:
            yield from (self._parse(text, columns) for text in self._tabix.lines(places, indexed[1], threads))
        else:
            for table in map(self._convert, self._stream(None)) if self._convert else self._stream(columns):
                near = np.any([places.hold_any(*keys.bases(table)) for keys in builds], axis=0)
                if near.mean() > 0.5:
                    yield table
                elif near.any():
                    yield _Excerpt(self.label, table.columns.filter(near), table.separator)

    def _stream(self, columns: list[str] | None, size: int | None = 1 << 25) -> Iterator[Table]:
        def unnamed(count: int) -> list[str] | None:
            name, *is_graph = re.split(r"\.bed[gG]raph", Path(self._source).name)
            if is_graph and count == 4:
                return [*_GENONET[:3], name]
            return _GENONET if count == len(_GENONET) else None

        def is_header(names: set[str]) -> bool:
            return has_keys(names) or is_vep_header(names)

        return Table.batches(
            self._source, is_header, TEXT_COLUMNS, _EXPECTED, unnamed, columns=columns, size=size
        )

    def _indexed(self) -> tuple[Keys, Layout] | None:
        """The keys that the index is on."""
        if not self._tabix or self._builds[0].name:
            return None
        for keys in [] if self._convert else self._builds:
            if layout := self._layout(self._tabix, keys):
                return keys, layout
        self.warnings.append(f"{self.label} is read to its end, because its index is on other columns.")
        return None

    def _layout(self, tabix: TabixFile, keys: Keys) -> Layout | None:
        head = self._head
        chrom, start, end, ref = (
            head.names.index(name) if name else -1 for name in (keys.chrom, keys.start, keys.end, keys.ref)
        )
        reach: int | None = LONGEST_PADDING if keys.ref else 0
        if keys.end:
            first, last = keys.bases(head)
            widths = np.unique(last - first + 1)
            # Where lines are few and long, as GenoNet's are, it pays to know that no interval is longer.
            are_bins = len(widths) == 1 and len(first) > 50 and np.mean(first[1:] == last[:-1] + 1) > 0.9
            reach = int(widths[0]) if are_bins and len(head.names) > _WIDE else None
        fits = (chrom, start) == (tabix.chrom_column, tabix.start_column) and head.separator == "\t"
        fits &= reach is not None or end == tabix.end_column
        return Layout(start, end, ref, reach) if fits else None

    def _parse(self, text: bytes, columns: list[str]) -> Table:
        names, path = self._head.names, Path(self.label)
        kept = [names.index(name) for name in columns]
        as_text = [i for i in kept if plain_name(names[i]) in TEXT_COLUMNS]
        rows = parse_rows(path, decoded(text, path)[0].encode(), "\t", len(names), kept, as_text)
        return _Excerpt(self.label, rows.rename_columns(columns))
