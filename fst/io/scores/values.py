"""Gathering the variants' scores from batch after batch of rows."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fst.errors import InputError
from fst.io.scores.keys import Hits
from fst.io.variants import variant_keys


class Values:
    def __init__(self, names: list[str], variants: pd.DataFrame) -> None:
        self.variants = variants
        self.table = np.full((len(names), len(variants)), np.nan)
        self.matched = np.zeros(len(variants), bool)
        self.reduced: set[str] = set()  # the scores of which the largest of several values was taken
        self._rows = dict(zip(names, self.table, strict=True))
        self._doubtful: list[tuple[str, np.ndarray, dict[str, np.ndarray], bool]] = []

    def add(self, label: str, hits: Hits, columns: Iterable[tuple[str, np.ndarray]], largest: bool) -> None:
        """With `largest`, a variant may have several values. A value always wins over a missing one."""
        doubtful = np.zeros(len(hits.rows), bool) if hits.doubtful is None else hits.doubtful
        rows, found, waiting = hits.rows[~doubtful], hits.found[~doubtful], hits.rows[doubtful]
        shared = self.matched[found] | (np.bincount(found)[found] > 1)
        own_rows, own_found, rows, found = rows[~shared], found[~shared], rows[shared], found[shared]
        held = {}
        for name, column in columns:
            out, given, held[name] = self._rows[name], column[rows], column[waiting]
            out[own_found] = column[own_rows]
            before = out[found]
            np.fmax.at(out, found, given)
            if (clash := np.fmin(before, given) < out[found]).any():
                if not largest:
                    variant = variant_keys(self.variants.iloc[found[clash][:1]]).iloc[0]
                    raise InputError(
                        f"{label} gives {variant} more than one value of {name!r}; keep one row per variant"
                    )
                self.reduced.add(name)
        self.matched[hits.found[~doubtful]] = True
        if len(waiting):
            self._doubtful.append((label, hits.found[doubtful], held, largest))

    def finish(self) -> None:
        unmatched = ~self.matched
        for label, found, held, largest in self._doubtful:
            rows = np.flatnonzero(unmatched[found])
            self.add(label, Hits(rows, found[rows]), held.items(), largest)
