"""The null distributions of scores that are not normal, and the p-values that follow from them."""

import math
from typing import NamedTuple

import numpy as np

from fst.carriers import Cells, take_runs
from fst.jit import kernel
from fst.tails import lattice, saddlepoint
from fst.tails.lattice import SMALLEST_ATOM
from fst.tails.normal import log_two_sided

OUTLYING = 2.0  # within this |z|, the normal approximation stands
_FEWEST_POINTS, _MOST_POINTS = 256, 4096
_MOST_TILT = 32.0


class ScoreDistributions(NamedTuple):
    """Each variant's score as a sum over its carriers, who are grouped in cells.

    Variant j has the cells from starts[j] to starts[j + 1]. Each of a cell's carriers adds its step times
    an independent draw from its values.
    """

    starts: np.ndarray
    counts: np.ndarray  # of carriers
    steps: np.ndarray
    values: np.ndarray  # cells x atoms, rising, with mean zero; a short row repeats its last value
    chances: np.ndarray  # zero for those repeats

    @classmethod
    def of(cls, cells: Cells) -> "ScoreDistributions":
        table = cells.table
        columns = (np.ascontiguousarray(table[name], float) for name in ("copies", "tilt", "sd"))
        tilted = _tilted(cells.shapes, table["shape"].astype(np.int64), *columns)
        return cls(cells.starts, table["count"].astype(float), *tilted)

    @property
    def owners(self) -> np.ndarray:
        """Each cell's variant."""
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))

    def carriers(self) -> np.ndarray:
        return np.bincount(self.owners, self.counts, len(self.starts) - 1)

    def cumulants(self) -> np.ndarray:
        """Rows for the second, third and fourth of each variant."""
        return lattice.cumulants(*self)

    def shape(self) -> tuple[np.ndarray, np.ndarray]:
        """Each variant's skewness and excess kurtosis."""
        second, third, fourth = self.cumulants()
        return third / second**1.5, fourth / second**2

    def take(self, index: np.ndarray) -> "ScoreDistributions":
        starts, cells = take_runs(self.starts, index)
        return ScoreDistributions(starts, *(column[cells] for column in self[1:]))

    def summed(self, targets: np.ndarray, signs: np.ndarray, size: int) -> "ScoreDistributions":
        """Of `size` sums, to which each variant adds its score times its sign."""
        owners = self.owners
        order = np.lexsort((self.steps, targets[owners]))
        return ScoreDistributions(
            targets[owners][order].searchsorted(np.arange(size + 1)),
            self.counts[order],
            (self.steps * signs[owners])[order],
            self.values[order],
            self.chances[order],
        )

    def thinned(self, shares: np.ndarray | float) -> "ScoreDistributions":
        """With about this share of each cell's carriers, and at least one for each variant."""
        owners, counts = self.owners, self.counts * shares
        counts *= 1 / np.minimum(np.bincount(owners, counts), 1)[owners]
        totals = np.concatenate([[0], np.cumsum(counts)])
        before = totals[self.starts[owners]] - 1e-3  # halves must not be rounded by the sums' errors
        counts = np.round(totals[1:] - before) - np.round(totals[:-1] - before)
        kept = np.flatnonzero(counts)
        return ScoreDistributions(
            kept.searchsorted(self.starts), counts[kept], *(column[kept] for column in self[2:])
        )

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Independent z of each variant: variants x draws, as float32."""
        return lattice.quantiles(rng.random((len(self.starts) - 1, count), np.float32), *self)

    def variant_log_p(self, z: np.ndarray) -> np.ndarray:
        log_p, outlying = log_two_sided(z), np.flatnonzero(np.abs(z) > OUTLYING)
        if self.values.shape[1] == 2:  # the lattice is exact
            p = lattice.mid_p_values(z[outlying], *self.take(outlying))
            log_p[outlying] = np.log(np.maximum(p, SMALLEST_ATOM))
            outlying = outlying[p < 1e20 * SMALLEST_ATOM]  # the saddlepoint works in logs, so goes deeper
        if len(outlying):
            own = self.take(outlying)
            log_p[outlying] = saddlepoint.variant_log_p_values(z[outlying], np.sqrt(own.cumulants()[0]), *own)
        return log_p

    def burden_log_p(self, x: np.ndarray, weights: np.ndarray, images: np.ndarray) -> np.ndarray:
        """For x = weights @ z, where each row gives variance one, and images = weights @ correlation."""
        log_p, outlying = log_two_sided(x), np.abs(x) > OUTLYING
        if outlying.any():
            log_p[outlying] = saddlepoint.burden_log_p_values(
                x[outlying], weights[outlying], images[outlying], np.sqrt(self.cumulants()[0]), *self
            )
        return log_p

    def dispersion_log_p(self, q: np.ndarray, weights: np.ndarray, log_floor: float) -> np.ndarray:
        """As if the variants were independent. Results below `log_floor` are too small."""
        floor = max(1e-5 * np.exp(log_floor), SMALLEST_ATOM)
        points = min(max(_FEWEST_POINTS, 2 * weights.shape[1]), _MOST_POINTS)
        with np.errstate(divide="ignore"):
            return np.log(lattice.dispersion_p_values(q, weights, *self, floor, points))


@kernel
def _tilted(
    shapes: np.ndarray, classes: np.ndarray, copies: np.ndarray, tilts: np.ndarray, sd: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells' steps, values and chances."""
    atoms = shapes.shape[2]
    steps, values, chances = copies.copy(), np.empty((len(sd), atoms)), np.empty((len(sd), atoms))
    for c in range(len(sd)):
        shape, total, mean, variance = shapes[classes[c]], 0.0, 0.0, 0.0
        for k in range(atoms):
            chances[c, k] = shape[1, k] * math.exp(min(max(tilts[c] * shape[0, k], -_MOST_TILT), _MOST_TILT))
            total, mean = total + chances[c, k], mean + chances[c, k] * shape[0, k]
        for k in range(atoms):
            values[c, k], chances[c, k] = shape[0, k] - mean / total, chances[c, k] / total
            variance += chances[c, k] * values[c, k] ** 2
        if sd[c] > 0:
            steps[c] *= sd[c] / math.sqrt(variance)
    return steps, values, chances
