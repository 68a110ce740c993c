"""`beta` and `se` of binary traits, against closed forms, enumeration and a full fit."""

import numpy as np
import pytest
from scipy import sparse, special, stats

import fst
from tests.helpers import genotypes
from tests.meta.studies import Consortium

N = 20_000


def effect(carriers, cases, share):
    y, g = np.zeros(N), sparse.csc_array((np.ones(carriers), (range(carriers), [0] * carriers)), (N, 1))
    y[:cases] = y[N - int(share * (N - carriers)) :] = 1
    scores = fst.fit_null(y).score(g)
    result = fst.run_tests(scores, [1], tests="burden")
    assert scores.variant_effects()[:, 0] == pytest.approx([result.beta, result.se], rel=0.02, abs=0.03)
    return result.beta, result.se


@pytest.mark.parametrize(("carriers", "cases", "share"), [(200, 20, 0.01), (100, 90, 0.5), (900, 30, 0.1)])
def test_a_two_by_two_table_has_its_own_odds_ratio(carriers, cases, share):
    others = int(share * (N - carriers))
    table = np.array([cases, carriers - cases, others, N - carriers - others]) + 0.5
    beta, se = effect(carriers, cases, share)
    assert beta == pytest.approx(np.log(table) @ [1, -1, -1, 1], abs=0.005)
    assert se == pytest.approx(np.sqrt((1 / table).sum()), rel=0.05)


@pytest.mark.parametrize(("carriers", "share"), [(1, 0.01), (8, 0.01), (60, 0.01), (60, 0.1), (60, 0.5)])
def test_intervals_cover_and_err_on_the_wide_side(carriers, share):
    beta, se = np.array([effect(carriers, cases, share) for cases in range(carriers + 1)]).T
    for truth in np.log([1, 2, 5, 10]):
        risk = special.expit(special.logit(share) + truth)
        covered = stats.binom.pmf(range(carriers + 1), carriers, risk) @ (np.abs(beta - truth) < 1.96 * se)
        assert 0.94 < covered < (0.98 if carriers * min(risk, 1 - risk) >= 5 else 1.01)


def test_healthy_carriers_of_a_rare_disease_do_not_look_at_risk():
    assert all(effect(carriers, 0, 0.01)[0] < 0 for carriers in (1, 10, 100))


@pytest.mark.parametrize("log_odds_ratio", [0.25, -0.5, 2.3])
def test_a_burden_in_ld_has_the_effect_of_the_full_fit(log_odds_ratio):
    rng, g = np.random.default_rng(0), genotypes(5000, 20, 1, max_maf=0.02)
    x = np.column_stack([rng.normal(size=5000), g[:, :10].any(axis=1) | (rng.random(5000) < 0.3)])
    y = rng.random(5000) < special.expit(x @ [1.5, 0.5] - 2.5 + log_odds_ratio * g.sum(axis=1))
    null = fst.fit_null(y, x)
    result, full = fst.run_tests(null.score(g), np.ones(20)), null.firth(g, np.ones(20))
    assert result.beta == pytest.approx(full.beta, abs=0.1 * result.se)
    assert result.se == pytest.approx((full.high - full.low) / 3.92, rel=0.1)


def test_carriers_who_crowd_one_ancestry_keep_their_odds_ratio(tmp_path, monkeypatch):
    """A third of the minority carries a variant, which raises that group's null risks and nobody else's."""
    consortium, rng = Consortium(tmp_path, [8000], sets=1, missing=0), np.random.default_rng(0)
    member, minority = consortium.members[0], np.arange(8000) < 1600
    member.g[:] = rng.random((8000, 12)) < np.where(np.arange(12) < 4, 0.08 * minority[:, None], 0.003)
    member.pheno["age"] = 1.0 * minority
    member.pheno["T2D"] = 1 * (rng.random(8000) < special.expit(2.3 * member.g.sum(axis=1) - 3.5))
    null = fst.fit_null(member.pheno.T2D, member.pheno[["age"]])
    full = null.firth(member.g).beta
    row = fst.meta_analyze(consortium.summarize(), consortium.sets, trait="T2D").iloc[0]
    assert row.beta == pytest.approx(full, abs=0.5 * row.se)
    monkeypatch.setattr("fst.models.logistic._PRECISE", np.inf)
    assert fst.run_tests(null.score(member.g)).beta == pytest.approx(full, abs=0.5 * row.se)


@pytest.mark.parametrize(("weights", "dose"), [([1, -1] * 5, 1), ([1], 0.45)])
def test_signed_weights_and_dosages_have_the_effect_of_the_full_fit(weights, dose, monkeypatch):
    monkeypatch.setattr("fst.models.logistic._PRECISE", np.inf)
    rng = np.random.default_rng(1)
    g, x = dose * (rng.random((8000, len(weights))) < 0.05 / len(weights)), rng.normal(size=8000)
    null = fst.fit_null(rng.random(8000) < special.expit(0.5 * x - 3 + 1.3 / dose * g @ weights), x)
    result, full = fst.run_tests(scores := null.score(g), weights), null.firth(g, weights).beta
    assert result.beta == pytest.approx(full, abs=0.2 * result.se)
    assert scores.variant_effects()[0, 0] == pytest.approx(null.firth(g[:, :1], [1]).beta, rel=0.03)
