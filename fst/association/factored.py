"""The covariance G'G - LL' of sparse genotypes G, where L = G'Q for an orthonormal covariate basis Q."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from fst.association.covariance import DENSE_LIMIT, Structured, low_rank_squared_times
from fst.association.noise import normal_noise
from fst.carriers import take_runs
from fst.jit import kernel

_LANES = 64  # vectors that share one pass over the genotypes
_BLOCK_ROWS = 2048
_SPARSE_COST = 8  # of a genotype entry in a product with one vector, in matrix entries
_BLAS_ADVANTAGE = 40  # a dense product does this many multiplications in the time of a sparse one


class Compressed(NamedTuple):
    """A sparse matrix by lines: line i has `values` at `places`, from starts[i] to starts[i + 1]."""

    starts: np.ndarray  # int64
    places: np.ndarray  # uint32, rising within a line
    values: np.ndarray  # float64

    def transposed(self, width: int) -> "Compressed":
        out = Compressed(
            np.zeros(width + 1, np.int64), np.empty_like(self.places), np.empty_like(self.values)
        )
        _transpose(*self, *out)
        return out

    def take(self, lines: np.ndarray, scale: np.ndarray) -> "Compressed":
        starts, source = take_runs(self.starts, lines)
        return Compressed(starts, self.places[source], self.values[source] * scale.repeat(np.diff(starts)))


class Rows(Protocol):
    """A matrix that need not be stored."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: np.ndarray | slice, /) -> np.ndarray: ...


@dataclass(frozen=True)
class FactoredCovariance(Structured):
    by_variant: Compressed
    by_sample: Compressed
    low_rank: np.ndarray  # L, variants x covariates
    basis: Rows  # Q, samples x covariates

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.low_rank), len(self.low_rank)

    def compact(self, batched: bool = False) -> "FactoredCovariance | np.ndarray":
        size = len(self.low_rank)
        cost = (_BLAS_ADVANTAGE if batched else _SPARSE_COST) * len(self.by_variant.values) + len(self.basis)
        return self if size > DENSE_LIMIT or size * size > cost else self.toarray()

    def diagonal(self) -> np.ndarray:
        sparse = np.bincount(self.by_sample.places, np.square(self.by_sample.values), len(self.low_rank))
        return sparse - np.square(self.low_rank).sum(axis=1)

    def times(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) == 1:
            out = np.empty(rows.shape)
            factored_product(*self.by_variant, self.low_rank, len(self.basis), rows[0].astype(float), out[0])
            return out.astype(rows.dtype)
        low_rank = self.low_rank.astype(rows.dtype)
        out = rows @ low_rank @ -low_rank.T
        for start in range(0, len(rows), _LANES):
            block = np.ascontiguousarray(rows[start : start + _LANES].T)
            product = np.zeros_like(block)
            _add_gram_product(*self.by_sample, block, product, np.empty_like(block[0]))
            out[start : start + _LANES] += product.T
        return out

    def squared_times(self, rows: np.ndarray) -> np.ndarray:
        low_rank = self.low_rank
        out = np.zeros(rows.shape[::-1])
        _add_sparse_squares(*self.by_variant, *self.by_sample, low_rank, rows.T.astype(float, order="C"), out)
        return (out.T + low_rank_squared_times(low_rank, rows)).astype(rows.dtype, order="C")

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """G'(I - QQ')e. Samples without an entry reach it only through Q'e, so they are drawn as one."""
        starts, index, values = self.by_sample
        carriers = np.flatnonzero(np.diff(starts))
        basis = self.basis[carriers]
        variances, axes = np.linalg.eigh(np.eye(basis.shape[1]) - basis.T @ basis)
        others = (axes * np.sqrt(np.maximum(variances, 0))).astype(np.float32)
        basis, low_rank = basis.astype(np.float32), self.low_rank.astype(np.float32)
        out = np.empty((count, len(low_rank)), np.float32)
        for start in range(0, count, _LANES):
            lanes = min(_LANES, count - start)
            noise = normal_noise(rng, len(carriers), lanes)
            fitted = basis.T @ noise + others @ normal_noise(rng, len(others), lanes)
            block = low_rank @ -fitted
            _add_transposed_product(starts, index, values, carriers, noise, block)
            out[start : start + lanes] = block.T
        return out

    def select(self, index: np.ndarray, scale: np.ndarray) -> "FactoredCovariance":
        by_variant = self.by_variant.take(index, scale)
        return replace(
            self,
            by_variant=by_variant,
            by_sample=by_variant.transposed(len(self.basis)),
            low_rank=self.low_rank[index] * scale[:, None],
        )

    def toarray(self) -> np.ndarray:
        starts, index, values = self.by_sample
        size, lengths = len(self.low_rank), np.diff(starts)
        out = self.low_rank @ -self.low_rank.T
        if lengths @ lengths * _BLAS_ADVANTAGE < len(lengths) * size * size:
            _add_gram(starts, index, values, out)
            return out
        for first in range(0, len(lengths), _BLOCK_ROWS):  # dosages can leave few entries zero
            counts = lengths[first : first + _BLOCK_ROWS]
            entries = slice(starts[first], starts[first + len(counts)])
            block = np.zeros((len(counts), size))
            block[np.repeat(np.arange(len(counts)), counts), index[entries]] = values[entries]
            out += block.T @ block
        return out


@kernel
def _transpose(
    starts: np.ndarray,
    index: np.ndarray,
    values: np.ndarray,
    out_starts: np.ndarray,
    out_index: np.ndarray,
    out_values: np.ndarray,
) -> None:
    for entry in range(len(index)):
        out_starts[index[entry]] += 1
    total = 0
    for line in range(len(out_starts)):
        total += out_starts[line]
        out_starts[line] = total
    # Filling each line from its end leaves out_starts at the beginnings.
    for line in range(len(starts) - 2, -1, -1):
        for entry in range(starts[line], starts[line + 1]):
            out_starts[index[entry]] -= 1
            place = np.uint64(out_starts[index[entry]])
            out_index[place], out_values[place] = line, values[entry]


@kernel
def _add_gram(starts: np.ndarray, index: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Add G'G to the lower triangle, then mirror it."""
    for sample in range(len(starts) - 1):
        first = np.uint64(starts[sample])
        for a in range(first, np.uint64(starts[sample + 1])):
            row, value = out[index[a]], values[a]
            for b in range(first, a + np.uint64(1)):
                row[index[b]] += value * values[b]
    for tile in range(0, len(out), 16):
        for i in range(tile, len(out)):
            for j in range(tile, min(tile + 16, i)):
                out[j, i] = out[i, j]


@kernel
def factored_product(
    starts: np.ndarray,
    samples: np.ndarray,
    values: np.ndarray,
    low_rank: np.ndarray,
    sample_count: int,
    vector: np.ndarray,
    out: np.ndarray,
) -> None:
    by_sample, fitted = np.zeros(sample_count), np.zeros(low_rank.shape[1])
    for j in range(len(vector)):
        scale = vector[j]
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            by_sample[samples[entry]] += values[entry] * scale
        for p in range(len(fitted)):
            fitted[p] += low_rank[j, p] * scale
    for j in range(len(vector)):
        total = 0.0
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            total += values[entry] * by_sample[samples[entry]]
        for p in range(len(fitted)):
            total -= low_rank[j, p] * fitted[p]
        out[j] = total


@kernel
def _add_gram_product(
    starts: np.ndarray,
    index: np.ndarray,
    values: np.ndarray,
    block: np.ndarray,
    out: np.ndarray,
    total: np.ndarray,
) -> None:
    for sample in range(len(starts) - 1):
        if starts[sample] == starts[sample + 1]:
            continue
        for lane in range(len(total)):
            total[lane] = 0
        for entry in range(starts[sample], starts[sample + 1]):
            row, value = block[index[entry]], block.dtype.type(values[entry])
            for lane in range(len(total)):
                total[lane] += value * row[lane]
        for entry in range(starts[sample], starts[sample + 1]):
            row, value = out[index[entry]], block.dtype.type(values[entry])
            for lane in range(len(total)):
                row[lane] += value * total[lane]


@kernel
def _add_transposed_product(
    starts: np.ndarray,
    index: np.ndarray,
    values: np.ndarray,
    samples: np.ndarray,
    block: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(len(samples)):
        source = block[i]
        for entry in range(starts[samples[i]], starts[samples[i] + 1]):
            row, value = out[index[entry]], np.float32(values[entry])
            for lane in range(len(source)):
                row[lane] += value * source[lane]


@kernel
def _add_sparse_squares(
    starts: np.ndarray,
    samples: np.ndarray,
    values: np.ndarray,
    sample_starts: np.ndarray,
    sample_variants: np.ndarray,
    sample_values: np.ndarray,
    low_rank: np.ndarray,
    block: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the product with (S - F)**2 - F**2, which is as sparse as S = G'G, for F = LL'."""
    size = len(low_rank)
    gram, touched = np.empty(size), np.empty(size, np.int64)
    seen_by = np.empty(size, np.int64)
    for j in range(size):
        seen_by[j] = -1
    for j in range(size):
        count = 0
        for entry in range(starts[j], starts[j + 1]):
            for other in range(sample_starts[samples[entry]], sample_starts[samples[entry] + 1]):
                i = sample_variants[other]
                if i > j:
                    break
                if seen_by[i] != j:
                    seen_by[i], gram[i], touched[count] = j, 0.0, i
                    count += 1
                gram[i] += values[entry] * sample_values[other]
        for place in range(count):
            i, fitted = touched[place], 0.0
            for p in range(low_rank.shape[1]):
                fitted += low_rank[i, p] * low_rank[j, p]
            excess = gram[i] * (gram[i] - 2 * fitted) * (0.5 if i == j else 1.0)
            for lane in range(block.shape[1]):
                out[j, lane] += excess * block[i, lane]
                out[i, lane] += excess * block[j, lane]
