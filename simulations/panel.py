"""A sample of a population, in one study or several, and the null models of traits drawn in it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fst.association.set_tests import SetTests
from fst.carriers import Carriers
from fst.errors import InputError, UnfitTrait
from fst.null.counts import AlleleCounts
from fst.null.design import Design, design_of
from fst.null.fit import fit_null
from fst.null.kinship import Kinship
from fst.null.linear import fit_linear
from fst.null.logistic import Separation, fit_logistic
from fst.null.mixed import fit_mixed, model_at
from fst.null.model import NullModel
from fst.options.cohort import CohortOptions
from fst.scanning.masks import KEPT, first_reasons
from fst.scanning.quality import quality_failures
from simulations.population import Population, Relatives
from simulations.studies import pooled
from simulations.traits import TraitKind

_COVARIATE_SD = 0.5  # of their joint effect, in residual standard deviations or log odds
_FEWEST_PEOPLE, _MOST_STUDIES = 50, 100
_PILOTS = 8  # traits from which the typical variance components are taken


@dataclass(frozen=True)
class PanelSet:
    name: str
    carriers: Carriers
    counts: AlleleCounts
    kept: np.ndarray
    scores: np.ndarray | None  # of the kept variants
    genotypes: sparse.csr_array  # kept variants x people: minor alleles, up to a constant

    def tests(self, models: Sequence[NullModel], names: Sequence[str]) -> tuple[SetTests, np.ndarray]:
        """From a model for each study. Also returns which of the kept variants the tests were given."""
        if len(models) > 1:
            stats, given = pooled(models, self.carriers, self.kept)
        else:
            separated = models[0].n < self.genotypes.shape[1]  # a covariate has set some people aside
            counts = models[0].count(self.carriers) if separated else self.counts
            stats, given = (
                models[0].score_carriers(self.carriers, counts, self.kept),
                np.arange(len(self.kept)),
            )
        return SetTests(stats, None, None if self.scores is None else self.scores[given], names), given


@dataclass(frozen=True)
class Study:
    covariates: pd.DataFrame
    design: Design
    people: np.ndarray  # its places among the panel's
    kinship: Kinship | None  # None also if its models ignore it

    def fit(self, kind: TraitKind, values: np.ndarray, rng: np.random.Generator) -> NullModel:
        """As `fit_null` does by default, but with the design made once."""
        plain = self._fit_unrelated(kind, values, rng)
        return fit_mixed(plain, self.kinship) if self.kinship else plain

    def _fit_unrelated(self, kind: TraitKind, values: np.ndarray, rng: np.random.Generator) -> NullModel:
        if not kind.case_share:
            # New IDs, or every trait would break its ties in the same way.
            ids = pd.RangeIndex(len(values)) + int(rng.integers(2**62))
            return fit_linear(values, self.design, "rank-normal", ids)
        if values.any() and not values.all():
            with suppress(Separation):
                return fit_logistic(values > 0, self.design)
        everyone = np.full(len(self.covariates), np.nan)
        everyone[self.design.used] = values
        return fit_null(everyone, self.covariates)


@dataclass(frozen=True)
class Panel:
    """With the variants that a scan would keep."""

    used: np.ndarray
    studies: list[Study]
    predictor: np.ndarray  # the covariates' effect on every simulated trait
    heritability: float
    polygenic: sparse.csr_array | None  # turns independent normals into the people's genetic values
    sets: list[PanelSet] = field(default_factory=list)

    @classmethod
    def of(cls, population: Population, samples: int | None, sizes: Sequence[float], seed: int) -> "Panel":
        """`sizes` are the studies', relative to each other."""
        rng, people = np.random.default_rng([seed, 1]), np.flatnonzero(population.usable)
        if samples is not None and not _FEWEST_PEOPLE <= samples <= len(people):
            raise InputError(
                f"the sample size must be from 50 to the cohort's {len(people):,}, not {samples:,}"
            )
        relatives, covariates, everyone = population.relatives, population.covariates, len(population.usable)
        chosen = _by_family(rng.permutation(people), relatives)[:samples]
        used = np.bincount(chosen, minlength=everyone) > 0
        design = design_of(covariates, used)
        predictor = design.basis()[:, 1:] @ rng.choice([-1, 1], design.mixing.shape[1] - 1)
        kinship, studies = relatives.kinship if relatives and not relatives.ignored else None, []
        for members in _split(chosen, sizes):
            inside = np.bincount(members, minlength=everyone) > 0
            studies.append(
                Study(covariates, design_of(covariates, inside), np.flatnonzero(inside[used]), kinship)
            )
        panel = cls(
            used,
            studies,
            predictor * _COVARIATE_SD / (predictor.std() or 1),
            relatives.heritability if relatives else 0.0,
            relatives.kinship.root().tocsr()[used] if relatives else None,
        )
        plain = NullModel.weighted(design, np.zeros(len(chosen)), np.ones(len(chosen)))
        for name, carriers, scores in population.sets:
            counts = plain.count(carriers)
            failures, rare = (
                quality_failures(counts, plain.n, CohortOptions()),
                counts.maf <= population.max_maf,
            )
            kept = np.flatnonzero(first_reasons(failures, counts.mac, rare) == KEPT)
            starts, rows, values = plain.minor_alleles(carriers, counts, kept)
            varying = plain.score_carriers(carriers, counts, kept, factored=True).covariance.diagonal() > 0
            if varying.any():
                values = (values * np.repeat(varying, np.diff(starts))).astype(np.float32)
                genotypes = sparse.csr_array((values, rows.astype(np.int32), starts), (len(kept), plain.n))
                genotypes.eliminate_zeros()
                panel.sets.append(
                    PanelSet(
                        name, carriers, counts, kept, None if scores is None else scores[kept], genotypes
                    )
                )
        if not panel.sets:
            raise InputError("no set has a variant that passes the filters")
        return panel

    def means(self, kind: TraitKind, predictor: np.ndarray) -> np.ndarray:
        means = np.empty(len(predictor))
        for study, own in zip(self.studies, kind.by_study(len(self.studies)), strict=True):
            means[study.people] = own.means(predictor[study.people])
        return means

    def draw(self, kind: TraitKind, means: np.ndarray, rng: np.random.Generator) -> list[NullModel]:
        """A new trait, and each study's model. One that has none is left out, as from a meta-analysis."""
        genetic = None if self.polygenic is None else self.polygenic @ rng.standard_normal(len(self.used))
        models = []
        for study, own in zip(self.studies, kind.by_study(len(self.studies)), strict=True):
            if genetic is None:
                values = own.draw(means[study.people], rng)
            else:
                values = own.draw_heritable(
                    means[study.people], genetic[study.people], self.heritability, rng
                )
            try:
                models.append(study.fit(own, values, rng))
            except UnfitTrait as problem:
                if not models and study is self.studies[-1]:
                    raise InputError(
                        f"{len(values):,} samples are too few for {kind.name}: in one draw, {problem}"
                    ) from None
        return models

    def expected(self, kind: TraitKind) -> tuple[list[NullModel], np.ndarray]:
        """Models with a typical trait's variances, on the scale of a `Batch`; and each person's weight."""
        means = self.means(kind, self.predictor)
        weights, models = means * (1 - means) if kind.case_share else np.ones(len(means)), []
        related, rng = any(study.kinship for study in self.studies), np.random.default_rng(0)
        pilots = [model for _ in range(_PILOTS * related) for model in self.draw(kind, means, rng)]
        for study in self.studies:
            own = weights[study.people]
            if study.kinship:
                fits = [model.variance_components for model in pilots if study.design.used[model.used].any()]
                tau = sum(fit["genetic"] for fit in fits) / (sum(fit["residual"] for fit in fits) or 1)
                scale = 1.0 if kind.case_share else 1 / (1 + tau)
                models.append(model_at(study.design, study.kinship, own, tau, scale))
            else:
                models.append(NullModel.weighted(study.design, np.zeros(len(own)), own))
        return models, weights


def study_sizes(studies: float | Sequence[float]) -> list[float]:
    """From a number of equal studies, or from their relative sizes."""
    sizes = np.atleast_1d(studies).astype(float).tolist()
    if len(sizes) == 1 and sizes[0] in range(1, _MOST_STUDIES + 1):
        return [1.0] * int(sizes[0])
    if not 1 < len(sizes) <= _MOST_STUDIES or not all(0 < size < math.inf for size in sizes):
        raise InputError(f"--studies takes a number from 1 to {_MOST_STUDIES}, or each study's relative size")
    return sizes


def _by_family(people: np.ndarray, relatives: Relatives | None) -> np.ndarray:
    """So that a smaller sample, or a study, takes whole families."""
    if not relatives:
        return people
    families = connected_components(relatives.kinship.links, directed=False)[1]
    ranks = np.random.default_rng(people[:4]).permutation(len(families))
    return people[np.argsort(ranks[families[people]], kind="stable")]


def _split(people: np.ndarray, sizes: Sequence[float]) -> list[np.ndarray]:
    studies = np.split(people, np.round(np.cumsum(sizes)[:-1] / sum(sizes) * len(people)).astype(int))
    if len(studies) > 1 and (smallest := min(map(len, studies))) < _FEWEST_PEOPLE:
        raise InputError(f"a study would have {smallest} people; each needs at least {_FEWEST_PEOPLE}")
    return studies
