"""The exact null laws of a binary trait's scores, and the p-values that follow from them."""

from dataclasses import dataclass

import numpy as np

from fst.tails.binomials import SMALLEST_ATOM, STEPS, burden_log_p_values, dispersion_p_values, mid_p_values
from fst.tails.normal import log_two_sided

OUTLYING = 2.0  # within this |z|, the normal approximation stands
_FEWEST_CELLS, _MOST_CELLS = 256, 4096


@dataclass(frozen=True)
class CarrierLaws:
    """Per variant: how many carry the minor allele once and twice, and their mean fitted risk."""

    counts: np.ndarray  # variants x 2, or x 2 for each study
    risks: np.ndarray

    def take(self, index: np.ndarray) -> "CarrierLaws":
        return CarrierLaws(self.counts[index], self.risks[index])

    def shape(self) -> tuple[np.ndarray, np.ndarray]:
        """Each variant's skewness and excess kurtosis."""
        spread, steps = self.risks * (1 - self.risks), np.tile(STEPS, self.counts.shape[1] // 2)
        terms = (1, 1 - 2 * self.risks, 1 - 6 * spread)
        second, third, fourth = (
            (self.counts * spread * term) @ steps**order for order, term in enumerate(terms, 2)
        )
        return third / second**1.5, fourth / second**2

    def variant_log_p(self, z: np.ndarray) -> np.ndarray:
        log_p, outlying = log_two_sided(z), np.flatnonzero(np.abs(z) > OUTLYING)
        p = mid_p_values(z[outlying], self.counts[outlying], self.risks[outlying])
        log_p[outlying] = np.log(np.maximum(p, SMALLEST_ATOM))
        for j in outlying[p < 1e20 * SMALLEST_ATOM]:  # the saddlepoint works in logs, so goes deeper
            log_p[j] = self.take(j[None]).burden_log_p(z[j[None]], np.ones((1, 1)), np.ones((1, 1)))[0]
        return log_p

    def burden_log_p(self, x: np.ndarray, weights: np.ndarray, images: np.ndarray) -> np.ndarray:
        """For x = weights @ z, where each row gives variance one, and images = weights @ correlation."""
        log_p, outlying = log_two_sided(x), np.abs(x) > OUTLYING
        log_p[outlying] = burden_log_p_values(
            x[outlying], weights[outlying], images[outlying], self.counts, self.risks
        )
        return log_p

    def dispersion_log_p(self, q: np.ndarray, weights: np.ndarray, log_floor: float) -> np.ndarray:
        """As if the variants were independent. Results below `log_floor` are too small."""
        floor = max(1e-5 * np.exp(log_floor), SMALLEST_ATOM)
        cells = min(max(_FEWEST_CELLS, 2 * len(self.counts)), _MOST_CELLS)
        with np.errstate(divide="ignore"):
            return np.log(dispersion_p_values(q, weights, self.counts, self.risks, floor, cells))
