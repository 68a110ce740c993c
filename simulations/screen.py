"""Cheap estimates of every test's p-value for many phenotypes at once, which err on the small side.

A null simulation computes a full p-value only where this estimate could pass its level. The estimates take
each phenotype's own variances and skewness, with the correlations of one that stands for all.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import gammaincc, logsumexp

from fst.association.blends import BLENDS
from fst.association.components import unit_rows
from fst.association.distributions import OUTLYING, ScoreDistributions
from fst.association.family import spectra_to_depth
from fst.association.set_tests import SCORE_WEIGHTED, SetTests
from fst.association.skato import RHO, Mixtures
from fst.association.spectrum import Spectra
from fst.association.stats import ScoreStats
from fst.association.surprise import SurpriseTable
from fst.jit import kernel
from fst.models.model import NullModel
from fst.tails.normal import two_sided_quantile
from simulations.panel import Panel, PanelSet, Phenotype

_PILOT_DRAWS = 2000
_DEPTH = 25.0


@dataclass(frozen=True)
class Batch:
    """People x phenotypes: the residuals, their variances, and third cumulants unless all are normal."""

    residuals: np.ndarray
    variances: np.ndarray
    thirds: np.ndarray | None

    @classmethod
    def of(cls, phenotypes: Sequence[Sequence[NullModel]], used: np.ndarray) -> "Batch":
        """Each phenotype has a model for each study."""
        arrays = np.zeros((3, len(phenotypes), np.count_nonzero(used)), np.float32)
        for i, models in enumerate(phenotypes):
            for model in models:
                people = slice(None) if model.n == arrays.shape[2] else model.used[used]
                arrays[0, i, people], arrays[1, i, people] = model.residuals, model.weights
                if model.classes:
                    arrays[2, i, people] = ScoreDistributions.of(model.classes.each_person()).cumulants()[1]
        residuals, variances, thirds = (np.ascontiguousarray(array.T) for array in arrays)
        return cls(residuals, variances, thirds if thirds.any() else None)


@dataclass(frozen=True)
class _Scores:
    """Phenotypes x variants, in units of each variant's expected standard deviation."""

    u: np.ndarray
    variances: np.ndarray
    thirds: np.ndarray | None
    surprises: np.ndarray  # -log p of each variant
    stretched: np.ndarray | None  # of outlying variants: the variance at which u has that p


class _Rows:
    """-log p of dispersion and burden statistics."""

    def __init__(
        self, screen: "Screen", dispersions: np.ndarray, burdens: np.ndarray, spectra: Spectra | None = None
    ) -> None:
        correlation, sd = screen.reference.variants.correlation, screen.reference.sd
        weights, burdens = unit_rows(dispersions * sd), unit_rows(burdens * sd)
        self._overlap = np.maximum(np.vecdot(burdens, correlation.times(burdens)), 1e-6).astype(np.float32)
        self._squares, self._burdens = (weights**2).astype(np.float32).T, burdens.astype(np.float32).T
        if len(weights):
            self._table = SurpriseTable(spectra or spectra_to_depth(correlation, weights, -7.0), 0, _DEPTH)

    def __call__(self, scores: _Scores) -> np.ndarray:
        squares, sums = (
            np.square(scores.u) @ self._squares,
            np.square(scores.u @ self._burdens) / self._overlap,
        )
        variances = scores.variances @ np.square(self._burdens)
        dispersions = self._table(squares / (scores.variances @ self._squares)) if squares.size else squares
        if scores.thirds is None or scores.stretched is None:
            return np.hstack([dispersions, _normal_surprise(sums / variances)])
        skewness = (
            np.sqrt(self._overlap / variances)
            * (scores.thirds @ (self._burdens * np.square(self._burdens)))
            / variances
        )
        burdens = _skewed_surprise(sums / variances, skewness)
        if not squares.size:
            return burdens
        # The largest eigenvalue is at least the largest weighted variance.
        bound = _normal_surprise(
            squares / _largest_products(scores.stretched, np.ascontiguousarray(self._squares))
        )
        return np.hstack([np.minimum(dispersions, bound), burdens])


@dataclass(frozen=True)
class SetScreen:
    """Of the row that counts: with several masks, their combination."""

    masks: list["Screen"]
    repeats: np.ndarray  # how many masks have each one's variants

    @classmethod
    def of_sets(cls, panel: Panel, typical: Phenotype, tests: Sequence[str]) -> list["SetScreen"]:
        variances = Batch.of([typical.models], panel.used).variances[:, 0].astype(float)
        return [cls._of(panel, panel_set, typical, variances, tests) for panel_set in panel.sets]

    @classmethod
    def _of(
        cls,
        panel: Panel,
        panel_set: PanelSet,
        typical: Phenotype,
        variances: np.ndarray,
        tests: Sequence[str],
    ) -> "SetScreen":
        evidence = panel.evidence(panel_set, typical)
        whole, chosen, _ = panel.tester.selected(panel_set.variant_set, panel_set.given, evidence)
        known = np.isin(np.arange(chosen.shape[1]), panel_set.kept)
        masks, repeats, screens = *np.unique(chosen & known, axis=0, return_counts=True), []
        for mask, count in zip(masks, repeats, strict=True):
            stats, origin = (selection := whole.only(mask)).stats, selection.origin
            normal = ScoreStats(np.zeros(len(origin)), stats.cov, stats.maf, mac=stats.mac)
            reference = SetTests(normal, selection.weights[origin], selection.tested_scores(), tests)
            if reference.size:
                genotypes = panel_set.genotypes[panel_set.kept.searchsorted(origin[reference.used])]
                screens.append((Screen(reference, genotypes, variances, tests), count))
        return cls([screen for screen, _ in screens], np.array([count for _, count in screens]))

    @property
    def is_single(self) -> bool:
        return self.repeats.tolist() == [1] and self.masks[0].reference.size > 1

    def refined(self, test: str, by_score: dict[str, tuple[float, float]]) -> float:
        """The estimate for fst or fst_fisher in a single mask, from the true log10 p of its components."""
        surprises = -math.log(10) * np.ravel(list(by_score.values()))
        return float(self.masks[0].combined(test, surprises)) if len(surprises) else math.nan

    def __call__(self, batch: Batch) -> dict[str, np.ndarray]:
        """Each test's estimated log p for each phenotype. NaN, which always passes, if there is none."""
        estimates, shares = (
            [screen(batch) for screen in self.masks],
            (self.repeats / self.repeats.sum())[:, None],
        )
        if len(estimates) < 2:
            return estimates[0] if estimates else defaultdict(lambda: np.full(1, np.nan))
        # The harmonic mean of p-values is below their Cauchy combination.
        return {test: -logsumexp([-own[test] for own in estimates], 0, shares) for test in estimates[0]}


class Screen:
    """Of one mask. `weights` are the people's variances under the phenotype behind `reference`."""

    def __init__(
        self, reference: SetTests, genotypes: sparse.csr_array, weights: np.ndarray, tests: Sequence[str]
    ) -> None:
        self._tests, self.reference, weighting = tests, reference, reference.weighting
        unit = (1 / reference.sd)[:, None]
        self._powers = [genotypes.multiply(unit).tocsr().astype(np.float32)]
        squares = genotypes.power(2)
        self._powers.append(squares.multiply(1 / (squares @ weights)[:, None]).tocsr().astype(np.float32))
        self._powers.append(self._powers[0].multiply(self._powers[1]).tocsr())

        plain = weighting.frequency[None]
        self._plain = _Rows(self, plain, plain, reference.spectrum)
        if "skato" in tests:
            mixtures = Mixtures.of(reference.unweighted, reference.spectrum)
            laws = replace(reference.spectrum, values=mixtures.values, dof=mixtures.dof)
            self._mixtures, self._burden_variance = SurpriseTable(laws, 0, _DEPTH), mixtures.variance
        self._blends = {test: BLENDS[test](weighting) for test in tests if test in BLENDS}
        self._rows = {
            test: _Rows(self, b.dispersions, b.burdens)
            for test, b in self._blends.items()
            if test != "fst_cauchy"
        }
        if any(test in SCORE_WEIGHTED and test != "staar" for test in tests):
            rows = weighting.functional * weighting.frequency
            self._rows["family"] = _Rows(self, rows, rows)
        if "fst" in tests or "fst_fisher" in tests:
            draws = reference.variants.correlation.draw(np.random.default_rng(0), _PILOT_DRAWS)
            pilot = self._rows["family"](_Scores(draws, np.ones_like(draws), None, draws, None))
            # The tests act as this many independent ones at a tenth, and as more further out.
            self._log_count = max(math.log(0.08) + np.quantile(pilot.max(axis=1), 0.9), 0)
            self._fisher_mean, self._fisher_variance = pilot.shape[1], pilot.sum(axis=1).var()

    def __call__(self, batch: Batch) -> dict[str, np.ndarray]:
        """Each test's estimated log p for each phenotype."""
        scores = self._scores(batch)
        plain, surprises = self._plain(scores), {name: rows(scores) for name, rows in self._rows.items()}
        estimates = {}
        for test in self._tests:
            if test in self._blends:
                shares = self._blends[test].shares.astype(np.float32)
                parts = np.hstack([surprises["family" if test == "fst_cauchy" else test], scores.surprises])
                estimates[test] = -np.log(np.exp(np.minimum(parts, 60)) @ shares / shares.sum())
            elif test in ("fst", "fst_fisher"):
                estimates[test] = self.combined(test, surprises["family"])
            elif test == "skato":
                estimates[test] = -self._skato_surprise(plain)
            else:
                estimates[test] = -plain[:, int(test == "burden")]
        return estimates

    def combined(self, test: str, surprises: np.ndarray) -> np.ndarray:
        """The estimated log p of fst or fst_fisher from the rows' -log p."""
        if test == "fst":
            return self._log_count - surprises.max(axis=-1)
        rate = (
            self._fisher_mean / self._fisher_variance
        )  # a gamma law, whose tail is lighter than the true one
        return np.log(
            gammaincc(self._fisher_mean * rate, surprises.sum(axis=-1, dtype=float) * rate) + 1e-300
        )

    def _scores(self, batch: Batch) -> _Scores:
        u = (self._powers[0] @ batch.residuals).T
        variances = np.maximum((self._powers[1] @ batch.variances).T, np.float32(1e-12))
        if batch.thirds is None:
            return _Scores(u, variances, None, _normal_surprise(np.square(u) / variances), None)
        thirds, squares = (self._powers[2] @ batch.thirds).T, np.square(u) / variances
        surprises = _skewed_surprise(squares, thirds / variances / np.sqrt(variances))
        stretched = np.where(squares > OUTLYING**2, np.square(u) / (2 * surprises + 1e-9), 0)
        return _Scores(u, variances, thirds, surprises, np.ascontiguousarray(stretched, np.float32))

    def _skato_surprise(self, plain: np.ndarray) -> np.ndarray:
        """Of the grid's smallest p, from the D and B that have the estimated p-values."""
        table = self._mixtures
        dispersion = np.interp(np.sqrt(plain[:, 0]), table.depths, table.knots[0]) ** 2
        burden = two_sided_quantile(-np.maximum(plain[:, 1].astype(float), 1e-9)) ** 2 * self._burden_variance
        mixed = np.outer(dispersion, 1 - RHO) + np.outer(burden, RHO)
        return np.maximum(table(mixed.astype(np.float32)).max(axis=1), plain.max(axis=1))


def _normal_surprise(squares: np.ndarray) -> np.ndarray:
    """-log p of a squared normal, by a bound on the normal tail that is within 0.06 of it."""
    roots = np.sqrt(squares)
    return squares / 2 + np.log((roots + np.sqrt(squares + 8 / math.pi)) * math.sqrt(math.pi / 8))


def _skewed_surprise(squares: np.ndarray, skewness: np.ndarray) -> np.ndarray:
    """For outlying values, the tail of a Poisson count with that skewness, on its heavy side alone."""
    out, outlying = _normal_surprise(squares), squares > OUTLYING**2
    excess = np.maximum(np.sqrt(squares[outlying]) * np.abs(skewness[outlying]), 0.01)
    deviance = squares[outlying] * 2 * ((1 + excess) * np.log1p(excess) - excess) / np.square(excess)
    out[outlying] = _normal_surprise(deviance) + np.minimum(excess, math.log(2))
    return out


@kernel
def _largest_products(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Like rows @ columns with the largest term in place of the sum, for rows that are mostly zero."""
    out = np.full((len(rows), columns.shape[1]), 1e-12, np.float32)
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            if rows[i, j] > 0:
                for k in range(columns.shape[1]):
                    out[i, k] = max(out[i, k], rows[i, j] * columns[j, k])
    return out
