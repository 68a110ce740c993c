"""Text without a header, whose lines may differ in their number of fields."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.errors import InputError, examples
from fst.io.delimited import whole_lines
from fst.io.table import Table

_CHUNK, _SAMPLE = 1 << 24, 200


def text_chunks(path: Path, size: int | None = _CHUNK) -> Iterator[bytes]:
    """The content in pieces of whole lines."""
    return filter(None, whole_lines(path, size))


def split_lines(data: bytes, path: Path) -> pa.Array:
    data = data.removeprefix(BOM_UTF8)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        text = pa.array([data], pa.large_binary()).cast(pa.large_string())
    except pa.ArrowInvalid:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    lines = pc.split_pattern(text, "\n").flatten()
    return lines[:-1] if data.endswith(b"\n") else lines


def flags(condition: pa.Array) -> np.ndarray:
    return condition.fill_null(False).to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class Lines:
    """Those that are neither blank nor # comments."""

    path: Path
    text: pa.Array
    numbers: np.ndarray  # in the file, from 1
    separator: str | None = None  # None for any run of tabs and spaces

    @classmethod
    def read(cls, path: Path) -> "Lines":
        lines = next(cls.batches(path, None), None)
        if lines is None:
            raise InputError(f"{path} is empty")
        return lines.plain()

    @classmethod
    def batches(cls, path: Path, size: int | None = _CHUNK) -> Iterator["Lines"]:
        before = 0
        for data in text_chunks(path, size):
            text = pc.ascii_trim(split_lines(data, path), " \t,;\x1a")
            lines = cls(path, text, before + 1 + np.arange(len(text)))
            before += len(text)
            if len(lines := lines.only(~flags(pc.or_(pc.equal(text, ""), pc.starts_with(text, "#"))))):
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
        """Without the quotes that R adds, and with tabs where a spreadsheet put semicolons or commas."""
        lines = self.replacing('"', "") if flags(pc.match_substring(self.text, '"')).any() else self
        for mark in ";,":
            if lines.all_match(f"^[^\\t ]*{mark}[^\\t]*$", _SAMPLE) and not lines.all_match(" ", _SAMPLE):
                return lines.replacing(mark, "\t")
        return lines

    def all_match(self, pattern: str, most: int | None = None) -> bool:
        return bool(flags(pc.match_substring_regex(self.text[:most], pattern)).all())

    def by_tabs(self) -> "Lines":
        """For formats whose fields may hold spaces, where every line has a tab."""
        return replace(self, separator="\t") if self.all_match("\t") else self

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
        return _Fields(
            str(self.path), pa.table(columns), lines=self.numbers[slice(None) if rows is None else rows]
        )


@dataclass(frozen=True, kw_only=True)
class _Fields(Table):
    lines: np.ndarray

    def place(self, row: int) -> str:
        return f"line {self.lines[row]}"
