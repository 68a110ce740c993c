"""Cohorts whose groups differ in variance, shape, risk and missing calls, and traits that are tied."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special, stats

import fst
from fst.tails.normal import log_two_sided
from tests.helpers import genotypes

N = 6000
MINORITY = np.arange(N) >= 4800
AGE = np.random.default_rng(0).normal(size=N)
X = pd.DataFrame({"ancestry": np.where(MINORITY, "AFR", "EUR"), "age": AGE})
SIBLINGS = sparse.kron(sparse.eye_array(N // 4), 0.5 + 0.5 * np.eye(4))
TRAITS = {
    "variance": lambda e: 0.3 * AGE + np.sqrt(1 + 2 * MINORITY) * e,
    "log-normal": lambda e: np.exp(0.6 * MINORITY + 0.2 * AGE + e),
    "shifted and skewed": lambda e: MINORITY + 0.3 * AGE - np.log(special.ndtr(e)),
    "zeros": lambda e: np.maximum(0.4 * AGE + np.sqrt(1 + MINORITY) * e - 1.5, 0),
    "four levels": lambda e: np.digitize(0.5 * MINORITY + 0.4 * AGE + (1 + MINORITY) * e, [0, 1, 2]),
}


def private_variants(rng, count, carriers):
    """Of the minority alone."""
    rows = np.concatenate(
        [rng.choice(np.flatnonzero(MINORITY), carriers, replace=False) for _ in range(count)]
    )
    return sparse.csc_array((np.ones(len(rows)), (rows, np.arange(count).repeat(carriers))), (N, count))


def z_scores(null, g):
    scores = null.score(g)
    return scores.u / np.sqrt(scores.covariance.diagonal()), scores


@pytest.mark.parametrize("background", ["none", "kinship", "offset"])
@pytest.mark.parametrize("kind", TRAITS)
def test_a_minoritys_own_variants_have_variance_one(kind, background):
    rng = np.random.default_rng(1)
    shared = np.repeat(rng.normal(size=N // 4), 4) * (background != "none")
    y = TRAITS[kind](0.55 * shared + np.sqrt(1 - 0.3 * shared.any()) * rng.normal(size=N))
    null = fst.fit_null(y, X, kinship=SIBLINGS if background == "kinship" else None)
    null = null.with_offset(0.45 * shared) if background == "offset" else null
    assert z_scores(null, private_variants(rng, 2500, 8))[0].var() == pytest.approx(1, abs=0.1)


def test_a_constant_variance_does_not_do_that_and_the_log_says_why():
    rng = np.random.default_rng(1)
    y = TRAITS["variance"](rng.normal(size=N))
    assert z_scores(fst.fit_null(y, X, variance="constant"), private_variants(rng, 1000, 8))[0].var() > 1.7
    assert "variance depends on ancestry=EUR" in " ".join(fst.fit_null(y, X).describe(False)[0])
    assert "no covariate" in " ".join(fst.fit_null(rng.normal(size=N), X).describe(False)[0])


def test_equal_variances_keep_nearly_equal_weights_in_a_small_study():
    rng = np.random.default_rng(2)
    weights = [fst.fit_null(rng.normal(size=500), rng.normal(size=(500, 12))).weights for _ in range(100)]
    assert np.mean([np.var(own / own.mean()) for own in weights]) < 0.012  # unshrunk, it is 0.05


@pytest.mark.parametrize("kind", TRAITS)
def test_the_order_of_samples_and_covariates_does_not_matter(kind):
    rng = np.random.default_rng(3)
    y, order, g = TRAITS[kind](rng.normal(size=N)), rng.permutation(N), private_variants(rng, 20, 5)
    wide = X.assign(pc=MINORITY + 0.3 * rng.normal(size=N))
    first = fst.run_tests(fst.fit_null(y, wide).score(g))
    second = fst.run_tests(fst.fit_null(y[order], wide.iloc[order, ::-1]).score(g.tocsr()[order]))
    assert second.log10p == pytest.approx(first.log10p, abs=1e-6)


@pytest.mark.parametrize("kind", ["log-normal", "zeros"])
def test_only_the_ranks_matter(kind):
    y = TRAITS[kind](np.random.default_rng(4).normal(size=N))
    np.testing.assert_allclose(fst.fit_null(np.sqrt(y), X).residuals, fst.fit_null(y, X).residuals, atol=1e-9)


def test_a_baseline_measurement_keeps_its_own_scale():
    rng = np.random.default_rng(5)
    baseline, noise = rng.lognormal(size=N), rng.normal(size=N)
    assert np.corrcoef(fst.fit_null(3 * baseline + noise, baseline).residuals, noise)[0, 1] > 0.99


def test_a_tied_trait_of_two_values_has_the_logistic_scores():
    y, g = np.random.default_rng(6).random(N) < special.expit(AGE + MINORITY - 3), genotypes(N, 10, 0)
    tied = fst.fit_null(y * 1.0, X, family="linear", variance="constant")
    z, exact = z_scores(tied, g)[0], z_scores(fst.fit_null(y, X), g)[0]
    np.testing.assert_allclose(z, exact, rtol=0.05, atol=0.02)


@pytest.mark.parametrize("kind", ["zeros", "four levels"])
def test_tied_traits_have_the_tail_of_random_carriers(kind):
    rng = np.random.default_rng(7)
    z, scores = z_scores(fst.fit_null(TRAITS[kind](rng.normal(size=N)), X), private_variants(rng, 20_000, 6))
    assert 0.5 < np.mean(scores.distributions.variant_log_p(z) < np.log(0.003)) / 0.003 < 1.35
    assert kind != "zeros" or np.mean(stats.chi2.sf(z**2, 1) < 0.003) / 0.003 > 2


HARD = {
    "a floor and a strong baseline": lambda e: (np.maximum(3 * AGE + e, 4), X),
    "a minority that seldom leaves the middle": lambda e: (
        np.digitize(e / (1 + MINORITY), [-1.8, -0.8, 0.8, 1.8]),
        X,
    ),
    "rounded, with a skewed baseline": lambda e: (
        np.round((baseline := np.exp(0.8 * AGE + 1.2 * MINORITY)) + e / 2),
        X.assign(age=baseline),
    ),
}


@pytest.mark.parametrize("kind", HARD)
def test_people_whose_values_hardly_vary_give_no_false_hits(kind):
    rng, log_p = np.random.default_rng(12), []
    g = private_variants(rng, 2000, 3)
    for _ in range(40):
        z, scores = z_scores(fst.fit_null(*HARD[kind](rng.normal(size=N))), g)
        log_p.append(scores.distributions.variant_log_p(z) if scores.distributions else log_two_sided(z))
    assert np.mean(np.array(log_p) < np.log(3e-4)) / 3e-4 < 1.5


def test_siblings_who_share_a_variant_and_a_rare_value_are_one_event():
    rng, log_p = np.random.default_rng(13), []
    rows = 4 * rng.permuted(np.tile(np.arange(N // 4), (1500, 1)), axis=1)[:, :3, None] + np.arange(4)
    carries = (rng.random(rows.shape) < 0.5) | (np.arange(4) == 0)
    g = sparse.csc_array((np.ones(carries.sum()), (rows[carries], carries.nonzero()[0])), (N, 1500))
    for _ in range(40):
        liability = 0.3 * AGE + 0.6 * np.repeat(rng.normal(size=N // 4), 4) + 0.8 * rng.normal(size=N)
        z, scores = z_scores(fst.fit_null(np.maximum(liability - 2, 0), X, kinship=SIBLINGS), g)
        log_p.append(scores.distributions.variant_log_p(z))
    assert 0.4 < np.mean(np.array(log_p) < np.log(1e-3)) / 1e-3 < 1.25


def test_an_admixed_group_between_two_others_has_its_own_variance():
    rng = np.random.default_rng(14)
    pc = np.where(MINORITY, rng.beta(8, 8, N), np.arange(N) < 1200) + 0.01 * rng.normal(size=N)
    null = fst.fit_null(np.sqrt(1 + MINORITY) * rng.normal(size=N), pd.DataFrame({"age": AGE, "PC1": pc}))
    assert z_scores(null, private_variants(rng, 2500, 8))[0].var() == pytest.approx(1, abs=0.1)
    assert "depends on PC1," in null.found[0]


def test_a_tied_trait_that_the_covariates_give_away_is_refused():
    with pytest.raises(fst.InputError, match="give away"):
        fst.fit_null(
            np.digitize(AGE[:30], [0, 1]),
            np.column_stack([AGE[:30] > 0, AGE[:30] > 1, AGE[:30]]) + 1e-3 * AGE[30:120].reshape(30, 3),
        )


def test_calls_that_half_of_the_cases_lack_leave_the_p_of_the_called_samples():
    y, g = 1.0 * (np.arange(N) < 60), np.zeros(N)
    g[:30], g[30:33], g[60:77] = np.nan, 1, 1
    p = [fst.run_tests(fst.fit_null(y[first:]).score(g[first:])).log10p["burden"] for first in (0, 30)]
    assert p[0] == pytest.approx(p[1], abs=0.05)


def test_a_group_whose_values_are_all_zero_tells_nothing():
    rng = np.random.default_rng(8)
    null = fst.fit_null(np.where(MINORITY, 0, rng.poisson(0.5, N)), X)
    assert np.abs(z_scores(null, private_variants(rng, 50, 20))[0]).max() < 0.5


@pytest.mark.parametrize("cases", [(3, 4), (2, 6), (1, 8)])
def test_carriers_at_very_different_risks_get_their_exact_mid_p(cases):
    """Three carriers are in a batch with 90% cases, and seventeen among others with 1%."""
    batch, people = np.arange(N) < 1000, np.arange(N)
    y = np.where(batch, people < 900, people < 1050)
    g = np.isin(
        people, [*range(cases[0]), *range(997 + cases[0], 1000 + cases[1]), *range(N - 17 + cases[1], N)]
    )
    law, total = (
        np.convolve(stats.binom.pmf(range(4), 3, 0.9), stats.binom.pmf(range(18), 17, 0.01)),
        sum(cases),
    )
    distances = np.abs(np.arange(len(law)) - 2.87)
    exact = law[distances > distances[total] + 1e-9].sum() + law[total] / 2
    assert fst.run_tests(fst.fit_null(y, batch).score(g)).p["skato"] == pytest.approx(exact, rel=0.1)


def test_missing_calls_take_their_least_squares_prediction():
    rng = np.random.default_rng(9)
    g = rng.binomial(2, np.where(MINORITY, [[0.2], [0.9]], [[0.01], [0.8]])).T * 1.0
    g[rng.random(g.shape) < np.where(MINORITY, 0.4, 0.01)[:, None]] = np.nan
    x, filled = np.column_stack([np.ones(N), MINORITY, AGE]), g.copy()
    for column, gaps in zip(filled.T, np.isnan(g.T), strict=True):
        column[gaps] = x[gaps] @ np.linalg.lstsq(x[~gaps], column[~gaps])[0]
    null = fst.fit_null(rng.normal(size=N), X, "none", variance="constant")
    projected = (filled - x @ np.linalg.lstsq(x, filled)[0]) * [1, -1]
    np.testing.assert_allclose(null.score(g).u, null.residuals @ projected, atol=0.05)
    np.testing.assert_allclose(
        null.score(g).cov.diagonal(), np.square(projected).sum(axis=0) * null.weights, rtol=0.06
    )


@pytest.mark.parametrize(
    ("impute", "mean", "variance"), [("covariates", (-0.12, 0.12), (0.85, 1.15)), ("mean", (-9, -1), (0, 9))]
)
def test_calls_that_cases_lack_bias_only_the_pooled_mean(impute, mean, variance):
    rng = np.random.default_rng(10)
    y = rng.random(N) < np.where(MINORITY, 0.15, 0.02)
    g = private_variants(rng, 600, 300).toarray()
    g[y[:, None] & (rng.random(g.shape) < 0.35)] = np.nan
    z = z_scores(fst.fit_null(y, X, impute=impute), g)[0]
    assert mean[0] < z.mean() < mean[1] and variance[0] < z.var() < variance[1]


def test_covariates_are_matched_by_their_index():
    ids, order = pd.Index([f"S{i}" for i in range(N)]), np.random.default_rng(11).permutation(N)
    y, table = pd.Series(TRAITS["variance"](np.sin(np.arange(N) ** 2.0)), ids), X.set_axis(ids)
    np.testing.assert_allclose(fst.fit_null(y, table.iloc[order]).residuals, fst.fit_null(y, table).residuals)
    with pytest.raises(fst.InputError, match="index of the covariates lacks 'S7'"):
        fst.fit_null(y, table.rename(index={"S7": "s7"}))
    with pytest.raises(fst.InputError, match="another order"):
        fst.fit_null(y.reset_index(drop=True), X.iloc[order])
    with pytest.raises(fst.InputError, match="index of the kinship matrix lacks 'S7'"):
        fst.fit_null(y[:8], kinship=pd.DataFrame(np.eye(8), *[ids[:8].str.replace("S7", "s7")] * 2))
