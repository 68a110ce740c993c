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
from fst.null.design import Design, residuals_of
from fst.null.firth import FirthEffect, firth_effect
from fst.null.matrix import carriers_of
from fst.null.roots import Basis, DiagonalRoot, Root

_EXPLAINED = 1e-6  # a variant with less of its variance left than this is a function of the covariates


class NullModel:
    """Made by `fit_null`, for the samples that `used` marks. With R the root of the inverse variance:

    u = G' residuals, and cov = G'R'RG less its projection on the covariates. `variance_components` has
    the variances "genetic", per unit of the relationship matrix, and "residual", and `residual_variance`
    is their total. For a binary trait the first is in log odds, and the other two are 1.
    """

    def __init__(
        self,
        design: Design,
        residuals: np.ndarray,
        root: Root,
        whitener: np.ndarray,
        risks: np.ndarray | None = None,
    ) -> None:
        """`whitener` makes R times the design's columns orthonormal."""
        self.design, self.used, self.n = design, design.used, len(residuals)
        self.residuals, self.risks = residuals, risks
        self.variance_components = {"genetic": 0.0, "residual": 1.0}
        self.residual_variance = 1.0
        self.aliased = design.aliased  # covariates that were dropped
        self.case: str | None = None  # the value that marks a case
        self.separating: list[str] = []  # covariates for whose sake samples were set aside
        self._root, self._whitener = root, whitener
        self._rows = np.where(self.used, np.cumsum(self.used, dtype=np.int32) - 1, np.int32(-1))
        self._case_rows: np.ndarray | None = None

    @classmethod
    def weighted(
        cls, design: Design, residuals: np.ndarray, weights: np.ndarray, risks: np.ndarray | None = None
    ) -> "NullModel":
        """Of independent samples, whose inverse variances are `weights`."""
        root, everyone = np.sqrt(weights), np.zeros(len(design.used))
        everyone[design.used] = root
        scaled = design.columns * everyone[:, None]
        whitener = design.whitener(scaled.T @ scaled)
        return cls(design, residuals, DiagonalRoot(root, design.columns), whitener, risks)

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
        return count_alleles(carriers, self._rows, self.n)

    def case_mac(self, carriers: Carriers, counts: AlleleCounts) -> np.ndarray:
        """Copies of each minor allele among the cases."""
        if self._case_rows is None:
            self._case_rows = np.where(self.cases[self._rows], self._rows, np.int32(-1))
        among_cases = count_alleles(carriers, self._case_rows, int(np.count_nonzero(self.cases)))
        return among_cases.minor_copies(counts.flipped)

    def score_carriers(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray, *, factored: bool = False
    ) -> ScoreStats:
        """With `factored`, cov is a `FactoredCovariance` even where a matrix would be faster."""
        genotypes, u = self._minor_alleles(carriers, counts, variants)
        by_variant, by_row, sums, squares = self._root.times(genotypes, self._rows, self.n)
        low_rank = sums @ self._whitener
        if (explained := squares - np.vecdot(low_rank, low_rank) <= _EXPLAINED * squares).any():
            u[explained], low_rank[explained] = 0, 0
            by_variant.values[np.repeat(explained, np.diff(by_variant.starts))] = 0
            by_row.values[explained[by_row.places]] = 0
        basis = Basis(self._root, self._rows, self._whitener, (self.n, low_rank.shape[1]))
        cov = FactoredCovariance(by_variant, by_row, low_rank, basis)
        risks = self.risks
        laws = None if risks is None else carrier_laws(carriers, variants, counts.flipped, self._rows, risks)
        return ScoreStats(
            u, cov if factored else cov.compact(), counts.maf[variants], mac=counts.mac[variants], laws=laws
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
        starts, rows, values = self.minor_alleles(carriers, counts, variants)
        burden = np.bincount(rows, values * np.repeat(weights, np.diff(starts)), self.n)
        basis = self.design.basis()
        if np.square(residuals_of(burden, basis)).sum() <= _EXPLAINED * (burden @ burden):
            raise InputError("the burden does not vary, so it has no effect to estimate")
        return firth_effect(self.cases, basis, self.risks, burden)

    def minor_alleles(self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray) -> Compressed:
        """G, with a row for each of the model's samples. Each variant may be off by a constant."""
        starts, samples, values = self._minor_alleles(carriers, counts, variants)[0]
        return Compressed(starts, self._rows[samples].view(np.uint32), values)

    def _all_of(self, genotypes: Any) -> tuple[Carriers, AlleleCounts, np.ndarray]:
        carriers = carriers_of(genotypes, len(self.used))
        return carriers, self.count(carriers), np.arange(len(carriers.starts) - 1)

    def _minor_alleles(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray
    ) -> tuple[Compressed, np.ndarray]:
        """G by sample, and u."""
        room, u = np.diff(carriers.starts)[variants].sum(), np.empty(len(variants))
        out = Compressed(np.zeros(len(variants) + 1, np.int64), np.empty(room, np.uint32), np.empty(room))
        _gather(
            *carriers.entries, variants, counts.means, counts.flipped, self._rows, self.residuals, *out, u
        )
        return Compressed(out.starts, out.places[: out.starts[-1]], out.values[: out.starts[-1]]), u


@kernel
def _gather(
    starts: np.ndarray,
    samples: np.ndarray,
    copies: np.ndarray,
    variants: np.ndarray,
    means: np.ndarray,
    flipped: np.ndarray,
    row_of: np.ndarray,
    residuals: np.ndarray,
    out_starts: np.ndarray,
    out_samples: np.ndarray,
    out_values: np.ndarray,
    u: np.ndarray,
) -> None:
    """Missing calls are set to the mean."""
    place = 0
    for i in range(len(variants)):
        j, total = variants[i], 0.0
        # The intercept absorbs the 2 in 2 - g, so counting the other allele only changes the sign.
        sign = -1.0 if flipped[j] else 1.0
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            row = row_of[samples[entry]]
            if row >= 0:
                value = sign * (means[j] if copies[entry] < 0 else copies[entry])
                out_samples[np.uint64(place)], out_values[np.uint64(place)] = samples[entry], value
                total += value * residuals[np.uint64(row)]
                place += 1
        out_starts[i + 1], u[i] = place, total
