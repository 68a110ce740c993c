"""A relationship matrix, checked, repaired and laid out once for all traits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fst.errors import InputError, examples
from fst.models.forest import Forest

RIDGE = 0.002  # eigenvalues may be this far below zero, as rounding leaves those of twins
_LARGEST_CORRELATION = 1.25  # estimates for twins scatter around 1


@dataclass(frozen=True)
class Kinship:
    forest: Forest
    entries: np.ndarray
    links: sparse.csr_array  # the matrix without its diagonal
    slots: np.ndarray  # numbers the people who have a relative; -1 for the others

    @classmethod
    def of(cls, matrix: Any, ids: pd.Index, warn: Callable[[str], None]) -> "Kinship":
        """`matrix` is dense or sparse, with a row for each of `ids`, which serve the messages."""
        links, diagonal = _checked(matrix, ids)
        forest = Forest.of(links)
        shares = _shares_kept(forest, links, diagonal)
        if len(changed := np.flatnonzero(shares < 1)):
            worst = changed[np.argsort(shares[changed], kind="stable")]
            warn(
                f"The kinship matrix is not positive definite. To repair it, the relationships of "
                f"{len(changed):,} people ({examples(ids[worst])}) were shrunk, by "
                f"{1 - np.median(shares[changed]):.0%} at the median and {1 - shares.min():.0%} at most."
            )
            links = links.multiply(shares).multiply(shares[:, None]).tocsr()
        related = np.diff(links.indptr) > 0
        slots = np.where(related, np.cumsum(related) - 1, -1).astype(np.int32)
        return cls(forest, forest.laid_out(links, diagonal), links, slots)

    @property
    def diagonal(self) -> np.ndarray:
        return self.entries[self.forest.starts[:-1]]

    def relates(self, people: np.ndarray) -> bool:
        """Whether any two of these people are related."""
        return bool(people[self.links[people].indices].any())

    def describe(self) -> str:
        sizes = np.bincount(connected_components(self.links, directed=False)[1])
        return (
            f"{self.links.nnz // 2:,} related pairs among {sizes[sizes > 1].sum():,} people; "
            f"the largest connected group has {sizes.max():,}"
        )

    def root(self) -> sparse.csc_array:
        """Turns independent normals into genetic values."""
        return self.forest.matrix(self.forest.cholesky(self.entries, np.ones(len(self.slots)), RIDGE)[0])


def _checked(given: Any, ids: pd.Index) -> tuple[sparse.csr_array, np.ndarray]:
    """The entries off the diagonal, and on it. A triangle stands for the whole."""
    if np.shape(given) != (len(ids), len(ids)):
        raise InputError(f"kinship has shape {np.shape(given)}, but there are {len(ids)} samples")
    matrix = sparse.csr_array(given if sparse.issparse(given) else np.asarray(given, float), dtype=float)
    if not np.isfinite(matrix.data).all():
        raise InputError("the kinship matrix has a missing or infinite value")
    diagonal = matrix.diagonal()
    if len(wrong := np.flatnonzero(diagonal <= 0)):
        raise InputError(
            f"the kinship matrix needs a diagonal near 1, but has {diagonal[wrong[0]]:g} for "
            f"{examples(ids[wrong])}"
        )
    lower, upper = sparse.tril(matrix, -1, "csr"), sparse.tril(matrix.T, -1, "csr")
    if not lower.count_nonzero():
        lower = upper
    elif upper.count_nonzero() and abs(lower - upper).max() > 1e-4 * diagonal.max():
        raise InputError("the kinship matrix is not symmetric")
    pairs = lower.tocoo()
    correlations = np.abs(pairs.data) / np.sqrt(diagonal[pairs.row] * diagonal[pairs.col])
    if correlations.max(initial=0) > _LARGEST_CORRELATION:
        worst = np.argmax(correlations)
        raise InputError(
            f"the kinship matrix makes {examples([ids[pairs.col[worst]], ids[pairs.row[worst]]])} "
            f"{correlations[worst]:.3g} times as related as identical twins; is it on the right scale?"
        )
    return sparse.csr_array(lower + lower.T), diagonal


def _shares_kept(forest: Forest, links: sparse.csr_array, diagonal: np.ndarray) -> np.ndarray:
    """What to multiply each person's relationships by, to make the matrix positive definite.

    Only people near a failure are touched, so one impossible trio does not weaken a large pedigree.
    """
    shares, steps = np.ones(len(diagonal)), np.full(len(diagonal), 0.005)
    entries = forest.laid_out(links, diagonal)
    while (failed := forest.cholesky(entries, shares, RIDGE)[1]).any():
        failed[links[failed].indices] = True
        shares[failed] *= 1 - steps[failed]
        steps[failed] = np.minimum(1.5 * steps[failed], 0.05)
        entries[forest.starts[:-1]] = diagonal / shares**2
    return shares
