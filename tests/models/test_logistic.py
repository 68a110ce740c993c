from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, special, stats

import fst
from fst.models import firth
from tests.helpers import genotypes, minor_imputed

N = 3000
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 2))
G = genotypes(N, 25, 2, missing=0.005)
Y = (RNG.random(N) < special.expit(-3.5 + X @ [0.8, -0.3] + 1.2 * np.nansum(G[:, :8], axis=1))).astype(int)
ALL = ["burden", "skat", "skato", "fst", "fst_fisher", "fst_cauchy", "acatv", "staar"]


def log_likelihood(columns, beta):
    return stats.bernoulli.logpmf(Y, special.expit(columns @ beta)).sum()


def log10p(y=Y, g=G, x=X):
    return fst.run_tests(fst.fit_null(y, x).score(g), scores=np.linspace(0, 1, g.shape[1]), tests=ALL).log10p


def test_scores_match_the_dense_formula():
    x, g = np.column_stack([np.ones(N), X]), minor_imputed(G)
    risks = special.expit(x @ optimize.root(lambda beta: (Y - special.expit(x @ beta)) @ x, np.zeros(3)).x)
    gw, xw = g.T * risks * (1 - risks), x.T * risks * (1 - risks)
    summary = fst.fit_null(Y, X, impute="mean").score(G)
    np.testing.assert_allclose(summary.u, (Y - risks) @ g, atol=1e-7)
    np.testing.assert_allclose(summary.cov, gw @ g - gw @ x @ np.linalg.solve(xw @ x, xw @ g), atol=1e-7)
    cells = summary.distributions
    np.testing.assert_array_equal(cells.carriers(), (G > 0).sum(axis=0))
    expected_copies = np.bincount(cells.owners, cells.counts * cells.steps * cells.chances[:, 1])
    np.testing.assert_allclose(expected_copies, risks @ np.nan_to_num(G), rtol=1e-6)


def test_the_counted_allele_and_the_side_called_case_do_not_matter():
    assert log10p(g=sparse.csc_array(2 - G)) == pytest.approx(log10p(), abs=1e-5)
    assert log10p(y=1 - Y) == pytest.approx(log10p(), abs=0.03)


@pytest.mark.parametrize(
    ("labels", "case"),
    [
        ([0, 1], None),
        ([1.0, 2.0], None),
        ([False, True], None),
        (["Control", "CASE"], None),
        (["b", "a"], "A"),
        ([7, 3], 3),
    ],
)
def test_codings(labels, case):
    np.testing.assert_array_equal(fst.fit_null(np.array(labels)[Y], case=case).cases, Y)


@pytest.mark.parametrize(("case", "message"), [(None, "say which is the case"), ("c", "not the case 'c'")])
def test_an_unclear_coding_is_refused(case, message):
    with pytest.raises(fst.InputError, match=message):
        fst.fit_null(np.array(["a", "b"])[Y], case=case)


@pytest.mark.parametrize("outcome", [0, 1])
def test_a_batch_with_one_outcome_is_named_and_set_aside(outcome):
    alone = (outcome == Y) & (np.arange(N) < 600)
    covariates = pd.DataFrame({"age": X[:, 0], "batch": np.where(alone, "z", np.resize(["x", "y"], N))})
    null = fst.fit_null(Y, covariates)
    assert null.separating == ["batch=z"]
    np.testing.assert_array_equal(null.used, ~alone)
    np.testing.assert_allclose(
        null.residuals, fst.fit_null(Y[~alone], covariates[~alone]).residuals, atol=1e-9
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_skewed_dose_that_only_cases_take_is_named(seed):
    dose = np.zeros(N)
    dose[np.flatnonzero(Y)[:50]] = np.random.default_rng(seed).lognormal(0, 3, 50)
    null = fst.fit_null(Y, pd.DataFrame({"age": X[:, 0], "dose": dose}))
    assert null.separating == ["dose"]
    np.testing.assert_array_equal(null.used, dose == 0)


def test_complete_separation_is_refused_by_name():
    with pytest.raises(fst.InputError, match="separated by glucose$"):
        fst.fit_null(Y, pd.DataFrame({"age": X[:, 0], "glucose": 5 * Y + 0.1 * X[:, 1]}))


@pytest.mark.parametrize(("singletons", "cases"), [(150, 7), (30, 2), (150, 12), (1000, 25)])
def test_singletons_are_not_far_below_their_exact_mid_p(singletons, cases):
    y = np.zeros(100_000)
    y[:cases], y[-(1000 - cases) :] = 1, 1
    p = fst.run_tests(fst.fit_null(y).score(sparse.eye_array(len(y), singletons)), tests=ALL).p
    mid_p = stats.binom.sf(cases, singletons, 0.01) + stats.binom.pmf(cases, singletons, 0.01) / 2
    assert min(p.values()) > 0.8 * mid_p
    assert max(p["burden"], p["skat"], p["skato"]) < 2 * mid_p


def test_all_carriers_being_cases_in_near_perfect_ld():
    y, g = np.arange(N) < 60, np.tile(np.arange(N)[:, None] < 12, 6).astype(float)
    g[11, 0] = 0
    for value in log10p(y, g, None).values():
        assert value == pytest.approx(12 * np.log10(0.02), abs=2)


def test_firth_adds_a_half_to_each_cell_of_a_two_by_two_table():
    y, g = np.arange(10_100) < 100, np.isin(np.arange(10_100), [0, 1, 5000])
    effect = fst.fit_null(y).firth(g, [1])
    assert effect.beta == pytest.approx(np.log(2.5 * 9999.5 / (1.5 * 98.5)), abs=1e-3)
    assert effect.low < effect.beta < effect.high


def test_firth_matches_a_general_optimiser():
    g = minor_imputed(G)
    columns = np.column_stack([np.ones(N), X, g @ (stats.beta.pdf(g.mean(axis=0) / 2, 1, 25) / 25)])

    def loss(beta):
        risks = special.expit(columns @ beta)
        return (
            -log_likelihood(columns, beta)
            - np.linalg.slogdet(columns.T * risks * (1 - risks) @ columns)[1] / 2
        )

    best, effect = optimize.minimize(loss, [-3, 0, 0, 0]), fst.fit_null(Y, X, impute="mean").firth(G)
    assert effect.beta == pytest.approx(best.x[-1], abs=1e-4)
    for limit in (effect.low, effect.high):
        profile = optimize.minimize(lambda others, limit=limit: loss(np.append(others, limit)), best.x[:-1])
        assert 2 * (profile.fun - best.fun) == pytest.approx(stats.chi2.isf(0.05, 1), abs=0.01)


@pytest.mark.parametrize(("carriers", "effect"), [(3, 4), (150, -9), (150, 3), (4000, 0.3)])
def test_firth_is_as_good_with_few_samples_taken_exactly(monkeypatch, carriers, effect):
    rng, n = np.random.default_rng(carriers), 6000
    x, g = np.column_stack([rng.standard_normal(n), np.arange(n) >= n - 60]), 1.0 * (np.arange(n) < carriers)
    g *= rng.uniform(0.5, 1, n)
    null, effects = fst.fit_null(rng.random(n) < special.expit(x[:, 0] - 3 + effect * g), x), []
    for exact in (n, 100):
        monkeypatch.setattr(firth, "_EXACT", exact)
        effects.append(astuple(null.firth(g, [1])))
    assert effects[1] == pytest.approx(effects[0], abs=1e-3 * np.ptp(effects[0]))


def test_unequal_weights_on_one_haplotype_add_no_evidence():
    y, g = np.arange(20_000) < 200, np.tile(np.arange(20_000)[:, None] < 5, 4)
    result = fst.run_tests(fst.fit_null(y).score(g), scores=[1, 0.3, 0.3, 0.3], tests=ALL)
    assert min(result.p.values()) > 0.8 * 0.01**5 / 2


def test_many_small_dosages_do_not_hide_a_few_true_carriers():
    y, g = np.arange(20_000) % 100 == 0, np.zeros(20_000)
    g[10_000:15_000], g[[0, 100, 200, 1, 2]] = 0.05, 1
    chances = np.outer(stats.binom.pmf(range(6), 5, 0.01), stats.binom.pmf(range(200), 5000, 0.01))
    exact = chances[np.add.outer(20 * np.arange(6), np.arange(200)) >= 110].sum()
    assert fst.run_tests(fst.fit_null(y).score(g)).p["burden"] > exact


def test_skat_allows_for_ld_and_sums_of_rare_events_together():
    """Ten haplotypes of five variants, each with 100 carriers, make a sum of ten squared counts."""
    cases, people = [4, 4, 4, 4, 4, 4, 1, 1, 1, 1], np.arange(50_000)
    g = np.repeat(people[:, None] // 100 == np.arange(10), 5, axis=1)
    y = np.append(
        (np.arange(100) < np.array(cases)[:, None]).ravel(), people[1000:] >= 50_000 - 500 + sum(cases)
    )
    sums = ((np.random.default_rng(0).binomial(100, 0.01, (1_000_000, 10)) - 1) ** 2).sum(axis=1)
    assert fst.run_tests(fst.fit_null(y).score(g)).p["skat"] > 0.8 * (
        (sums > 54).mean() + (sums == 54).mean() / 2
    )
