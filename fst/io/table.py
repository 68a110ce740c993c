"""A table from a file or a DataFrame, whose columns are taken by name as text or as numbers."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.errors import InputError, examples
from fst.io.delimited import MISSING, Headerless, NoRows, read_delimited
from fst.io.layout import plain_name
from fst.io.numbers import MEANT_AS_NUMBER, parse_numbers
from fst.io.parquet import row_batches
from fst.io.text import unreadable
from fst.options.group import Source

_MISSING = [code.lower() for code in MISSING]
_PANDAS_ROW_NUMBERS = "__index_level_0__"


@dataclass(frozen=True)
class Table:
    label: str  # how messages name it
    columns: pa.Table
    separator: str = "\t"
    rows_before: int = 0  # in earlier batches
    decimal_marks: str = ""  # those that its first rows use beyond doubt

    @classmethod
    def read(
        cls,
        source: Source,
        is_header: Callable[[set[str]], bool],
        text_columns: Collection[str],
        expected: str,
        headerless: Headerless | None = None,
    ) -> "Table":
        """From delimited text, a Parquet file or a DataFrame. Rows with no value at all are left out.

        `is_header` recognises the header by its plain names, and `expected` describes it for the user.
        Where there is none, `headerless` may name the columns from their count. Columns in `text_columns`
        (plain names) are never parsed as numbers.
        """
        (table,) = cls.batches(source, is_header, text_columns, expected, headerless, size=None)
        return table

    @classmethod
    def batches(
        cls,
        source: Source,
        is_header: Callable[[set[str]], bool],
        text_columns: Collection[str],
        expected: str,
        headerless: Headerless | None = None,
        *,
        columns: Collection[str] | None = None,
        size: int | None = 1 << 25,
        keep_empty: bool = False,
    ) -> Iterator["Table"]:
        """The rows that `read` gives, in tables of about `size` bytes. None of them is empty.

        Only `columns` are read, in any letter case, and a row that has no value in them is left out,
        unless `keep_empty`. A column's Arrow type may differ between batches; use `text` or `numbers`.
        """
        wanted = None if columns is None else set(map(plain_name, columns))
        label = "the DataFrame" if isinstance(source, pd.DataFrame) else str(source)

        def is_wanted(name: str) -> bool:
            return wanted is None or plain_name(name) in wanted

        def choose(names: list[str]) -> list[str]:
            if not is_header(set(map(plain_name, names))):
                raise InputError(f"{label} needs {expected}; it has {examples(names, 8)}")
            return list(filter(is_wanted, names)) or names

        pieces: Iterator[tuple[pa.Table, str, str]]
        if isinstance(source, pd.DataFrame):
            pieces = ((piece, "\t", "") for piece in _read_frame(source, choose, size))
        elif Path(source).suffix.lower() in (".parquet", ".pq"):
            pieces = ((piece, "\t", "") for piece in _read_parquet(Path(source), choose, size))
        else:
            pieces = read_delimited(
                Path(source), is_header, text_columns, expected, headerless, is_wanted, size
            )
        rows = 0
        for piece, separator, marks in pieces:
            if len(piece := piece if keep_empty else _without_empty_rows(piece)):
                yield cls(label, piece, separator, rows, marks)
                rows += len(piece)
        if not rows:
            raise NoRows(f"{label} has no rows")

    @property
    def names(self) -> list[str]:
        return self.columns.column_names

    def place(self, row: int) -> str:
        """How messages name a row."""
        return f"data row {self.rows_before + row + 1}"

    def find(self, *wanted: str) -> str | None:
        """The column with the first of these names that the table has, in any letter case."""
        for name in wanted:
            matches = [n for n in self.names if n == name] or [
                n for n in self.names if plain_name(n) == plain_name(name)
            ]
            if len(matches) > 1:
                raise InputError(f"{self.label} has more than one column named {name!r}")
            if matches:
                return matches[0]
        return None

    def require(self, *wanted: str) -> str:
        if (name := self.find(*wanted)) is None:
            close = get_close_matches(wanted[0], self.names, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"it has {examples(self.names, 20)}"
            raise InputError(f"{self.label} has no column {wanted[0]!r}; {hint}")
        return name

    def text(self, *wanted: str) -> pd.Series:
        """A column in which every row must have a value."""
        name = self.require(*wanted)
        values = self._strings(name)
        if (row := pc.index(values, "").as_py()) >= 0:
            raise InputError(f"{self.label}: column {name!r} is empty in {self.place(row)}")
        return values.to_pandas()

    def labels(self, name: str) -> pd.Series:
        """A column of text, NaN where missing."""
        return self._present(name).to_pandas()

    def is_numeric(self, name: str) -> bool:
        """Whether most values are numbers. If so, any others are mistakes, not categories."""
        kind = self.columns[name].type
        if pa.types.is_dictionary(kind):
            return False
        if _holds_numbers(kind):
            return True
        return not self.labels(name).dropna().str.fullmatch(MEANT_AS_NUMBER).mean() < 0.5

    def numbers(self, name: str, whole: bool = False) -> np.ndarray:
        """A column of floats, NaN where missing."""
        column = self.columns[name]
        if _holds_numbers(column.type):
            values = column.cast(pa.float64(), safe=False).to_numpy()
        else:
            cell = partial(self._cell, name)
            values = parse_numbers(self._present(name), self.decimal_marks, self.separator, whole, cell)
        invalid = ~np.isfinite(values) | (values != np.round(values)) if whole else np.isinf(values)
        if invalid.any():
            kind = "whole" if whole else "finite"
            raise InputError(f"{self._cell(name, int(np.argmax(invalid)))} is not a {kind} number")
        return values

    def integers(self, *wanted: str) -> np.ndarray:
        return self.numbers(self.require(*wanted), whole=True).astype(np.int64)

    def _cell(self, name: str, row: int) -> str:
        value = examples([self._strings(name)[row].as_py()])
        return f"{self.label}: {value} in column {name!r}, {self.place(row)},"

    def _present(self, name: str) -> pa.ChunkedArray:
        values = self._strings(name)
        return pc.if_else(pc.is_in(pc.ascii_lower(values), pa.array(_MISSING, values.type)), None, values)

    def _strings(self, name: str) -> pa.ChunkedArray:
        try:
            return pc.utf8_trim_whitespace(self.columns[name].cast(pa.large_string())).fill_null("")
        except pa.ArrowException:  # Parquet has lists and bytes too
            raise InputError(f"{self.label}: column {name!r} holds neither text nor numbers") from None


def _read_frame(
    frame: pd.DataFrame, choose: Callable[[list[str]], list[str]], size: int | None
) -> Iterator[pa.Table]:
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(levels) if levels else frame).rename(columns=str)
    frame = frame.loc[:, frame.columns.isin(choose(list(frame.columns)))]
    step = _rows_in(size, *frame.shape)
    for start in range(0, len(frame), step):
        rows = frame.iloc[start : start + step]
        arrays = [pa.array(v.astype(str) if v.dtype == object else v) for _, v in rows.items()]
        yield pa.table(arrays, list(frame.columns))


def _read_parquet(
    path: Path, choose: Callable[[list[str]], list[str]], size: int | None
) -> Iterator[pa.Table]:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            names = choose([name for name in file.schema_arrow.names if name != _PANDAS_ROW_NUMBERS])
            if size is None:
                yield file.read(names)
                return
            yield from row_batches(file, names, _rows_in(size, file.metadata.num_rows, len(names)))
    except (OSError, pa.ArrowException) as error:
        raise unreadable(path, error) from None


def _rows_in(size: int | None, rows: int, columns: int) -> int:
    return max(1, size // (8 * max(columns, 1)) if size else rows)


def _without_empty_rows(table: pa.Table) -> pa.Table:
    empty = np.ones(len(table), bool)
    for column in sorted(table.columns, key=lambda column: column.type == pa.string()):  # the quick first
        blank = pc.equal(pc.utf8_trim_whitespace(column), "") if column.type == pa.string() else False
        empty &= pc.or_kleene(column.is_null(nan_is_null=True), blank).to_numpy()
        if not empty.any():
            return table
    return table.filter(~empty)


def _holds_numbers(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or kind in (pa.null(), pa.bool_())
