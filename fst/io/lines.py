"""Text without a header, whose lines may differ in their number of fields."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.errors import InputError, examples
from fst.io.delimited import MISSING
from fst.io.layout import SPACES, find_layout
from fst.io.numbers import decimal_marks, parse_numbers
from fst.io.table import Table
from fst.io.text import PADDING, count_in, decoded, text_chunks

_CHUNK, _SAMPLE, _SAMPLE_WIDTH = 1 << 24, 200, 1000


def split_lines(data: bytes, path: Path) -> pa.Array:
    text = decoded(data, path)[0].replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    return lines[:-1] if text.endswith("\n") else lines


def flags(condition: pa.Array) -> np.ndarray:
    return condition.fill_null(False).to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class Lines:
    """Those that are neither blank nor comments."""

    path: Path
    text: pa.Array
    numbers: np.ndarray  # in the file, from 1
    separator: str | None = None  # None for any run of tabs and spaces
    is_ended: bool = True  # by a line break, as a file that was cut seldom is

    @classmethod
    def read(cls, path: Path) -> "Lines":
        lines = next(cls.batches(path, None), None)
        if lines is None:
            raise InputError(f"{path} is empty")
        return lines.plain()

    @classmethod
    def batches(cls, path: Path, size: int | None = _CHUNK, comment: str | None = "#") -> Iterator["Lines"]:
        before = 0
        for data in text_chunks(path, size):
            text = pc.ascii_trim(split_lines(data, path), PADDING)
            lines = cls(path, text, before + 1 + np.arange(len(text)), None, data.endswith((b"\n", b"\r")))
            before += len(text)
            skipped = flags(pc.equal(text, "")) | (flags(pc.starts_with(text, comment)) if comment else False)
            if len(lines := lines.only(~skipped)):
                yield lines

    def __len__(self) -> int:
        return len(self.text)

    def only(self, chosen: np.ndarray) -> "Lines":
        if chosen.all():
            return self
        return replace(self, text=self.text.filter(chosen), numbers=self.numbers[chosen])

    def replacing(self, old: str, new: str) -> "Lines":
        return replace(self, text=pc.replace_substring(self.text, old, new))

    def plain(self) -> "Lines":
        """Without the quotes that R adds, and with tabs where a spreadsheet put another separator."""
        starts = pc.utf8_slice_codeunits(self.text[:_SAMPLE], 0, _SAMPLE_WIDTH)
        lines = self.split_at(find_layout(starts.to_pylist())[0])
        if lines.separator in (",", ";"):
            lines = lines.replacing(lines.separator, "\t")
        return replace(lines, separator=None)

    def split_at(self, separator: str) -> "Lines":
        """Without quotes. Those around a whole field hide its commas or semicolons."""
        lines = replace(self, separator=None if separator == SPACES else separator)
        if not count_in(self.text.buffers()[2], '"'):
            return lines
        if separator not in ("\t", SPACES):
            field = f'(?:"([^"]*)"|([^{separator}]*))(?:[{separator}]|$)'
            text = pc.replace_substring_regex(self.text, field, "\\1\\2\t")
            lines = replace(self, text=pc.ascii_rtrim(text, "\t"), separator="\t")
        return lines.replacing('"', "")

    def by_tabs(self) -> "Lines":
        """For formats whose fields may hold spaces, where every line has a tab."""
        return replace(self, separator="\t") if flags(pc.match_substring(self.text, "\t")).all() else self

    @cached_property
    def fields(self) -> pa.Array:
        if self.separator:
            return pc.split_pattern(self.text, self.separator)
        return pc.ascii_split_whitespace(self.text)

    @property
    def counts(self) -> np.ndarray:
        return pc.list_value_length(self.fields).to_numpy()

    def require(self, good: np.ndarray, expected: str) -> None:
        """Names the first line that is not good."""
        if not np.all(good):
            row = int(np.argmin(good))
            line = examples([" ".join(self.text[row].as_py()[:200].split())])
            raise InputError(f"{self.path}, line {self.numbers[row]}: expected {expected}, but found {line}")

    def column(self, index: int) -> pd.Series:
        return pc.ascii_trim_whitespace(pc.list_element(self.fields, index)).to_pandas()

    def rest(self, first: int) -> tuple[np.ndarray, pd.Series]:
        """Every field from the `first` on, after the row that it is in."""
        rows = pc.list_parent_indices(self.fields).to_numpy()
        later = np.arange(len(rows)) - self.fields.offsets.to_numpy()[rows] >= first
        return rows[later], self.fields.flatten().filter(later).to_pandas()

    def table(self, rows: np.ndarray | None = None, **columns: pd.Series) -> Table:
        """Fields as a table, to take as numbers. They come from these `rows`, or one from each."""
        lines = self.numbers[slice(None) if rows is None else rows]
        return _Fields(str(self.path), pa.table(columns), self.separator or "\t", 0, self._marks, lines=lines)

    @cached_property
    def _marks(self) -> str:
        return decimal_marks(pc.list_slice(self.fields[:_SAMPLE], 0, 30).to_pylist())


@dataclass(frozen=True, kw_only=True)
class _Fields(Table):
    lines: np.ndarray

    def place(self, row: int) -> str:
        return f"line {self.lines[row]}"


def text_lines(path: Path) -> Iterator[str]:
    """Those that are not blank."""
    for lines in Lines.batches(path, 1 << 16, comment=None):
        yield from lines.text.to_pylist()


def wide_rows(path: Path, is_header: Callable[[set[str]], bool] | None = None) -> Iterator[pa.Array]:
    """Each line's fields, where a column for each sample makes text too wide to read by columns."""
    separator = None
    for lines in Lines.batches(path, 1 << 20, comment="# "):
        separator = separator or find_layout([lines.text[0].as_py()[:_SAMPLE_WIDTH]], is_header)[0]
        for row in lines.split_at(separator).fields:
            yield row.values if separator == SPACES else pc.ascii_trim(row.values, " ")
    if separator is None:
        raise InputError(f"{path} is empty")


def row_numbers(fields: pa.Array, place: str) -> np.ndarray:
    """NaN where missing. `place` names the row in a message."""
    present = pc.if_else(pc.is_in(fields, pa.array(MISSING, fields.type)), None, fields)
    values = parse_numbers(present, "", "\t", False, lambda i: f"{place}: {examples([fields[i]])}")
    if np.isinf(values).any():
        raise InputError(f"{place} has an infinite value")
    return values
