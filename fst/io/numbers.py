"""Numbers as people write them. All of a column's follow one convention."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.errors import InputError, examples

_GAP = "[ '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}]"
_OTHER = {".": ",", ",": "."}
_CONVENTIONS = {  # by their decimal mark
    mark: f"[+-]?(?:(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:[{group}]|{_GAP})[0-9]{{3}})+)(?:[{mark}][0-9]*)?"
    f"|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))"
    for mark, group in _OTHER.items()
}
_NO_DECIMAL_POINT = re.compile(f"{_CONVENTIONS[',']}|[^0-9]*")
_MARKED = re.compile("[.,][0-9]")
MEANT_AS_NUMBER = (
    f"[(<>$+\N{MINUS SIGN}-]? ?[.,]?[0-9](?:[0-9.,]|{_GAP}[0-9]{{3}})*(?:[eE][+-]?[0-9]+)? ?[)%-]?"
)


def decimal_marks(rows: list[list[str]]) -> str:
    """Those that some column of numbers uses beyond doubt: a point, a comma, both or neither."""
    marked = [(i, cell.strip()) for row in rows for i, cell in enumerate(row) if _MARKED.search(cell)]
    text = pd.Series([cell for _, cell in marked], [i for i, _ in marked], dtype="str")
    fits = {mark: text.str.fullmatch(form).groupby(level=0).all() for mark, form in _CONVENTIONS.items()}
    return "".join(mark for mark, other in _OTHER.items() if (fits[mark] & ~fits[other]).any())


def doubtful_columns(rows: list[list[str]], marks: str, separator: str) -> set[int]:
    """By a table's first rows, the columns in which 1.220 might be over a thousand."""
    is_continental, doubtful = "," in marks or separator == ";", set()
    for i, column in enumerate(zip_longest(*rows, fillvalue="")):
        is_mixed = "." in "".join(column) and any(len(cell) == 3 and cell.isdecimal() for cell in column)
        if (is_continental or is_mixed) and all(_NO_DECIMAL_POINT.fullmatch(c.strip()) for c in column):
            doubtful.add(i)
    return doubtful


def parse_numbers(
    cells: pa.ChunkedArray, marks: str, separator: str, whole: bool, name: Callable[[int], str]
) -> np.ndarray:
    """NaN where null. `marks` and `separator` are the table's, and `name` gives a row's cell for messages."""
    with suppress(pa.ArrowInvalid):
        sizes = np.abs(values := cells.cast(pa.float64()).to_numpy(zero_copy_only=False))
        is_plain = not ("," in marks or separator == ";" or whole or ((sizes >= 100) & (sizes < 1000)).any())
        if (
            is_plain
            or ((sizes > 0) & (sizes < 1)).any()
            or not pc.any(pc.match_substring(cells, ".")).as_py()
        ):
            return values
    text = cells.to_pandas().str.replace("\N{MINUS SIGN}", "-").dropna()
    misfits = {mark: text.index[~text.str.fullmatch(pattern)] for mark, pattern in _CONVENTIONS.items()}
    if len(strays := misfits["."].intersection(misfits[","])):
        raise InputError(f"{name(strays[0])} is not a number")
    if not (possible := "".join(mark for mark, rows in misfits.items() if not len(rows))):
        point = examples([text[misfits[","][0]]])
        raise InputError(f"{name(misfits['.'][0])} has a decimal comma, but {point} has a decimal point")
    if not (mark := _decimal_mark(text, possible, marks, separator, whole)):
        doubtful = text.str.contains(f"[{_OTHER.get(possible, '.,')}]").idxmax()
        raise InputError(
            f"{name(doubtful)} may have a decimal mark or a thousands separator; write the column with "
            "decimal points and nothing between thousands"
        )
    plain = text.str.replace(f"{_GAP}|[{_OTHER[mark]}]", "", regex=True).str.replace(mark, ".")
    return pa.array(plain.reindex(range(len(cells)))).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _decimal_mark(text: pd.Series, possible: str, marks: str, separator: str, whole: bool) -> str | None:
    """Of a column that fits the `possible` conventions. None if that is in doubt."""
    used = "".join(mark for mark in _OTHER if text.str.contains(mark, regex=False).any())
    if len(possible) == 1:  # 1,234 among 1.5 and 2.25 may be a slip, unless a cell such as 1,234.5 has both
        return possible if len(used) < 2 or text.str.contains("[.,].*[.,]").any() else None
    if len(used) != 1:
        return None if used else "."
    if whole:
        return _OTHER[used]
    if marks == _OTHER[used]:
        return marks
    is_usual = marks == used or (separator != ";" if used == "." else separator == ";" and not marks)
    # No program writes both 950 and 1.220 with a decimal mark.
    is_mixed = text.str.fullmatch("[1-9][0-9]{2}").any() and text.str.contains("[.,]..0").any()
    return used if is_usual and not is_mixed else None
