"""Each study's burden effect, and how far they differ."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from fst.association.laws import OUTLYING
from fst.meta.pooling import Stack
from fst.tails.normal import two_sided_quantile


class StudyEffects(NamedTuple):
    """Of the studies that have a carrier."""

    studies: np.ndarray
    mac: np.ndarray
    beta: np.ndarray
    se: np.ndarray
    z: np.ndarray  # beta / se, unless a binary trait's exact law makes that less surprising

    def cochran(self) -> tuple[float, float, float]:
        """Q, its p-value, and I squared."""
        if (dof := len(self.studies) - 1) < 1:
            return math.nan, math.nan, math.nan
        precision = 1 / self.se
        q = max(float(self.z @ self.z - (self.z @ precision) ** 2 / (precision @ precision)), 0)
        return q, float(chdtrc(dof, q)), max(1 - dof / q, 0) if q else 0


def study_effects(stack: Stack, weights: np.ndarray, binary: bool) -> StudyEffects:
    """`weights` has a value for each variant of the set, and zero for those left out."""
    weights = weights[stack.places] * (stack.variances > 0)
    images, figures = stack.times(weights), stack.figures
    u, variances, apart, mac = (
        np.bincount(stack.studies, values)
        for values in (
            weights * stack.signs * figures["u"],
            weights * images,
            weights**2 * stack.variances,
            np.where(stack.signs > 0, figures["mac"], figures["alleles"] - figures["mac"]) * (weights != 0),
        )
    )
    studies = np.flatnonzero(variances > 1e-6 * apart)
    sd = np.sqrt(variances[studies])
    z = u[studies] / sd
    beta = z / sd
    for k in np.flatnonzero((np.abs(z) > OUTLYING) & binary):
        entries = np.flatnonzero((stack.studies == studies[k]) & (weights != 0))
        laws, scale = (
            stack.laws(entries, np.arange(len(entries)), len(entries)),
            np.sqrt(stack.variances[entries]),
        )
        log_p = laws.burden_log_p(
            z[k, None], (weights[entries] * scale)[None] / sd[k], (images[entries] / scale)[None] / sd[k]
        )
        z[k] = math.copysign(two_sided_quantile(log_p)[0], z[k])
    return StudyEffects(studies, mac[studies], beta, 1 / sd, z)
