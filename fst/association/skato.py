"""SKAT-O: the exact tail of the smallest p-value of (1 - rho) D + rho B over a grid of rho."""

import math
from dataclasses import dataclass

import numpy as np

from fst.association.components import LOG_NOTABLE, Components
from fst.association.distributions import OUTLYING
from fst.association.spectrum import Spectra
from fst.tails.contour import MEDIUM, log_tails, quantiles
from fst.tails.envelope import relative_crossing_probability
from fst.tails.normal import log_two_sided, two_sided_quantile

RHO = np.array([0, 0.01, 0.04, 0.09, 0.25, 0.5])  # and 1, the burden test
_NEGLIGIBLE = 1e-10
_DEEPEST = -1e7  # beyond this log p, the grid's factor of at most seven is lost in rounding


@dataclass(frozen=True)
class Mixtures:
    """In independent normals e: D = sum(head * e**2) + the rest, and B = variance * (direction @ e)**2."""

    head: np.ndarray
    direction: np.ndarray
    variance: float
    values: np.ndarray  # in row r, the law of the statistic for RHO[r]
    dof: np.ndarray

    @classmethod
    def of(cls, components: Components, spectrum: Spectra) -> "Mixtures":
        """`spectrum` is that of D_0, with the burden's loadings on its head."""
        steps = spectrum.start_loadings.shape[1]
        head, rest, rest_dof = spectrum.values[0, :steps], spectrum.values[0, steps:], spectrum.dof[0, steps:]
        direction = np.sqrt(head) * spectrum.start_loadings[0]
        direction /= np.linalg.norm(direction) or 1
        variance = float(components.weights[0] @ components.burden_images[0]) ** 2
        rho = RHO[:, None, None]
        forms = (1 - rho) * np.diag(head) + rho * variance * np.outer(direction, direction)
        values = np.hstack([np.maximum(np.linalg.eigvalsh(forms), 0), np.outer(1 - RHO, rest[rest_dof > 0])])
        dof = np.tile(np.concatenate([np.ones(steps), rest_dof[rest_dof > 0]]), (len(RHO), 1))
        return cls(head, direction, variance, values, dof)


def skato_log_p(components: Components, spectrum: Spectra, skat_log_p: float) -> float:
    if not components.burden_weights[0].any():
        return skat_log_p
    mixtures = Mixtures.of(components, spectrum)
    head, direction, variance = mixtures.head, mixtures.direction, mixtures.variance
    values, dofs = mixtures.values, mixtures.dof
    rest, rest_dof = values[0, len(head) :], dofs[0, len(head) :]
    dispersion = float(np.square(components.weights[0] * components.z).sum())
    burden = float(components.burden_weights[0] @ components.z) ** 2
    inflation = 1.0
    if components.variants.distributions:  # until neither end of the grid is below its corrected p
        if skat_log_p < LOG_NOTABLE or spectrum.log_tails(np.array([dispersion]))[0] < LOG_NOTABLE:
            inflation = max(inflation, dispersion / spectrum.quantiles(min(skat_log_p, -1e-3))[0])
        if burden > OUTLYING**2:
            inflation = max(
                inflation, burden / two_sided_quantile(min(components.burden_log_p[0], -1e-3)) ** 2
            )
    observed = ((1 - RHO) * dispersion + RHO * variance * burden) / inflation
    smallest = min(
        log_tails(observed[:, None], values, dofs, MEDIUM).min(), log_two_sided(math.sqrt(burden / inflation))
    )
    smallest = float(smallest)
    if not _DEEPEST < smallest < -_NEGLIGIBLE:
        return smallest
    levels = quantiles(smallest, values, dofs, MEDIUM)

    # Given x = direction @ e, D is a non-central form in the other directions, plus offset * x**2.
    pull = head * direction
    mean_along = pull @ direction
    across = np.diag(head) - np.outer(pull, direction) - np.outer(direction, pull - mean_along * direction)
    others, axes = np.linalg.eigh(across)
    kept = others > _NEGLIGIBLE
    shifts = (pull @ axes[:, kept]) ** 2 / others[kept]
    others = np.concatenate([others[kept], rest])
    if not len(others):  # rank one: all the tests are the same test
        return smallest
    offset = max(mean_along - shifts.sum(), _NEGLIGIBLE)
    ratio = relative_crossing_probability(
        levels / (1 - RHO),
        offset + variance * RHO / (1 - RHO),
        two_sided_quantile(smallest),
        others,
        np.concatenate([np.ones(len(shifts)), rest_dof]),
        shifts,
        smallest,
    )
    return min(smallest + math.log(ratio), 0.0)
