import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, optimize, sparse, special

import fst
from fst.models import forest
from fst.models.kinship import RIDGE, Kinship
from tests.helpers import TEXTBOOK, minor_imputed
from tests.models.families import SET_SIZE, families

AMOUNT, STATUS, X, G, K = families()
N, TRAITS = len(K), {"linear": AMOUNT, "logistic": STATUS}
GMMAT = pd.read_csv(Path(__file__).with_name("gmmat.tsv"), sep="\t")


def projection(variance, x):
    inverse, x = np.linalg.inv(variance), np.column_stack([np.ones(len(x)), x])
    return inverse - inverse @ x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse)


def tangled(size, extra, seed):
    """A random tree with some more links, as distant relatives make."""
    rng = np.random.default_rng(seed)
    first = np.append(np.arange(1, size), rng.integers(size, size=extra))
    second = np.append(rng.integers(np.arange(1, size)), rng.integers(size, size=extra))
    links = sparse.csr_array((np.ones(len(first)), (first, second)), (size, size))
    return sparse.eye_array(size).maximum(0.125 * (links + links.T > 0)).tocsr()


def prepared(matrix):
    warnings = []
    return Kinship.of(matrix, pd.RangeIndex(matrix.shape[0]), warnings.append), warnings


@pytest.mark.parametrize("family", TRAITS)
def test_variance_components_and_p_values_match_gmmat(family):
    null = fst.fit_null(TRAITS[family], X, **TEXTBOOK, kinship=K)
    for theirs in GMMAT[GMMAT.family == family].itertuples():
        assert null.variance_components == pytest.approx(
            {"genetic": theirs.genetic, "residual": theirs.residual}, rel=1e-4
        )
        stats = null.score(G[:, (theirs.set - 1) * SET_SIZE : theirs.set * SET_SIZE])
        p = fst.run_tests(fst.ScoreStats(stats.u, stats.cov, stats.maf)).p  # SMMAT has no binary correction
        assert (p["burden"], p["skat"]) == pytest.approx((theirs.burden, theirs.skat), rel=0.005)
        if 1e-4 < theirs.skato < 1:  # beyond, SMMAT's approximation is no reference
            assert p["skato"] == pytest.approx(theirs.skato, rel=0.05)
        assert (stats.distributions is None) == (family == "linear")


@pytest.mark.parametrize("shape", ["families", "tangled", "dense"])
def test_a_linear_fit_maximises_the_dense_restricted_likelihood(shape):
    rng, n = np.random.default_rng(1), 300
    markers = rng.standard_normal((n, 200))
    matrix = {
        "families": K[:n, :n],
        "tangled": np.linalg.matrix_power(tangled(n, 60, 1).toarray(), 3),
        "dense": markers @ markers.T / 200,
    }[shape]
    y = linalg.cholesky(matrix + 0.5 * np.eye(n), lower=True) @ rng.standard_normal(n)
    y[::7], g = np.nan, np.where(rng.random((n, 30)) < 0.02, np.nan, G[:n, :30])
    g[:, 0], kept = 2 - g[:, 0], ~np.isnan(y)
    null = fst.fit_null(y, X[:n], **TEXTBOOK, kinship=sparse.csr_array(matrix))
    stats = null.score(g)
    y, x, g, matrix = y[kept], X[:n][kept], minor_imputed(g[kept]), matrix[kept][:, kept]
    contrasts = linalg.null_space(np.column_stack([np.ones(len(y)), x]).T)
    values, axes = np.linalg.eigh(contrasts.T @ matrix @ contrasts)

    def loss(components):
        variances = components[0] * values + components[1]
        return np.log(variances).sum() + np.square(y @ contrasts @ axes) @ (1 / variances)

    best = optimize.minimize(loss, [1, 1], bounds=[(0, 9), (0.01, 9)], tol=1e-13).x
    genetic, residual = null.variance_components.values()
    assert genetic > 0.1
    assert (genetic, residual) == pytest.approx(best, rel=2e-3)
    assert null.residual_variance == pytest.approx(genetic * matrix.diagonal().mean() + residual)
    p = projection(genetic * matrix + residual * np.eye(len(y)), x)
    np.testing.assert_allclose(stats.u, y @ p @ g, atol=1e-8)
    np.testing.assert_allclose(stats.cov, g.T @ p @ g, atol=1e-6)


def test_a_logistic_fit_solves_the_quasi_likelihood_equations():
    y, kept = np.where(np.arange(N) % 9, STATUS, np.nan), np.arange(N) % 9 > 0
    null = fst.fit_null(y, X, kinship=K)
    tau, risks, matrix = null.variance_components["genetic"], null.risks, K[kept][:, kept]
    errors, weights = y[kept] - risks, risks * (1 - risks)
    p = projection(np.diag(1 / weights) + tau * matrix, X[kept])
    np.testing.assert_allclose(p @ (special.logit(risks) + errors / weights), errors, atol=1e-5)
    assert errors @ matrix @ errors == pytest.approx(np.trace(p @ matrix), rel=1e-4)
    np.testing.assert_array_equal(null.cases, y[kept])
    np.testing.assert_allclose(null.score(G).cov, G[kept].T @ p @ G[kept], atol=1e-3)
    assert null.residual_variance == 1


@pytest.mark.parametrize("kinship", [None, K], ids=["unrelated", "related"])
@pytest.mark.parametrize("family", TRAITS)
def test_the_factored_form_has_an_orthonormal_basis_and_pickles(family, kinship):
    null = fst.fit_null(np.where(np.arange(N) % 5, TRAITS[family], np.nan), X, kinship=kinship)
    null = pickle.loads(pickle.dumps(null))
    cov = null.factored_scores(*null._all_of(G))[1]
    basis, root = np.asarray(cov.basis), sparse.csr_array(cov.by_variant[::-1], (G.shape[1], null.n))
    assert root.has_canonical_format
    np.testing.assert_allclose(basis.T @ basis, np.eye(3), atol=1e-9)
    np.testing.assert_allclose(root @ basis, cov.low_rank, atol=1e-6)
    np.testing.assert_allclose(cov.basis[np.array([5, 2, 5])], basis[[5, 2, 5]])
    draws = cov.draw(np.random.default_rng(0), 4000)
    np.testing.assert_allclose(draws.var(axis=0), cov.diagonal(), rtol=0.1)


def test_a_variant_among_the_covariates_has_no_variance():
    stats = fst.fit_null(AMOUNT, np.column_stack([X, G[:, 3]]), kinship=K).score(G)
    assert not np.asarray(stats.cov)[3].any()
    assert stats.u[3] == 0


@pytest.mark.parametrize("family", TRAITS)
def test_without_relatives_or_resemblance_the_model_is_the_plain_one(family):
    y, plain = TRAITS[family], fst.fit_null(TRAITS[family], X)
    unlike = np.eye(N)
    order = np.argsort(plain.residuals)
    unlike[order[:200], order[-200:]] = unlike[order[-200:], order[:200]] = 0.5
    for kinship in (sparse.eye_array(N), unlike):
        null = fst.fit_null(y, X, kinship=kinship)
        assert null.variance_components["genetic"] == 0
        np.testing.assert_array_equal(null.residuals, plain.residuals)


def test_firth_finds_an_effect_among_relatives():
    effect = fst.fit_null(STATUS, X, kinship=K).firth(G[:, :8])
    assert effect.low < fst.fit_null(STATUS, X).firth(G[:, :8]).beta < effect.high


@pytest.mark.parametrize(("size", "extra"), [(400, 0), (400, 300), (40, 700)])
def test_the_forest_inverts_like_lapack(size, extra):
    kinship, _ = prepared(tangled(size, extra, 2).power(2))
    layout, scale = kinship.forest, np.random.default_rng(0).random(size)
    root = layout.matrix(layout.inverse(layout.cholesky(kinship.entries, scale, 0.3)[0])).toarray()
    matrix = (kinship.links.toarray() + np.eye(size)) * scale * scale[:, None] + 0.3 * np.eye(size)
    np.testing.assert_allclose(root.T @ root, np.linalg.inv(matrix), atol=1e-12)


def test_a_long_chain_of_relatives_stays_sparse():
    chain = sparse.diags_array([0.125, 1, 0.125], offsets=[-1, 0, 1], shape=(20_000, 20_000))
    assert prepared(chain)[0].forest.lengths.max() < 30


def test_a_tangle_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(forest, "MOST_ENTRIES", 10_000)
    with pytest.raises(fst.InputError, match="tie 1,000 people .*--min-relatedness"):
        prepared(tangled(1000, 2000, 0))


def test_an_indefinite_matrix_is_repaired_near_the_fault_alone():
    matrix = sparse.block_diag([[[1, 0.9, 0.9], [0.9, 1, 0], [0.9, 0, 1]], np.ones((2, 2)), K[:50, :50]])
    kinship, (message,) = prepared(matrix)
    repaired = kinship.links.toarray() + np.diag(kinship.diagonal)
    assert "not positive definite" in message
    assert "3 people" in message
    assert -RIDGE < np.linalg.eigvalsh(repaired[:3, :3])[0] < 0.1
    np.testing.assert_array_equal(repaired[3:], matrix.toarray()[3:])


def test_a_labelled_matrix_is_matched_by_its_labels():
    ids, whole = np.arange(N) + 1, fst.fit_null(AMOUNT, X, kinship=K).variance_components
    labelled = pd.DataFrame(K, ids, ids.astype(str)).iloc[::-1, ::-1]
    assert fst.fit_null(pd.Series(AMOUNT, ids), X, kinship=labelled).variance_components == whole
    assert (
        fst.fit_null(pd.Series(AMOUNT, ids[::-1] - 1), X, kinship=pd.DataFrame(K)).variance_components
        == whole
    )


def test_a_triangle_stands_for_the_whole():
    whole = fst.fit_null(AMOUNT, X, kinship=K).variance_components
    for half in (np.tril(K), sparse.triu(K)):
        assert fst.fit_null(AMOUNT, X, kinship=half).variance_components == pytest.approx(whole)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ((0, 1), 0.3, "not symmetric"),
        ((2, 2), 0, "diagonal near 1, but has 0 for '2'"),
        ((2, 2), np.nan, "missing"),
        (([0, 1], [1, 0]), 2, "right scale"),
    ],
)
def test_a_wrong_matrix_is_refused(place, value, message):
    matrix = K.copy()
    matrix[place] = value
    with pytest.raises(fst.InputError, match=message):
        fst.fit_null(AMOUNT, X, kinship=matrix)
    with pytest.raises(fst.InputError, match="shape"):
        fst.fit_null(AMOUNT, X, kinship=K[1:, 1:])
