"""Power: traits are drawn with effects in one set, and tested by the code of `fst test`."""

import itertools
import logging
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fst.association.set_tests import TESTS
from fst.association.weights import frequency_weights, usable_scores
from fst.errors import InputError, require_choice
from fst.io.output import as_tsv, output_paths, write_together
from fst.options.group import Names, name_list
from fst.scanning.journal import JOURNAL_SUFFIX
from simulations.intervals import exact_interval
from simulations.jobs import Rows, run_jobs
from simulations.options import relative_sizes
from simulations.panel import HEADLINE, MOST_STUDIES, Panel, PanelSet, log_p_in
from simulations.population import Origin
from simulations.traits import TraitKind

Values = float | Sequence[float]
_JOB_REPLICATES = 20


@dataclass(frozen=True)
class Scenario:
    samples: int
    effect: float  # the variance that the set adds, over that of the residuals; in log odds if binary
    causal_share: float
    negative_share: float
    predictiveness: float  # 1: effects follow one of the scores. 0: the causal variants are a random share

    def __post_init__(self) -> None:
        if not (0 <= self.effect < math.inf and 0 < self.causal_share <= 1):
            raise InputError(
                "the effect must not be negative, and the causal share must be above 0 and at most 1"
            )
        if not (0 <= self.negative_share <= 1 and 0 <= self.predictiveness <= 1):
            raise InputError("the negative share and the predictiveness must be from 0 to 1")

    def genetic_values(self, panel_set: PanelSet, rng: np.random.Generator) -> np.ndarray:
        """Each effect is the frequency weight times a mixture of a score and a causal indicator."""
        size, scores = len(panel_set.kept), panel_set.given.scores
        sizes = (rng.random(size) < self.causal_share).astype(float)
        if not sizes.any():
            sizes[rng.integers(size)] = 1
        sizes *= (1 - self.predictiveness) / np.linalg.norm(sizes)
        if self.predictiveness:
            if scores is None:
                raise InputError(
                    "effects cannot follow scores when none are given; set the predictiveness to 0"
                )
            score = usable_scores(scores.values[panel_set.kept])[:, rng.integers(len(scores.columns))]
            score = score if score.any() else np.ones(size)
            sizes += self.predictiveness * score / np.linalg.norm(score)
        signs = np.where(rng.random(size) < self.negative_share, -1, 1)
        values = (signs * sizes * frequency_weights(panel_set.maf)) @ panel_set.genotypes
        return (values - values.mean()) * math.sqrt(self.effect) / (values.std() or 1)


SETTINGS = [field.name for field in fields(Scenario)]


def simulate_power(
    *,
    samples: int | Sequence[int] | None = None,
    effect: Values = 0.003,
    causal_share: Values = 0.3,
    negative_share: Values = 0.2,
    predictiveness: Values = 0.0,
    trait: str = "normal",
    studies: Values = 1,
    tests: Names = None,
    replicates: int = 300,
    alpha: float = 2.5e-6,
    threads: int | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    **origin: Any,
) -> pd.DataFrame:
    """Each test's power, with its 95% interval, at every combination of the first five arguments.

    See `Scenario` for those, and `simulate_null` for `studies` and `origin`. With `out`, this writes
    OUT.tsv, OUT.sample_size.tsv and OUT.png, and can be resumed.
    """
    kind, names = (
        TraitKind.parse(trait),
        list(dict.fromkeys(name.lower() for name in name_list(tests) or TESTS)),
    )
    for name in names:
        require_choice("test", name, (HEADLINE, *TESTS))
    if replicates < 1 or not 0 < alpha < 1:
        raise InputError("there must be at least one replicate, and the level must lie between 0 and 1")
    outputs = output_paths(out, JOURNAL_SUFFIX, ".png", ".sample_size.tsv", ".tsv") if out is not None else []
    sizes = [] if samples is None else np.unique(samples).astype(int).tolist()
    shares = relative_sizes("--studies", studies, MOST_STUDIES)
    population = Origin(**origin).load(max(sizes, default=None), seed, outputs)
    panels = {n: Panel(population, n, shares, seed) for n in sizes or [int(population.usable.sum())]}
    grids = [
        np.unique(values).astype(float).tolist()
        for values in (effect, causal_share, negative_share, predictiveness)
    ]
    scenarios = [Scenario(*values) for values in itertools.product(panels, *grids)]
    parts = math.ceil(replicates / _JOB_REPLICATES)

    def job(number: int) -> Rows:
        scenario, first = scenarios[number // parts], number % parts * _JOB_REPLICATES
        panel, rows = panels[scenario.samples], []
        for replicate in range(first, min(first + _JOB_REPLICATES, replicates)):
            # Scenarios share their draws, which makes the curves smooth.
            rng, panel_set = (
                np.random.default_rng([seed, 3, replicate]),
                panel.sets[replicate % len(panel.sets)],
            )
            means = panel.means(kind, panel.predictor + scenario.genetic_values(panel_set, rng))
            row = panel.row(panel_set, panel.draw(kind, means, rng), names)
            rows.append([log_p_in(row, name) for name in names])
        return rows

    settings: dict[str, Any] = {
        "data": population.fingerprint(),
        "scenarios": list(map(asdict, scenarios)),
        "trait": kind.name,
        "studies": shares,
    }
    settings |= {"tests": names, "replicates": replicates, "alpha": alpha, "seed": seed}
    rows = run_jobs(
        job, parts * len(scenarios), settings, outputs[0] if outputs else None, threads, "Power replicates"
    )
    log_p: np.ndarray = np.array(rows).reshape(len(scenarios), replicates, -1)
    if untested := np.count_nonzero(np.isnan(log_p)):
        logging.getLogger("fst").warning(
            f"{untested:,} p-values could not be computed, and count as no discovery."
        )
    table = pd.DataFrame(
        asdict(scenario)
        | {"test": name, "replicates": replicates, "rejections": hits, "power": hits / replicates}
        | dict(zip(("low", "high"), exact_interval(hits, replicates), strict=True))
        for scenario, by_test in zip(scenarios, (log_p <= math.log(alpha)).sum(axis=1), strict=True)
        for name, hits in zip(names, by_test, strict=True)
    )
    if outputs:
        from simulations.plots import power_figure

        contents = (
            power_figure(table, SETTINGS, alpha),
            as_tsv(sample_sizes_for(table), []),
            as_tsv(table, []),
        )
        write_together(dict(zip(outputs[1:], contents, strict=True)))
        outputs[0].unlink(missing_ok=True)
    return table


def sample_sizes_for(table: pd.DataFrame, power: float = 0.8) -> pd.DataFrame:
    """From a result of `simulate_power`: where each curve, and its interval, reaches `power`.

    The probit of power is interpolated in the root of the sample size. Outside the simulated sizes, NA.
    """
    rows = []
    for key, curve in table.sort_values("samples", kind="stable").groupby(
        [*SETTINGS[1:], "test"], sort=False
    ):
        sizes = []
        for column in ("power", "high", "low"):
            edge = 0.5 / (curve.replicates.iloc[0] + 1)
            probits = ndtri(np.maximum.accumulate(curve[column].to_numpy()).clip(edge, 1 - edge))
            sizes.append(
                np.ceil(np.interp(ndtri(power), probits, np.sqrt(curve.samples), np.nan, np.nan) ** 2)
            )
        rows.append([*key, power, *sizes])
    result = pd.DataFrame(rows, columns=[*SETTINGS[1:], "test", "power", "samples", "low", "high"])
    return result.astype(dict.fromkeys(["samples", "low", "high"], "Int64"))
