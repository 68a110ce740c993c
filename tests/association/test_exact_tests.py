"""Burden, SKAT and SKAT-O against dense algebra, quadrature and simulation."""

import numpy as np
import pytest
from scipy import linalg, optimize, stats

import fst
from fst.association import spectrum
from tests.helpers import ld_covariance, matrix_root

RHO = [0, 0.01, 0.04, 0.09, 0.25, 0.5, 1]
COVARIANCES = {
    "small": lambda: ld_covariance(15, 0),
    "ld": lambda: ld_covariance(300, 1),
    "identity": lambda: np.eye(400),
    "two levels": lambda: np.diag(np.repeat([1.0, 2.0], [300, 60])),
    "equicorrelated": lambda: 0.3 + 0.7 * np.eye(200),
    "alternating": lambda: linalg.toeplitz((-0.8) ** np.arange(250)),
    "rank two": lambda: np.kron([[2, 0.5], [0.5, 1]], np.ones((30, 30))),
}


def dense_skat_log10p(u, cov):
    return fst.quadform_sf(u @ u, np.linalg.eigvalsh(cov), log=True) / np.log(10)


@pytest.mark.parametrize("name", COVARIANCES)
@pytest.mark.parametrize("inflation", [0.8, 1.3, 3])
def test_burden_and_skat_match_dense_algebra(name, inflation):
    cov, rng = COVARIANCES[name](), np.random.default_rng(0)
    u, w = inflation * matrix_root(cov) @ rng.normal(size=len(cov)), rng.choice([1, 0.7], len(cov))
    result = fst.run_tests(fst.ScoreStats(u, cov), weights=w)
    assert result.p["burden"] == pytest.approx(stats.chi2.sf((w @ u) ** 2 / (w @ cov @ w), 1), rel=1e-9)
    assert (result.beta, result.se) == pytest.approx((w @ u / (w @ cov @ w), (w @ cov @ w) ** -0.5))
    assert result.log10p["skat"] == pytest.approx(dense_skat_log10p(w * u, cov * np.outer(w, w)), abs=2e-4)
    smaller = min(result.log10p["burden"], result.log10p["skat"])
    assert result.log10p["skato"] <= smaller + np.log10(7)


def test_a_flat_spectrum_too_large_to_decompose_is_probed(monkeypatch):
    monkeypatch.setattr(spectrum, "DENSE_LIMIT", 100)
    g = np.random.default_rng(0).random((3000, 1500)) < 0.001
    cov = g.T.astype(float) @ g + np.eye(1500)
    u = np.sqrt(cov.diagonal() * 1.25)
    result = fst.run_tests(fst.ScoreStats(u, cov), tests="skat")
    assert result.log10p["skat"] < -5
    assert result.log10p["skat"] == pytest.approx(dense_skat_log10p(u, cov), abs=2e-3)


def skato_forms(u, cov):
    """Each rho's matrix in independent normals, and the level at which its p is the smallest one."""
    root = matrix_root(cov)
    kernels = [(1 - rho) * np.eye(len(u)) + rho for rho in RHO]
    forms = [root.T @ kernel @ root for kernel in kernels]
    spectra = [np.linalg.eigvalsh(form) for form in forms]
    smallest = min(fst.quadform_sf(u @ k @ u, s, log=True) for k, s in zip(kernels, spectra, strict=True))
    levels = [
        optimize.brentq(lambda q, s=s: fst.quadform_sf(q, s, log=True) - smallest, 0, 1e4 * s.sum())
        for s in spectra
    ]
    return forms, levels


@pytest.mark.parametrize("u", [(0.3, -0.2), (2, 1), (5, -4), (9, 11), (25, 3)])
@pytest.mark.parametrize("correlation", [-0.5, 0.2, 0.95])
def test_skato_of_two_variants_matches_an_integral_over_the_angle(u, correlation):
    u, cov = np.array(u, float), np.array([[1.5, correlation], [correlation, 0.8]])
    forms, levels = skato_forms(u, cov)
    angles = np.linspace(0, np.pi, 100_000, endpoint=False)
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    reach = np.max(
        [np.vecdot(rays @ form, rays) / level for form, level in zip(forms, levels, strict=True)], axis=0
    )
    exact = np.logaddexp.reduce(-0.5 / reach) - np.log(len(angles))
    assert fst.run_tests(fst.ScoreStats(u, cov)).log10p["skato"] == pytest.approx(
        exact / np.log(10), abs=5e-4
    )


@pytest.mark.parametrize("name", ["ld", "two levels", "rank two"])
def test_skato_matches_simulation(name):
    cov, rng = COVARIANCES[name](), np.random.default_rng(2)
    u = cov.sum(axis=1) * 1.8 / np.sqrt(cov.sum())
    _, levels = skato_forms(u, cov)
    draws = rng.normal(size=(60_000, len(u))) @ matrix_root(cov).T
    mixed = np.outer((draws**2).sum(axis=1), np.subtract(1, RHO)) + np.outer(draws.sum(axis=1) ** 2, RHO)
    assert fst.run_tests(fst.ScoreStats(u, cov)).p["skato"] == pytest.approx(
        (mixed > levels).any(axis=1).mean(), rel=0.05
    )


def test_davies_hands_over_below_its_accuracy_and_says_so():
    cov = ld_covariance(15, 0)
    for scale, notes in ((1, 0), (12, 1)):
        summary = fst.ScoreStats(scale * np.sqrt(cov.diagonal()), cov)
        davies = fst.run_tests(summary, pvalue="davies")
        assert davies.p == pytest.approx(fst.run_tests(summary).p, rel=1e-6, abs=0)
        assert len(davies.notes) == notes
    assert fst.run_tests(summary, pvalue="liu").p["skat"] < davies.p["skat"] / 2


@pytest.mark.parametrize("seed", range(4))
def test_a_flat_spectrum_keeps_skat_exact(seed):
    rng = np.random.default_rng(seed)
    g = np.zeros((4000, 300))
    g[rng.integers(4000, size=900), rng.integers(300, size=900)] = 1
    g = (g - g.mean(axis=0))[:, g.any(axis=0)]
    cov, u = g.T @ g, rng.normal(size=4000) @ g * (1.05 + 0.03 * seed)
    exact = fst.quadform_sf(u @ u, np.linalg.eigvalsh(cov))
    assert fst.run_tests(fst.ScoreStats(u, cov), tests="skat").p["skat"] == pytest.approx(exact, rel=1e-3)
