"""A sample of a population, in one study or several, whose traits are fitted and tested as a scan's are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fst.association.run import chosen_tests
from fst.carriers import Carriers
from fst.errors import InputError, UnfitTrait
from fst.meta.consortium import SharedTrait
from fst.meta.pooling import Share, Stack
from fst.meta.summarizing import described, summarised
from fst.models.design import Covariates, design_of
from fst.models.fit import fit_trait
from fst.models.kinship import Kinship
from fst.models.linear import LinearModel
from fst.models.model import NullModel
from fst.options.cohort import CohortOptions
from fst.options.model import ModelOptions
from fst.options.testing import TestingOptions
from fst.scanning.cohort_source import CohortEvidence
from fst.scanning.evidence import Block, Evidence
from fst.scanning.meta_source import MetaEvidence
from fst.scanning.one_set import SetTester
from fst.scanning.plan import VariantSet
from fst.scanning.quality import quality_failures
from fst.scanning.results import headline_test
from fst.scanning.selection import Given
from simulations.population import Population
from simulations.strata import Strata, affected, with_missing_calls
from simulations.traits import TraitKind

HEADLINE = "p"  # among the names of tests, the column p
MOST_STUDIES = 100
_FEWEST_PEOPLE = 50
_QUALITY = CohortOptions()


@dataclass(frozen=True)
class PanelSet:
    variant_set: VariantSet
    given: Given
    carriers: Carriers
    kept: np.ndarray  # the variants that some mask tests
    maf: np.ndarray  # theirs
    genotypes: sparse.csr_array  # those x people: minor alleles, up to a constant


@dataclass(frozen=True)
class Phenotype:
    models: list[NullModel]  # of each study that has one
    cases: np.ndarray  # among everyone
    seed: int


@dataclass(frozen=True)
class Study:
    covariates: Covariates
    people: np.ndarray  # its places among the panel's

    def fit(
        self, kind: TraitKind, values: np.ndarray, options: ModelOptions, kinship: Kinship | None
    ) -> NullModel:
        everyone = np.full(len(self.covariates.usable), np.nan)
        everyone[self.covariates.usable] = values
        options = replace(options, family="logistic" if kind.case_share else "linear")
        return fit_trait(pd.Series(everyone), self.covariates, options, kinship)


class Panel:
    """`sizes` are the studies', relative to each other."""

    def __init__(
        self, population: Population, samples: int | None, sizes: Sequence[float], seed: int
    ) -> None:
        rng, people = np.random.default_rng([seed, 1]), np.flatnonzero(population.usable)
        if samples is not None and not _FEWEST_PEOPLE <= samples <= len(people):
            raise InputError(
                f"the sample size must be from 50 to the cohort's {len(people):,}, not {samples:,}"
            )
        self._options = options = population.options
        kinship, everyone = population.kinship, np.arange(len(population.usable))
        chosen = _by_family(rng.permutation(people), kinship)[:samples]
        self.used = used = np.isin(everyone, chosen)
        strata = Strata.of(population.ancestries, options, seed)
        covariates, self._strata = strata.added_to(population.covariates), strata.take(used)
        basis = design_of(population.covariates, used).basis()
        effect = basis[:, 1:] @ rng.choice([-1, 1], basis.shape[1] - 1)
        self.predictor = effect * options.covariate_sd / (effect.std() or 1) + self._strata.shift
        insides = (np.isin(everyone, members) for members in _split(chosen, sizes))
        self.studies = [
            Study(Covariates(covariates, inside), np.flatnonzero(inside[used])) for inside in insides
        ]

        self._model = ModelOptions(options.transform, variance=options.variance, impute=options.impute)
        self._kinship = None if options.ignore_kinship else kinship
        self._polygenic = kinship.root().tocsr()[used] if kinship else None  # from independent normals
        self.has_missing_calls = bool(options.missing_rates())
        has_scores = population.scores is not None
        self.headline = headline_test(chosen_tests(None, has_scores), has_scores)
        testing = TestingOptions(max_maf=population.max_maf)
        self.tester = SetTester(population.plan, population.scores, testing, [], None, details=False)

        design = design_of(covariates, used)
        plain = LinearModel.of(design, design.basis(), rng.normal(size=len(chosen)), np.ones(1), self._model)
        self.sets = [s for found in population.sets if len((s := self._panel_set(plain, *found)).kept)]
        if not self.sets:
            raise InputError("no set has a variant that passes the filters")

    def means(self, kind: TraitKind, predictor: np.ndarray) -> np.ndarray:
        means = np.empty(len(predictor))
        for study, own in zip(self.studies, kind.by_study(len(self.studies)), strict=True):
            means[study.people] = own.means(predictor[study.people], self._strata.batch[study.people])
        return means

    def draw(self, kind: TraitKind, means: np.ndarray, rng: np.random.Generator) -> Phenotype:
        """A study that has no model of the new trait is left out, as from a meta-analysis."""
        predicted, genetic, share = self._options.offset_share, None, self._options.heritability
        if self._polygenic is not None:
            genetic, share = (
                self._polygenic @ rng.standard_normal(len(self.used)),
                0.5 if share is None else share,
            )
        elif predicted:
            genetic, share = rng.standard_normal(len(means)), predicted
        models, cases = [], np.zeros(len(self.used), bool)
        for study, own in zip(self.studies, kind.by_study(len(self.studies)), strict=True):
            people, strata = study.people, self._strata.take(study.people)
            if genetic is None or share is None:
                values = own.draw(means[people], strata.sd, rng)
            else:
                values = own.draw_heritable(
                    means[people], strata.sd, strata.batch, genetic[people], share, rng
                )
            if self.has_missing_calls:
                cases[study.covariates.usable] = affected(values)
            try:
                model = study.fit(own, values, self._model, self._kinship)
                if predicted and genetic is not None:
                    model = model.with_offset(own.polygenic_sd(predicted) * genetic[model.used[self.used]])
                models.append(model)
            except UnfitTrait as problem:
                if not models and study is self.studies[-1]:
                    raise InputError(
                        f"{len(values):,} samples are too few for {kind.name}: in one draw, {problem}"
                    ) from None
        return Phenotype(models, cases, int(rng.integers(2**62)))

    def evidence(self, panel_set: PanelSet, phenotype: Phenotype) -> Evidence:
        carriers, models = panel_set.carriers, phenotype.models
        if rates := self._options.missing_rates():
            rng = np.random.default_rng([phenotype.seed, panel_set.variant_set.members.start])
            carriers = with_missing_calls(carriers, phenotype.cases, rates, rng)
        if len(self.studies) == 1:
            return CohortEvidence.of(models[0], carriers, _QUALITY)
        places, shares = np.arange(len(carriers.counts_alt)), []
        for study, model in enumerate(models):
            counts = model.count(carriers)
            part = summarised(model, carriers, counts, quality_failures(counts, model.n, _QUALITY))
            shares.append(Share(part, places, np.zeros(len(places), bool), study))
        trait = SharedTrait.of("", {study: (0, described("", model)) for study, model in enumerate(models)})
        return MetaEvidence.of(Stack.of(shares, len(places)), trait, np.arange(len(models)), None)

    def row(
        self, panel_set: PanelSet, phenotype: Phenotype, names: Sequence[str], method: str = "contour"
    ) -> Block:
        """The one that counts: with several masks, their combination."""
        tests = list(dict.fromkeys(self.headline if name == HEADLINE else name for name in names))
        options = replace(self.tester.options, seed=phenotype.seed, pvalue=method)
        headline = self.headline if HEADLINE in names else None
        tester = replace(self.tester, options=options, tests=tests, headline=headline)
        return tester.test(panel_set.variant_set, panel_set.given, self.evidence(panel_set, phenotype))[
            "results"
        ][-1]

    def _panel_set(self, plain: NullModel, variant_set: VariantSet, carriers: Carriers) -> PanelSet:
        evidence, given = CohortEvidence.of(plain, carriers, _QUALITY), self.tester.given(variant_set)
        kept = self.tester.selected(variant_set, given, evidence)[0].varying()
        starts, rows, values = plain.minor_alleles(carriers, evidence.counts, kept)
        genotypes = sparse.csr_array(
            (values.astype(np.float32), rows.astype(np.int32), starts), (len(kept), plain.n)
        )
        return PanelSet(variant_set, given, carriers, kept, evidence.counts.maf[kept], genotypes)


def log_p_in(row: Block, name: str) -> float:
    """NaN if the row has none."""
    return -math.log(10) * row.get("mlog10p" if name == HEADLINE else f"mlog10p_{name}", math.nan)


def _by_family(people: np.ndarray, kinship: Kinship | None) -> np.ndarray:
    """So that a smaller sample, or a study, takes whole families."""
    if not kinship:
        return people
    families = connected_components(kinship.links, directed=False)[1]
    ranks = np.random.default_rng(people[:4]).permutation(len(families))
    return people[np.argsort(ranks[families[people]], kind="stable")]


def _split(people: np.ndarray, sizes: Sequence[float]) -> list[np.ndarray]:
    studies = np.split(people, np.round(np.cumsum(sizes)[:-1] / sum(sizes) * len(people)).astype(int))
    if len(studies) > 1 and (smallest := min(map(len, studies))) < _FEWEST_PEOPLE:
        raise InputError(f"a study would have {smallest} people; each needs at least {_FEWEST_PEOPLE}")
    return studies
