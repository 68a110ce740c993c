"""Testing one set for every trait, from a single read of its genotypes."""

import hashlib
import math
from dataclasses import dataclass, field

import numpy as np

from fst.association.run import SetResult, run_tests
from fst.carriers import Carriers
from fst.errors import require_choice
from fst.io.genotypes import Reader
from fst.null.counts import AlleleCounts
from fst.null.firth import FirthEffect
from fst.null.model import NullModel
from fst.options.cohort import CohortOptions
from fst.scanning.plan import Plan, VariantSet
from fst.scanning.quality import quality_failures
from fst.scanning.set_scores import SetScores
from fst.scanning.traits import Trait
from fst.tails.quadform import METHODS

KEPT = ""
FIRTH_BELOW = 0.01


@dataclass(frozen=True)
class Options:
    tests: list[str]
    max_maf: float
    pvalue: str
    seed: int
    headline: str  # the test behind the column p

    def __post_init__(self) -> None:
        require_choice("p-value method", self.pvalue, METHODS)


@dataclass
class Outcome:
    """Of one set and trait."""

    result: SetResult
    mac: float = 0.0
    dropped: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # the plan's members
    reasons: np.ndarray = field(default_factory=lambda: np.empty(0, object))
    case_mac: float = math.nan
    firth: FirthEffect | None = None


@dataclass(frozen=True)
class SetTester:
    reader: Reader
    plan: Plan
    scores: SetScores | None
    traits: list[Trait]
    options: Options
    cohort: CohortOptions

    def __call__(self, variant_set: VariantSet) -> list[Outcome]:
        members, tests = np.arange(variant_set.members.start, variant_set.members.stop), self.options.tests
        carriers = self.reader.read(self.plan.variants[members]) if len(members) else None
        outcomes = []
        for trait in self.traits:
            if not trait.model:
                outcomes.append(Outcome(SetResult.untested("trait_not_fitted", tests, [trait.problem])))
            elif carriers is None:
                outcomes.append(Outcome(SetResult.untested("no_variants", tests)))
            else:
                try:
                    outcomes.append(
                        self._test(variant_set.name, members, carriers, trait.model_on(variant_set.chrom))
                    )
                except Exception as error:  # one bad set must not end a run of thousands
                    result = SetResult.untested("failed", tests, [f"{type(error).__name__}: {error}"])
                    reasons = np.full(len(members), "set_failed", object)
                    outcomes.append(Outcome(result, 0.0, members, reasons))
        return outcomes

    def _test(self, name: str, members: np.ndarray, carriers: Carriers, model: NullModel) -> Outcome:
        options, counts = self.options, model.count(carriers)
        reasons = drop_reasons(counts, model.n, options.max_maf, self.cohort)
        kept = np.flatnonzero(reasons == KEPT)
        stats = model.score_carriers(carriers, counts, kept)
        reasons[kept[stats.covariance.diagonal() <= 0]] = "explained_by_covariates"
        seed = [options.seed, int.from_bytes(hashlib.sha256(name.encode()).digest()[:16])]
        scores = self.scores.of(members[kept]) if self.scores else None
        result = run_tests(stats, scores=scores, tests=options.tests, seed=seed, pvalue=options.pvalue)
        used = reasons == KEPT
        outcome = Outcome(result, float(counts.mac[used].sum()), members[~used], reasons[~used])
        if model.family == "logistic":
            outcome.case_mac = float(model.case_mac(carriers, counts)[used].sum())
            if result.p[options.headline] < FIRTH_BELOW and math.isfinite(result.beta):
                outcome.firth = model.firth_carriers(carriers, counts, kept)
        return outcome


def drop_reasons(
    counts: AlleleCounts, sample_count: int, max_maf: float, cohort: CohortOptions
) -> np.ndarray:
    """Each variant's reason, or KEPT."""
    failures = quality_failures(counts, sample_count, cohort) | {
        "monomorphic": counts.mac == 0,
        "maf_above_limit": counts.maf > max_maf,
    }
    return np.select(list(failures.values()), np.array(list(failures), object), np.array(KEPT, object))
