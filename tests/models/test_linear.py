import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import fst
from tests.helpers import TEXTBOOK, dense_scores, genotypes

N = 500
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 3)) * [1, 1e-6, 1e3] + [0, 0, 1e5]
Y = X[:, 0] + RNG.exponential(size=N)
G = genotypes(N, 30, 1, missing=0.01)


def assert_scores(summary, expected):
    for found, wanted in zip((summary.u, np.asarray(summary.cov), summary.maf), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-7)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix, sparse.coo_array, pd.DataFrame])
@pytest.mark.parametrize("kind", ["calls", "major allele", "dosages"])
def test_scores_match_the_dense_formula(form, kind):
    g = {
        "calls": G,
        "major allele": 2 - G,
        "dosages": 0.9 * G + 0.05 * np.random.default_rng(1).random(G.shape),
    }[kind]
    assert_scores(fst.fit_null(Y, X, **TEXTBOOK).score(form(g)), dense_scores(Y, stats.zscore(X), g))


def test_the_trait_is_ranked_and_then_its_residuals():
    x, y = np.column_stack([np.ones(N), stats.zscore(X)]), np.exp(Y)
    for _ in range(2):
        y = stats.norm.ppf((stats.rankdata(y) - 0.5) / N)
        y -= x @ np.linalg.lstsq(x, y)[0]
    null = fst.fit_null(np.exp(Y), X, variance="constant", impute="mean")
    assert_scores(null.score(G), dense_scores(y, x[:, 1:], G))


def test_samples_with_a_missing_value_are_left_out():
    y, x = Y.copy(), X.copy()
    y[:40], x[30:60, 1] = np.nan, np.nan
    null, varying = fst.fit_null(y, x, **TEXTBOOK), np.nansum(G[60:], axis=0) > 0
    assert null.n == N - 60
    assert_scores(null.score(G[:, varying]), dense_scores(Y[60:], stats.zscore(X[60:]), G[60:, varying]))


def test_categories_become_indicators_and_aliased_columns_are_named():
    site = np.random.default_rng(3).choice(["a", "b", "c"], N)
    table = pd.DataFrame(
        {"pc": X[:, 0], "site": site, "sex": "F", "again": 3 * X[:, 0] + 1, "in_c": site == "c"}
    )
    null = fst.fit_null(Y, table, **TEXTBOOK)
    assert null.aliased == ["sex=F", "again", "in_c"]
    assert_scores(null.score(G), dense_scores(Y, np.column_stack([X[:, 0], site == "b", site == "c"]), G))


def test_a_variant_that_is_a_covariate_has_no_variance():
    g = np.nan_to_num(G)
    summary = fst.fit_null(Y, g[:, 4]).score(g)
    assert np.flatnonzero(summary.cov.diagonal() == 0).tolist() == [4]


@pytest.mark.parametrize(
    ("y", "x", "message"),
    [
        (np.ones(N), None, "one value only"),
        (Y * np.nan, None, "no sample"),
        (2 * X[:, 0], X, "fully explained"),
        (Y[:5], X[:5], "too few"),
        (Y, X[1:], "499"),
        (Y, X * np.inf, "infinite"),
        (np.resize(["a", "b", "c"], N), None, "neither numeric nor binary"),
    ],
)
def test_bad_models_are_refused(y, x, message):
    with pytest.raises(fst.InputError, match=message):
        fst.fit_null(y, x)


@pytest.mark.parametrize(("g", "message"), [(G.T, "row for each"), (np.nan_to_num(G, nan=-9), "found -9")])
def test_bad_genotypes_are_refused(g, message):
    with pytest.raises(fst.InputError, match=message):
        fst.fit_null(Y).score(g)
