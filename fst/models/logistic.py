"""The logistic null model of a case-control trait."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from fst.association.factored import FactoredCovariance
from fst.association.stats import ScoreStats, vector
from fst.association.weights import frequency_weights
from fst.carriers import BINARY_SHAPE, Carriers, Cells
from fst.errors import InputError, UnfitTrait
from fst.jit import kernel
from fst.models.classes import ResidualClasses
from fst.models.counts import AlleleCounts
from fst.models.design import Design, residuals_of, whitener_of
from fst.models.effects import Exposures, Logistic, Strata
from fst.models.firth import FirthEffect, firth_effect, firth_estimate, log_likelihood
from fst.models.imputation import called_log_odds
from fst.models.mixed import Working, estimate_tau
from fst.models.model import EXPLAINED, NullModel
from fst.models.odds import RISK_CLASSES, risk_classes
from fst.models.roots import DiagonalRoot, Root
from fst.options.model import ModelOptions

if TYPE_CHECKING:
    from fst.models.kinship import Kinship

_MOST_STEPS = 100
_FLAT = 1e-12
_CONVERGED = 1e-9  # in twice the log-likelihood that another step would gain
_LARGEST_MOVE = 2.0  # in a sample's log odds, in the mixed model
_LARGEST_LOG_ODDS = 23.0
_FIRTH_BELOW = 0.01
_PRECISE = 6.0  # standard errors; for a smaller effect a full fit differs by under a fifth of one


class Separation(Exception):
    """The likelihood rises forever along `direction`, which predicts `samples` without error."""

    def __init__(self, direction: np.ndarray) -> None:
        self.direction, self.samples = direction, np.abs(direction) > 1e-3 * np.abs(direction).max()


class LogisticModel(NullModel):
    """Effects are log odds ratios."""

    family = "logistic"
    columns = ("beta_firth", "firth_low", "firth_high")
    conditions_by_projection = False  # a strong variant changes its carriers' risks
    cases: np.ndarray
    classes: ResidualClasses

    def __init__(
        self,
        design: Design,
        options: ModelOptions,
        residuals: np.ndarray,
        risks: np.ndarray,
        root: Root,
        whitener: np.ndarray,
    ) -> None:
        super().__init__(design, options, residuals, risks * (1 - risks), root, whitener)
        self.risks, self.cases = risks, residuals > 0
        self.marginal_risks = risks  # without any random effect
        self._expected_cases = float(risks.sum())
        self._samples = np.flatnonzero(self.used).astype(np.int32)
        self.classes = ResidualClasses(
            risk_classes(risks), BINARY_SHAPE[None], risks, logit, np.zeros(RISK_CLASSES)
        )

    def with_offset(self, offset: np.ndarray) -> NullModel:
        try:
            return fit_logistic(self.cases, self.design, self.options, offset=offset)
        except Separation:
            raise UnfitTrait("the predictions separate the cases from the controls") from None

    def with_relatives(self, kinship: "Kinship", label: str) -> NullModel:
        """By penalised quasi-likelihood."""
        predictor = logit(self.risks).clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)

        def converged(tau: float) -> Working:
            """Newton's method for the fixed and random effects, from where the last tau left them."""
            nonlocal predictor
            for _ in range(_MOST_STEPS):
                risks = expit(predictor)
                weights, errors = risks * (1 - risks), self.cases - risks
                working = Working(self.design, kinship, predictor + errors / weights, weights, tau)
                step = ((errors - working.residuals) / weights).clip(-_LARGEST_MOVE, _LARGEST_MOVE)
                last, predictor = predictor, (predictor + step).clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
                if np.abs(predictor - last).max() < 1e-4:
                    return working
            raise UnfitTrait(f"the logistic mixed model of {label} does not converge")

        if not (tau := estimate_tau(lambda tau: converged(tau).slope())):
            return self
        fit = converged(tau)
        model = LogisticModel(self.design, self.options, fit.residuals, expit(predictor), *fit.root(1.0))
        model.variance_components["genetic"], model.marginal_risks = tau, self.risks
        model.cases, model.case, model.separating = self.cases, self.case, self.separating
        return model

    def describe(self, related: bool) -> tuple[list[str], list[str]]:
        cases = np.count_nonzero(self.cases)
        lines = [f"{cases:,} cases (coded {self.case}) and {self.n - cases:,} controls, logistic model"]
        separation = (
            f"cases are separated from controls by {', '.join(self.separating)}. "
            "The samples that this predicts without error tell nothing about genotypes, and are left out"
        )
        return lines + [self.describe_components()] * related, [separation] * bool(self.separating)

    def details(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray, weights: np.ndarray, p: float
    ) -> dict[str, float]:
        if not p < _FIRTH_BELOW:
            return {}
        firth = self._firth(carriers, counts, variants, weights)
        return dict(zip(self.columns, (firth.beta, firth.low, firth.high), strict=True))

    def burden(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Each sample's, up to a constant."""
        starts, rows, values = self.minor_alleles(carriers, counts, variants)
        return np.bincount(rows, values * np.repeat(weights, np.diff(starts)), self.n)

    @cached_property
    def information(self) -> float:
        """On the intercept, without any random effect."""
        return float(self.marginal_risks @ (1 - self.marginal_risks))

    def cells(self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray) -> Cells:
        """Where cases lack more than their share of calls, the called samples' risks are lower."""
        cells = self.classes.cells(carriers, variants, counts.flipped, self.rows)
        if self.options.impute == "covariates" and (counts.called[variants] < self.n).any():
            shifts = called_log_odds(
                *carriers.entries, variants, self.rows, self.residuals, self.risks, self._expected_cases
            )
            cells.table["tilt"] += shifts.repeat(np.diff(cells.starts))
        return cells

    def predicted_burden(self, loadings: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """From the covariates of some samples, and the burden's loadings on them."""
        return self.design.columns[self._samples[rows]] @ (self._whitener @ loadings)

    def _firth(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray, weights: ArrayLike | None
    ) -> FirthEffect:
        weights = (
            frequency_weights(counts.maf[variants])
            if weights is None
            else vector("weights", weights, len(variants))
        )
        burden = self.burden(carriers, counts, variants, weights)
        basis = self.design.basis()
        if np.square(residuals_of(burden, basis)).sum() <= EXPLAINED * (burden @ burden):
            raise InputError("the burden does not vary, so it has no effect to estimate")
        return firth_effect(self.cases, basis, self.risks, burden)

    def _effects(
        self, carriers: Carriers, counts: AlleleCounts, variants: np.ndarray, cov: FactoredCovariance
    ) -> "_OddsRatios":
        return _OddsRatios(self, carriers, counts, variants, cov.low_rank)


@dataclass(frozen=True)
class _OddsRatios:
    """The `Effects` of some variants. A burden is added up person by person, so LD needs no approximation."""

    model: LogisticModel
    carriers: Carriers
    counts: AlleleCounts
    variants: np.ndarray
    low_rank: np.ndarray

    def take(self, index: np.ndarray) -> "_OddsRatios":
        return replace(self, variants=self.variants[index], low_rank=self.low_rank[index])

    def of_burden(self, weights: np.ndarray, u: float, variance: float) -> tuple[float, float]:
        model, counts, loadings = self.model, self.counts, weights @ self.low_rank
        rows, burdens = _burdens(
            *self.carriers.entries, self.variants, weights, counts.flipped, counts.means, model.rows, model.n
        )
        risks, classes, explained, widening = (
            model.risks[rows],
            model.classes.members[rows],
            loadings @ loadings,
            1.0,
        )
        if model.marginal_risks is not model.risks:  # random effects take up part of a strong effect
            u += burdens @ (risks - model.marginal_risks[rows])
            classes = risk_classes(risks := model.marginal_risks[rows])
            widening = np.square(burdens) @ (risks * (1 - risks)) / (variance + explained)
        predicted = model.predicted_burden(loadings, rows)
        people = Exposures(np.array([0, len(rows)]), burdens, np.ones(len(rows)), risks, classes, predicted)
        scores, variances, taken, most = np.array(
            [[u], [variance * widening], [explained * widening], [model.information]]
        )
        beta, se = (
            Logistic(Strata(scores, variances, taken, most, lambda: people))
            .estimates(np.arange(2))[:, 0]
            .tolist()
        )
        if abs(beta) > _PRECISE * se:  # so strong an effect has moved the covariates' own
            burden = model.burden(self.carriers, counts, self.variants, weights)
            beta, wald = firth_estimate(model.cases, model.design.basis(), model.marginal_risks, burden)
            se = max(se, wald)
        return beta, se * max(widening, 1) ** 0.5

    def of_variants(self, stats: ScoreStats) -> np.ndarray:
        assert stats.distributions
        exposures, size = Exposures.of_variants(stats.distributions), len(stats.u)
        explained, variances = np.vecdot(self.low_rank, self.low_rank), stats.covariance.diagonal().copy()
        strata = Strata(stats.u, variances, explained, np.full(size, np.inf), lambda: exposures)
        return Logistic(strata).estimates(np.arange(size + 1))


def fit_logistic(
    cases: np.ndarray,
    design: Design,
    options: ModelOptions,
    label: str = "the trait",
    offset: np.ndarray | float = 0.0,
) -> LogisticModel:
    """By Newton's method. `cases` and `offset` cover the design's samples."""
    basis, predictor = design.basis(), np.full(len(cases), logit(cases.mean()) - np.mean(offset)) + offset
    fit = log_likelihood(cases, predictor)
    for _ in range(_MOST_STEPS):
        risks = expit(predictor)
        gradient, scaled = (cases - risks) @ basis, basis * np.sqrt(risks * (1 - risks))[:, None]
        curvatures, axes = np.linalg.eigh(scaled.T @ scaled)
        if curvatures[0] < _FLAT * curvatures[-1]:  # the samples that bear on one axis are all certain
            raise Separation(basis @ axes[:, 0])
        coefficients = axes @ (gradient @ axes / curvatures)
        step = basis @ coefficients
        if gradient @ coefficients < _CONVERGED:
            if np.abs(step).max() > 0.1:  # nothing is left to gain, yet the steps do not shrink
                raise Separation(step)
            risks = np.clip(expit(predictor + step), 1e-14, 1 - 1e-14)
            root = DiagonalRoot(np.sqrt(risks * (1 - risks)), design.columns)
            whitener = design.mixing @ whitener_of(basis, risks * (1 - risks))
            return LogisticModel(design, options, cases - risks, risks, root, whitener)
        while (moved := log_likelihood(cases, predictor + step)) < fit - 1e-7:
            step /= 2
        predictor, fit = predictor + step, moved
    raise UnfitTrait(f"the logistic model of {label} does not converge")


@kernel
def _burdens(
    starts: np.ndarray,
    samples: np.ndarray,
    copies: np.ndarray,
    variants: np.ndarray,
    weights: np.ndarray,
    flipped: np.ndarray,
    means: np.ndarray,
    row_of: np.ndarray,
    people: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose burden is not that of someone without an entry, and by how much.

    A missing call counts as no copy, unless the entries count the major allele.
    """
    sums, room = np.zeros(people), 0
    for j in variants:
        room += starts[j + 1] - starts[j]
    rows, size = np.empty(room, np.int64), 0
    for i, j in enumerate(variants):
        weight, unknown = (-weights[i], means[j]) if flipped[j] else (weights[i], 0.0)
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            value = weight * (unknown if copies[entry] < 0 else copies[entry])
            row = row_of[samples[entry]]
            if value != 0 and row >= 0:
                rows[size] = row
                size += sums[row] == 0
                sums[row] += value
    burdens = np.empty(size)
    for k in range(size):  # a sum that passed through zero is listed twice, and counts once
        burdens[k], sums[rows[k]] = sums[rows[k]], 0.0
    return rows[:size], burdens
