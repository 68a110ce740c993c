"""What a report shows of a run: one row per set and trait, the hits' details, and what was left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd

from fst.errors import InputError
from fst.io.table import Table
from fst.options.group import Source
from fst.options.report import HIT
from fst.report.tables import KEYS, RunTables

TEST_NAMES = {
    "fst_cauchy": "FST-Cauchy",
    "fst": "FST",
    "staar": "STAAR",
    "fst_fisher": "FST-Fisher",
    "skato": "SKAT-O",
    "skat": "SKAT",
    "acatv": "ACAT-V",
    "burden": "Burden",
}
_WEIGHTED, _UNWEIGHTED = list(TEST_NAMES)[:4], list(TEST_NAMES)[4:]
_DEEPEST = 300
_PAIR, _COMBINED = KEYS[:2], "cauchy"
_COLUMNS = [
    *("chrom", "start", "end", "n", "n_variants", "mac", "beta", "se", "best_score", "note"),
    *("mac_cases", "mac_controls", "beta_firth", "firth_low", "firth_high", "n_studies", "p_cochran", "i2"),
    *(f"mlog10p_{test}" for test in TEST_NAMES),
]


@dataclass(frozen=True)
class Hit:
    number: int
    row: pd.Series
    masks: pd.DataFrame  # empty if there is only one
    best: pd.Series  # the row of the best mask, to which the other tables belong
    variants: pd.DataFrame  # the largest share first
    scores: pd.DataFrame
    studies: pd.DataFrame

    def drivers(self) -> pd.DataFrame:
        shown = self.variants.index[:6].union(self.variants.mlog10p.nlargest(4).index)
        return self.variants[self.variants.index.isin(shown)]


@dataclass(frozen=True)
class Findings:
    rows: pd.DataFrame  # with `mlog10p` for the column p, and `known` for the label of a known set
    tests: list[str]
    headline: str
    contrast: tuple[str, str] | None  # a test that uses the scores, and one that does not
    threshold: float
    hits: list[Hit]
    hit_count: int  # with those that are not in `hits`
    known: pd.DataFrame | None  # each known set's rows, or a row without a status if it has none
    dropped: pd.DataFrame  # kind, reason, trait and count

    @classmethod
    def of(cls, run: RunTables, threshold: float, most_hits: int, known: pd.DataFrame | None) -> "Findings":
        rows = _one_row_each(run)
        tests = [test for test in TEST_NAMES if f"mlog10p_{test}" in rows]
        if not tests:
            raise InputError("the results have no mlog10p column; give those of `fst test` or `fst meta`")
        rows = rows.reindex(columns=list(dict.fromkeys([*rows, *_COLUMNS])))
        logged = re.findall(r"The column p is (\w+)", run.log)
        headline = min(tests, key=lambda t: (t not in logged, _distance(rows.p, rows[f"mlog10p_{t}"])))
        rows["mlog10p"] = _of_p(rows, headline)
        rows, marked = _with_known(rows, known)
        sides = [
            next((test for test in [headline, *tests] if test in side), "")
            for side in (_WEIGHTED, _UNWEIGHTED)
        ]
        scored = all(sides) and (headline in _WEIGHTED or (rows.best_score.dropna() != "unweighted").any())
        hits = rows[rows.p < max(_hit_limit(run.log), threshold)].sort_values(
            "mlog10p", ascending=False, kind="stable"
        )
        # Every trait's best come first, so that one strong trait does not take all the places.
        chosen = hits.iloc[np.sort(np.argsort(hits.groupby("trait").cumcount(), stable=True)[:most_hits])]
        return cls(
            rows,
            tests,
            headline,
            (sides[0], sides[1]) if scored else None,
            threshold,
            _detailed(run, chosen, headline),
            len(hits),
            marked,
            _dropped_counts(run),
        )

    @property
    def line(self) -> float:
        """The threshold, as -log10 p."""
        return -float(np.log10(self.threshold))


def read_known(source: Source | Sequence[str]) -> pd.DataFrame:
    """The columns set and label, and trait if the source has it."""
    if not isinstance(source, str | PathLike | pd.DataFrame):
        source = pd.DataFrame({"set": list(source)})
    table = Table.read(
        source,
        lambda names: "set" in names,
        [*_PAIR, "label"],
        "the column set",
        lambda count: ["set"] if count == 1 else None,
    )
    known = pd.DataFrame({name: table.text(name) for name in _PAIR if table.find(name)})
    label = table.find("label")
    return known.drop_duplicates().assign(known=table.labels(label).fillna("") if label else "")


def _one_row_each(run: RunTables) -> pd.DataFrame:
    def combined(rows: pd.DataFrame) -> pd.DataFrame:
        return rows[chosen] if (chosen := rows["mask"] == _COMBINED).any() else rows

    return combined(pd.concat(map(combined, run.pieces("table", _COLUMNS)))).reset_index(drop=True)


def _distance(p: pd.Series, mlog10p: pd.Series) -> float:
    """Only small p-values are a test's own, so those decide."""
    gaps = (np.log10(p.clip(lower=10.0**-_DEEPEST)) + mlog10p.clip(upper=_DEEPEST)).abs()
    return round(float(gaps[p < 0.01].sum()), 6)


def _of_p(rows: pd.DataFrame, headline: str) -> pd.Series:
    """-log10 of the column p, which itself ends at 1e-308."""
    return rows[f"mlog10p_{headline}"].where(rows.p < 0.01, -np.log10(rows.p.clip(lower=0.01)))


def _with_known(rows: pd.DataFrame, known: pd.DataFrame | None) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    if known is None:
        return rows.assign(known=None), None
    marked = known.merge(rows, how="left").sort_values("mlog10p", ascending=False, kind="stable")
    return rows.merge(known, how="left"), marked


def _hit_limit(log: str) -> float:
    """The run's own --hits, if that is above the default."""
    return max([HIT, *map(float, re.findall(r"^Options: .*\bhits ([\d.e+-]+);", log, re.MULTILINE))])


def _detailed(run: RunTables, hits: pd.DataFrame, headline: str) -> list[Hit]:
    if not len(hits):
        return []
    masks, best = hits.iloc[:0], hits
    if (hits["mask"] == _COMBINED).any():
        found = run.rows_of("table", hits[_PAIR], _COLUMNS).reindex(columns=hits.columns)
        found["mlog10p"] = _of_p(found, headline)
        masks = found[found["mask"] != _COMBINED]
        ranked = pd.concat([masks.sort_values("mlog10p", ascending=False, kind="stable"), hits])
        best = hits[_PAIR].merge(ranked.drop_duplicates(_PAIR))
    variants = run.rows_of("hit_variants", best[KEYS]).sort_values("share", ascending=False, kind="stable")
    scores = run.rows_of("hit_scores", best[KEYS])
    studies = run.rows_of("studies", best.loc[best.n_studies.notna(), KEYS])

    def own(table: pd.DataFrame, row: pd.Series) -> pd.DataFrame:
        return table[(table.set == row.set) & (table.trait == row.trait)]

    return [
        Hit(number, row, own(masks, row), top, own(variants, row), own(scores, row), own(studies, row))
        for number, ((_, row), (_, top)) in enumerate(zip(hits.iterrows(), best.iterrows(), strict=True), 1)
    ]


def _dropped_counts(run: RunTables) -> pd.DataFrame:
    keys = ["kind", "reason", "trait"]
    counts = pd.concat(piece.groupby(keys).size() for piece in run.pieces("dropped", ()))
    return counts.groupby(keys).sum().rename("count").reset_index()
