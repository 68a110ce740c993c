"""The results table, in memory and as text."""

import math
from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
import pandas as pd

from fst.association.set_tests import SCORE_WEIGHTED
from fst.io.output import as_tsv
from fst.scanning.one_set import Outcome
from fst.scanning.plan import VariantSet
from fst.scanning.traits import Trait
from fst.tails.quadform import SMALLEST_P


def headline_test(tests: Sequence[str], has_scores: bool) -> str:
    """The test behind the column `p`: the broadest of those that ran."""
    ranking = [*SCORE_WEIGHTED, "skato"] if has_scores else ["skato", *SCORE_WEIGHTED]
    return next(test for test in [*ranking, "skat", "acatv", "burden"] if test in tests)


def results_table(
    sets: Sequence[VariantSet], traits: Sequence[Trait], outcomes: Sequence[Sequence[Outcome]], headline: str
) -> pd.DataFrame:
    rows, binary = [], any(trait.model and trait.model.family == "logistic" for trait in traits)
    for variant_set, by_trait in zip(sets, outcomes, strict=True):
        for trait, outcome in zip(traits, by_trait, strict=True):
            result = outcome.result
            p = result.p
            row = {
                "set": variant_set.name,
                "trait": trait.name,
                "mask": "all",
                "chrom": variant_set.chrom,
                "start": variant_set.start,
                "end": variant_set.end,
                "status": result.status,
                "n": trait.model.n if trait.model else 0,
                "n_variants": result.n_variants,
                "mac": outcome.mac,
                "beta": result.beta,
                "se": result.se,
                "p": p[headline],
            }
            for test, log10p in result.log10p.items():
                row[f"p_{test}"], row[f"mlog10p_{test}"] = p[test], abs(log10p)
            row["best_score"] = result.best_score
            if binary:
                row["mac_cases"], row["mac_controls"] = outcome.case_mac, outcome.mac - outcome.case_mac
                firth = astuple(outcome.firth) if outcome.firth else (math.nan,) * 3
                row["beta_firth"], row["firth_low"], row["firth_high"] = firth
            rows.append(row | {"note": "; ".join(result.notes) or None})
    types = {"chrom": "str", "start": "Int64", "end": "Int64", "best_score": "str", "note": "str"}
    return pd.DataFrame(rows).astype(types)


def results_text(table: pd.DataFrame, tests: Sequence[str], headline: str) -> str:
    """Text has no smallest float, so there a p-value below 2.2e-308 is written in full."""
    table = table.copy()
    for column, test in [("p", headline), *((f"p_{test}", test) for test in tests)]:
        if (table[column] == SMALLEST_P).any():
            table[column] = [_power_of_ten(-mlog10p) for mlog10p in table[f"mlog10p_{test}"]]
    return as_tsv(table, ["set", "trait", "chrom", "best_score"])


def _power_of_ten(exponent: float) -> str | None:
    if np.isnan(exponent):
        return None
    if exponent > math.log10(SMALLEST_P):
        return f"{10**exponent:.10g}"
    return f"{10 ** (exponent % 1):.6f}e{math.floor(exponent)}"
