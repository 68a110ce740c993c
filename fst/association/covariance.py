"""What the tests need from a covariance, and its dense form."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Protocol

import numpy as np

from fst.association.noise import normal_noise
from fst.errors import InputError
from fst.jit import kernel

# Up to this many variants, a matrix (72 MB) is cheaper to work with than its factors.
DENSE_LIMIT = 3000
# For variants in perfect LD, and for summaries that are float32, printed or thinned.
JITTERS = (1e-8, 1e-6, 1e-4, 2e-3)
_TRIANGLE_BLOCK = 192
_INDEFINITE = 1e-3  # rounded summaries stay above this share of the largest eigenvalue


class Covariance(Protocol):
    """Vectors are rows. Products keep the precision of their argument, float32 or float64."""

    def diagonal(self) -> np.ndarray: ...

    def times(self, rows: np.ndarray) -> np.ndarray: ...

    def squared_times(self, rows: np.ndarray) -> np.ndarray:
        """The product with the matrix of squared entries."""

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Centred normal vectors with this covariance, as float32."""

    def toarray(self) -> np.ndarray: ...


class Structured(Covariance, ABC):
    """A covariance that is too large, or too sparse, to be held as a matrix."""

    @abstractmethod
    def select(self, index: np.ndarray, scale: np.ndarray) -> "Structured":
        """The covariance of u[index] * scale."""

    def compact(self, batched: bool = False) -> "Structured | np.ndarray":
        """Whichever form multiplies faster: one vector at a time, or hundreds, where BLAS gains."""
        return self

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.toarray(), dtype)


def low_rank_squared_times(low_rank: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The products with the squared entries of LL'."""
    return np.array([np.vecdot(low_rank @ (low_rank.T * row @ low_rank), low_rank) for row in rows])


class DenseCovariance:
    def __init__(self, matrix: np.ndarray) -> None:
        self._matrix = matrix
        # Not cached_property: on Python 3.11 that holds one lock for all instances, and so all threads.
        self._single: np.ndarray | None = None
        self._root: np.ndarray | None = None

    def diagonal(self) -> np.ndarray:
        return self._matrix.diagonal()

    def times(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self._like(rows)

    def squared_times(self, rows: np.ndarray) -> np.ndarray:
        matrix = self._like(rows)
        if len(rows) == 1:
            return _squared_times(matrix, rows[0].astype(float))[None]
        return rows @ np.square(matrix)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        if self._root is None:
            self._root = lower_root(self._matrix).astype(np.float32)
        draws = normal_noise(rng, count, len(self._root))
        for end in range(len(self._root), 0, -_TRIANGLE_BLOCK):  # skips the root's zero half
            start = max(end - _TRIANGLE_BLOCK, 0)
            draws[:, start:end] = draws[:, :end] @ self._root[start:end, :end].T
        return draws

    def select(self, index: np.ndarray, scale: np.ndarray) -> "DenseCovariance":
        """The covariance of u[index] * scale."""
        out = np.empty((len(index), len(index)))
        _select(self._matrix, index, scale, out)
        return DenseCovariance(out)

    def toarray(self) -> np.ndarray:
        return self._matrix

    def _like(self, rows: np.ndarray) -> np.ndarray:
        if rows.dtype != np.float32:
            return self._matrix
        if self._single is None:
            self._single = self._matrix.astype(np.float32)
        return self._single


def lower_root(matrix: np.ndarray) -> np.ndarray:
    """A lower triangular L with LL' = matrix."""
    jittered = matrix.copy()
    for jitter in JITTERS:
        np.fill_diagonal(jittered, matrix.diagonal() * (1 + jitter))
        with suppress(np.linalg.LinAlgError):
            return np.linalg.cholesky(jittered.T) / np.sqrt(1 + jitter)
    values, vectors = np.linalg.eigh(matrix)
    return np.linalg.qr((vectors * np.sqrt(nonnegative(values))).T).R.T


def nonnegative(eigenvalues: np.ndarray) -> np.ndarray:
    """Eigenvalues of a covariance, with those that rounding made negative set to zero."""
    if eigenvalues.min() < -_INDEFINITE * eigenvalues.max():
        raise InputError("the covariance is not positive semi-definite")
    return np.maximum(eigenvalues, 0)


@kernel
def _select(matrix: np.ndarray, index: np.ndarray, scale: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(index)):
        row = matrix[index[i]]
        for j in range(len(index)):
            out[i, j] = row[np.uint64(index[j])] * (scale[i] * scale[j])


@kernel
def _squared_times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    out = np.empty(len(vector))
    for i in range(len(vector)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * matrix[i, j] * vector[j]
        out[i] = total
    return out
