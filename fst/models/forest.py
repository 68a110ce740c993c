"""Cholesky factors of a sparse symmetric matrix, and their inverses, laid out on its elimination forest.

Column j of either has entries only for j and its ancestors. An ancestor's own list is the end of j's, so
every update runs over contiguous memory, whether the matrix is a biobank's many small families or dense.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fst.errors import InputError
from fst.jit import kernel

MOST_ANCESTORS = 4000  # which is the size of the largest dense matrix
MOST_ENTRIES = 20_000_000
_SMALL_GROUP, _DENSE_SHARE = 4, 0.3  # no order of such a group is much better than another


@dataclass(frozen=True)
class Forest:
    order: np.ndarray  # descendants come first
    starts: np.ndarray  # of each column
    places: np.ndarray  # the column's own index, then its ancestors' up to the root

    @classmethod
    def of(cls, links: sparse.csr_array) -> "Forest":
        """`links` is symmetric, with no diagonal."""
        order = _shallow_order(links.astype(bool))
        parents, lengths = _parents(links.indptr.astype(np.int64), links.indices.astype(np.int64), order)
        if lengths.max() > MOST_ANCESTORS or lengths.sum() - len(order) > MOST_ENTRIES:
            raise _too_entangled(links)
        starts = np.append(0, np.cumsum(lengths)).astype(np.int32)
        return cls(order, starts, _paths(parents, starts))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def laid_out(self, links: sparse.csr_array, diagonal: np.ndarray) -> np.ndarray:
        """A matrix's entries, in the order of `places`."""
        entries, lengths, pairs = np.zeros(len(self.places)), self.lengths, links.tocoo()
        steps = lengths[pairs.col] - lengths[pairs.row]
        entries[(self.starts[pairs.col] + steps)[steps > 0]] = pairs.data[steps > 0]
        entries[self.starts[:-1]] = diagonal
        return entries

    def cholesky(self, entries: np.ndarray, scale: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """The factor of diag(scale) M diag(scale) + ridge I, and which pivots are not positive."""
        return _cholesky(self.order, self.starts, self.places, entries, scale, ridge)

    def inverse(self, factor: np.ndarray) -> np.ndarray:
        return _inverse(self.order, self.starts, self.places, factor)

    def matrix(self, entries: np.ndarray) -> sparse.csc_array:
        return sparse.csc_array((entries, self.places, self.starts), (len(self.order),) * 2)


def _shallow_order(links: sparse.csr_array) -> np.ndarray:
    """Rounds of nodes that have few links and none to each other. A chain of n is then log n deep."""
    graph, left, rounds, rng = links, np.arange(links.shape[0]), [], np.random.default_rng(0)
    while len(left):
        degrees, (count, groups) = np.diff(graph.indptr), connected_components(graph, directed=False)
        sizes, least = np.bincount(groups), np.full(count, len(left), degrees.dtype)
        np.minimum.at(least, groups, degrees)
        whole = ((sizes <= _SMALL_GROUP) | (np.bincount(groups, degrees) > _DENSE_SHARE * sizes**2))[groups]
        ranks = np.where(
            ~whole & (degrees <= 1.5 * least[groups] + 1), degrees + rng.random(len(left)), np.inf
        )
        neighbours = np.minimum.reduceat(np.append(ranks[graph.indices], np.inf), graph.indptr[:-1])
        single = ranks < neighbours
        taken, rest = np.flatnonzero(whole | single), ~(whole | single)
        rounds.append(left[taken[np.argsort(degrees[taken], kind="stable")]])
        graph, left = graph[rest], left[rest]
        joining = graph[:, single]
        if np.square(degrees[single], dtype=float).sum() + graph.nnz > MOST_ENTRIES:
            raise _too_entangled(links)
        graph = (graph[:, rest] + joining @ joining.T).tocsr()
        graph.data[graph.indices == np.repeat(np.arange(len(left)), np.diff(graph.indptr))] = False
        graph.eliminate_zeros()
    return np.concatenate(rounds)


def _too_entangled(links: sparse.csr_array) -> InputError:
    largest = np.bincount(connected_components(links, directed=False)[1]).max()
    return InputError(
        f"the relationships tie {largest:,} people too closely together: the limits are a dense group of "
        f"{MOST_ANCESTORS:,}, and {MOST_ENTRIES:,} entries in the matrix's root; leave out distant "
        "relatives with --min-relatedness, or give regenie's predictions with --offsets"
    )


@kernel
def _parents(starts: np.ndarray, others: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Liu's algorithm. Also returns the length of each node's path to its root."""
    parents, tops = np.full(len(order), -1), np.full(len(order), -1)
    for j in order:
        tops[j] = j
        for entry in range(starts[j], starts[j + 1]):
            node = others[entry]
            while tops[node] >= 0 and node != j:
                if tops[node] == node:
                    parents[node] = j
                following, tops[node] = tops[node], j
                node = following
    lengths = np.full(len(order), 1)
    for j in order[::-1]:
        if parents[j] >= 0:
            lengths[j] = lengths[parents[j]] + 1
    return parents, lengths


@kernel
def _paths(parents: np.ndarray, starts: np.ndarray) -> np.ndarray:
    places = np.empty(starts[-1], np.int32)
    for j in range(len(parents)):
        node = j
        for entry in range(starts[j], starts[j + 1]):
            places[entry], node = node, parents[node]
    return places


@kernel
def _cholesky(
    order: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    entries: np.ndarray,
    scale: np.ndarray,
    ridge: float,
) -> tuple[np.ndarray, np.ndarray]:
    factor, failed = np.empty(len(entries)), np.zeros(len(order), np.bool_)
    for j in range(len(order)):
        for entry in range(starts[j], starts[j + 1]):
            factor[entry] = entries[entry] * scale[j] * scale[places[entry]]
        factor[starts[j]] += ridge
    for j in order:
        first, end = starts[j], starts[j + 1]
        failed[j] = not factor[first] > 0
        unit = 0.0 if failed[j] else 1 / np.sqrt(factor[first])  # the rest go on without a failed column
        for entry in range(first, end):
            factor[entry] *= unit
        for entry in range(first + 1, end):
            value = factor[entry]
            if value != 0:
                source, target = factor[entry:end], factor[starts[places[entry]] :]
                for k in range(len(source)):
                    target[k] -= value * source[k]
    return factor, failed


@kernel
def _inverse(order: np.ndarray, starts: np.ndarray, places: np.ndarray, factor: np.ndarray) -> np.ndarray:
    inverse = np.zeros(len(factor))
    for j in order[::-1]:
        first, end = starts[j], starts[j + 1]
        inverse[first] = unit = 1 / factor[first]
        for entry in range(first + 1, end):
            value = factor[entry] * unit
            if value != 0:
                source, target = inverse[starts[places[entry]] :], inverse[entry:end]
                for k in range(len(target)):
                    target[k] -= value * source[k]
    return inverse
