"""The distributions of scores against enumeration."""

import itertools

import numpy as np
import pytest
from scipy import stats

from fst.association.distributions import ScoreDistributions
from fst.carriers import CELL, Cells
from fst.tails.cauchy import cauchy_log_p


def atoms(het, hom, risk):
    a, b = np.meshgrid(np.arange(het + 1), np.arange(hom + 1))
    z = (a + 2 * b - (het + 2 * hom) * risk) / np.sqrt((het + 4 * hom) * risk * (1 - risk))
    return z.ravel(), (stats.binom.pmf(a, het, risk) * stats.binom.pmf(b, hom, risk)).ravel()


def binary(*variants):
    table = np.array(variants, float)
    return ScoreDistributions.of(Cells.of_mean_risks(table[:, :2], np.repeat(table[:, 2:], 2, axis=1)))


def mid_p(values, chances, observed):
    tied = np.isclose(values, observed)
    return chances[(values > observed) & ~tied].sum() + chances[tied].sum() / 2


@pytest.mark.parametrize("variant", [(1, 0, 0.01), (40, 3, 0.01), (9, 1, 0.97), (0, 2, 0.05), (30, 2, 0.5)])
def test_a_variant_gets_its_exact_mid_p(variant):
    z, chances = atoms(*variant)
    for value in np.unique(z[np.abs(z) > 3]):
        found = np.exp(binary(variant).variant_log_p(np.array([value]))[0])
        assert found == pytest.approx(mid_p(abs(z), chances, abs(value)), rel=1e-6, abs=0)


def test_a_variant_keeps_falling_past_the_smallest_float():
    cases = np.array([100, 200, 400, 800])
    log_p = binary(*[(1000, 0, 0.01)] * 4).variant_log_p((cases - 10) / np.sqrt(9.9))
    np.testing.assert_allclose(log_p, stats.binom.logpmf(cases, 1000, 0.01) - np.log(2), atol=0.8)


@pytest.mark.parametrize("cases", [5, 9, 30])
def test_a_burden_is_near_the_binomial_mid_p_with_or_without_ld(cases):
    x, exact = (
        np.array([(cases - 1.5) / np.sqrt(1.485)]),
        mid_p(np.arange(151), stats.binom.pmf(range(151), 150, 0.01), cases),
    )
    independent = binary(*[(1, 0, 0.01)] * 150).burden_log_p(x, *np.full((2, 1, 150), 150**-0.5))
    copies = binary(*[(150, 0, 0.01)] * 4).burden_log_p(x, np.array([[0.1, 0.2, 0.3, 0.4]]), np.ones((1, 4)))
    assert independent == pytest.approx(copies)
    assert np.exp(independent[0]) == pytest.approx(exact, rel=0.1, abs=0)


def test_convolution_matches_enumeration():
    variants, weights = (
        [(6, 1, 0.05), (3, 0, 0.1), (12, 0, 0.03), (8, 0, 0.2)],
        np.array([0.3, 0.5, 0.45, 0.67]),
    )
    parts = [atoms(*variant) for variant in variants]
    sums = np.array(list(itertools.product(*(z for z, _ in parts)))) ** 2 @ weights**2
    chances = np.prod(list(itertools.product(*(p for _, p in parts))), axis=1)
    q = np.array([3.0, 8.5, 17.0, 40.0])
    found = np.exp(binary(*variants).dispersion_log_p(q, np.tile(weights, (4, 1)), -40))
    np.testing.assert_allclose(found, [chances[sums > value].sum() for value in q], rtol=0.1)


@pytest.mark.parametrize("p", [[0.3, 0.6, 0.99], [1e-3, 0.5, 0.9], [1e-9, 2e-9, 0.2]])
def test_cauchy_follows_its_definition(p):
    shares = np.array([0.5, 0.3, 0.2])
    assert np.exp(cauchy_log_p(np.log(p), 7 * shares)[0]) == pytest.approx(
        stats.cauchy.sf(shares @ stats.cauchy.isf(p))
    )


def test_cauchy_works_at_any_depth():
    assert cauchy_log_p(np.array([-5000, -1.0]), np.ones(2))[0] == pytest.approx(-5000 + np.log(2))


def test_a_missing_component_or_one_of_one_does_not_decide():
    assert cauchy_log_p(np.log([0.01, np.nan, 1]), np.ones(3)) == (pytest.approx(np.log(0.01)), 1)
    assert cauchy_log_p(np.log([1, 1]), np.ones(2)) == (0, 0)


LEVELS, SHARES = np.array([0.0, 1.0, 2.0, 4.0]), np.array([0.9, 0.06, 0.03, 0.01])


def ordinal(*counts):
    table = np.zeros(len(counts), CELL)
    table["copies"], table["count"] = 1, counts
    return ScoreDistributions.of(Cells(np.arange(len(counts) + 1), table, np.array([[LEVELS, SHARES]])))


def ordinal_atoms(count):
    one, mass = np.bincount(LEVELS.astype(int), SHARES), np.ones(1)
    for _ in range(count):
        mass = np.convolve(mass, one)
    mean, variance = LEVELS @ SHARES, LEVELS**2 @ SHARES - (LEVELS @ SHARES) ** 2
    return (np.arange(len(mass)) - count * mean) / np.sqrt(count * variance), mass


@pytest.mark.parametrize(("count", "tolerance"), [(5, 0.3), (20, 0.12), (300, 0.05)])
def test_more_than_two_values_follow_their_exact_tail(count, tolerance):
    z, chances = ordinal_atoms(count)
    for value in z[(z > 3) & (z < 9)]:
        found = ordinal(count).variant_log_p(np.array([value]))[0]
        assert found == pytest.approx(np.log(mid_p(abs(z), chances, value)), abs=tolerance)


def test_their_convolution_matches_enumeration():
    counts, weights = (1, 4, 12), np.array([0.4, 0.6, 0.69])
    z, chances = zip(*map(ordinal_atoms, counts), strict=True)
    sums, joint = (
        sum(np.ix_(*(np.square(w * own) for w, own in zip(weights, z, strict=True)))),
        np.einsum("i,j,k", *chances),
    )
    q = np.array([3.0, 9.0, 16.0, 30.0])
    found = np.exp(ordinal(*counts).dispersion_log_p(q, np.tile(weights, (4, 1)), -40))
    np.testing.assert_allclose(found, [joint[sums > value].sum() for value in q], rtol=0.3)


@pytest.mark.parametrize("distributions", [binary((3, 1, 0.05), (400, 9, 0.6)), ordinal(2, 25, 500)])
def test_draws_have_the_distributions_moments(distributions):
    draws = distributions.draw(np.random.default_rng(0), 100_000).astype(float)
    found = [draws.mean(axis=1), draws.var(axis=1) - 1, stats.skew(draws, axis=1) - distributions.shape()[0]]
    np.testing.assert_allclose(found, 0, atol=0.08)
