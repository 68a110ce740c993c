"""What it means that a study's file lacks a site: that nobody carries the variant, or that nobody looked."""

import numpy as np

REFERENCE, UNASSAYED, UNKNOWN = "reference", "unassayed", "unknown"
_MANY_SINGLETONS, _FEWEST_SINGLETONS = 0.2, 3
_FEW_MONOMORPHIC, _MANY_MONOMORPHIC = 0.02, 0.1  # leaving some samples out of a call set makes a few
_ENOUGH_VARIANTS = 20
_MEANINGS = {
    REFERENCE: "taken as monomorphic, as in sequencing",
    UNASSAYED: "taken as not assayed, as on an array",
    UNKNOWN: "either monomorphic or not assayed, so a variant is kept if either reading keeps it",
}


def absent_sites(copies: np.ndarray) -> str:
    """From each listed variant's copies of its minor allele. A sequencing study lists only the sites that
    vary in it, most of them in one person. An array lists what was designed for others."""
    monomorphic, singletons = np.count_nonzero(copies == 0), np.count_nonzero(np.abs(copies - 1) < 0.01)
    if monomorphic <= _FEW_MONOMORPHIC * len(copies) and singletons >= max(
        _MANY_SINGLETONS * len(copies), _FEWEST_SINGLETONS
    ):
        return REFERENCE
    if monomorphic >= _MANY_MONOMORPHIC * len(copies) or (not singletons and len(copies) >= _ENOUGH_VARIANTS):
        return UNASSAYED
    return UNKNOWN


def describe_absent(absent: str, given: bool) -> str:
    source = "as --absent says" if given else "going by its monomorphic sites and singletons; see --absent"
    return f"sites that its file lacks are {_MEANINGS[absent]} ({source})"
