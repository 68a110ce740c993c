"""People in a few classes, each with a distribution of the residual, and each variant's carriers by class."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fst.carriers import CELL, Carriers, Cells
from fst.jit import kernel

_ATOMS = 16
_FEWEST = 50  # a smaller class takes everyone's shape, as does one without any variance
_SPREAD = 3.0  # in standard deviations; the atoms of a longer tail lie ever further apart


@dataclass(frozen=True)
class ResidualClasses:
    """A person's residual is a draw from the shape of their class, tilted to their own fitted mean."""

    members: np.ndarray  # each person's class, as uint8
    shapes: np.ndarray  # as in `Cells`; one for each class, or one for all
    means: np.ndarray  # each person's
    link: Callable[[np.ndarray], np.ndarray]  # from a mean to its tilt
    centres: np.ndarray  # the tilt that each class's shape has already
    variances: np.ndarray | None = None  # of each person's residual, unless the tilt decides that

    def cells(self, carriers: Carriers, variants: np.ndarray, flipped: np.ndarray, rows: np.ndarray) -> Cells:
        """`flipped` marks, among all of the carriers' variants, those whose counted allele is the major one.

        Dosages become whole carriers with the same variance. Their dose comes from high powers, so that
        many small dosages cannot hide a few true carriers.
        """
        variances, totals = self.means if self.variances is None else self.variances, np.zeros((3, 0))
        if flipped.any():
            totals = np.array(
                [
                    np.bincount(self.members, values, len(self.centres))
                    for values in (None, self.means, variances)
                ]
            )
        starts, found = _group(
            *carriers.entries,
            variants,
            flipped,
            rows,
            self.members,
            len(self.centres),
            self.means,
            variances,
            totals,
        )
        return Cells(starts, self._table(*found.T), self.shapes)

    def each_person(self) -> Cells:
        """As if everyone had a singleton."""
        ones = np.ones(len(self.members))
        return Cells(
            np.arange(len(ones) + 1),
            self._table(
                self.members, ones, ones, self.means, ones if self.variances is None else self.variances, ones
            ),
            self.shapes,
        )

    def rarer(self, factor: float) -> "ResidualClasses":
        """With `factor` times the kurtosis: a draw is made that much more seldom, and so is larger."""
        if not factor > 1:
            return self
        shapes = [
            binned(np.append(values, chances @ values), np.append(chances, factor - 1))
            for values, chances in self.shapes
        ]
        return replace(self, shapes=np.array(shapes))

    def _table(
        self,
        classes: np.ndarray,
        copies: np.ndarray,
        counts: np.ndarray,
        means: np.ndarray,
        variances: np.ndarray,
        doses: np.ndarray,
    ) -> np.ndarray:
        table = np.zeros(len(classes), CELL)
        table["shape"], table["copies"], table["count"] = classes * (len(self.shapes) > 1), copies, counts
        table["tilt"] = self.link(means) - self.centres[classes.astype(int)]
        if self.variances is None:  # two values, whose variance is that of the mean risk
            variances = means * (1 - means) * (doses != 1)
        table["sd"] = doses * np.sqrt(variances)
        return table


def observed_shapes(residuals: np.ndarray, members: np.ndarray, count: int) -> np.ndarray:
    """The own residuals of each of the first `count` classes."""
    shapes = np.zeros((count, 2, _ATOMS))
    for k in range(count):
        own = residuals[members == k]
        if len(own) < _FEWEST or np.ptp(own) < 1e-6 * residuals.std():
            own = residuals
        shapes[k] = binned(own, np.ones(len(own)))
    return shapes


def binned(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A distribution as the means and the shares of a few bins."""
    values, weights = values[weights > 0], weights[weights > 0] / weights.sum()
    centred = values - weights @ values
    places = np.arcsinh(centred / (_SPREAD * np.sqrt(weights @ centred**2)))
    bins = np.minimum(((places - places.min()) * (_ATOMS / np.ptp(places))).astype(int), _ATOMS - 1)
    shares, sums, shape = (
        np.bincount(bins, weights),
        np.bincount(bins, weights * values),
        np.zeros((2, _ATOMS)),
    )
    filled = np.flatnonzero(shares)
    shape[0] = (sums[filled] / shares[filled]).take(range(_ATOMS), mode="clip")
    shape[1, : len(filled)] = shares[filled]
    return shape


@kernel
def _group(
    starts: np.ndarray,
    samples: np.ndarray,
    copies: np.ndarray,
    variants: np.ndarray,
    flipped: np.ndarray,
    row_of: np.ndarray,
    members: np.ndarray,
    classes: int,
    means: np.ndarray,
    variances: np.ndarray,
    totals: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each cell: its class, copies and carriers, their average mean and variance, and a copy's dose."""
    out_starts, out = np.zeros(len(variants) + 1, np.int64), np.empty((2 * classes * len(variants), 6))
    sums, others, size = np.zeros((2, classes, 3)), np.empty((3, classes)), 0
    for i in range(len(variants)):
        j, cubes, fourths = variants[i], 0.0, 0.0
        for k in range(classes if flipped[j] else 0):
            others[0, k], others[1, k], others[2, k] = totals[0, k], totals[1, k], totals[2, k]
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            row = row_of[samples[entry]]
            if row >= 0 and flipped[j]:
                k = int(members[row])
                others[0, k], others[1, k] = others[0, k] - 1, others[1, k] - means[row]
                others[2, k] -= variances[row]
            if row >= 0 and copies[entry] >= 0:
                g = 2.0 - copies[entry] if flipped[j] else 1.0 * copies[entry]
                twice, k = int(g >= 1.5), int(members[row])
                sums[twice, k, 0] += g * g
                sums[twice, k, 1] += g * g * means[row]
                sums[twice, k, 2] += g * g * variances[row]
                cubes, fourths = cubes + g * g * g, fourths + g * g * g * g
        dose = fourths / max(cubes, 1e-300)
        for k in range(classes):
            if flipped[j] and others[0, k] > 0:  # everyone without an entry has two minor alleles
                for column in range(3):
                    sums[1, k, column] += 4 * others[column, k]
            dose = 1.0 if sums[1, k, 0] > 0 else dose
        for twice in range(2):
            own, total = sums[twice], 1e-300
            for k in range(classes):
                total += own[k, 0]
            # Rounding the running total keeps the classes' fractions of a carrier from being lost.
            unit, wanted, given = min((dose * (1 + twice)) ** 2, total), 0.0, 0.0
            for k in range(classes):
                wanted += own[k, 0] / unit if own[k, 0] > 0 else 0.0
                count = np.floor(wanted + 0.5) - given
                if count > 0:
                    out[size, 0], out[size, 1], out[size, 2] = k, 1 + twice, count
                    out[size, 3], out[size, 4] = own[k, 1] / own[k, 0], own[k, 2] / own[k, 0]
                    out[size, 5] = np.sqrt(unit) / (1 + twice)
                    given, size = given + count, size + 1
                own[k, 0] = own[k, 1] = own[k, 2] = 0.0
        out_starts[i + 1] = size
    return out_starts, out[:size]
