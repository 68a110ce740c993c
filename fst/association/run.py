"""Run the chosen tests on one set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from fst.association.sampling import PROMISED_ERROR
from fst.association.set_tests import TESTS, SetTests
from fst.association.stats import ScoreStats
from fst.errors import require_choice
from fst.tails.quadform import METHODS, SMALLEST_P


@dataclass
class SetResult:
    """One set's results. Unless `status` is "ok", every p-value is NaN."""

    status: str
    log10p: dict[str, float]
    n_variants: int = 0
    beta: float = math.nan  # per unit of the weighted burden
    se: float = math.nan
    best_score: str | None = None  # the score with the smallest p, or "unweighted"
    relative_error: dict[str, float] = field(default_factory=dict)  # Monte Carlo error of the sampled tests
    notes: list[str] = field(default_factory=list)
    by_score: dict[str, tuple[float, float]] = field(default_factory=dict)  # log10 p of D_k and of B_k

    @property
    def p(self) -> dict[str, float]:
        """Below 2.2e-308, which no float can hold, this stays at that value and `notes` says so."""
        return {test: max(10**log10p, SMALLEST_P) for test, log10p in self.log10p.items()}

    @classmethod
    def untested(cls, status: str, tests: Sequence[str], notes: Sequence[str] = ()) -> "SetResult":
        return cls(status, dict.fromkeys(tests, math.nan), notes=list(notes))


def chosen_tests(tests: str | Sequence[str] | None, has_scores: bool) -> list[str]:
    if tests is None:
        return ["burden", "skat", "skato", *(["fst", "fst_cauchy"] if has_scores else [])]
    names = [name.strip().lower() for name in (tests.split(",") if isinstance(tests, str) else tests)]
    for name in names or [""]:
        require_choice("test", name, TESTS)
    return list(dict.fromkeys(names))


def run_tests(
    stats: ScoreStats,
    weights: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    tests: str | Sequence[str] | None = None,
    *,
    seed: int | Sequence[int] = 0,
    pvalue: str = "contour",
    phred: bool = False,
) -> SetResult:
    """Test one set. Variants with no variance are left out.

    weights: one per variant. The default is the Beta(maf; 1, 25) density, or 1 if `stats` has no MAF.
    scores: variants x functional scores, NaN where missing. A DataFrame's columns name them.
    tests: the default is burden, skat and skato, and fst and fst_cauchy when there are scores.
    pvalue: the method (see `quadform_sf`) behind skat, and the like parts of fst_cauchy and staar.
    phred: the scores are PHRED-scaled.
    """
    tests = chosen_tests(tests, scores is not None)
    require_choice("p-value method", pvalue, METHODS)
    runner = SetTests(stats, weights, scores, tests, phred=phred)
    if not runner.size:
        return SetResult.untested("no_variants", tests)
    log10p = {test: runner.log_p(test, seed, pvalue) / math.log(10) for test in tests}
    if not all(map(math.isfinite, log10p.values())):
        return SetResult.untested("failed", tests, ["a p-value could not be computed"])
    result = SetResult(
        "ok",
        log10p,
        runner.size,
        *runner.effect(),
        runner.best_score(),
        runner.errors,
        runner.notes,
        runner.by_score(),
    )
    for test, error in runner.errors.items():
        if error > PROMISED_ERROR:
            result.notes.append(f"{test} has a Monte Carlo error of {error:.0%}")
    if min(log10p.values()) < math.log10(SMALLEST_P):
        result.notes.append("p is below 2.2e-308: use its logarithm")
    return result
