"""What drives a hit: its variants one by one, and its p-value under each score."""

import math
from collections.abc import Callable

import numpy as np

from fst.association.components import Variants
from fst.association.run import SetResult
from fst.association.weights import usable_scores
from fst.scanning.evidence import Block
from fst.scanning.selection import Selection


def variant_rows(
    selection: Selection, result: SetResult, retest: Callable[[Selection], float] | None
) -> Block:
    """`retest` gives the log10 p of other selections, for leaving one variant out."""
    stats, origin = selection.evidence.scored(selection.varying(), once=True)
    tally, sd, weights = (
        selection.evidence.tally,
        np.sqrt(stats.covariance.diagonal()),
        selection.weights[origin],
    )
    z, (beta, se) = stats.u / sd, selection.evidence.variant_effects(stats, origin)
    weighted = weights * stats.u
    if (scores := selection.given.scores) and result.best_score in scores.columns:
        weighted *= usable_scores(scores.values[origin, scores.columns.index(result.best_score), None])[:, 0]
    columns = {
        "member": selection.given.members[origin],
        "minor_is_alt": tally.minor_is_alt[origin],
        "n": tally.called[origin],
        "maf": tally.maf[origin],
        "mac": tally.mac[origin],
        "mac_cases": np.full(len(z), math.nan) if tally.case_mac is None else tally.case_mac[origin],
        "weight": weights,
        "beta": beta,
        "se": se,
        "mlog10p": np.abs(Variants.of(z, stats.covariance, stats.distributions).log_p) / math.log(10),
        "share": weighted**2 / (weighted @ weighted or 1),
    }
    if retest:
        places = np.arange(len(tally.mac))
        columns["mlog10p_without"] = np.abs([retest(selection.only(places != place)) for place in origin])
    return {name: values.tolist() for name, values in columns.items()}


def score_rows(result: SetResult) -> Block:
    dispersion, burden = np.abs(list(result.by_score.values())).T.tolist()
    return {"score": list(result.by_score), "mlog10p_skat": dispersion, "mlog10p_burden": burden}
