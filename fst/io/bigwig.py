"""A bigWig track's values at variants' positions."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from fst.errors import InputError
from fst.io.libraries import require_library
from fst.io.variants import chromosomes

_SUFFIXES = (".bw", ".bigwig")
# Reading across a gap of this many bases takes as long as starting another query.
_WIDEST_GAP = 20_000
_LONGEST_QUERY = 1 << 18


def is_bigwig(path: str | PathLike[str]) -> bool:
    return Path(path).suffix.lower() in _SUFFIXES


class Positions:
    """The `chrom` and 1-based `pos` of a variant table, grouped into queries that serve any track."""

    def __init__(self, variants: pd.DataFrame) -> None:
        self._pos = variants.pos.to_numpy(np.int64)
        groups = variants.groupby("chrom", sort=False).indices
        self._queries = {name: list(self._neighbours(rows)) for name, rows in groups.items()}

    def _neighbours(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        rows = rows[np.argsort(self._pos[rows], kind="stable")]
        pos = self._pos[rows]
        apart = (np.diff(pos) > _WIDEST_GAP) | (np.diff(pos // _LONGEST_QUERY) > 0)
        yield from np.split(rows, np.flatnonzero(apart) + 1)

    def look_up(self, path: str | PathLike[str]) -> np.ndarray:
        """A value for each position, as float32. It is NaN in gaps and outside the track's chromosomes."""
        require_library("pybigtools", path, "or convert the file to bedGraph")
        import pybigtools

        if not Path(path).is_file():
            raise InputError(f"there is no file {path}")
        values = np.full(len(self._pos), np.nan, np.float32)
        try:
            # From an open file, the library neither takes the name for a URL nor prints its errors.
            with Path(path).open("rb") as file:
                track = pybigtools.open(file)
                sizes = track.chroms()
                for own_name, name in zip(sizes, chromosomes(pd.Series(list(sizes))), strict=True):
                    for rows in self._queries.get(name, ()):
                        pos = self._pos[rows]
                        start, end = int(pos[0]) - 1, int(pos[-1])
                        if end > 0 and start < sizes[own_name]:
                            values[rows] = track.values(own_name, start, end, fillna=None)[pos - 1 - start]
        except BaseException as error:
            # A damaged block makes the library panic, with a class that cannot be imported.
            faults = (pybigtools.BBIReadError, ValueError, OSError, RuntimeError)
            if not (isinstance(error, faults) or type(error).__name__ == "PanicException"):
                raise
            raise InputError(f"{path} is truncated, damaged, or not a bigWig file") from None
        return values
