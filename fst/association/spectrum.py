"""The null laws of dispersion statistics, from the eigenvalues of A = W cov W.

Lanczos finds the leading eigenvalues (the head). The rest are stood in for by a few values with
fractional multiplicities, which keep the trace of A and of its square. Here `cov` is a correlation
matrix and each row of `weights` has length one, so that A has trace one.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from fst.association.covariance import DENSE_LIMIT, Covariance, nonnegative
from fst.association.lanczos import Krylov, lanczos
from fst.jit import kernel
from fst.tails.contour import COARSE, MEDIUM, log_tails, quantiles, saddlepoints

_DIRECT_LIMIT = 40  # up to here a full decomposition is the quickest
_FEWEST_STEPS, _MOST_STEPS = 24, 200
_PROBES, _PROBE_STEPS = 128, 16
_FLAT = 0.1  # share of the squared eigenvalues that the head leaves; more steps then gain little
_BEYOND_PROBES = 1.0  # past this error bound, a slow decomposition is worth more than probes


@dataclass(frozen=True)
class Spectra:
    """In row k, the law of the sum over j of (weights[k, j] * z[j])**2."""

    values: np.ndarray  # the head, and then the stand-ins
    dof: np.ndarray
    leading: np.ndarray  # the leading eigenvector of each A
    start_loadings: np.ndarray  # the Lanczos start vector's coordinates on the head
    unresolved: np.ndarray  # the sum of the squared eigenvalues that have stand-ins

    def log_tails(self, q: np.ndarray, step: float = COARSE) -> np.ndarray:
        points = np.array(q, dtype=float).reshape(len(self.values), -1)
        return log_tails(points, self.values, self.dof, step).reshape(q.shape)

    def quantiles(self, log_p: float) -> np.ndarray:
        return quantiles(log_p, self.values, self.dof, COARSE)

    def saddlepoints(self, q: np.ndarray) -> np.ndarray:
        return saddlepoints(q, self.values, self.dof)[0]

    def cumulants(self, tilts: np.ndarray) -> np.ndarray:
        """log E exp(tilt * statistic), with one tilt per row, or any number for a single row."""
        return -0.5 * (self.dof * np.log1p(-2 * tilts[:, None] * self.values)).sum(axis=1)

    def with_rows(self, rows: np.ndarray, other: "Spectra") -> "Spectra":
        """These laws, with the given rows replaced. The result has no common head."""
        width = max(self.values.shape[1], other.values.shape[1])
        (values, dof), leading = np.zeros((2, len(self.dof), width)), self.leading.copy()
        for target, ours, theirs in ((values, self.values, other.values), (dof, self.dof, other.dof)):
            target[:, : ours.shape[1]] = ours
            target[rows] = 0
            target[rows, : theirs.shape[1]] = theirs
        leading[rows] = other.leading
        return Spectra(values, dof, leading, self.start_loadings[:, :0], self.unresolved)

    def skewness_bounds(self, q: np.ndarray) -> np.ndarray:
        """The most that the unresolved third cumulant adds to log P(statistic > q), for q above the mean.

        Cruder than `error_bounds`, but it also holds while the head has not converged.
        """
        tilts = self.saddlepoints(q)
        largest = np.minimum(np.sqrt(self.unresolved), self.values.max(axis=1))
        return 4 / 3 * (tilts / (1 - 2 * tilts * largest)) ** 3 * self.unresolved * largest

    def error_bounds(self, q: np.ndarray) -> np.ndarray:
        """How far log P(statistic > q) would move if the rest were as skewed as its two moments allow."""
        steps = self.start_loadings.shape[1]
        rest_mean = (self.values * self.dof)[:, steps:].sum(axis=1)
        largest = np.clip(np.sqrt(self.unresolved), 1e-12, self.values.max(axis=1))
        count = np.minimum(self.unresolved / largest**2, rest_mean / largest)
        small = largest * 1e-4
        values = np.column_stack([self.values[:, :steps], largest, small])
        dof = np.column_stack([self.dof[:, :steps], count, (rest_mean - count * largest) / small])
        skewed = replace(self, values=values, dof=dof)
        return np.abs(skewed.log_tails(q, MEDIUM) - self.log_tails(q, MEDIUM))

    def with_third_trace(self, trace: float) -> "Spectra":
        """For a single row. Each stand-in is split in two, which leaves the first two traces as they are."""
        steps, cubes = self.start_loadings.shape[1], self.dof[0] * self.values[0] ** 3
        rest = steps + np.flatnonzero(self.dof[0, steps:])
        values, shares = self.values[0, rest], self.values[0, rest] * self.dof[0, rest]
        room = np.minimum(values, self.values.max() - values)  # none may pass zero or the largest
        spread = math.sqrt(min(max(trace - cubes.sum(), 0) / (shares @ room**2 or 1), 0.9)) * room
        halves = np.concatenate([values - spread, values + spread])
        return replace(
            self,
            values=np.append(self.values[0, :steps], halves)[None],
            dof=np.append(self.dof[0, :steps], np.tile(shares / 2, 2) / halves)[None],
        )

    def trace_error(self, q: float, traces: tuple[float, float]) -> float:
        """How far a single row's log P(statistic > q) is off, going by the true traces of A**3 and A**4."""
        tilted = 2 * abs(self.saddlepoints(np.array([q]))[0])
        third, fourth = (
            abs(trace - self.dof[0] @ self.values[0] ** power) * tilted**power / (2 * power)
            for power, trace in enumerate(traces, 3)
        )
        return third + fourth / max(1 - tilted * self.values.max(), 1e-9) ** 2


def approximate_spectra(
    cov: Covariance, weights: np.ndarray, starts: np.ndarray, steps: int, bins: int
) -> Spectra:
    return _with_local_rest(cov, weights, lanczos(cov, weights, starts, steps + 1), bins)


def exact_spectrum(
    cov: Covariance, weights: np.ndarray, log_p: float, q: float, tolerance: float = 1e-3
) -> Spectra:
    """One row's spectrum, good to `tolerance` in log p at `q` and at the depth `log_p`.

    The start vector is constant, so that the head carries the whole of the burden statistic.
    """
    size = len(weights)
    if size <= _DIRECT_LIMIT:
        values, vectors = np.linalg.eigh(_weighted(cov, weights))
        values, vectors = nonnegative(values[None, ::-1]), vectors[:, ::-1]
        loadings = vectors.sum(axis=0)[None] / math.sqrt(size)
        return Spectra(values, np.ones((1, size)), vectors[None, :, 0], loadings, np.zeros(1))

    rows, steps = weights[None], min(max(_FEWEST_STEPS, math.isqrt(3 * size)), _MOST_STEPS // 2)
    squares, traces = rows**2 * cov.squared_times(rows**2), None
    while True:
        krylov = lanczos(cov, rows, np.ones_like(rows), steps + 1)
        spectrum = _with_local_rest(cov, rows, krylov, 64, squares)
        points = np.column_stack([[q], spectrum.quantiles(min(log_p, -3.0))])
        if (error := spectrum.error_bounds(points).max()) < tolerance:
            return spectrum
        if size <= DENSE_LIMIT and spectrum.unresolved[0] > _FLAT * squares.sum():
            traces = traces or _higher_traces(cov, weights)
            matched = spectrum.with_third_trace(traces[0])
            if matched.trace_error(points.max(), traces) < tolerance / 3:
                return matched
        steps *= 2
        if steps > min(_MOST_STEPS, size / 3) or krylov.beta[0, -1] == 0:
            break
    if size <= DENSE_LIMIT * (2 if error > _BEYOND_PROBES else 1):
        return _with_exact_rest(cov, weights, spectrum, max(round(2 / tolerance), 64))
    return _with_probed_rest(cov, rows, krylov, spectrum)


def _weighted(cov: Covariance, weights: np.ndarray) -> np.ndarray:
    matrix = cov.toarray() * weights
    matrix *= weights[:, None]
    return matrix


def _higher_traces(cov: Covariance, weights: np.ndarray) -> tuple[float, float]:
    """Those of the third and fourth powers of A, at a tenth of the cost of its eigenvalues."""
    scale = len(weights)  # keeps the small entries' products away from float32's slow denormals
    single = (weights * math.sqrt(scale)).astype(np.float32)
    matrix = np.multiply(cov.toarray(), single, dtype=np.float32)
    matrix *= single[:, None]
    square = matrix @ matrix.T
    third, fourth = (np.vecdot(square, other).sum(dtype=float) for other in (matrix, square))
    return third / scale**3, fourth / scale**4


def _with_local_rest(
    cov: Covariance, weights: np.ndarray, krylov: Krylov, bins: int, squares: np.ndarray | None = None
) -> Spectra:
    """Each variant stands in for its share of the rest, by its entries in the diagonals of A and A @ A."""
    steps = krylov.alpha.shape[1] - 1
    variances = weights**2
    if squares is None:
        squares = variances * cov.squared_times(variances)
    head, vectors = krylov.ritz(steps)
    head, vectors = nonnegative(head[:, ::-1]), vectors[:, :, ::-1]
    first, second = np.empty(weights.shape), np.empty(weights.shape)
    _rest_diagonals(krylov.basis, krylov.alpha, krylov.beta, variances, squares, first, second)
    unresolved = np.maximum(squares.sum(axis=1, dtype=float) - (head**2).sum(axis=1), 0)
    values, dof = _append_rest(head, first, second, unresolved, bins)
    return Spectra(values, dof, krylov.combine(vectors[:, :, 0]), vectors[:, 0], unresolved)


def _with_exact_rest(cov: Covariance, weights: np.ndarray, rough: Spectra, bins: int) -> Spectra:
    """Flat spectra defeat Lanczos. Each value of the head moves to the nearest true eigenvalue."""
    values = nonnegative(np.linalg.eigvalsh(_weighted(cov, weights)))
    loadings = rough.start_loadings[0]
    head, free = rough.values[0, : len(loadings)].copy(), np.ones(len(values), bool)
    for i in np.argsort(-head * loadings**2):
        if head[i] > 0:
            nearest = np.argmin(np.where(free, np.abs(values - head[i]), np.inf))
            head[i], free[nearest] = values[nearest], False
    rest = values[None, free]
    values, dof = _append_rest(head[None], rest, rest**2, (rest**2).sum(axis=1), bins)
    kept = (dof[0] > 0) | (np.arange(dof.shape[1]) < len(head))
    return Spectra(
        values[:, kept].copy(), dof[:, kept].copy(), rough.leading, rough.start_loadings, np.zeros(1)
    )


def _with_probed_rest(cov: Covariance, rows: np.ndarray, krylov: Krylov, rough: Spectra) -> Spectra:
    """Too large to decompose: Lanczos runs from random signs sample the density of the rest."""
    steps = rough.start_loadings.shape[1]
    found = krylov.basis[0, :steps].astype(np.float32)
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (_PROBES, rows.shape[1]))
    signs -= signs @ found.T @ found
    nodes, vectors = lanczos(cov, rows.astype(np.float32), signs, _PROBE_STEPS, found).ritz(_PROBE_STEPS)
    nodes = np.maximum(nodes, 0).reshape(1, -1)
    first = (np.square(signs).sum(axis=1)[:, None] * vectors[:, 0] ** 2).reshape(1, -1) * nodes
    values, dof = _append_rest(rough.values[:, :steps].copy(), first, first * nodes, rough.unresolved, 64)
    return Spectra(values, dof, rough.leading, rough.start_loadings, rough.unresolved)


@kernel
def _rest_diagonals(
    basis: np.ndarray,
    alpha: np.ndarray,
    beta: np.ndarray,
    variances: np.ndarray,
    squares: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
) -> None:
    """The diagonals of R and R @ R, where R is A with all but the last step's vectors projected out."""
    steps, size = alpha.shape[1] - 1, variances.shape[1]
    for run in range(len(alpha)):
        once, twice = first[run], second[run]
        for j in range(size):
            once[j], twice[j] = variances[run, j], squares[run, j]
        for i in range(steps):
            before, here, after = basis[run, max(i - 1, 0)], basis[run, i], basis[run, i + 1]
            back, diagonal, forth = beta[run, i - 1] if i else 0.0, alpha[run, i], beta[run, i]
            for j in range(size):
                once[j] -= here[j] * (diagonal * here[j] + 2 * forth * after[j])
                image = back * before[j] + diagonal * here[j] + forth * after[j]
                twice[j] -= image * image
        last, joined, beyond = basis[run, steps - 1], basis[run, steps], basis[run, steps + 1]
        for j in range(size):
            link = beta[run, steps - 1] * last[j]
            twice[j] -= link * (link + 2 * (alpha[run, steps] * joined[j] + beta[run, steps] * beyond[j]))
            if once[j] <= 1e-3 * variances[run, j] + 1e-9 or twice[j] <= 0:  # only rounding is left
                once[j] = twice[j] = 0.0


@kernel
def _append_rest(
    head: np.ndarray, first: np.ndarray, second: np.ndarray, unresolved: np.ndarray, bins: int
) -> tuple[np.ndarray, np.ndarray]:
    """Values and multiplicities: the head, then the rest pooled into bins.

    A piece with moments (first, second) is the value second / first, repeated first**2 / second times.
    The pieces are scaled to the trace that the head leaves, and to `unresolved`.
    """
    runs, steps = head.shape
    values, dof = np.zeros((runs, steps + bins)), np.zeros((runs, steps + bins))
    for run in range(runs):
        trace, top = 1.0, 0.0
        for i in range(steps):
            values[run, i], dof[run, i] = head[run, i], 1.0 if head[run, i] > 0 else 0.0
            trace -= head[run, i]
        pooled_first, pooled_second = dof[run, steps:], values[run, steps:]
        ceiling, total_first, total_second = math.sqrt(unresolved[run]), 0.0, 0.0
        for j in range(first.shape[1]):
            if first[run, j] > 0:
                top = max(top, min(second[run, j] / first[run, j], ceiling))
        if trace < 1e-9 or top == 0:
            continue
        for j in range(first.shape[1]):
            if first[run, j] > 0:
                value = min(second[run, j] / first[run, j], top)
                place = min(int(math.sqrt(value / top) * bins), bins - 1)
                pooled_first[place] += first[run, j]
                pooled_second[place] += first[run, j] * value
                total_first += first[run, j]
                total_second += first[run, j] * value
        stretch = unresolved[run] / trace / (total_second / total_first)
        for place in range(bins):
            if pooled_second[place] > 0:
                value = min(stretch * pooled_second[place] / pooled_first[place], max(top, head[run, 0]))
                pooled_second[place] = value
                pooled_first[place] *= trace / total_first / value
            else:
                pooled_first[place] = 0.0
    return values, dof
