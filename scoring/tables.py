"""Columns of numbers, by name and in blocks, from text, Parquet, HDF5, a DataFrame or an array."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from fst.errors import InputError, examples
from fst.io.delimited import plain_name
from fst.io.scores.keys import KEY_COLUMNS
from fst.io.scores.reader import is_place_or_id
from fst.io.table import Table

Source: TypeAlias = str | PathLike[str] | pd.DataFrame | pd.Series | np.ndarray

HDF5_SUFFIXES, HDF5_KIND, HDF5_VERSION = (".h5", ".hdf5"), "feature table", 1
_BLOCK_VALUES = 1 << 22
_ROW_NUMBERS = ("", "Unnamed: 0")  # as R and pandas write them
_VALUE, _WORD = re.compile(r"[+-]?[\d.,]+(e[+-]?\d+)?"), re.compile(r"[a-z_][\w.+-]*")

logger = logging.getLogger("fst")


@dataclass(frozen=True)
class Block:
    values: np.ndarray  # columns x rows, NaN where missing
    text: dict[str, pa.Array | pa.ChunkedArray]

    def split(self, rows: int) -> Iterator["Block"]:
        for start in range(0, self.values.shape[1], rows):
            part = slice(start, start + rows)
            yield Block(self.values[:, part], {name: column[part] for name, column in self.text.items()})


class Columns(ABC):
    """An open table. Opening reads little more than its header."""

    label: str
    head: Table  # the names, and enough rows to tell numbers from text
    named = True

    @property
    def keys(self) -> list[str]:
        """The columns that say which variant a row is."""
        return [name for name in self.head.names if plain_name(name) in KEY_COLUMNS]

    def numeric(self, without: Sequence[str] = ()) -> list[str]:
        """All columns of numbers but the keys, and other positions and IDs."""
        ignored = {*self.keys, *without, *_ROW_NUMBERS}
        others = self.find([name for name in self.head.names if name not in ignored])
        if places := [
            name for name in others if self.head.is_numeric(name) and is_place_or_id(self.head, name)
        ]:
            logger.warning(
                f"{self.label}: positions and IDs are not used unless named: {examples(places, 10)}"
            )
            others = [name for name in others if name not in places]
        if text := [name for name in others if not self.head.is_numeric(name)]:
            logger.warning(f"{self.label}: columns of text are not used: {examples(text, 10)}")
        if len(text) == len(others):
            raise InputError(f"{self.label} has no column of numbers")
        return [name for name in others if name not in text]

    def find(self, wanted: Sequence[str]) -> list[str]:
        """The table's own spelling of these names. If either side has no names, columns go by position."""
        names, wanted = self.head.names, list(map(str, wanted))
        numbered = wanted == list(map(str, range(len(wanted))))
        if (numbered or not self.named) and not set(wanted) <= set(names):
            names = [name for name in names if plain_name(name) not in KEY_COLUMNS]
            if len(wanted) != len(names):
                raise InputError(
                    f"{self.label} has {len(names)} columns, where {len(wanted)} without names are needed"
                )
            return names
        exact = set(names) if len(set(names)) == len(names) else set()
        return [name if name in exact else self.head.require(name) for name in wanted]

    def blocks(self, numbers: Sequence[str], text: Sequence[str] = ()) -> Iterator[Block]:
        """The names are the table's own, from `find`."""
        for block in self._blocks(numbers, text, max(1, _BLOCK_VALUES // max(len(numbers), 16))):
            if (infinite := np.isinf(block.values)).any():
                name = numbers[infinite.any(axis=1).argmax()]
                raise InputError(f"{self.label}: column {name!r} has an infinite value")
            yield block

    def read(self, numbers: Sequence[str]) -> np.ndarray:
        return np.concatenate([block.values for block in self.blocks(numbers)], axis=1, dtype=float)

    @abstractmethod
    def _blocks(self, numbers: Sequence[str], text: Sequence[str], rows: int) -> Iterator[Block]: ...


def open_columns(source: Source, expected: Sequence[str] = (), every_row: bool = False) -> Columns:
    """The `expected` names help to tell a text file's header from a title above it.

    `every_row` keeps empty rows in a file without keys, where only its place tells a row's variant.
    """
    if not isinstance(source, str | PathLike):
        return _InMemory(source)
    if Path(source).suffix.lower() in HDF5_SUFFIXES:
        return _Hdf5(Path(source))
    return _TextOrParquet(Path(source), expected, every_row)


def in_order_of(table: object, other: Any, what: str) -> Any:
    """`other`, with its rows in the order of `table` if both have the same index in different orders."""
    if not isinstance(table, pd.DataFrame | pd.Series) or not isinstance(other, pd.DataFrame | pd.Series):
        return other
    ours, theirs = table.index, other.index
    if len(ours) != len(theirs) or ours.equals(theirs) or not (ours.is_unique and theirs.is_unique):
        return other
    if ours.nlevels != theirs.nlevels or ((rows := theirs.get_indexer(ours)) < 0).any():
        return other
    if any(index.equals(pd.RangeIndex(len(index))) for index in (ours, theirs)):
        # It may be a fresh index on values that are already in order.
        logger.warning(
            f"The rows of {what} are taken in their order, though their index is in another than the "
            "table's. To match by index, pass them as .loc[table.index]."
        )
        return other
    return other.iloc[rows]


class _InMemory(Columns):
    def __init__(self, source: Any) -> None:
        self.named = isinstance(source, pd.DataFrame | pd.Series)
        self.label = "the DataFrame" if self.named else "the array"
        if not self.named and np.ndim(source) not in (1, 2):
            raise InputError(f"an array must be variants x columns, not of shape {np.shape(source)}")
        self.frame = pd.DataFrame(source, copy=False).rename(columns=str)
        if keys := [
            n for n in self.frame.index.names if plain_name(str(n)) in KEY_COLUMNS and n not in self.frame
        ]:
            self.frame = self.frame.reset_index(keys)
        if not len(self.frame):
            raise InputError(f"{self.label} has no rows")
        self.head = self._table(self.frame.iloc[:1000])

    def _table(self, frame: pd.DataFrame, rows_before: int = 0) -> Table:
        arrays = [_as_arrow(column) for _, column in frame.items()]
        return Table(self.label, pa.table(arrays, list(frame.columns)), rows_before=rows_before)

    def _blocks(self, numbers: Sequence[str], text: Sequence[str], rows: int) -> Iterator[Block]:
        chosen = self.frame[list(numbers)]
        plain = all(isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in chosen.dtypes)
        for start in range(0, len(chosen), rows):
            part = chosen.iloc[start : start + rows]
            if plain:
                values = part.to_numpy(float).T
            else:
                values = _numbers(self._table(part.loc[:, ~part.columns.duplicated()], start), numbers)
            kept = self._table(self.frame[list(text)].iloc[start : start + rows]).columns
            yield Block(values, {name: kept[name] for name in text})


class _TextOrParquet(Columns):
    def __init__(self, path: Path, expected: Sequence[str], every_row: bool) -> None:
        self.label, self.path, self.every_row = str(path), path, every_row
        self.expected = f"the columns {examples(expected)}" if expected else "the columns' names"
        known = {*KEY_COLUMNS, *map(plain_name, expected)}

        def is_header(names: set[str]) -> bool:
            if path.suffix.lower() in (".parquet", ".pq") or not known.isdisjoint(names):
                return True
            return not expected and len(names - {""}) > 1 and not any(map(_VALUE.fullmatch, names))

        try:
            self._open(is_header)
        except InputError as error:
            # A lone word is a header only in a file of one column; elsewhere it is a title.
            try:
                self._open(lambda names: len(names) == 1 and bool(_WORD.fullmatch(min(names))))
            except InputError:
                raise error from None
            if not self.head.is_numeric(self.head.names[0]):
                raise error from None

    def _open(self, is_header: Callable[[set[str]], bool]) -> None:
        self.head = next(Table.batches(self.path, is_header, KEY_COLUMNS, self.expected, size=1 << 20))
        self.is_header = is_header

    def _blocks(self, numbers: Sequence[str], text: Sequence[str], rows: int) -> Iterator[Block]:
        for table in Table.batches(
            self.path,
            self.is_header,
            set(map(plain_name, text)),
            self.expected,
            # With a key, or with all its columns, a row that lacks the chosen ones is not taken for empty.
            columns=[*numbers, *text, self.keys[0]] if self.keys else None,
            size=1 << (26 if len(numbers) > 500 else 25),  # each column of a batch has a fixed cost
            keep_empty=self.every_row and not self.keys,
        ):
            whole = Block(_numbers(table, numbers), {name: table.columns[name] for name in text})
            yield from whole.split(rows)


class _Hdf5(Columns):
    """The datasets `values` (variants x columns) and `columns` (their names), and one for each key."""

    def __init__(self, path: Path) -> None:
        self.label, self.path = str(path), path
        with self._open() as file:
            matrices = [name for name, item in file.items() if getattr(item, "ndim", 0) == 2]
            if "values" not in matrices and len(matrices) != 1:
                raise InputError(f"{path} needs a dataset 'values' of variants x columns")
            self.dataset = "values" if "values" in matrices else matrices[0]
            values, self.named = file[self.dataset], "columns" in file
            self.names = (
                _strings(file["columns"][:]) if self.named else list(map(str, range(values.shape[1])))
            )
            keys = [name for name in file if plain_name(name) in KEY_COLUMNS]
            if values.dtype.kind not in "fiub" or not values.size:
                raise InputError(f"{path}: the dataset {self.dataset!r} holds no numbers")
            if len(self.names) != values.shape[1] or any(file[key].shape != values.shape[:1] for key in keys):
                raise InputError(f"{path}: the names or keys do not match the shape of {self.dataset!r}")
        names = keys + self.names
        self.head = Table(self.label, pa.table([pa.nulls(0)] * len(names), names))

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import h5py

        from fst.io.hdf5 import open_hdf5, refusing_damage

        if not self.path.is_file():
            raise InputError(f"there is no file {self.path}")
        with refusing_damage(self.path, HDF5_KIND), h5py.File(self.path, "r", locking=False) as file:
            if "format_version" in file.attrs:  # one of ours, and not a matrix from another program
                open_hdf5(self.path, HDF5_KIND, HDF5_VERSION).close()
            yield file

    def _blocks(self, numbers: Sequence[str], text: Sequence[str], rows: int) -> Iterator[Block]:
        place = {name: i for i, name in enumerate(self.names)}
        if strays := [name for name in numbers if name not in place]:
            raise InputError(f"{self.label}: {examples(strays)} is a key, and not a column of numbers")
        chosen = slice(None) if list(numbers) == self.names else [place[name] for name in numbers]
        with self._open() as file:
            dataset = file[self.dataset]
            rows = max(1, _BLOCK_VALUES // max(len(place), 16))
            for start in range(0, len(dataset), rows):
                values, kept = dataset[start : start + rows].T, {}
                for name in text:
                    own = values[place[name]] if name in place else file[name][start : start + rows]
                    kept[name] = pa.array(own).cast(pa.string()) if own.dtype.kind in "OS" else pa.array(own)
                yield Block(
                    values[chosen] if values.dtype.kind == "f" else values[chosen].astype(float), kept
                )


def _as_arrow(column: pd.Series) -> pa.Array:
    is_mixed = column.dtype == object and pd.api.types.infer_dtype(column) != "boolean"
    return pa.array(column.astype(str) if is_mixed else column)


def _numbers(table: Table, names: Sequence[str]) -> np.ndarray:
    values = np.empty((len(names), len(table.columns)))
    for name, row in zip(names, values, strict=True):
        row[:] = table.numbers(name)
    return values


def _strings(values: np.ndarray) -> list[str]:
    return [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values]
