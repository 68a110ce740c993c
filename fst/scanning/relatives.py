"""Matching a kinship file to the cohort's samples."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fst.errors import InputError, examples
from fst.io.kinship import Relationships, read_kinship
from fst.null.kinship import Kinship
from fst.scanning.record import Record

# The lower edge of the fourth degree. Below it, KING's estimates are noise and differences in ancestry.
_LEAST_OF_PAIRS = 2**-4.5


def match_kinship(
    source: Any, least: float | None, samples: pd.Index, usable: np.ndarray, record: Record
) -> tuple[Kinship, np.ndarray]:
    """The matrix of all `samples`, and which of the usable ones it covers.

    `source` is a file, a DataFrame, or a matrix in the order of `samples`. Entries below `least` are dropped.
    """
    if isinstance(source, str | PathLike | pd.DataFrame):
        found = read_kinship(source)
    elif np.shape(source) == (len(samples), len(samples)):
        found = Relationships("the kinship matrix", samples, sparse.coo_array(source, dtype=float))
    else:
        raise InputError(f"kinship has shape {np.shape(source)}, but {len(samples)} samples are genotyped")
    places = samples.get_indexer(found.ids)
    if not (shared := np.count_nonzero(places >= 0)):
        raise InputError(
            f"no sample of {found.label} ({examples(found.ids)}) is genotyped ({examples(samples)}); "
            "IDs are compared as text"
        )
    report = record.warn if shared < min(len(places), len(samples)) / 2 else record.info
    report(f"Kinship: {found.label} names {len(places):,} people, of whom {shared:,} are genotyped.")
    places = np.where(usable[places], places, -1)
    listed = np.zeros(len(samples), bool)
    listed[places[places >= 0]] = True
    covered = usable if found.pairs_only else listed
    if not covered.any():
        raise InputError(f"no sample of {found.label} has phenotypes")
    record.drop("sample", samples[usable & ~covered], "not_in_kinship")
    if 10 * np.count_nonzero(usable & ~covered) > np.count_nonzero(usable):
        record.warn(
            f"{found.label} lacks {np.count_nonzero(usable & ~covered):,} samples, which are left out."
        )

    rows, columns, values = places[found.matrix.row], places[found.matrix.col], found.matrix.data
    kept = (rows >= 0) & (columns >= 0)
    least = _LEAST_OF_PAIRS if least is None and found.pairs_only else least
    if least is not None and (weak := kept & (rows != columns) & (values < least)).any():
        pairs = max(np.count_nonzero(weak & side) for side in _triangles(found.matrix))
        record.info(f"Kinship: {pairs:,} pairs with relatedness below {least:.3g} are taken as unrelated.")
        kept &= ~weak
    # A triangle in the file's order is none in the cohort's.
    if not all(side.any() for side in _triangles(found.matrix)):
        rows, columns = np.maximum(rows, columns), np.minimum(rows, columns)
    matrix = sparse.coo_array((values[kept], (rows[kept], columns[kept])), (len(samples),) * 2)
    ones = np.ones(len(samples)) if found.pairs_only else (~listed).astype(float)
    kinship = Kinship.of(matrix + sparse.diags_array(ones), samples, record.warn)
    (record.info if kinship.links.nnz else record.warn)(f"Kinship: {kinship.describe()}.")
    return kinship, covered


def _triangles(matrix: sparse.coo_array) -> tuple[np.ndarray, np.ndarray]:
    return matrix.row > matrix.col, matrix.row < matrix.col
