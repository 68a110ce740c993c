"""Labels: 1 for a functional variant, 0 for a control, NaN where unknown."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from fst.errors import InputError, examples
from fst.io.table import Table
from scoring.tables import Columns

_CODES = {"1": 1.0, "true": 1.0, "0": 0.0, "false": 0.0}


def as_labels(values: object, what: str, positive: str | None = None) -> np.ndarray:
    """From 0 and 1 or false and true, or from any two values of which `positive` is one."""
    if np.ndim(array := np.squeeze(np.asarray(values, object))) != 1:
        raise InputError(f"{what} must be one column, with a label for each variant")
    codes, distinct = pd.factorize(array)
    names = Table(what, pa.table({"label": pa.array(map(str, distinct), pa.string())})).labels("label")
    names = names.str.casefold().str.replace(r"[.,]0+$", "", regex=True)
    known = set(names.dropna())
    if positive is None and not known <= set(_CODES):
        raise InputError(
            f"{what} must be 0 or 1, unless the positive one is named; they are {examples(sorted(known), 5)}"
        )
    if positive is not None and (len(known) > 2 or str(positive).casefold() not in known):
        raise InputError(
            f"{what} must be {positive!r} and one other value; they are {examples(sorted(known), 5)}"
        )
    meaning = (
        _CODES if positive is None else {name: float(name == str(positive).casefold()) for name in known}
    )
    return np.append(names.map(meaning).to_numpy(float), np.nan)[codes]


def read_with_text(
    source: Columns, numbers: Sequence[str], text: Sequence[str]
) -> tuple[np.ndarray, pd.DataFrame]:
    """Whole columns: the numbers as columns x rows, and the others as they are."""
    blocks = list(source.blocks(numbers, text))
    kept = pd.concat([pa.table(block.text).to_pandas() for block in blocks], ignore_index=True)
    return np.concatenate([block.values for block in blocks], axis=1, dtype=float), kept


def require_both(labels: np.ndarray, what: str, least: int = 1) -> None:
    ones, zeros = int((labels == 1).sum()), int((labels == 0).sum())
    if min(ones, zeros) < least:
        raise InputError(
            f"{what} need at least {least} of each class, not {ones:,} positives and {zeros:,} controls"
        )
