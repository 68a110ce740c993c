"""Type-I error: traits are drawn without any genetic effect, and tested as `fst test` would test them."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from os import PathLike
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from fst.association.set_tests import SAMPLED, TESTS
from fst.errors import InputError, require_choice
from fst.io.output import as_tsv, output_paths, write_together
from fst.null.model import NullModel
from fst.options.group import Names, name_list
from simulations.intervals import clustered_interval
from simulations.jobs import PROGRESS_SUFFIX, Rows, run_jobs
from simulations.panel import Panel, study_sizes
from simulations.population import Origin
from simulations.screen import Batch, Screen
from simulations.traits import TraitKind

# Each name's test and p-value method, and how far above the level its estimate still gets a full p-value.
_MARGIN = 2.0
_VARIANTS = {test: (test, "contour", _MARGIN) for test in TESTS} | {
    "skat_davies": ("skat", "davies", _MARGIN),
    "skat_liu": ("skat", "liu", 20 * _MARGIN),
}
_UNSCREENED = 250  # replicates whose p-values are all computed, for the body of the QQ plot
_BATCH_VALUES = 1 << 21


def simulate_null(
    *,
    traits: Names = "normal",
    tests: Names = None,
    replicates: int = 100_000,
    alphas: Sequence[float] = (1e-3, 1e-4),
    samples: int | None = None,
    studies: float | Sequence[float] = 1,
    screen: bool = True,
    threads: int | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    **origin: Any,
) -> pd.DataFrame:
    """The rejection rate, with its 95% interval, for each kind of trait, test and level.

    A replicate is one phenotype tested on one set. `origin` is `preset=`, or `genotypes=`, `pheno=`, `sets=`
    and the other fields of `OriginOptions`. With `out`, this writes OUT.tsv and OUT.png, and can be resumed.
    `studies` is a number of equal ones, or their relative sizes; several are meta-analysed.
    """
    kinds = list(dict.fromkeys(map(TraitKind.parse, name_list(traits) or [""])))
    names = list(dict.fromkeys(name_list(tests))) or list(TESTS)
    for name in names:
        require_choice("test", name, _VARIANTS)
    if replicates < 1 or not len(alphas) or not all(0 < alpha < 1 for alpha in alphas):
        raise InputError("there must be at least one replicate, and each level must lie between 0 and 1")
    outputs = output_paths(out, PROGRESS_SUFFIX, ".png", ".tsv") if out is not None else []
    sizes = study_sizes(studies)
    population = Origin(**origin).load(samples, seed, outputs)
    panel = Panel.of(population, samples, sizes, seed)
    run = _Run(panel, kinds, names, replicates, max(alphas) if screen else 1.0, seed)
    settings: dict[str, Any] = {
        "data": population.fingerprint(),
        "samples": samples,
        "studies": sizes,
        "traits": [kind.name for kind in kinds],
    }
    settings |= {"tests": names, "replicates": replicates, "level": run.level, "seed": seed}
    rows = run_jobs(
        run.job, run.job_count, settings, outputs[0] if outputs else None, threads, "Null replicates"
    )

    found = pd.DataFrame(rows, columns=["trait", "phenotype", "test", "log_p", "log_estimate"])
    table = _rates(found, run, sorted(set(alphas), reverse=True))
    _report_screen(found, run)
    if outputs:
        from simulations.plots import qq_figure

        sets, unscreened = len(panel.sets), found.phenotype < run.unscreened
        body = found[unscreened].assign(trials=run.unscreened * sets)
        tail = found[found.log_p <= math.log(run.level)].assign(trials=run.phenotypes * sets)
        write_together({outputs[1]: qq_figure(body, tail, run.level), outputs[2]: as_tsv(table, [])})
        outputs[0].unlink(missing_ok=True)
    return table


class _Run:
    """A job is one batch of phenotypes of one kind, tested on every set."""

    def __init__(
        self, panel: Panel, kinds: list[TraitKind], names: list[str], replicates: int, level: float, seed: int
    ) -> None:
        self.panel, self.kinds, self.names, self.level, self._seed = panel, kinds, names, level, seed
        self.phenotypes = math.ceil(replicates / len(panel.sets))
        self.unscreened = min(math.ceil(_UNSCREENED / len(panel.sets)), self.phenotypes)
        self._batch = min(max(_BATCH_VALUES // len(panel.predictor), 8), 256)
        self._batches = math.ceil(self.phenotypes / self._batch)
        self.job_count = self._batches * len(kinds)
        self._tests = list(dict.fromkeys(_VARIANTS[name][0] for name in names))
        self._screens: dict[tuple[tuple[float, ...], int], Screen] = {}
        self._expected = {kind.case_shares: panel.expected(kind) for kind in kinds}
        self._locks = [Lock() for _ in panel.sets]

    def job(self, number: int) -> Rows:
        kind, first = self.kinds[number // self._batches], number % self._batches * self._batch
        means, phenotypes = (
            self.panel.means(kind, self.panel.predictor),
            range(first, min(first + self._batch, self.phenotypes)),
        )
        models = [self.panel.draw(kind, means, np.random.default_rng([self._seed, 2, i])) for i in phenotypes]
        batch, wanted = Batch.of(models, self.panel.used), defaultdict(list)
        for index in range(len(self.panel.sets)):
            estimates = self._screen(kind, index)(batch)
            log_estimates = np.array([estimates[_VARIANTS[name][0]] for name in self.names], float).T
            passed = ~(log_estimates > [math.log(self.level * _VARIANTS[name][2]) for name in self.names])
            passed[: max(self.unscreened - first, 0)] = True
            for i in np.flatnonzero(passed.any(axis=1)).tolist():
                wanted[i].append(
                    (index, {n: log_estimates[i, k] for k, n in enumerate(self.names) if passed[i, k]})
                )
        rows = []
        for i, sets in sorted(wanted.items(), reverse=True):
            for index, estimates in sets:
                rows += self._test(kind, models[i], first + i, index, estimates)
        return rows

    def _screen(self, kind: TraitKind, index: int) -> Screen:
        with self._locks[index]:
            if (kind.case_shares, index) not in self._screens:
                self._screens[kind.case_shares, index] = Screen(
                    self.panel.sets[index], *self._expected[kind.case_shares], self._tests
                )
        return self._screens[kind.case_shares, index]

    def _test(
        self, kind: TraitKind, models: list[NullModel], phenotype: int, index: int, estimates: dict[str, Any]
    ) -> Rows:
        runner, rows = self.panel.sets[index].tests(models, self._tests)[0], []
        for name, log_estimate in estimates.items() if runner.size else ():
            test, method, margin = _VARIANTS[name]
            if test in SAMPLED and phenotype >= self.unscreened and runner.size > 1:
                # The exact components give a closer estimate, which saves most of the draws.
                log_estimate = max(
                    log_estimate, self._screens[kind.case_shares, index].combined(test, -runner.family.log_p)
                )
                if log_estimate > math.log(self.level * margin):
                    continue
            log_p = runner.log_p(test, [self._seed, phenotype, index], method)
            if log_p <= math.log(self.level) or phenotype < self.unscreened:
                rows.append([kind.name, phenotype, name, log_p, float(log_estimate) - math.log(margin)])
        return rows


def _rates(found: pd.DataFrame, run: _Run, alphas: list[float]) -> pd.DataFrame:
    rows, sets = [], len(run.panel.sets)
    for kind in run.kinds:
        for name in run.names:
            here = found[(found.trait == kind.name) & (found.test == name)]
            for alpha in alphas:
                hits = np.bincount(
                    here.phenotype[here.log_p <= math.log(alpha)].to_numpy(int), minlength=run.phenotypes
                )
                rate, (low, high) = hits.mean() / sets, clustered_interval(hits, sets)
                rows.append(
                    (kind.name, name, alpha, run.phenotypes * sets, hits.sum(), rate, low, high, rate / alpha)
                )
    return pd.DataFrame(
        rows, columns=["trait", "test", "alpha", "replicates", "rejections", "rate", "low", "high", "ratio"]
    )


def _report_screen(found: pd.DataFrame, run: _Run) -> None:
    """If rejections came close to being screened out, others may have been."""
    rejections = found[found.log_p <= math.log(run.level)]
    close = (rejections.log_estimate > math.log(0.8 * run.level)).sum()
    message = f"{close:,} of {len(rejections):,} rejections were within 20% of being screened out."
    if close > 0.01 * len(rejections) + 1:
        logging.getLogger("fst").warning(f"{message} The rates may be too low; run with --no-screen.")
    else:
        logging.getLogger("fst").info(message)
