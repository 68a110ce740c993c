"""Changes to one study's part of a set, before it is added to the others."""

from collections.abc import Sequence

import numpy as np

from fst.io.study import Part

_RIDGE = 1e-5
_EXPLAINED = 1e-4  # share of a variance; what is left below this is mostly the summary's rounding


def selected(part: Part, index: np.ndarray) -> Part:
    place = np.full(len(part.figures), -1)
    place[index] = np.arange(len(index))
    first, second = place[part.first], place[part.second]
    kept = (first >= 0) & (second >= 0)
    pairs = first[kept], second[kept], part.values[kept]
    return Part(part.figures[index], part.low_rank[index], *pairs, part.cells.take(index))


def variances(part: Part) -> np.ndarray:
    diagonal, low_rank = part.first == part.second, part.low_rank.astype(float)
    return np.bincount(part.first[diagonal], part.values[diagonal], len(low_rank)) - np.vecdot(
        low_rank, low_rank
    )


def completed(part: Part, gaps: Sequence[tuple[np.ndarray, np.ndarray]]) -> Part:
    """Fills in pairs that were not stored, as independent given the variants between them.

    Zeros there would contradict a haplotype that both ends share with the middle. In each gap, the first
    array is a run of variants, and the second has earlier ones.
    """
    low_rank, size = part.low_rank.astype(float), len(part.figures)
    sparse = np.zeros((size, size))
    sparse[part.first, part.second] = sparse[part.second, part.first] = part.values
    varying = variances(part) > 0

    def cov(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return sparse[np.ix_(rows, columns)] - low_rank[rows] @ low_rank[columns].T

    for later, earlier in gaps:
        between = np.setdiff1d(np.flatnonzero(varying[: later.min()]), earlier)
        middle = cov(between, between)
        middle.flat[:: len(between) + 1] *= 1 + _RIDGE
        filled = np.linalg.solve(middle, cov(between, later)).T @ cov(between, earlier)
        filled += low_rank[later] @ low_rank[earlier].T
        sparse[np.ix_(later, earlier)], sparse[np.ix_(earlier, later)] = filled, filled.T
    first, second = np.nonzero(np.tril(sparse))
    return part._replace(first=first, second=second, values=sparse[first, second])


def conditioned(part: Part, given: np.ndarray) -> tuple[Part, np.ndarray]:
    """What is left beside the variants `given`, and which of those add nothing to the ones before them."""
    low_rank, before = part.low_rank.astype(float), variances(part)
    columns, column_of = low_rank @ -low_rank[given].T, np.full(len(low_rank), -1)
    column_of[given] = np.arange(len(given))
    for ours, theirs, counted in (
        (part.first, part.second, True),
        (part.second, part.first, part.first != part.second),
    ):
        hits = (column_of[theirs] >= 0) & counted
        columns[ours[hits], column_of[theirs[hits]]] += part.values[hits]

    figures, redundant = part.figures.copy(), np.zeros(len(given), bool)
    for k, row in enumerate(given):  # Cholesky's steps, which turn the columns into further loadings
        if (pivot := columns[row, k]) <= _EXPLAINED * before[row]:
            redundant[k], columns[:, k] = True, 0
            continue
        columns[:, k] /= np.sqrt(pivot)
        figures["u"] -= columns[:, k] * (figures["u"][row] / np.sqrt(pivot))
        columns[:, k + 1 :] -= np.outer(columns[:, k], columns[given[k + 1 :], k])
    left = before - np.vecdot(columns, columns) > _EXPLAINED * before
    figures["u"] *= left
    kept = left[part.first] & left[part.second]
    loadings = np.hstack([low_rank, columns]) * left[:, None]
    return Part(
        figures, loadings, part.first[kept], part.second[kept], part.values[kept], part.cells
    ), redundant
