"""Scores against labels: AUROC, AUPR, correlation and enrichment, with 95% intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from fst.errors import InputError, examples
from fst.io.delimited import plain_name
from fst.io.output import as_tsv, output_paths, write_together
from fst.io.scores.keys import CHROM, NAME, POS
from fst.io.variants import chromosomes
from scoring.labels import as_labels, read_with_text, require_both
from scoring.metrics import Ranking, correlation
from scoring.outputs import check_output
from scoring.tables import Columns, Source, in_order_of, logger, open_columns

_Z = 1.959964
_PERCENTILES = (50, 75, 90, 95, 99, 99.9)
_PLOTTED = 10


@dataclass(frozen=True)
class Evaluation:
    metrics: pd.DataFrame  # a row per score
    enrichment: pd.DataFrame  # a row per score and percentile


def evaluate(
    table: Source,
    label: str | Sequence[float] | np.ndarray | pd.Series = "label",
    *,
    scores: Sequence[str] | None = None,
    labels: Source | None = None,
    positive: str | None = None,
    out: str | PathLike[str] | None = None,
) -> Evaluation:
    """`label` is the labels, or their column: of `table`, or of `labels`, which is matched to it by variant.

    `scores` defaults to every other numeric column. `out` is a prefix for two tables and a figure.
    """
    paths = output_paths(out, ".png", ".enrichment.tsv", ".metrics.tsv") if out is not None else []
    for path in paths:
        check_output(path, table, labels, command="evaluate")
    names, values, truth = _read(table, label, scores, labels, positive)
    require_both(truth, "the labels")
    if unknown := np.isnan(truth).sum():
        logger.warning(f"{unknown:,} of {len(truth):,} variants have no label, and are left out.")

    rows, tops = [], []
    best: dict[str, Ranking] = {}
    for name, score in zip(names, values, strict=True):
        known = ~np.isnan(score + truth)
        score, own = score[known], truth[known]
        rows.append({"score": name, "n": len(own), "positives": int(own.sum())})
        if not 0 < own.sum() < len(own):
            logger.warning(f"The score {name!r} is missing for all the positives or all the controls.")
            continue
        ranking = Ranking(score, own)
        rows[-1] |= _area("auroc", *ranking.auroc(), own) | _area("aupr", *ranking.aupr(), own)
        rows[-1] |= _correlation(*correlation(score, own))
        tops += [{"score": name} | top for top in _enrichment(ranking)]
        best = dict(sorted([*best.items(), (name, ranking)], key=lambda item: -item[1].auroc()[0])[:_PLOTTED])
    if not best:
        raise InputError("no score has values for both positives and controls")

    result = Evaluation(pd.DataFrame(rows), pd.DataFrame(tops))
    if paths:
        from scoring.plots import evaluation_figure

        tables = [as_tsv(part, ["score"]) for part in (result.enrichment, result.metrics)]
        write_together(dict(zip(paths, [evaluation_figure(best, result.enrichment), *tables], strict=True)))
    return result


def _area(name: str, area: float, error: float, labels: np.ndarray) -> dict[str, float]:
    """The interval is on the logit scale. A perfect ranking has no spread, so it gets Wilson's."""
    if 1e-12 < area < 1 - 1e-12:
        low, high = expit(logit(area) + np.array([-_Z, _Z]) * error / (area * (1 - area)))
    else:
        low, high = _wilson(round(area), min(labels.sum(), len(labels) - labels.sum()))
    return {name: area, f"{name}_low": low, f"{name}_high": high}


def _correlation(r: float, error: float) -> dict[str, float]:
    inside = np.clip(r, -1 + 1e-12, 1 - 1e-12)
    low, high = np.tanh(np.arctanh(inside) + np.array([-_Z, _Z]) * error / (1 - inside**2))
    return {"correlation": r, "correlation_low": low, "correlation_high": high}


def _wilson(share: float, count: float) -> np.ndarray:
    half = _Z * np.sqrt(share * (1 - share) * count + _Z**2 / 4)
    return ((share * count + _Z**2 / 2 + np.array([-half, half])) / (count + _Z**2)).clip(0, 1)


def _enrichment(ranking: Ranking) -> Iterator[dict[str, float]]:
    """The positives' share at or above each percentile, ties included, over their share in all."""
    called, overall = ranking.found + ranking.false, ranking.precision[-1]
    for percentile in _PERCENTILES:
        if (wanted := round(called[-1] * (100 - percentile) / 100, 6)) >= 1:
            level = np.searchsorted(called, wanted)
            low, high = _wilson(share := ranking.precision[level], called[level]) / overall
            counts = {
                "percentile": percentile,
                "n": int(called[level]),
                "positives": int(ranking.found[level]),
            }
            yield counts | {"enrichment": share / overall, "low": low, "high": high}


def _read(
    table: Source, label: object, scores: Sequence[str] | None, labels: Source | None, positive: str | None
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The scores' names, their values, and each row's label."""
    column = [label] if isinstance(label, str) else []
    source = open_columns(table, [*(scores or ()), *column] if scores or labels is None else ())
    own = [name for name in map(source.head.find, column) if name]
    names = list(dict.fromkeys(source.find(scores))) if scores else source.numeric(own)
    if not column:
        truth = as_labels(in_order_of(table, label, "the labels"), "the labels", positive)
        values = source.read(names)
        if len(truth) != values.shape[1]:
            raise InputError(f"there are {len(truth):,} labels for {values.shape[1]:,} rows of scores")
        return names, values, truth
    if labels is None:
        values, text = read_with_text(source, names, [source.head.require(*column)])
        return names, values, as_labels(text.iloc[:, 0], f"the labels in {source.label}", positive)

    other = open_columns(labels, column)
    keys = _shared_keys(source, other)
    values, ours = read_with_text(source, names, [source.head.require(*key) for key in keys])
    _, theirs = read_with_text(other, [], [other.head.require(*key) for key in [*keys, column]])
    truth = pd.Series(
        as_labels(theirs.iloc[:, -1], f"the labels in {other.label}", positive), _index(theirs, keys)
    )
    by_variant = truth.dropna().groupby(level=0, sort=False)
    if len(both := by_variant.min().index[by_variant.min() < by_variant.max()]):
        raise InputError(f"{other.label} gives both labels to {examples(both)}")
    truth, index = by_variant.first(), _index(ours, keys)
    if unscored := (~truth.index.isin(index)).sum():
        logger.warning(
            f"{unscored:,} of the {len(truth):,} variants of {other.label} are not in {source.label}."
        )
    return names, values, truth.reindex(index).to_numpy()


def _shared_keys(*tables: Columns) -> list[tuple[str, ...]]:
    choices: list[list[tuple[str, ...]]] = [[CHROM, POS, ("ref",), ("alt",)], [NAME], [CHROM, POS]]
    for keys in choices:
        if all(not set(map(plain_name, table.keys)).isdisjoint(key) for table in tables for key in keys):
            return keys
    raise InputError(f"{tables[0].label} and {tables[1].label} must both have chrom and pos, or variant")


def _index(text: pd.DataFrame, keys: list[tuple[str, ...]]) -> pd.Index:
    first, *others = (text.iloc[:, k].astype(str).fillna("").str.strip() for k in range(len(keys)))
    if not others:
        return pd.Index(first)
    return pd.Index(
        chromosomes(first).str.cat([part.str.upper().str.removesuffix(".0") for part in others], ":")
    )
