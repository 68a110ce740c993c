"""A fitted null model, and the scores of sparse genotypes under it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fst.association.factored import Compressed, FactoredCovariance
from fst.association.stats import ScoreStats, vector
from fst.association.weights import frequency_weights
from fst.carriers import Carriers
from fst.errors import InputError
from fst.jit import kernel
from fst.null.carrier_laws import carrier_laws
from fst.null.counts import AlleleCounts, count_alleles
from fst.null.design import Design
from fst.null.firth import FirthEffect, firth_effect
from fst.null.matrix import carriers_of

_EXPLAINED = 1e-9  # a variant with less of its variance left than this is a function of the covariates


class NullModel:
    """Made by `fit_null`, for the samples that `used` marks. With W = diag(weights):

    u = G' residuals, and cov = G'WG less its projection on the covariates.
    """

    def __init__(
        self,
        used: np.ndarray,
        design: Design,
        residuals: np.ndarray,
        weights: np.ndarray,
        risks: np.ndarray | None = None,
    ) -> None:
        self.used, self.n, self.residuals, self.weights, self.risks = (
            used,
            len(residuals),
            residuals,
            weights,
            risks,
        )
        self.aliased = design.aliased  # covariates that were dropped
        self.case: str | None = None  # the value that marks a case
        self.separating: list[str] = []  # covariates for whose sake samples were set aside
        self._design = design
        self._prepared: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    @property
    def family(self) -> str:
        return "linear" if self.risks is None else "logistic"

    @property
    def cases(self) -> np.ndarray:
        """Of a logistic model: which of its samples are cases."""
        return self.residuals > 0

    def score(self, genotypes: Any) -> ScoreStats:
        """Scores of the minor alleles in a samples x variants matrix, dense or sparse, NaN where missing.

        Every variant keeps its place. One that does not vary, given the covariates, has variance zero.
        """
        return self.score_carriers(*self._all_of(genotypes))

    def firth(self, genotypes: Any, weights: ArrayLike | None = None) -> FirthEffect:
        """Firth's estimate for the burden of minor alleles, with the default weights of `run_tests`."""
        return self.firth_carriers(*self._all_of(genotypes), weights)

    def count(self, carriers: Carriers) -> AlleleCounts:
        return count_alleles(carriers, self._arrays()[0], self.n)

    def case_mac(self, carriers: Carriers, counts: AlleleCounts) -> np.ndarray:
        """Copies of each minor allele among the cases."""
        among_cases = count_alleles(carriers, self._arrays()[1], int(np.count_nonzero(self.cases)))
        return among_cases.minor_copies(counts.flipped)

    def score_carriers(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray, *, factored: bool = False
    ) -> ScoreStats:
        """With `factored`, cov is a `FactoredCovariance` even where a matrix would be faster."""
        genotypes, sums = self.project(carriers, counts, variants)
        rows, _, columns = self._arrays()
        cov = FactoredCovariance.of(genotypes, np.ascontiguousarray(sums[:, :-2]), columns[:, :-2])
        laws = (
            None if self.risks is None else carrier_laws(carriers, variants, counts.flipped, rows, self.risks)
        )
        return ScoreStats(
            sums[:, -2],
            cov if factored else cov.compact(),
            counts.maf[variants],
            mac=counts.mac[variants],
            laws=laws,
        )

    def firth_carriers(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray, weights: ArrayLike | None = None
    ) -> FirthEffect:
        if self.risks is None:
            raise InputError("Firth's estimate is for binary traits")
        weights = (
            frequency_weights(counts.maf[variants])
            if weights is None
            else vector("weights", weights, len(variants))
        )
        starts, rows, values = self.project(carriers, counts, variants)[0]
        burden = np.bincount(rows, values * np.repeat(weights, np.diff(starts)), self.n) / np.sqrt(
            self.weights
        )
        if not burden.any():
            raise InputError("the burden does not vary, so it has no effect to estimate")
        return firth_effect(self.cases, self._design.basis, self.risks, burden)

    def _all_of(self, genotypes: Any) -> tuple[Carriers, AlleleCounts, np.ndarray]:
        carriers = carriers_of(genotypes, len(self.used))
        return carriers, self.count(carriers), np.arange(len(carriers.starts) - 1)

    def project(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray
    ) -> tuple[Compressed, np.ndarray]:
        """The root of W times G, and its products with the columns."""
        row_of, _, columns = self._arrays()
        room = np.diff(carriers.starts)[variants].sum()
        starts, rows, values = (
            np.zeros(len(variants) + 1, np.int64),
            np.empty(room, np.uint32),
            np.empty(room),
        )
        sums = np.zeros((len(variants), columns.shape[1]))
        _project(
            *carriers.entries,
            variants,
            counts.means,
            counts.flipped,
            row_of,
            columns,
            starts,
            rows,
            values,
            sums,
        )
        return Compressed(starts, rows[: starts[-1]], values[: starts[-1]]), sums

    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each sample's row or -1; the same for cases only; and the columns that carriers are summed over.

        Those are an orthonormal basis of the weighted covariates, the Pearson residuals and the root of
        the weights: side by side, so that one cache miss fetches them. A simulation scores few of the
        models that it fits, so they are made on first use.
        """
        if self._prepared is None:
            basis, root = self._design.basis, np.sqrt(self.weights)
            rows = np.where(self.used, np.cumsum(self.used) - 1, -1).astype(np.int32)
            case_rows = rows
            if self.risks is not None:
                basis = basis * root[:, None]
                basis = basis @ np.linalg.inv(np.linalg.cholesky(basis.T @ basis)).T
                case_rows = np.where(self.cases[rows], rows, np.int32(-1))
            self._prepared = rows, case_rows, np.column_stack([basis, self.residuals / root, root])
        return self._prepared


@kernel
def _project(
    starts: np.ndarray,
    samples: np.ndarray,
    copies: np.ndarray,
    variants: np.ndarray,
    means: np.ndarray,
    flipped: np.ndarray,
    row_of: np.ndarray,
    columns: np.ndarray,
    out_starts: np.ndarray,
    out_rows: np.ndarray,
    out_values: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Missing calls are set to the mean, and a variant that the covariates explain is set to zero."""
    place = 0
    for i in range(len(variants)):
        j, total, square = variants[i], sums[i], 0.0
        # The intercept absorbs the 2 in 2 - g, so counting the other allele only changes the sign.
        sign = -1.0 if flipped[j] else 1.0
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            if row_of[samples[entry]] >= 0:
                value = sign * (means[j] if copies[entry] < 0 else copies[entry])
                out_rows[np.uint64(place)], out_values[np.uint64(place)] = row_of[samples[entry]], value
                place += 1
        for entry in range(np.uint64(out_starts[i]), np.uint64(place)):
            row = columns[out_rows[entry]]
            out_values[entry] = value = out_values[entry] * row[len(row) - 1]
            square += value * value
            for p in range(len(total)):
                total[p] += value * row[p]
        explained = 0.0
        for p in range(len(total) - 2):
            explained += total[p] * total[p]
        if square - explained <= _EXPLAINED * square:
            place = out_starts[i]
            for p in range(len(total)):
                total[p] = 0.0
        out_starts[i + 1] = place
