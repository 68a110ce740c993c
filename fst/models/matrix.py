"""Genotype matrices in memory, as sparse carriers."""

from typing import Any

import numpy as np

from fst.carriers import Carriers, entries_of
from fst.errors import InputError

_BLOCK = 64  # variants transposed at a time


def carriers_of(genotypes: Any, sample_count: int) -> Carriers:
    """`genotypes` is samples x variants: an array, a DataFrame or a scipy sparse matrix."""
    sparse = hasattr(genotypes, "tocsc")
    if not sparse:
        genotypes = np.asarray(genotypes)
        genotypes = genotypes[:, None] if genotypes.ndim == 1 else genotypes
    if genotypes.ndim != 2 or genotypes.shape[0] != sample_count:
        raise InputError(
            f"genotypes have shape {genotypes.shape}, but need a row for each of {sample_count} samples"
        )
    if genotypes.shape[1] == 0:
        return Carriers(np.zeros(1, np.int64), np.empty(0, np.uint32), np.empty(0), np.empty(0, bool))
    if sparse:
        columns = genotypes.tocsc(copy=True)
        columns.sum_duplicates()
        return Carriers(
            columns.indptr.astype(np.int64),
            columns.indices.astype(np.uint32),
            _copies(columns.data),
            np.ones(columns.shape[1], bool),
        )
    blocks = (genotypes[:, start : start + _BLOCK] for start in range(0, genotypes.shape[1], _BLOCK))
    return Carriers.join([entries_of(variant) for block in blocks for variant in _copies(block.T)])


def _copies(values: np.ndarray) -> np.ndarray:
    copies = np.array(values, dtype=float, order="C")
    invalid = (copies < 0) | (copies > 2)
    if invalid.any():
        raise InputError(f"genotypes must be from 0 to 2, or NaN where missing; found {copies[invalid][0]:g}")
    copies[np.isnan(copies)] = -1
    return copies
