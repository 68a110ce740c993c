"""Type-I error: traits are drawn without any genetic effect, and tested by the code of `fst test`."""

import logging
import math
from collections.abc import Sequence
from itertools import compress
from os import PathLike
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from fst.association.bulk import TAIL
from fst.association.set_tests import SAMPLED, TESTS
from fst.errors import InputError, require_choice
from fst.io.output import as_tsv, output_paths, write_together
from fst.options.group import Names, name_list
from fst.report.qq import inflation
from fst.scanning.evidence import Block
from fst.scanning.journal import JOURNAL_SUFFIX
from simulations.intervals import clustered_interval
from simulations.jobs import Rows, run_jobs
from simulations.options import relative_sizes
from simulations.panel import HEADLINE, MOST_STUDIES, Panel, PanelSet, Phenotype, log_p_in
from simulations.population import Origin
from simulations.screen import Batch, SetScreen
from simulations.traits import TraitKind

# Each name's test and p-value method, and how far above the level its estimate still gets a full p-value.
_MARGIN = 2.0
_VARIANTS = {test: (test, "contour", _MARGIN) for test in (HEADLINE, *TESTS)} | {
    "skat_davies": ("skat", "davies", _MARGIN),
    "skat_liu": ("skat", "liu", 20 * _MARGIN),
}
_FEWEST_FOR_LAMBDA = 2000  # it then has a standard error of 0.05
_BATCH_VALUES = 1 << 21
_PILOTS = 5  # traits among relatives, of which that with the median genetic variance stands for all
_COLUMNS = ["trait", "test", "alpha", "replicates", "rejections", "rate", "low", "high", "ratio"]


def simulate_null(
    *,
    traits: Names = "normal",
    tests: Names = None,
    replicates: int = 100_000,
    alphas: Sequence[float] = (1e-3, 1e-4),
    samples: int | None = None,
    studies: float | Sequence[float] = 1,
    screen: bool = True,
    unscreened: int = 250,
    threads: int | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    **origin: Any,
) -> pd.DataFrame:
    """The rejection rate, with its 95% interval, for each kind of trait, test and level.

    A replicate is one phenotype tested on one set. `origin` is `preset=`, or `genotypes=`, `pheno=`, `sets=`
    and the other fields of `OriginOptions`. With `out`, this writes OUT.tsv and OUT.png, and can be resumed.
    `studies` is a number of equal ones, or their relative sizes; several are meta-analysed. The first
    `unscreened` replicates get all of their p-values, for the body of the QQ plot and for lambda.
    """
    kinds = list(dict.fromkeys(map(TraitKind.parse, name_list(traits) or [""])))
    names = list(dict.fromkeys(name_list(tests))) or list(TESTS)
    for name in names:
        require_choice("test", name, _VARIANTS)
    if min(replicates, unscreened) < 1 or not len(alphas) or not all(0 < alpha < 1 for alpha in alphas):
        raise InputError("there must be at least one replicate, and each level must lie between 0 and 1")
    outputs = output_paths(out, JOURNAL_SUFFIX, ".png", ".tsv") if out is not None else []
    sizes = relative_sizes("--studies", studies, MOST_STUDIES)
    population = Origin(**origin).load(samples, seed, outputs)
    panel = Panel(population, samples, sizes, seed)
    if not screen or panel.has_missing_calls:  # the screen needs genotypes that stay as they are
        unscreened = replicates
    run = _Run(panel, kinds, names, replicates, unscreened, max(alphas), seed)
    settings: dict[str, Any] = {
        "data": population.fingerprint(),
        "samples": samples,
        "studies": sizes,
        "traits": [kind.name for kind in kinds],
    }
    settings |= {"tests": names, "replicates": [replicates, unscreened], "level": run.level, "seed": seed}
    rows = run_jobs(
        run.job, run.job_count, settings, outputs[0] if outputs else None, threads, "Null replicates"
    )

    found = pd.DataFrame(rows, columns=["trait", "phenotype", "test", "log_p", "log_estimate"])
    table = _rates(found, run, sorted(set(alphas), reverse=True))
    _report(found, run)
    if outputs:
        from simulations.plots import qq_figure

        sets, tested = len(panel.sets), found[found.log_p.notna()]
        body = tested[tested.phenotype < run.unscreened].assign(trials=run.unscreened * sets)
        tail = tested[tested.log_p <= math.log(run.level)].assign(trials=run.phenotypes * sets)
        write_together({outputs[1]: qq_figure(body, tail, run.level), outputs[2]: as_tsv(table, [])})
        outputs[0].unlink(missing_ok=True)
    return table


class _Run:
    """A job is one batch of phenotypes of one kind, tested on every set."""

    def __init__(
        self,
        panel: Panel,
        kinds: list[TraitKind],
        names: list[str],
        replicates: int,
        unscreened: int,
        level: float,
        seed: int,
    ) -> None:
        self.panel, self.kinds, self.names, self.level, self._seed = panel, kinds, names, level, seed
        self.phenotypes = math.ceil(replicates / len(panel.sets))
        self.unscreened = min(math.ceil(unscreened / len(panel.sets)), self.phenotypes)
        batch = min(max(_BATCH_VALUES // len(panel.predictor), 8), 256)
        # An unscreened phenotype is as much work as a batch of the others.
        self._firsts = [
            *range(self.unscreened),
            *range(self.unscreened, self.phenotypes, batch),
            self.phenotypes,
        ]
        self.job_count = (len(self._firsts) - 1) * len(kinds)
        self._screened = {name: panel.headline if name == HEADLINE else _VARIANTS[name][0] for name in names}
        self._means = {kind: panel.means(kind, panel.predictor) for kind in kinds}
        self._screens: dict[TraitKind, list[SetScreen]] = {}
        self._lock = Lock()

    def job(self, number: int) -> Rows:
        which, part = divmod(number, len(self._firsts) - 1)
        kind, (first, stop) = self.kinds[which], self._firsts[part : part + 2]
        phenotypes = [self._draw(kind, 2, i) for i in range(first, stop)]
        estimates = np.full((len(phenotypes), len(self.panel.sets), len(self.names)), np.nan)
        if first >= self.unscreened:
            batch = Batch.of([phenotype.models for phenotype in phenotypes], self.panel.used)
            for index, by_test in enumerate(screen(batch) for screen in self._screens_of(kind)):
                for k, name in enumerate(self.names):
                    if name != HEADLINE or self.level < TAIL:  # beyond that, p is no longer its test's
                        estimates[:, index, k] = by_test[self._screened[name]] - math.log(_VARIANTS[name][2])
        passed, rows = ~(estimates > math.log(self.level)), []
        for i, index in np.argwhere(passed.any(axis=2)).tolist():
            chosen = dict(compress(zip(self.names, estimates[i, index], strict=True), passed[i, index]))
            screen = self._screens[kind][index] if first >= self.unscreened else None
            for name, log_p in self._log_p(
                phenotypes[i], self.panel.sets[index], list(chosen), screen
            ).items():
                if not screen or not log_p > math.log(self.level):
                    rows.append([kind.name, first + i, name, log_p, chosen[name]])
        return rows

    def _draw(self, kind: TraitKind, stream: int, number: int) -> Phenotype:
        rng = np.random.default_rng([self._seed, stream, number, *kind.name.encode()])
        return self.panel.draw(kind, self._means[kind], rng)

    def _screens_of(self, kind: TraitKind) -> list[SetScreen]:
        with self._lock:
            if kind not in self._screens:
                pilots = [self._draw(kind, 6, number) for number in range(_PILOTS)]
                pilots.sort(
                    key=lambda pilot: sum(model.variance_components["genetic"] for model in pilot.models)
                )
                tests = list(dict.fromkeys(self._screened.values()))
                self._screens[kind] = SetScreen.of_sets(self.panel, pilots[_PILOTS // 2], tests)
        return self._screens[kind]

    def _log_p(
        self, phenotype: Phenotype, panel_set: PanelSet, names: list[str], screen: SetScreen | None
    ) -> dict[str, float]:
        def tested(names: list[str], method: str = "contour") -> tuple[dict[str, float], Block]:
            tests = [_VARIANTS[name][0] for name in names]
            row = self.panel.row(panel_set, phenotype, tests, method) if names else {}
            return {name: log_p_in(row, test) for name, test in zip(names, tests, strict=True)}, row

        found: dict[str, float] = {}
        for name in (name for name in names if _VARIANTS[name][1] != "contour"):
            found |= tested([name], _VARIANTS[name][1])[0]
        waiting = [name for name in names if name not in found]
        if screen and screen.is_single and (sampled := [name for name in waiting if name in SAMPLED]):
            # The exact components give a closer estimate, which saves most of the draws.
            quick, row = tested([*(name for name in waiting if name not in SAMPLED), "fst_cauchy"])
            found |= {name: log_p for name, log_p in quick.items() if name in names}
            limit = math.log(self.level * _MARGIN)
            waiting = [name for name in sampled if not screen.refined(name, row.get("by_score", {})) > limit]
        return found | tested(waiting)[0]


def _rates(found: pd.DataFrame, run: _Run, alphas: list[float]) -> pd.DataFrame:
    """A replicate without a p-value is counted as that, and not as one that did not reject."""
    rows, sets = [], len(run.panel.sets)
    for kind in run.kinds:
        for name in run.names:
            here = found[(found.trait == kind.name) & (found.test == name)]
            untested, bulk = (
                int(here.log_p.isna().sum()),
                here.log_p[here.phenotype < run.unscreened].dropna(),
            )
            tested = run.phenotypes * sets - untested
            median = (
                inflation(-bulk.to_numpy() / math.log(10)) if len(bulk) >= _FEWEST_FOR_LAMBDA else math.nan
            )
            for alpha in alphas:
                rejecting = here.phenotype[here.log_p <= math.log(alpha)].to_numpy(int)
                hits = np.bincount(rejecting, minlength=run.phenotypes)
                rate, interval = (
                    (hits.sum() / tested, clustered_interval(hits, tested / run.phenotypes))
                    if tested
                    else (math.nan, (math.nan, math.nan))
                )
                rows.append(
                    (
                        kind.name,
                        name,
                        alpha,
                        tested,
                        hits.sum(),
                        rate,
                        *interval,
                        rate / alpha,
                        median,
                        untested,
                    )
                )
    return pd.DataFrame(rows, columns=[*_COLUMNS, "lambda", "untested"])


def _report(found: pd.DataFrame, run: _Run) -> None:
    logger, rejections = logging.getLogger("fst"), found[found.log_p <= math.log(run.level)]
    if untested := int(found.log_p.isna().sum()):
        logger.warning(f"{untested:,} p-values could not be computed; see the column untested.")
    # If rejections came close to being screened out, others may have been.
    close = (rejections.log_estimate > math.log(0.8 * run.level)).sum()
    message = f"{close:,} of {len(rejections):,} rejections were within 20% of being screened out."
    if close > 0.01 * len(rejections) + 1:
        logger.warning(f"{message} The rates may be too low; run with --no-screen.")
    else:
        logger.info(message)
