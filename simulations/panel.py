"""The genotypes, covariates and sets on which traits are simulated: a preset's, or the user's own."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from fst.association.set_tests import SetTests
from fst.association.stats import ScoreStats
from fst.carriers import Carriers
from fst.errors import InputError, UnfitTrait
from fst.io.output import check_writable
from fst.io.table import Source
from fst.null.counts import AlleleCounts
from fst.null.design import Design, design_of
from fst.null.fit import fit_null
from fst.null.linear import fit_linear
from fst.null.logistic import Separation, fit_logistic
from fst.null.matrix import carriers_of
from fst.null.model import NullModel
from fst.options.cohort import CohortOptions
from fst.options.group import Names
from fst.options.testing import require_max_maf
from fst.scanning.inputs import Sources
from fst.scanning.one_set import KEPT, drop_reasons
from fst.scanning.record import Record
from simulations.cohort import PRESETS, simulate_cohort
from simulations.traits import TraitKind

_COVARIATE_SD = 0.5  # of their joint effect, in residual standard deviations or log odds


@dataclass(frozen=True)
class Population:
    """The people, before a sample is taken. Each set has its name, carriers and scores."""

    covariates: pd.DataFrame
    usable: np.ndarray
    sets: list[tuple[str, Carriers, np.ndarray | None]]
    max_maf: float

    def fingerprint(self) -> str:
        digest = hashlib.sha256(pd.util.hash_pandas_object(self.covariates[self.usable]).to_numpy().tobytes())
        for _, carriers, scores in self.sets:
            for array in (
                *carriers.entries,
                np.array(self.max_maf) if scores is None else scores + self.max_maf,
            ):
                digest.update(array.tobytes())
        return digest.hexdigest()


@dataclass(frozen=True)
class Origin:
    """Either a preset with some of its sizes changed, or files as for `fst.scan`."""

    preset: str = "metabochip"
    populations: int = 1
    tissues: int | None = None
    genotypes: str | Path | None = None
    pheno: Source | None = None
    sets: Source | None = None
    scores: Source | Sequence[Source] | None = None
    covariates: Names = None
    categorical: Names = None
    id_column: str | None = None
    phred: bool = False
    max_maf: float | None = None  # the preset's, or 0.05
    max_sets: int = 300  # of a longer list, a random choice is used

    def load(self, samples: int | None, seed: int, outputs: Sequence[Path]) -> Population:
        """A preset is simulated with `samples` people."""
        if self.max_maf is not None:
            require_max_maf(self.max_maf)
        if self.max_sets < 1:
            raise InputError("at least one set is needed")
        if self.genotypes is None:
            if any(given is not None for given in (self.pheno, self.sets, self.scores, self.covariates)):
                raise InputError(
                    "phenotypes, covariates, sets and scores need the genotypes that go with them"
                )
            check_writable(outputs, [])
            return self._simulated(samples, seed)
        if self.pheno is None or self.sets is None:
            raise InputError(
                "your own genotypes need a phenotype table, for the samples and covariates, and sets"
            )
        sources = Sources.taken_from(dict(vars(self)))
        inputs = sources.read(outputs, Record())
        listed = [s for s in inputs.plan.sets if s.members.stop > s.members.start]
        sets = []
        for i in np.sort(np.random.default_rng(seed).permutation(len(listed))[: self.max_sets]):
            members = np.arange(listed[i].members.start, listed[i].members.stop)
            scores = inputs.scores.of(members).to_numpy() if inputs.scores else None
            sets.append((listed[i].name, inputs.genotypes.reader.read(inputs.plan.variants[members]), scores))
        return Population(inputs.cohort.covariates, inputs.cohort.usable, sets, self.max_maf or 0.05)

    def _simulated(self, samples: int | None, seed: int) -> Population:
        genes = min(self.max_sets, PRESETS[self.preset].genes) if self.preset in PRESETS else None
        cohort = simulate_cohort(
            self.preset,
            samples=samples,
            genes=genes,
            tissues=self.tissues,
            populations=self.populations,
            seed=seed,
        )
        count, scores = len(cohort.covariates), cohort.scores.to_numpy()
        sets: list[tuple[str, Carriers, np.ndarray | None]] = [
            (name, carriers_of(cohort.genotypes[:, rows], count), scores[rows])
            for name, rows in cohort.variants.groupby("set", sort=False).indices.items()
        ]
        return Population(cohort.covariates, np.ones(count, bool), sets, self.max_maf or cohort.shape.max_maf)


@dataclass(frozen=True)
class PanelSet:
    name: str
    carriers: Carriers
    counts: AlleleCounts
    kept: np.ndarray
    scores: np.ndarray | None  # of the kept variants
    genotypes: sparse.csr_array  # kept variants x people: minor alleles, up to a constant

    def stats(self, model: NullModel) -> ScoreStats:
        if model.n < self.genotypes.shape[1]:  # a covariate has separated some people
            return model.score_carriers(self.carriers, model.count(self.carriers), self.kept)
        return model.score_carriers(self.carriers, self.counts, self.kept)

    def tests(self, model: NullModel, names: Sequence[str]) -> SetTests:
        return SetTests(self.stats(model), None, self.scores, names)


@dataclass(frozen=True)
class Panel:
    """A sample of the population, with the variants that a scan would keep in it."""

    covariates: pd.DataFrame
    used: np.ndarray
    design: Design
    predictor: np.ndarray  # the covariates' effect on every simulated trait
    sets: list[PanelSet] = field(default_factory=list)

    @classmethod
    def of(cls, population: Population, samples: int | None, seed: int) -> "Panel":
        rng, people = np.random.default_rng([seed, 1]), np.flatnonzero(population.usable)
        if samples is not None and not 50 <= samples <= len(people):
            raise InputError(
                f"the sample size must be from 50 to the cohort's {len(people):,}, not {samples:,}"
            )
        used = np.zeros(len(population.usable), bool)
        used[rng.permutation(people)[:samples]] = True
        design = design_of(population.covariates, used)
        predictor = design.basis()[:, 1:] @ rng.choice([-1, 1], design.mixing.shape[1] - 1)
        panel = cls(population.covariates, used, design, predictor * _COVARIATE_SD / (predictor.std() or 1))
        plain = panel.expected_model(np.ones(len(predictor)))
        for name, carriers, scores in population.sets:
            counts = plain.count(carriers)
            kept = np.flatnonzero(drop_reasons(counts, plain.n, population.max_maf, CohortOptions()) == KEPT)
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

    def expected_model(self, weights: np.ndarray) -> NullModel:
        """With these variances, and scores of zero."""
        return NullModel.weighted(self.design, np.zeros(len(weights)), weights)

    def draw(self, kind: TraitKind, means: np.ndarray, rng: np.random.Generator) -> NullModel:
        """A new trait, fitted as `fit_null` does by default but with the design made once."""
        values = kind.draw(means, rng)
        if not kind.case_share:
            # New IDs, or every trait would break its ties in the same way.
            ids = pd.RangeIndex(len(values)) + int(rng.integers(2**62))
            return fit_linear(values, self.design, "rank-normal", ids)
        if values.any() and not values.all():
            with suppress(Separation):
                return fit_logistic(values > 0, self.design)
        everyone = np.full(len(self.used), np.nan)
        everyone[self.used] = values
        try:
            return fit_null(everyone, self.covariates)
        except UnfitTrait as problem:
            raise InputError(
                f"{len(values):,} samples are too few for {kind.name}: in one draw, {problem}"
            ) from None
