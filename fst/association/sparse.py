"""The covariance S - LL' of a large set, for a sparse S whose genotypes are not at hand."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from fst.association.covariance import DENSE_LIMIT, JITTERS, Structured, low_rank_squared_times
from fst.association.noise import normal_noise
from fst.errors import InputError

_PAIRS_AT_ONCE = 1 << 16


class SparseCovariance(Structured):
    def __init__(self, matrix: sparse.csr_array, low_rank: np.ndarray) -> None:
        self._matrix, self._low_rank = matrix, low_rank
        self._single: tuple[sparse.csr_array, np.ndarray] | None = None
        self._excess: sparse.csr_array | None = None
        self._root: tuple[sparse.csr_array, np.ndarray, np.ndarray] | None = None

    @classmethod
    def of(
        cls, first: np.ndarray, second: np.ndarray, values: np.ndarray, low_rank: np.ndarray
    ) -> "SparseCovariance":
        """S is the matrix with these entries, plus its transpose."""
        half = sparse.csr_array((values, (first, second)), (len(low_rank), len(low_rank)))
        return cls((half + half.T).tocsr(), low_rank)

    def compact(self, batched: bool = False) -> "SparseCovariance | np.ndarray":
        return self if len(self._low_rank) > DENSE_LIMIT else self.toarray()

    def diagonal(self) -> np.ndarray:
        return self._matrix.diagonal() - np.vecdot(self._low_rank, self._low_rank)

    def times(self, rows: np.ndarray) -> np.ndarray:
        matrix, low_rank = self._matrix, self._low_rank
        if rows.dtype == np.float32:
            self._single = self._single or (matrix.astype(np.float32), low_rank.astype(np.float32))
            matrix, low_rank = self._single
        out = rows @ low_rank @ -low_rank.T
        out += (matrix @ rows.T).T
        return out

    def squared_times(self, rows: np.ndarray) -> np.ndarray:
        if self._excess is None:  # (S - F)**2 - F**2 is as sparse as S, for F = LL'
            entries, low_rank = self._matrix.tocoo(), self._low_rank
            runs = (slice(start, start + _PAIRS_AT_ONCE) for start in range(0, entries.nnz, _PAIRS_AT_ONCE))
            fitted = np.concatenate(
                [np.vecdot(low_rank[entries.row[r]], low_rank[entries.col[r]]) for r in runs]
            )
            self._excess = sparse.csr_array(
                (entries.data * (entries.data - 2 * fitted), entries.coords), entries.shape
            )
        out = low_rank_squared_times(self._low_rank, rows) + (self._excess @ rows.T).T
        return out.astype(rows.dtype, order="C")

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        self._root = self._root or self._factor()
        root, axes, images = self._root
        noise = normal_noise(rng, len(axes), count)
        return np.ascontiguousarray((root @ noise - images @ (axes.T @ noise)).T)

    def select(self, index: np.ndarray, scale: np.ndarray) -> "SparseCovariance":
        scaling = sparse.diags_array(scale)
        matrix = (scaling @ self._matrix[index][:, index] @ scaling).tocsr()
        return SparseCovariance(matrix, self._low_rank[index] * scale[:, None])

    def toarray(self) -> np.ndarray:
        return self._matrix.toarray() - self._low_rank @ self._low_rank.T

    def _factor(self) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        """With S = RR' and L = RQ, the covariance is R(I - QQ')R', and I - QQ' has a root of low rank."""
        for jitter in (*JITTERS[1:], 1e-2):
            matrix = (self._matrix + sparse.diags_array(jitter * self._matrix.diagonal())).tocsc()
            factors = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
            if ((pivots := factors.U.diagonal()) > 0).all():
                break
        else:
            raise InputError("the covariance is not positive semi-definite")
        root = (factors.L @ sparse.diags_array(np.sqrt(pivots))).tocsr()[factors.perm_r]
        axes, lengths, _ = np.linalg.svd(root.T @ factors.solve(self._low_rank), full_matrices=False)
        shrinkage = 1 - np.sqrt(np.maximum(1 - lengths**2, 0))
        root /= np.sqrt(1 + jitter)
        return root.astype(np.float32), axes.astype(np.float32), (root @ axes * shrinkage).astype(np.float32)
