"""Text with a column for each sample, which is too wide to read by columns."""

from collections.abc import Iterator
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fst.errors import InputError, examples
from fst.io.bgzf import require_whole
from fst.io.delimited import MISSING, unreadable


def text_lines(path: Path) -> Iterator[str]:
    """Those that are not blank, unpacked as the extension says."""
    require_whole(path)
    try:
        path.stat()  # for the system's short message if it is absent
        with TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig") as file:
            yield from (line.rstrip("\n") for line in file if line.strip(" \t\n,;\x1a"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise unreadable(path, error) from None


def wide_rows(path: Path) -> Iterator[pa.Array]:
    """Each line's fields, without their padding and quotes. Comment lines are left out."""
    lines = (line for line in text_lines(path) if not line.startswith("# "))
    if not (first := list(islice(lines, 2))):
        raise InputError(f"{path} is empty")
    separator = next((mark for mark in "\t;,|" if mark in first[-1].strip()), None)
    for line in chain(first, lines):
        text = pa.array([line.strip()], pa.large_string())
        fields = pc.split_pattern(text, separator) if separator else pc.ascii_split_whitespace(text)
        yield pc.ascii_trim(fields.values, ' "')


def as_numbers(fields: pa.Array, place: str) -> np.ndarray:
    """NaN where missing. `place` names the row in a message."""
    present = pc.if_else(pc.is_in(fields, pa.array(MISSING, fields.type)), None, fields)
    try:
        values = present.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        stray = present.filter(
            pc.invert(pc.match_substring_regex(present, r"^[+-]?\d*\.?\d+([eE][+-]?\d+)?$"))
        )
        raise InputError(f"{place}: {examples(stray[:1].to_pylist())} is not a number") from None
    if np.isinf(values).any():
        raise InputError(f"{place} has an infinite value")
    return values
