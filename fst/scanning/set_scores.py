"""Attaching functional scores to the sets' variants."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fst.association.weights import from_phred
from fst.cohort.scores import ScoreFiles, Scores, look_up_scores, named, read_score_table
from fst.errors import InputError, examples
from fst.io.variants import Catalog
from fst.options.sets import ScoreOptions
from fst.options.work import thread_count
from fst.scanning.plan import Plan
from fst.scanning.record import Record

MOST_SCORES = 2000
_MOST_THREADS = 8  # more would only wait for the interpreter
_MOST_SHOWN = 8


@dataclass(frozen=True)
class SetScores:
    names: pd.Index
    values: np.ndarray  # scores x distinct variants
    columns: np.ndarray  # each member's column

    def of(self, members: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(self.values[:, self.columns[members]].T, columns=self.names, copy=False)


def open_scores(options: ScoreOptions) -> list[ScoreFiles]:
    """The work that can be done, on another thread, before the variants are known."""
    opened = [read_score_table(source, options.score_columns) for source in options.scores]
    names = [name for files in opened for name in files.names]
    if len(names) > MOST_SCORES:
        raise InputError(
            f"a run may have {MOST_SCORES:,} scores, not {len(names):,}; choose some with --score-columns"
        )
    for option, patterns in (
        ("--score-columns", options.score_columns),
        ("--phred-columns", options.phred_columns),
    ):
        if unknown := [pattern for pattern in patterns if not named(names, [pattern])]:
            raise InputError(
                f"no score is named {examples(unknown)} ({option}); there are {examples(names, 30)}"
            )
    return opened


def attach_scores(
    opened: Sequence[ScoreFiles],
    options: ScoreOptions,
    plan: Plan,
    catalog: Catalog,
    record: Record,
    threads: int | None = None,
) -> SetScores:
    is_used = np.bincount(plan.variants, minlength=len(catalog.variants)) > 0
    variants = catalog.variants[is_used].reset_index(drop=True)
    names: list[str] = []
    blocks = []
    for files in opened:
        scores = scaled_scores(files, options, variants, record, threads)
        _report(files.label, scores, options.min_score_coverage, record)
        require_distinct_scores(names := names + scores.names)
        blocks.append(scores.values)
    values = blocks[0] if len(blocks) == 1 else np.vstack(blocks)
    return SetScores(pd.Index(names, dtype=object), values, (np.cumsum(is_used) - 1)[plan.variants])


def scaled_scores(
    files: ScoreFiles,
    options: ScoreOptions,
    variants: pd.DataFrame,
    record: Record,
    threads: int | None = None,
) -> Scores:
    """Of one of the things that `open_scores` returns, with PHRED scores as percentiles."""
    scores = look_up_scores(files, variants, record.warn, threads=min(thread_count(threads), _MOST_THREADS))
    if scores.positions:
        record.info(f"Scores: of its genome builds, {files.label} is matched by {scores.positions!r}.")
    scaled = set(scores.names if options.phred else named(scores.names, options.phred_columns))
    for name, values in zip(scores.names, scores.values, strict=True):
        if name in scaled:
            try:
                values[:] = from_phred(values)
            except InputError as error:
                raise InputError(f"{error}, of {name!r}; name the others with --phred-columns") from None
    return scores


def require_distinct_scores(names: Sequence[str]) -> None:
    if clashes := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"more than one score table has {examples(clashes)}; give each score its own name, "
            "or name the parts of one table with a pattern such as 'scores_chr*.tsv.gz'"
        )


def report_coverage(summary: str, matched: int, total: int, least_share: float, record: Record) -> None:
    if matched < least_share * total:  # a table of another genome build still matches a few by chance
        raise InputError(
            f"{summary}; are the genome build and the variant names the same? "
            "If so, lower --min-score-coverage"
        )
    (record.warn if 2 * matched < total else record.info)(f"Scores: {summary}.")


def _report(label: str, scores: Scores, least_share: float, record: Record) -> None:
    matched, total = int(np.count_nonzero(scores.matched)), len(scores.matched)
    summary = f"{label} matches {matched:,} of the sets' {total:,} genotyped variants"
    report_coverage(f"{summary}, with {len(scores.names):,} scores", matched, total, least_share, record)
    if scores.reduced:
        record.info(f"Scores: a variant with several values of {examples(scores.reduced)} takes the largest.")
    known = {
        name: total - np.count_nonzero(np.isnan(row))
        for name, row in zip(scores.names, scores.values, strict=True)
    }
    for name, count in known.items():
        rest = "; the others take their set's mean" if count < total else ""
        record.detail(f"Score {name}: known for {count:,} of {total:,} variants{rest}.")
    if sparse := sorted((count, name) for name, count in known.items() if 2 * count < matched):
        shares = [f"{name} ({count / total:.1%})" for count, name in sparse]
        record.warn(f"Scores that most variants lack: {examples(shares, _MOST_SHOWN)}.")
