"""Significant variants to loci, and to the classes or tissues in which they score high."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from fst.errors import examples
from fst.io.variants import chromosome_order

_PROBABLE = 0.9  # as in the MACIE paper
_FEWEST = 100


def with_loci(significant: pd.DataFrame, distance: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The variants, each locus's best first, and the loci. Loci are numbered along the genome, from 1."""
    ranks = {name: rank for rank, name in enumerate(sorted(significant.chrom.unique(), key=chromosome_order))}
    variants = significant.iloc[np.lexsort([significant.pos, significant.chrom.map(ranks)])]
    starts = (variants.chrom != variants.chrom.shift()) | (variants.pos.diff() > distance)
    variants = variants.assign(locus=starts.cumsum()).sort_values(
        ["locus", "mlog10p"], ascending=[True, False], kind="stable", ignore_index=True
    )
    loci = variants.groupby("locus", as_index=False).agg(
        chrom=("chrom", "first"),
        start=("pos", "min"),
        end=("pos", "max"),
        lead=("id", "first"),
        mlog10p=("mlog10p", "first"),
        n_significant=("id", "size"),
    )
    return variants, loci


def cutoffs(
    scores: pd.DataFrame, sample: pd.Series, given: float | None, tell: Callable[[str], None]
) -> pd.Series:
    """Unless a score is a probability, 0.9 means nothing, so its class is the top tenth of the `sample`."""
    limits = pd.Series(_PROBABLE if given is None else given, scores.columns, float)
    others = scores.columns[((scores < 0) | (scores > 1)).any()] if given is None else []
    for name in others:
        values = (scores[name][sample] if scores[name][sample].count() >= _FEWEST else scores[name]).dropna()
        limit = values.quantile(_PROBABLE, interpolation="higher")
        # Where most variants reach it by a tie, they are not the top tenth.
        limits[name] = np.nextafter(limit, np.inf) if (values >= limit).mean() > 0.5 else limit
    if len(others):
        listed = examples((f"{name} >= {limits[name]:.4g}" for name in others), 10)
        tell(f"A score that is not from 0 to 1 has its top tenth as its class: {listed}.")
    return limits


def class_lists(scores: pd.DataFrame, limits: pd.Series) -> pd.Series:
    """Each variant's classes, the highest score first."""
    names, values = scores.columns.to_numpy(), scores.to_numpy()
    lists = pd.Series(index=scores.index, dtype="str")
    passed = values >= limits.to_numpy()
    rows = np.flatnonzero(passed.any(axis=1))
    lists.iloc[rows] = [
        ",".join(names[passed[row]][np.argsort(-values[row, passed[row]], stable=True)]) for row in rows
    ]
    return lists


def by_class(
    variants: pd.DataFrame, loci: pd.DataFrame, scores: pd.DataFrame, limits: pd.Series
) -> pd.DataFrame:
    """A row per locus and score. A locus's rows are ranked by their members, then by their highest value."""
    names, parts = variants.id.to_numpy(), []
    for locus, rows in variants.groupby("locus").indices.items():
        values = scores.to_numpy()[rows]
        passed, top = values >= limits.to_numpy(), np.nan_to_num(values, nan=-np.inf).argmax(axis=0)
        highest = values[top, np.arange(len(limits))]
        part = {
            "locus": locus,
            "score": scores.columns,
            "cutoff": limits.to_numpy(),
            "n_in_class": passed.sum(axis=0),
            "top_variant": np.where(np.isnan(highest), None, names[rows[top]]),
            "top_value": highest,
            "variants": [",".join(names[rows[members]]) or None for members in passed.T],
        }
        parts.append(
            pd.DataFrame(part).sort_values(["n_in_class", "top_value"], ascending=False, kind="stable")
        )
    columns = ["locus", "score", "cutoff", "n_in_class", "top_variant", "top_value", "variants"]
    table = pd.concat(parts) if parts else pd.DataFrame(columns=columns).astype({"locus": int})
    return loci.drop(columns="mlog10p").merge(table)
