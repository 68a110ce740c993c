"""Attaching functional scores to the sets' variants."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fst.association.weights import from_phred
from fst.errors import InputError, examples
from fst.io.scores import look_up_scores, read_score_table
from fst.io.table import Table
from fst.io.variants import Catalog
from fst.options.sets import ScoreOptions
from fst.scanning.plan import Plan
from fst.scanning.record import Record

_FEWEST_SCORED = 0.05  # a table of another genome build still matches a few variants by chance


@dataclass(frozen=True)
class SetScores:
    names: pd.Index
    values: np.ndarray  # scores x distinct variants
    columns: np.ndarray  # each member's column

    def of(self, members: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(self.values[:, self.columns[members]].T, columns=self.names, copy=False)


def open_scores(options: ScoreOptions) -> list[Table]:
    """The work that can be done, on another thread, before the variants are known."""
    return [read_score_table(source) for source in options.scores]


def attach_scores(
    tables: Sequence[Table], options: ScoreOptions, plan: Plan, catalog: Catalog, record: Record
) -> SetScores:
    distinct, columns = np.unique(plan.variants, return_inverse=True)
    variants = catalog.variants.iloc[distinct].reset_index(drop=True)
    names: list[str] = []
    blocks = []
    for table in tables:
        scores = look_up_scores(table, variants, record.warn)
        matched = np.count_nonzero(scores.matched)
        summary = f"{table.label} matches {matched:,} of the sets' {len(variants):,} genotyped variants"
        share = matched / max(len(variants), 1)
        if share < _FEWEST_SCORED:
            raise InputError(f"{summary}; are the genome build and the variant names the same?")
        (record.warn if share < 0.5 else record.info)(
            f"Scores: {summary}, with {len(scores.names):,} scores."
        )
        if clashes := [name for name in scores.names if name in names]:
            raise InputError(
                f"more than one score table has {examples(clashes)}; give each score its own name"
            )
        for name, values in zip(scores.names, scores.values, strict=True):
            if missing := np.count_nonzero(np.isnan(values)):
                record.detail(f"Score {name}: missing for {missing:,} variants, which take their set's mean.")
        names += scores.names
        blocks.append(from_phred(scores.values) if options.phred else scores.values)
    return SetScores(
        pd.Index(names, dtype=object), blocks[0] if len(blocks) == 1 else np.vstack(blocks), columns
    )
