"""A run's tables, in memory and as text."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fst.association.set_tests import SCORE_WEIGHTED
from fst.errors import examples
from fst.io.output import as_tsv
from fst.scanning.evidence import Block, SetSource
from fst.scanning.one_set import FOLLOWS_TRAIT, SetJob, SetTester, Tables
from fst.scanning.record import Record
from fst.scanning.selection import MARKER
from fst.tails.quadform import SMALLEST_P

_KEYS = ["set", "trait", "mask"]
_FIGURES = ["n", "maf", "mac", "mac_cases", "weight", "beta", "se", "mlog10p", "share"]
_USERS_TEXT = {
    *_KEYS,
    "chrom",
    "best_score",
    "id",
    "variant",
    "minor_allele",
    "major_allele",
    "score",
    "study",
}


@dataclass(frozen=True)
class Results:
    """Everything that a run writes. Each table is the file of that name; `table` is PREFIX.tsv."""

    table: pd.DataFrame
    dropped: pd.DataFrame
    hit_variants: pd.DataFrame
    hit_scores: pd.DataFrame
    studies: pd.DataFrame | None  # of a meta-analysis
    log: str


def headline_test(tests: Sequence[str], has_scores: bool) -> str:
    """The test behind the column `p`: the broadest of those that ran."""
    ranking = [*SCORE_WEIGHTED, "skato"] if has_scores else ["skato", *SCORE_WEIGHTED]
    return next(test for test in [*ranking, "skat", "acatv", "burden"] if test in tests)


def gather(
    outcomes: Iterable[bytes], job: SetJob, variants: pd.DataFrame, record: Record
) -> dict[str, pd.DataFrame]:
    """The tables that the sets' outcomes make. What they dropped goes to the record."""
    tester = job.tester
    blocks: Tables = defaultdict(list)
    for outcome in outcomes:
        for name, more in json.loads(outcome).items():
            blocks[name] += more
        if len(blocks["dropped"]) > 1000:  # Python's lists take far more room than a table
            _record_dropped(blocks.pop("dropped"), tester, record)
    _record_dropped(blocks["dropped"], tester, record)
    by_score = _frame(blocks["hit_scores"], [*_KEYS, "score", "mlog10p_skat", "mlog10p_burden"])
    flipped = [member for block in blocks["rare_references"] for member in block["member"]]
    report_rare_references(len(np.unique(tester.plan.variants[flipped])), record)
    table = _results_table(blocks["results"], job.source, tester)
    for trait, sets in table[table.note.str.contains(FOLLOWS_TRAIT)].groupby("trait", sort=False).set:
        warn_of_missingness(str(trait), sets.unique(), record)
    return {
        "table": table,
        "hit_variants": _hit_variants(blocks["hit_variants"], tester, variants),
        "hit_scores": _with_p(by_score),
        "studies": _frame(blocks["studies"], [*_KEYS, "study", "n", "mac", "beta", "se"]),
    }


def report_rare_references(count: int, record: Record) -> None:
    if count:
        record.info(f"At {count:,} variants REF is the rare allele, and is the one that is counted.")


def warn_of_missingness(trait: str, sets: Collection[str], record: Record) -> None:
    record.warn(
        f"Trait {trait}: {FOLLOWS_TRAIT} in {len(sets):,} sets ({examples(sets)}). Was part of the sample "
        "genotyped differently? If carriers are also more often uncalled, no imputation can mend that."
    )


def _frame(blocks: Sequence[Block], names: Sequence[str]) -> pd.DataFrame:
    columns: dict[str, list[object]] = {name: [] for name in names}
    for block in blocks:
        length = max(len(values) for values in block.values() if isinstance(values, list))
        for name, column in columns.items():
            values = block.get(name)
            column += values if isinstance(values, list) else [values] * length
    return pd.DataFrame(columns)


def _record_dropped(blocks: Sequence[Block], tester: SetTester, record: Record) -> None:
    if blocks:
        table = _frame(blocks, ["member", "reason", "trait", "set", "study"])
        kinds = np.where(table.study.isna(), "variant", "study_variant")
        names = tester.plan.names.array.take(table.member.to_numpy())
        record.drop(kinds, names, table.reason, table.trait, table.set, table.study)


def _with_p(table: pd.DataFrame) -> pd.DataFrame:
    """A column of p-values before each column of their logarithms."""
    for name in [name for name in table if name.startswith("mlog10p")]:
        table[name] = table[name].astype(float)
        table.insert(table.columns.get_loc(name), name[6:], np.maximum(10 ** -table[name], SMALLEST_P))
    return table


def _results_table(rows: Sequence[Block], source: SetSource, tester: SetTester) -> pd.DataFrame:
    binary = ["mac_cases", "mac_controls"] if any(label.has_cases for label in source.labels) else []
    logs, more = [f"mlog10p_{test}" for test in tester.tests], [*binary, *source.columns]
    names = [
        *_KEYS,
        "status",
        "n",
        "n_variants",
        "mac",
        "beta",
        "se",
        "mlog10p",
        *logs,
        "best_score",
        *more,
        "note",
    ]
    table = _with_p(pd.DataFrame(rows, columns=names)).drop(columns="mlog10p")
    by_name = {variant_set.name: variant_set for variant_set in tester.plan.sets}
    for place, name in enumerate(("chrom", "start", "end"), len(_KEYS)):
        table.insert(place, name, pd.Series([getattr(by_name[key], name) for key in table.set], dtype=object))
    types = {"chrom": "str", "start": "Int64", "end": "Int64", "best_score": "str", "note": "str"}
    return table.astype(dict.fromkeys(more, float) | types)


def _hit_variants(blocks: Sequence[Block], tester: SetTester, variants: pd.DataFrame) -> pd.DataFrame:
    without = ["mlog10p_without"] if tester.options.leave_one_out else []
    table = _frame(blocks, [*_KEYS, "member", "minor_is_alt", *_FIGURES, *without])
    members, minor_is_alt = table.pop("member").to_numpy(int), table.pop("minor_is_alt").to_numpy(bool)
    single, sites = pd.Series(members != MARKER), variants.iloc[tester.plan.variants[members]].reset_index()
    described = {
        "variant": pd.Series(tester.plan.names.array.take(members)).where(single, "collapsed"),
        "chrom": sites.chrom.where(single),
        "pos": sites.pos.astype("Int64").where(single),
        "minor_allele": sites.alt.where(minor_is_alt, sites.ref).where(single),
        "major_allele": sites.ref.where(minor_is_alt, sites.alt).where(single),
    }
    for place, (name, values) in enumerate(described.items(), len(_KEYS)):
        table.insert(place, name, values)
    return _with_p(table)


def table_text(table: pd.DataFrame, headline: str) -> str:
    """Text has no smallest float, so there a p-value below 2.2e-308 is written in full."""
    logs = {name[6:]: name for name in table if name.startswith("mlog10p")}
    if f"p_{headline}" in logs and "p" in table:
        logs["p"] = logs[f"p_{headline}"]
    deep = {
        name: list(map(_in_full, table[name], table[log]))
        for name, log in logs.items()
        if (table[name] == SMALLEST_P).any()
    }
    return as_tsv(table.assign(**deep), _USERS_TEXT.intersection(table))


def _in_full(p: float, mlog10p: float) -> str | None:
    if p == SMALLEST_P:
        return f"{10 ** (-mlog10p % 1):.6f}e{math.floor(-mlog10p)}"
    return None if math.isnan(p) else f"{p:.10g}"
