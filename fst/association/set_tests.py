"""One set's tests, computed on demand and sharing their work."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fst.association.blends import BLENDS, Weighting
from fst.association.components import Components, Variants
from fst.association.covariance import DENSE_LIMIT, Structured
from fst.association.family import Family
from fst.association.fisher import fisher_estimate
from fst.association.min_p import min_p_estimate
from fst.association.skato import skato_log_p
from fst.association.spectrum import Spectra, exact_spectrum
from fst.association.stats import ScoreStats, as_covariance, vector
from fst.association.weights import frequency_weights, from_phred
from fst.errors import InputError
from fst.tails.cauchy import cauchy_log_p
from fst.tails.quadform import log_sf

TESTS = ("burden", "skat", "skato", "fst", "fst_fisher", "fst_cauchy", "acatv", "staar")
SCORE_WEIGHTED = ("fst_cauchy", "fst", "staar", "fst_fisher")  # the most recommended first
SAMPLED = {"fst": min_p_estimate, "fst_fisher": fisher_estimate}
UNWEIGHTED = "unweighted"


class SetTests:
    """The arguments are those of `run_tests`. `tests` are all that may be asked for."""

    def __init__(
        self,
        stats: ScoreStats,
        weights: ArrayLike | None,
        scores: ArrayLike | None,
        tests: Collection[str],
        *,
        phred: bool = False,
    ) -> None:
        count, covariance = len(stats.u), stats.covariance
        if weights is None:
            weights = np.ones(count) if stats.maf is None else frequency_weights(stats.maf)
        weights, (table, names) = vector("weights", weights, count), _score_table(scores, count, phred)
        variances = covariance.diagonal()
        used = np.flatnonzero((variances > 0) & (weights != 0))
        # An order of their own makes the draws independent of the order that the variants came in.
        self.used = used = used[np.lexsort((np.nansum(table[used], axis=1), weights[used], stats.u[used]))]
        self.size, self.sd = len(used), np.sqrt(variances[used])
        self._effects = stats.effects
        self.notes: list[str] = []
        self.errors: dict[str, float] = {}  # relative standard errors of the sampled tests
        if not self.size:
            return

        self._scored = any(test in SCORE_WEIGHTED for test in tests)
        maf, mac = (None if values is None else values[used] for values in (stats.maf, stats.mac))
        self.weighting, informative = Weighting.of(
            weights[used], table[used, : None if self._scored else 0], maf, mac
        )
        self._labels = [UNWEIGHTED, *(names[k] for k in informative)]

        correlation = covariance.select(used, 1 / self.sd)
        if self._scored and isinstance(correlation, Structured):
            correlation = as_covariance(correlation.compact(batched=True))
        self.variants = Variants.of(
            stats.u[used] / self.sd, correlation, stats.distributions and stats.distributions.take(used)
        )
        self.unweighted = Components.of(self.variants, (weights[used] * self.sd)[None])
        self._spectrum: Spectra | None = None
        self._family: Family | None = None
        self._skat: dict[str, float] = {}

    @property
    def spectrum(self) -> Spectra:
        """Of D_0."""
        if self._spectrum is None:
            plain = self.unweighted
            self._spectrum = exact_spectrum(
                plain.correlation, plain.weights[0], plain.burden_log_p[0], plain.dispersions[0]
            )
        return self._spectrum

    @property
    def family(self) -> Family:
        if self._family is None:
            rows = self.weighting.functional * self.weighting.frequency * self.sd
            self._family = Family.of(Components.of(self.variants, rows))
        return self._family

    def log_p(self, test: str, seed: int | Sequence[int] = 0, method: str = "contour") -> float:
        if self.size == 1:  # every test is the same test
            return float(self.variants.log_p[0])
        if test == "burden":
            return float(self.unweighted.burden_log_p[0])
        if test == "skat":
            return self._skat_log_p(method)
        if test == "skato":
            skat = self._skat_log_p("contour")
            log_p = skato_log_p(self.unweighted, self.spectrum, skat)
            # Among rare carriers the two ends are the same evidence, which a mixture must not count twice.
            return max(log_p, min(skat, self.log_p("burden"))) if self.variants.distributions else log_p
        if test in SAMPLED:
            # A stream each, so that no test's result depends on which others run.
            stream = np.random.SeedSequence(seed, spawn_key=[TESTS.index(test)])
            estimate = SAMPLED[test](self.family, np.random.Generator(np.random.SFC64(stream)))
            self.errors[test] = float(estimate.relative_error)
            return float(estimate.log_p)
        return self._cauchy_log_p(test, method)

    def effect(self) -> tuple[float, float]:
        """That of the weighted burden, and its standard error."""
        if not self.unweighted.burden_weights.any():
            return math.nan, math.nan
        weights = self.weighting.frequency * self.sd
        scaled = weights / (unit := float(np.abs(weights).max()))
        sd = math.sqrt(self.variants.correlation.times(scaled[None])[0] @ scaled)
        u = float(scaled @ self.variants.z)
        if self._effects:
            beta, se = self._effects.take(self.used).of_burden(self.weighting.frequency / unit, u, sd**2)
            return beta / unit, se / unit
        return u / sd / (sd * unit), 1 / (sd * unit)

    def best_score(self) -> str | None:
        if not self._scored:
            return None
        by_score = self.family.log_p.reshape(2, -1).min(axis=0)
        return self._labels[int(np.argmax(by_score <= by_score.min() * (1 - 1e-4)))]

    def by_score(self) -> dict[str, tuple[float, float]]:
        """Each score's log10 p in the dispersion test and in the burden test."""
        if not self._scored:
            return {}
        dispersion, burden = (self.family.log_p.reshape(2, -1) / math.log(10)).tolist()
        return dict(zip(self._labels, zip(dispersion, burden, strict=True), strict=True))

    def _skat_log_p(self, method: str) -> float:
        if method not in self._skat:
            spectrum = self.spectrum
            log_p, used = log_sf(self.unweighted.dispersions[0], spectrum.values[0], spectrum.dof[0], method)
            if self.size > 2 * DENSE_LIMIT and spectrum.error_bounds(self.unweighted.dispersions)[0] > 1:
                self.notes.append("skat and skato rest on a sampled spectrum: log p may be off by 0.1%")
            if used != method:
                self.notes.append(f"skat by {used}: beyond the accuracy of {method}")
            self._skat[method] = float(self.unweighted.corrected(np.array([log_p]))[0])
        return self._skat[method]

    def _cauchy_log_p(self, test: str, method: str) -> float:
        blend, dispersion_log_p = BLENDS[test](self.weighting), np.empty(0)
        shared = test == "fst_cauchy"  # its parts are those of fst
        burden_log_p = (
            self.family.components.burden_log_p
            if shared
            else self.variants.burdens(blend.burdens * self.sd)[1]
        )
        if len(blend.dispersions):
            family = (
                self.family
                if shared
                else Family.of(Components.of(self.variants, blend.dispersions * self.sd))
            )
            dispersion_log_p = family.dispersion_log_p(method)
            dispersion_log_p[0] = self._skat_log_p(method)
            if (
                self.variants.distributions
            ):  # with no case among the carriers, the normal model's p is nearly 1
                dispersion_log_p = np.minimum(dispersion_log_p, math.log(0.99))
        log_p, count = cauchy_log_p(
            np.concatenate([dispersion_log_p, burden_log_p, self.variants.log_p]), blend.shares
        )
        if count < (offered := np.count_nonzero(blend.shares)):
            self.notes.append(f"{test} combines {count} of {offered} p-values; the others are 1")
        return log_p


def _score_table(scores: ArrayLike | None, size: int, phred: bool) -> tuple[np.ndarray, list[str]]:
    table = np.empty((size, 0)) if scores is None else np.asarray(scores, dtype=float)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) != size:
        raise InputError(f"scores has shape {table.shape}, but needs a row for each of {size} variants")
    if np.isinf(table).any():
        raise InputError("scores has an infinite value")
    names = list(map(str, getattr(scores, "columns", range(table.shape[1]))))
    return from_phred(table) if phred else table, names
