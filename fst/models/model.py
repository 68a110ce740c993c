"""What every null model gives, and the scores of sparse genotypes under it."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fst.association.distributions import ScoreDistributions
from fst.association.factored import Compressed, FactoredCovariance
from fst.association.stats import Effects, ScoreStats
from fst.carriers import Carriers, Cells
from fst.errors import InputError
from fst.jit import kernel
from fst.models.classes import ResidualClasses
from fst.models.counts import AlleleCounts, count_alleles
from fst.models.design import Design
from fst.models.firth import FirthEffect
from fst.models.imputation import Imputer, missingness_z, predict_missing
from fst.models.matrix import carriers_of
from fst.models.roots import Basis, Root
from fst.options.model import ModelOptions

if TYPE_CHECKING:
    from fst.models.kinship import Kinship

EXPLAINED = 1e-6  # a variant with less of its variance left than this is a function of the covariates
_FOLLOWS_TRAIT = 5.0  # |z|, which chance gives less than once in a million sets


class NullModel(ABC):
    """Made by `fit_null`, for the samples that `used` marks. With R the root of the inverse variance:

    u = G' residuals, and cov = G'R'RG less its projection on the covariates. `weights` are the residuals'
    variances, relatives aside, and `classes` their distributions, or None where those are normal.
    `variance_components` has the variances "genetic", per unit of the relationship matrix, and "residual",
    and `residual_variance` is their total. For a binary trait the first is in log odds, and the others are 1.
    """

    family: ClassVar[str]  # names the likelihood of an effect
    columns: ClassVar[tuple[str, ...]] = ()  # of `details`
    conditions_by_projection = True  # or a summary needs a fit with the variants

    def __init__(
        self,
        design: Design,
        options: ModelOptions,
        residuals: np.ndarray,
        weights: np.ndarray,
        root: Root,
        whitener: np.ndarray,
    ) -> None:
        """`weights` may be one for all. `whitener` makes R times the design's columns orthonormal."""
        self.design, self.options, self.used, self.n = design, options, design.used, len(residuals)
        self.residuals, self.weights = residuals, weights
        self.classes: ResidualClasses | None = None
        self.variance_components = {"genetic": 0.0, "residual": 1.0}
        self.residual_variance = 1.0
        self.aliased = design.aliased  # covariates that were dropped
        self.cases: np.ndarray | None = None  # which of the samples are, if the trait has any
        self.case: str | None = None  # the value that marks a case
        self.separating: list[str] = []  # covariates for whose sake samples were set aside
        self.rows = np.where(self.used, np.cumsum(self.used, dtype=np.int32) - 1, np.int32(-1))
        self._root, self._whitener = root, whitener
        self._case_rows: np.ndarray | None = None
        self._imputer: Imputer | None = None

    @abstractmethod
    def with_offset(self, offset: np.ndarray) -> "NullModel":
        """Fitted again with a polygenic prediction, on regenie's scale."""

    @abstractmethod
    def with_relatives(self, kinship: "Kinship", label: str) -> "NullModel":
        """Fitted again as a mixed model."""

    @abstractmethod
    def describe(self, related: bool) -> tuple[list[str], list[str]]:
        """Lines for the log, and warnings. `related` says whether a kinship matrix was given."""

    def describe_components(self) -> str:
        return "variance components {genetic:.5g} genetic, {residual:.5g} residual".format(
            **self.variance_components
        )

    @property
    def transform(self) -> str:
        return ""

    @property
    def person_weights(self) -> np.ndarray:
        return np.broadcast_to(self.weights, self.n)

    def score(self, genotypes: Any) -> ScoreStats:
        """Scores of the minor alleles in a samples x variants matrix, dense or sparse, NaN where missing.

        Every variant keeps its place. One that does not vary, given the covariates, has variance zero.
        """
        return self.score_carriers(*self._all_of(genotypes))

    def firth(self, genotypes: Any, weights: ArrayLike | None = None) -> FirthEffect:
        """Firth's estimate for the burden of minor alleles, with the default weights of `run_tests`."""
        return self._firth(*self._all_of(genotypes), weights)

    def details(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray, weights: np.ndarray, p: float
    ) -> dict[str, float]:
        """The family's own columns for a row of results."""
        return {}

    def count(self, carriers: Carriers) -> AlleleCounts:
        return count_alleles(carriers, self.rows, self.n)

    def count_in_cases(self, carriers: Carriers) -> AlleleCounts | None:
        if self.cases is None:
            return None
        if self._case_rows is None:
            self._case_rows = np.where(self.cases[self.rows], self.rows, np.int32(-1))
        return count_alleles(carriers, self._case_rows, int(np.count_nonzero(self.cases)))

    def missingness_follows_trait(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray
    ) -> bool:
        if not len(variants := variants[counts.called[variants] < self.n - counts.absent[variants]]):
            return False
        z = missingness_z(*carriers.entries, variants, self.rows, self.residuals, self.weights)
        return abs(z) > _FOLLOWS_TRAIT

    def score_carriers(self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray) -> ScoreStats:
        u, cov = self.factored_scores(carriers, counts, variants)
        cells = self.cells(carriers, counts, variants)
        return ScoreStats(
            u,
            cov.compact(),
            counts.maf[variants],
            mac=counts.mac[variants],
            distributions=cells and ScoreDistributions.of(cells),
            effects=self._effects(carriers, counts, variants, cov),
        )

    def factored_scores(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray
    ) -> tuple[np.ndarray, FactoredCovariance]:
        genotypes, u = self._minor_alleles(carriers, counts, variants)
        by_variant, by_row, sums, squares = self._root.times(genotypes, self.rows, self.n)
        low_rank = sums @ self._whitener
        if (explained := squares - np.vecdot(low_rank, low_rank) <= EXPLAINED * squares).any():
            u[explained], low_rank[explained] = 0, 0
            by_variant.values[np.repeat(explained, np.diff(by_variant.starts))] = 0
            by_row.values[explained[by_row.places]] = 0
        basis = Basis(self._root, self.rows, self._whitener, (self.n, low_rank.shape[1]))
        return u, FactoredCovariance(by_variant, by_row, low_rank, basis)

    def cells(self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray) -> Cells | None:
        return self.classes.cells(carriers, variants, counts.flipped, self.rows) if self.classes else None

    def minor_alleles(self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray) -> Compressed:
        """G, with a row for each of the model's samples. Each variant may be off by a constant."""
        starts, samples, values = self._minor_alleles(carriers, counts, variants)[0]
        return Compressed(starts, self.rows[samples].view(np.uint32), values)

    def _effects(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray, cov: FactoredCovariance
    ) -> Effects | None:
        """None where an effect is its score over that score's variance."""
        return None

    def _firth(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray, weights: ArrayLike | None
    ) -> FirthEffect:
        raise InputError("Firth's estimate is for binary traits")

    def _all_of(self, genotypes: Any) -> tuple[Carriers, AlleleCounts, np.ndarray]:
        carriers = carriers_of(genotypes, len(self.used))
        return carriers, self.count(carriers), np.arange(len(carriers.starts) - 1)

    def _minor_alleles(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray
    ) -> tuple[Compressed, np.ndarray]:
        """G by sample, and u."""
        room, u = np.diff(carriers.starts)[variants].sum(), np.empty(len(variants))
        out = Compressed(np.zeros(len(variants) + 1, np.int64), np.empty(room, np.uint32), np.empty(room))
        missing, uncalled = np.empty(room, bool), self.n - counts.called[variants]
        _gather(
            *carriers.entries,
            variants,
            counts.means,
            counts.flipped,
            self.rows,
            self.residuals,
            *out,
            missing,
            u,
        )
        if self.options.impute == "covariates" and uncalled.any():
            self._imputer = self._imputer or Imputer.of(self.design, self.residuals, self.weights)
            flipped = counts.flipped[variants]
            predict_missing(
                out.starts, out.places, missing, out.values, flipped, uncalled, self.n, self._imputer, u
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
    missing: np.ndarray,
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
                missing[np.uint64(place)] = copies[entry] < 0
                total += value * residuals[np.uint64(row)]
                place += 1
        out_starts[i + 1], u[i] = place, total
