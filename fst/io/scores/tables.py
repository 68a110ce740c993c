"""Tables of scores: held in memory if small, and otherwise read by index, by row group or as a stream."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fst.errors import examples
from fst.io.delimited import parse_rows, plain_name
from fst.io.scores.keys import KEY_COLUMNS, LONGEST_PADDING, TEXT_COLUMNS, Keys, has_keys
from fst.io.scores.parquet import parquet_batches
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
_PER_TRANSCRIPT = {"transcript", "transcript_id", "ensembl_transcriptid", "featureid", "consequence"}


@dataclass(frozen=True)
class _Excerpt(Table):
    """Some of a file's rows, whose numbers there are unknown."""

    def place(self, row: int) -> str:
        start = " ".join(str(column[row]) for column in self.columns.columns[:3])
        return f"the row that starts {examples([start])}"


class ScoreTable:
    def __init__(self, source: Source, is_small: bool) -> None:
        self._source, self._tabix, self._is_parquet = source, None, False
        if isinstance(source, Path) and source.is_file():
            self._is_parquet = source.suffix.lower() in (".parquet", ".pq")
            self._tabix = TabixFile(source, index) if (index := find_index(source)) else None
        self._is_held = is_small and not (self._tabix or self._is_parquet)
        self._head = head = next(self._stream(None, None if self._is_held else _HEAD_BYTES))
        self._keys, self.label = Keys.of(head), head.label
        keys = {*KEY_COLUMNS, *map(plain_name, self._keys.columns)}
        self.names = [head.require(name) for name in head.names if name and plain_name(name) not in keys]
        self.text: list[str] = []  # those of `names` that prove to be no scores
        self.warnings = []
        if any(
            not n and c.null_count < len(c) for n, c in zip(head.names, head.columns.columns, strict=True)
        ):
            self.warnings.append(f"{self.label}: a column without a name is not used as a score.")

    def look_up(self, values: Values, places: Places, threads: int) -> None:
        largest = not _PER_TRANSCRIPT.isdisjoint(map(plain_name, self._head.names))
        undecided = self._find_text(self._head, self.names)
        for table in self._batches(places, threads):
            undecided = self._find_text(table, undecided)
            columns = ((name, table.numbers(name)) for name in self.names if name not in self.text)
            values.add(self.label, self._keys.match(table, values.variants), columns, largest)

    def _find_text(self, table: Table, names: list[str]) -> list[str]:
        """A column's first values decide. Returns the columns that have had none."""
        self.text += [name for name in names if not table.is_numeric(name)]
        return [name for name in names if table.columns[name].null_count == len(table.columns)]

    def _batches(self, places: Places, threads: int) -> Iterator[Table]:
        wanted = {*self._keys.columns, *self.names} - set(self.text)
        columns = [name for name in self._head.names if name in wanted]
        if self._is_held:
            yield self._head
        elif self._keys.name:
            yield from self._stream(columns)
        elif self._is_parquet:
            pieces = parquet_batches(Path(self.label), columns, self._keys, places, threads)
            yield from (_Excerpt(self.label, piece) for piece in pieces)
        elif self._tabix and (layout := self._layout(self._tabix)):
            yield from (self._parse(text, columns) for text in self._tabix.lines(places, layout, threads))
        else:
            for table in self._stream(columns):
                near = places.hold_any(*self._keys.bases(table))
                if near.mean() > 0.5:
                    yield table
                elif near.any():
                    yield _Excerpt(self.label, table.columns.filter(near), table.separator)

    def _stream(self, columns: list[str] | None, size: int | None = 1 << 25) -> Iterator[Table]:
        def unnamed(count: int) -> list[str] | None:
            name, is_graph, _ = (
                Path(self._source).name.replace(".bedGraph", ".bedgraph").partition(".bedgraph")
            )
            if is_graph and count == 4:
                return [*_GENONET[:3], name]
            return _GENONET if count == len(_GENONET) else None

        return Table.batches(
            self._source, has_keys, TEXT_COLUMNS, _EXPECTED, unnamed, columns=columns, size=size
        )

    def _layout(self, tabix: TabixFile) -> Layout | None:
        """None if the index is on other columns than the keys."""
        head, keys = self._head, self._keys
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
        if fits and (reach is not None or end == tabix.end_column):
            return Layout(start, end, ref, reach)
        self.warnings.append(f"{self.label} is read to its end, because its index is on other columns.")
        return None

    def _parse(self, text: bytes, columns: list[str]) -> Table:
        names, path = self._head.names, Path(self.label)
        kept = [names.index(name) for name in columns]
        as_text = [i for i in kept if plain_name(names[i]) in TEXT_COLUMNS]
        rows = parse_rows(path, decoded(text, path)[0].encode(), "\t", len(names), kept, as_text)
        return _Excerpt(self.label, rows.rename_columns(columns))
