"""The sparse part of a covariance, without the entries that are too small to matter."""

import math

import numpy as np

from fst.association.factored import FactoredCovariance
from fst.jit import kernel

_SMALL = 1.5e-5  # as a correlation
_WHOLE_ROW = 32  # rows this short are cheap enough to keep as they are


def sparse_rows(
    cov: FactoredCovariance,
    call_rates: np.ndarray,
    predictors: int | None,
    first_row: int,
    exact_columns: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """L, and from `first_row` on the lower triangle of S: each row's length, then columns and values.

    Imputed calls fill all of S with the product of two frequencies. Shrinking by the call rates the loadings
    of the first `predictors` columns, from which they were imputed, moves that into L. What is left of it is
    noise, of which a sample is kept, scaled up so that sums stay right; leaving it all out would bias the
    variance of a burden.
    """
    low_rank = cov.low_rank.copy()
    low_rank[:, :predictors] *= call_rates[:, None]
    size, sd = len(low_rank), np.sqrt(np.maximum(cov.diagonal(), 0))
    loadings = np.ascontiguousarray(cov.low_rank[:, :predictors]), call_rates
    lengths, columns, values = np.zeros(size, np.int64), [np.empty(0, np.uint32)], [np.empty(0, np.float32)]
    row, room = first_row, min(size * size, 64 * size)
    while row < size:
        some_columns, some_values = np.empty(room, np.uint32), np.empty(room, np.float32)
        row, count = _fill(
            *cov.by_variant,
            *cov.by_sample,
            *loadings,
            sd,
            row,
            exact_columns,
            lengths,
            some_columns,
            some_values,
        )
        columns.append(some_columns[:count])
        values.append(some_values[:count])
    return low_rank, lengths[first_row:], np.concatenate(columns), np.concatenate(values)


@kernel
def _fill(
    starts: np.ndarray,
    samples: np.ndarray,
    copies: np.ndarray,
    sample_starts: np.ndarray,
    sample_variants: np.ndarray,
    sample_copies: np.ndarray,
    loadings: np.ndarray,
    call_rates: np.ndarray,
    sd: np.ndarray,
    first_row: int,
    exact_columns: int,
    lengths: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> tuple[int, int]:
    """Rows until the room runs out. Returns the next row, and the number of entries."""
    row, count = np.empty(len(sd)), 0
    for j in range(first_row, len(sd)):
        if count + j + 1 > len(values):
            return j, count
        for i in range(j + 1):
            whole, lost = 0.0, 1 - call_rates[i] * call_rates[j]
            for p in range(loadings.shape[1] if lost > 0 else 0):
                whole += loadings[i, p] * loadings[j, p]
            row[i] = -lost * whole
        for entry in range(starts[j], starts[j + 1]):
            for other in range(sample_starts[samples[entry]], sample_starts[samples[entry] + 1]):
                if sample_variants[other] > j:
                    break
                row[sample_variants[other]] += copies[entry] * sample_copies[other]
        state, before = np.uint64(j + 1) * np.uint64(0x9E3779B97F4A7C15), count
        for i in range(j + 1):
            value, limit = row[i], _SMALL * sd[i] * sd[j]
            if abs(value) < limit and i >= exact_columns and j >= _WHOLE_ROW:
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                chance = np.int64(state >> np.uint64(11)) * 2.0**-53
                if abs(value) <= chance * limit:
                    continue
                # A power of two, since that compresses well. The chance of keeping it makes up for the rest.
                step = 2.0 ** math.ceil(math.log2(limit))
                value = math.copysign(step, value) if abs(value) > chance * step else 0.0
            if value != 0:
                columns[count], values[count] = i, value
                count += 1
        lengths[j] = count - before
    return len(sd), count
