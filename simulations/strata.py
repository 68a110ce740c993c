"""What makes a real cohort uneven: an ancestry that differs, a batch of cases, and calls that cases lack."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fst.carriers import Carriers
from fst.errors import InputError
from simulations.options import StrataOptions

_AFFECTED = 0.8  # the quantile above which a quantitative trait stands for being a case


@dataclass(frozen=True)
class Strata:
    """Per person."""

    shift: np.ndarray  # of the predictor
    sd: np.ndarray  # of a quantitative trait's noise
    batch: np.ndarray

    @classmethod
    def of(cls, ancestries: np.ndarray, options: StrataOptions, seed: int) -> "Strata":
        """`ancestries` are codes from 0. The smallest group is the one that differs, or the last of those."""
        sizes = np.bincount(ancestries)
        if len(sizes) < 2 and (options.variance_ratio != 1 or options.ancestry_shift):
            raise InputError("--variance-ratio and --ancestry-shift need --populations, or --ancestry")
        differs = ancestries == len(sizes) - 1 - np.argmin(sizes[::-1])
        batch = np.random.default_rng([seed, 5]).random(len(ancestries)) < options.case_batch
        return cls(options.ancestry_shift * differs, np.where(differs, options.variance_ratio**0.5, 1), batch)

    def take(self, people: np.ndarray) -> "Strata":
        return Strata(self.shift[people], self.sd[people], self.batch[people])

    def added_to(self, covariates: pd.DataFrame) -> pd.DataFrame:
        """The analyst knows the batch."""
        return covariates.assign(case_batch=self.batch.astype(int)) if self.batch.any() else covariates


def affected(values: np.ndarray) -> np.ndarray:
    """The cases, or those with the highest values."""
    return values > min(np.quantile(values, _AFFECTED), values[values < values.max()].max(initial=-np.inf))


def with_missing_calls(
    carriers: Carriers, cases: np.ndarray, rates: tuple[float, float], rng: np.random.Generator
) -> Carriers:
    """`cases` covers every sample. `rates` are those of the controls and of the cases."""
    count, size = len(cases), len(carriers.counts_alt)
    keys = []
    for people, rate in zip((np.flatnonzero(~cases), np.flatnonzero(cases)), rates, strict=True):
        if rate and (calls := size * len(people)):
            places = np.cumsum(rng.geometric(rate, int(calls * rate + 6 * (calls * rate) ** 0.5) + 10)) - 1
            variants, rows = np.divmod(places[places < calls], len(people))
            keys.append(variants * count + people[rows])
    copies = np.concatenate([np.full(sum(map(len, keys)), -1.0), carriers.copies])
    keys.append(np.arange(size).repeat(np.diff(carriers.starts)) * count + carriers.samples)
    entries, firsts = np.unique(np.concatenate(keys), return_index=True)
    starts = entries.searchsorted(np.arange(size + 1) * count)
    return carriers._replace(
        starts=starts, samples=(entries % count).astype(np.uint32), copies=copies[firsts]
    )
