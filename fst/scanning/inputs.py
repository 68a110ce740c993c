"""Reading a run's files and matching them to each other."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow

from fst.cohort.sets import read_sets
from fst.io.genotypes import Genotypes
from fst.options.cohort import CohortOptions
from fst.options.sets import ScoreOptions, SetOptions
from fst.options.testing import ConditionOptions
from fst.scanning.cohort import Cohort, read_cohort
from fst.scanning.conditioning import conditioning_names, find_conditioning, lacking_names
from fst.scanning.plan import Plan, plan_sets
from fst.scanning.record import Record
from fst.scanning.set_scores import SetScores, attach_scores, open_scores


@dataclass(frozen=True)
class Inputs:
    genotypes: Genotypes
    cohort: Cohort
    plan: Plan
    scores: SetScores | None
    conditioning: pd.Series  # names, by row of the variant table
    lacking: list[str]  # the conditioning variants that the genotypes lack, where that is allowed


@dataclass(frozen=True)
class Sources:
    """The options that say what to read."""

    cohort: CohortOptions
    sets: SetOptions
    scores: ScoreOptions
    condition: ConditionOptions

    @classmethod
    def taken_from(cls, keywords: dict[str, Any]) -> "Sources":
        return cls(
            CohortOptions.taken_from(keywords),
            SetOptions.taken_from(keywords),
            ScoreOptions.taken_from(keywords),
            ConditionOptions.taken_from(keywords),
        )

    def paths(self) -> list[Path]:
        return [path for group in vars(self).values() for path in group.paths()]

    def read(self, record: Record, threads: int | None = None, *, may_lack: bool = False) -> Inputs:
        with ThreadPoolExecutor(1) as background:
            score_tables = background.submit(open_scores, self.scores)
            listing, given = read_sets(self.sets), conditioning_names(self.condition)
            if (wanted := listing.wanted()) and len(given):
                wanted = replace(wanted, names=pd.concat([wanted.names, given], ignore_index=True))
            genotypes, cohort = read_cohort(self.cohort, wanted, record)
            plan = plan_sets(listing, genotypes, record)
            scores = (
                attach_scores(score_tables.result(), self.scores, plan, genotypes, record, threads)
                if self.scores.scores
                else None
            )
        pyarrow.default_memory_pool().release_unused()
        lacking = lacking_names(given, genotypes).unique().tolist() if may_lack else []
        named = find_conditioning(given[~given.isin(lacking)], genotypes, record)
        return Inputs(genotypes, cohort, plan, scores, named, lacking)
