"""Which of a set's variants each mask tests, and why the others are dropped."""

import numpy as np

from fst.options.testing import SINGLETON
from fst.scanning.evidence import Tally
from fst.scanning.plan import Plan

KEPT, ALL, COMBINED = "", "all", "cauchy"


def mask_names(plan: Plan, limits: dict[str, float]) -> list[str]:
    """Each union of labels, crossed with each frequency limit."""
    return [
        f"{mask}.{limit}" if len(limits) > 1 else mask for mask in plan.masks or [ALL] for limit in limits
    ]


def mask_members(plan: Plan, members: slice, tally: Tally, limits: dict[str, float]) -> np.ndarray:
    """Masks x variants, before the checks that hold for every mask."""
    maf = tally.maf if tally.least_maf is None else tally.least_maf
    if plan.frequencies is not None:
        maf = np.where(np.isnan(plan.frequencies[members]), maf, plan.frequencies[members])
    rare = np.array(
        [tally.mac < 1.5 if name == SINGLETON else maf <= limit for name, limit in limits.items()]
    )
    return (
        np.concatenate([rare & labelled[members] for labelled in plan.masks.values()]) if plan.masks else rare
    )


def first_reasons(failures: dict[str, np.ndarray], mac: np.ndarray, rare: np.ndarray) -> np.ndarray:
    """Each variant's first reason, or KEPT."""
    reasons = np.full(len(mac), KEPT, object)
    for reason, failed in reversed((failures | {"monomorphic": mac == 0, "maf_above_limit": ~rare}).items()):
        reasons[failed] = reason
    return reasons
