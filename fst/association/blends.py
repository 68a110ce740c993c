"""Which p-values the Cauchy tests combine, and the share that each one gets."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fst.association.weights import usable_scores

ULTRA_RARE = 10  # ACAT-V tests variants with at most this many copies as one burden


@dataclass(frozen=True)
class Weighting:
    """One set's weights, on the scale of the scores u."""

    frequency: np.ndarray
    functional: np.ndarray  # scores x variants; row 0 is all ones
    maf: np.ndarray | None
    mac: np.ndarray | None

    @classmethod
    def of(
        cls, frequency: np.ndarray, scores: np.ndarray, maf: np.ndarray | None, mac: np.ndarray | None
    ) -> tuple["Weighting", np.ndarray]:
        """From variants x scores. Also returns which of the scores say anything in this set."""
        functional = usable_scores(scores).T
        informative = np.flatnonzero(functional.any(axis=1))
        return cls(
            frequency, np.vstack([np.ones(len(frequency)), functional[informative]]), maf, mac
        ), informative


@dataclass(frozen=True)
class Blend:
    """Rows of weights for dispersion and burden tests. The shares cover those, then each variant alone."""

    dispersions: np.ndarray
    burdens: np.ndarray
    shares: np.ndarray


def fst_cauchy(weighting: Weighting) -> Blend:
    rows = weighting.functional * weighting.frequency
    shares = np.full(len(rows), 1 / max(len(rows) - 1, 1))
    shares[0] = 1
    return Blend(rows, rows, np.concatenate([shares, shares, np.zeros(rows.shape[1])]))


def acatv(weighting: Weighting) -> Blend:
    """Liu et al. (2019)."""
    burdens, shares = _acatv_parts(weighting, weighting.frequency[None], np.ones((1, 1)))
    return Blend(burdens[:0], burdens, shares)


def staar(weighting: Weighting) -> Blend:
    """STAAR-O (Li et al. 2020): SKAT, burden and ACAT-V, under two frequency weights and every score."""
    count = len(weighting.functional)
    frequency = np.repeat([weighting.frequency, np.ones(len(weighting.frequency))], count, axis=0)
    functional = np.vstack([weighting.functional, weighting.functional])
    pooled, acatv_shares = _acatv_parts(weighting, frequency, functional)
    burdens = np.vstack([frequency * functional, pooled])
    return Blend(frequency * np.sqrt(functional), burdens, np.concatenate([np.ones(4 * count), acatv_shares]))


def _acatv_parts(
    weighting: Weighting, frequency: np.ndarray, functional: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ultra-rare burdens of one ACAT-V per row, and shares that add up to one for each.

    A Cauchy combination of Cauchy combinations is one combination with the shares multiplied.
    """
    maf, mac = weighting.maf, weighting.mac
    votes = functional * frequency**2 * (1 if maf is None else maf * (1 - maf))
    rare = np.zeros(votes.shape[1], bool) if mac is None else np.round(mac) <= ULTRA_RARE
    pooled_votes, own_votes = votes @ rare / max(rare.sum(), 1), votes * ~rare
    totals = np.maximum(pooled_votes + own_votes.sum(axis=1), np.finfo(float).tiny)
    kept = pooled_votes > 0
    return (functional * frequency * rare)[kept], np.concatenate(
        [(pooled_votes / totals)[kept], 1 / totals @ own_votes]
    )


def _unweighted(dispersions: int, burdens: int) -> Callable[[Weighting], Blend]:
    def blend(weighting: Weighting) -> Blend:
        row = weighting.frequency[None]
        return Blend(
            row[:dispersions], row[:burdens], np.repeat([1.0, 0.0], [dispersions + burdens, row.size])
        )

    return blend


# For each of the other tests, a blend that ranks sets much as it does.
STAND_INS = {
    "burden": _unweighted(0, 1),
    "skat": _unweighted(1, 0),
    "skato": _unweighted(1, 1),
    "fst": fst_cauchy,
    "fst_fisher": fst_cauchy,
}
BLENDS = {"fst_cauchy": fst_cauchy, "acatv": acatv, "staar": staar}
