"""The effects of burdens in each study and in all, and how far the studies differ."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, factorial

from fst.association.distributions import OUTLYING
from fst.meta.consortium import SharedTrait
from fst.meta.pooling import Stack
from fst.models.effects import LIKELIHOODS, Exposures, Likelihood, Strata
from fst.tails.normal import two_sided_quantile

_COMPANIONS = np.arange(6)  # how many of a burden's other variants a carrier may have


class StudyEffects(NamedTuple):
    """Of the studies that have a carrier."""

    studies: np.ndarray
    mac: np.ndarray
    beta: np.ndarray
    se: np.ndarray
    pooled: tuple[float, float]
    q: float  # Cochran's

    def cochran(self) -> tuple[float, float, float]:
        """Q, its p-value, and I squared."""
        if (dof := len(self.studies) - 1) < 1:
            return math.nan, math.nan, math.nan
        return self.q, float(chdtrc(dof, self.q)), max(1 - dof / self.q, 0) if self.q else 0


class _Burdens:
    """Each variant of the set adds its weight to one burden. A stratum is one burden in one study."""

    def __init__(self, stack: Stack, weights: np.ndarray, burdens: np.ndarray) -> None:
        self._stack, study_count, size = stack, stack.studies.max() + 1, len(stack.places)
        self._weights = weights = weights[stack.places] * stack.signs * (stack.variances > 0)
        keys = burdens[stack.places] * study_count + stack.studies
        self._linked = (keys[stack.first] == keys[stack.second]) & (
            weights[stack.first] * weights[stack.second] != 0
        )
        first, second, values = (column[self._linked] for column in (stack.first, stack.second, stack.values))
        # Each share of a study has covariate columns of its own.
        shares = np.unique(
            burdens[stack.places] * (stack.shares.max() + 1) + stack.shares, return_inverse=True
        )[1]
        loadings = np.array([np.bincount(shares, weights * column) for column in stack.low_rank.T]).T
        self._fitted = fitted = np.vecdot(stack.low_rank, loadings[shares])
        self._images = np.bincount(first, values * weights[second], size) - fitted
        self._images += np.bincount(second, values * weights[first], size)

        keys, strata = np.unique(keys, return_inverse=True)
        figures = stack.figures
        mac = np.where(stack.signs > 0, figures["mac"], figures["alleles"] - figures["mac"]) * (weights != 0)
        terms = figures["u"], self._images, fitted, weights * stack.variances
        u, variances, explained, apart = (np.bincount(strata, weights * term) for term in terms)
        kept = variances > 1e-6 * apart
        self._strata = np.where(kept[strata] & (weights != 0), (np.cumsum(kept) - 1)[strata], -1)
        self.burdens, self.studies = np.divmod(keys[kept], study_count)
        self.mac, self._scores = np.bincount(strata, mac)[kept], (u[kept], variances[kept], explained[kept])

    def likelihood(self, trait: SharedTrait) -> Likelihood:
        studies = (trait.members[k][1] for k in self.studies.tolist())
        most_information = np.array([study.cases * (1 - study.cases / study.n) for study in studies])
        return LIKELIHOODS[trait.family](
            Strata(*self._scores, most_information, self._exposures, self._normal_z)
        )

    def _exposures(self) -> Exposures:
        """A summary tells which share of a variant's carriers have each other variant. What those add to a
        carrier's burden is taken as a constant plus a Poisson count, with the right mean and variance."""
        stack, sizes, size = self._stack, np.abs(self._weights), len(self._weights)
        first, second, values = (column[self._linked] for column in (stack.first, stack.second, stack.values))
        own = np.bincount(first, 2 * values * (first == second), size)
        values = np.maximum(values * np.sign(self._weights[first] * self._weights[second]), 0) * (
            first != second
        )
        ours, theirs = np.concatenate([first, second]), sizes[np.concatenate([second, first])]
        shares = np.tile(values, 2) / own[ours]
        spread = theirs * shares * np.maximum(1 - shares, 0)
        mean, varying, variance = (
            np.bincount(ours, v, size) for v in (theirs * shares, spread, theirs * spread)
        )
        jumps = variance / np.maximum(varying, 1e-300)
        rates = np.minimum(varying / np.maximum(jumps, 1e-300), _COMPANIONS[-1] / 3)
        chances = rates[:, None] ** _COMPANIONS / factorial(_COMPANIONS)
        chances /= chances.sum(axis=1, keepdims=True)
        totals = (sizes + mean - jumps * (chances @ _COMPANIONS))[:, None] + np.outer(jumps, _COMPANIONS)

        entries = np.flatnonzero(self._strata >= 0)
        entries = entries[np.argsort(self._strata[entries], kind="stable")]
        cells = stack.distributions(entries)
        assert cells
        owners, (_, steps, counts, risks, classes, _) = entries[cells.owners], Exposures.of_variants(cells)
        carried = np.bincount(owners, counts * steps * risks * (1 - risks), size)
        # Someone with several variants is listed under each, for its share of their burden.
        people = (counts * sizes[owners])[:, None] * (chances / np.maximum(totals, 1e-300))[owners]
        rows, companions = np.nonzero(people > 1e-9)
        return Exposures(
            self._strata[owners[rows]].searchsorted(np.arange(len(self.studies) + 1)),
            (steps * np.sign(self._weights[owners]))[rows] * totals[owners[rows], companions],
            people[rows, companions],
            risks[rows],
            classes[rows],
            self._fitted[owners[rows]] / carried[owners[rows]],
        )

    def _normal_z(self, z: np.ndarray) -> np.ndarray:
        z = z.copy()
        for k in np.flatnonzero(np.abs(z) > OUTLYING):
            entries = np.flatnonzero(self._strata == k)
            if distributions := self._stack.distributions(entries):
                sd, whole = np.sqrt(self._stack.variances[entries]), math.sqrt(self._scores[1][k])
                rows = (self._weights[entries] * sd / whole)[None], (self._images[entries] / sd / whole)[None]
                z[k] = two_sided_quantile(distributions.burden_log_p(z[k, None], *rows))[0]
        return z


def study_effects(stack: Stack, weights: np.ndarray, trait: SharedTrait) -> StudyEffects:
    """`weights` has a value for each variant of the set, and zero for those left out."""
    burdens = _Burdens(stack, weights, np.zeros(len(weights), int))
    likelihood, count = burdens.likelihood(trait), len(burdens.studies)
    beta, se = likelihood.estimates(np.arange(count + 1))
    common, common_se = likelihood.estimates(np.array([0, count]))[:, 0].tolist()
    q = float(likelihood.deviances(beta, common).sum())
    return StudyEffects(burdens.studies, burdens.mac, beta, se, (common, common_se), q)


def variant_effects(stack: Stack, variants: np.ndarray, trait: SharedTrait) -> np.ndarray:
    """Rows of effects and of standard errors. The variants must rise, and have some variance."""
    places = np.arange(len(stack.mac))
    burdens = _Burdens(stack, 1.0 * np.isin(places, variants), places)
    bounds = burdens.burdens.searchsorted(np.append(variants, len(places)))
    return burdens.likelihood(trait).estimates(bounds)
