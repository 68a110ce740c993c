"""The meta-analysis against `scan`, and against a plain dense sum."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fst
from fst.association.set_tests import TESTS
from tests.meta.studies import Consortium, assert_matches, assert_same_effects

FIRST = list(range(12))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    consortium = Consortium(tmp_path_factory.mktemp("consortium"))
    return consortium, consortium.summarize()


@pytest.mark.parametrize("width", [12, 90])
def test_one_study_equals_its_scan(tmp_path, width):
    consortium = Consortium(tmp_path, [900], width=width)
    consortium.members[0].swap([1, 4])
    consortium.members[0].g[:100, 7] = np.nan
    options = {
        "sets": consortium.sets,
        "scores": consortium.scores,
        "tests": TESTS,
        "max_maf": 0.02,
        "full": True,
    }
    meta, alone = (
        consortium.meta(**options),
        fst.scan(**consortium.members[0].files(tmp_path / "x"), **options),
    )
    both = alone.table.columns.intersection(meta.table.columns).drop(["beta", "se"])
    assert_same_effects(meta.table, alone.table, 2e-3)
    pd.testing.assert_frame_equal(meta.table[both], alone.table[both], rtol=2e-3)
    ours, theirs = meta.hit_variants, alone.hit_variants
    binary, effects = ours.trait == "T2D", ["beta", "se"]
    np.testing.assert_allclose(ours.loc[binary, effects], theirs.loc[binary, effects], rtol=1e-3)
    ours.loc[binary, effects] = theirs.loc[binary, effects]
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-4)
    pd.testing.assert_frame_equal(meta.dropped.drop(columns="study"), alone.dropped)
    assert len(alone.hit_variants) and "missing_calls" in set(alone.dropped.reason)


@pytest.mark.parametrize(
    ("options", "groups"),
    [({}, None), ({"effects": "study"}, [0, 1, 2]), ({"groups": "EUR,afr,eur"}, [0, 1, 0])],
)
def test_several_studies_equal_the_dense_sum(shared, options, groups):
    consortium, files = shared
    row = fst.meta_analyze(files, consortium.sets, **options).iloc[0]
    assert_matches(row, expected := consortium.expected(FIRST, groups))
    assert (row.n, row.n_variants, row.beta) == (1200, 12, pytest.approx(expected.beta, rel=1e-5))


@pytest.mark.parametrize("limit", [3000, 100])
@pytest.mark.parametrize("options", [{}, {"effects": "study"}])
def test_large_sets_with_missing_calls_equal_the_dense_sum(tmp_path, monkeypatch, limit, options):
    monkeypatch.setattr("fst.meta.pooling.DENSE_LIMIT", limit)
    monkeypatch.setattr("fst.association.sparse.DENSE_LIMIT", limit)
    consortium, tests = Consortium(tmp_path, [1500, 1000], sets=1, width=300, missing=0.01), ["skato", "fst"]
    row = consortium.meta(trait="LDL", tests=["burden", "skat", *tests], max_maf=0.5, **options).iloc[0]
    groups = [0, 1] if options else None
    assert_matches(row, consortium.expected(list(range(300)), groups), 1e-3)
    assert_matches(row, consortium.expected(list(range(300)), groups, tests=["fst"]), 0.07)


def test_subsets_and_other_limits_need_no_new_summary(shared):
    consortium, files = shared
    maf = consortium.dense(FIRST)[1]
    chosen = [j for j in FIRST[2:] if maf[j] <= 0.01]
    sets = pd.DataFrame({"set": "part", "variant": [f"chr1:{100 + 10 * j}:G:A" for j in reversed(FIRST[2:])]})
    assert_matches(fst.meta_analyze(files, sets, max_maf=0.01).iloc[0], consortium.expected(chosen))


def test_overlapping_sets_keep_their_covariances(tmp_path):
    consortium, spans = Consortium(tmp_path), {"a": range(10), "b": range(6, 18), "c": [1, 8, 17, 20, 23]}
    consortium.sets = pd.DataFrame(
        [(k, f"rs{j}") for k, v in spans.items() for j in v], columns=["set", "variant"]
    )
    table = consortium.meta(trait="LDL").set_index("set")
    for name, columns in spans.items():
        assert_matches(table.loc[name], consortium.expected(list(columns)))


def test_a_pair_that_was_not_stored_is_refused_unless_neighbours_were_kept(shared, tmp_path):
    consortium, files = shared
    joined = consortium.sets.assign(set="both")
    with pytest.raises(fst.InputError, match=r"study0.h5 has no covariance between 1:\d+:A:G and .*'both'"):
        fst.meta_analyze(files, joined, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())
    row = fst.meta_analyze(Consortium(tmp_path).summarize(neighbours=True), joined).iloc[0]
    assert_matches(row, consortium.expected(list(range(24))))


def test_each_study_gets_its_effect_and_their_spread_is_cochrans(shared):
    consortium, files = shared
    results, (parts, maf) = fst.meta_analyze(files, consortium.sets, full=True), consortium.dense(FIRST)
    w = (1 - maf) ** 24
    precision = np.array([w @ cov @ w for _, cov in parts])
    beta = np.array([w @ u for u, _ in parts]) / precision
    q = precision @ (beta - np.average(beta, weights=precision)) ** 2
    np.testing.assert_allclose(results.studies[["beta", "se"]][:3].T, [beta, precision**-0.5], rtol=1e-5)
    found = results.table.loc[0, ["n_studies", "cochran_q", "p_cochran", "i2"]].tolist()
    assert found == pytest.approx([3, q, stats.chi2.sf(q, 2), max(0, 1 - 2 / q)], rel=1e-4)


def test_each_study_keeps_its_own_risk(tmp_path):
    """The exact mid-p of one variant's cases, where one study has 50% cases and the other 1%."""
    consortium = Consortium(tmp_path, [200, 1000], sets=1, width=6, missing=0)
    for member, cases, carriers in zip(
        consortium.members, (100, 10), ([0, 1, 2, 199], [0, 1, 2, *range(500, 517)]), strict=True
    ):
        member.pheno["T2D"] = (np.arange(len(member.g)) < cases).astype(int)
        member.g[:, 0] = np.isin(np.arange(len(member.g)), carriers)
    files = consortium.summarize(covariates=None)
    law = np.convolve(stats.binom.pmf(range(5), 4, 0.5), stats.binom.pmf(range(21), 20, 0.01))
    row = fst.meta_analyze(files, consortium.sets[:1], trait="T2D").iloc[0]
    assert (row.mac_cases, row.mac_controls) == (6, 18)
    assert row.p == pytest.approx(law[7:].sum() + law[6] / 2, rel=0.2)


def test_conditioning_equals_the_dense_projection_in_any_order(tmp_path, caplog):
    consortium = Consortium(tmp_path, missing=0)
    for member in consortium.members:
        member.g[:, 23] = member.g[:, 22] = np.minimum(member.g[:, :6].sum(axis=1), 2) * (
            member.pheno.age > 45
        )
    consortium.sets = consortium.sets[:12]
    files = consortium.summarize(condition="rs23,rs3,rs22")
    for names in ("rs22,rs3", "rs3,rs22,rs3", "rs23,rs22,rs3"):
        results = fst.meta_analyze(files, consortium.sets, trait="LDL", condition=names, full=True)
        assert_matches(results.table.iloc[0], consortium.expected([0, 1, 2, *range(4, 12)], given=[3, 22]))
        assert results.dropped[["id", "reason"]].values.tolist() == [["rs3", "explained_by_covariates"]]
    assert "not conditioned on rs23" in caplog.text
    assert_matches(fst.meta_analyze(files, consortium.sets).iloc[0], consortium.expected(FIRST))


def test_conditioning_on_a_variant_that_was_not_summarised_with_the_set_is_refused(shared):
    with pytest.raises(fst.InputError, match="no covariance.*--condition"):
        fst.meta_analyze(shared[1], shared[0].sets, trait="LDL", condition="rs20")


def test_collapsing_adds_the_rarest_variants(shared):
    consortium, files = shared
    parts, maf = consortium.dense(FIRST)
    rare = np.nansum(np.vstack([member.g[:, FIRST] for member in consortium.members]), axis=0) <= 25
    matrix, (u, cov) = np.vstack([np.eye(12)[~rare], rare]), (sum(part[i] for part in parts) for i in (0, 1))
    expected = fst.run_tests(fst.ScoreStats(matrix @ u, matrix @ cov @ matrix.T, matrix @ maf))
    assert rare.sum() > 1
    assert_matches(fst.meta_analyze(files, consortium.sets, collapse_mac=25).iloc[0], expected)


def test_a_pathway_keeps_the_covariance_of_neighbours_and_none_between_distant_genes(tmp_path):
    consortium, pathways = Consortium(tmp_path, sets=4, width=6), tmp_path / "pathways.gmt"
    for member in consortium.members:  # a chain, whose ends are not neighbours; and a gene far away
        member.variants["pos"] += np.repeat([0, 400_000, 800_000, 9_000_000], 6)
    pathways.write_text("lipids\tabout lipids\tS0\tS1\tS2\tS3\n")
    with pytest.raises(fst.InputError, match="--neighbours"):
        consortium.meta(pathways=pathways)
    (parts, maf), (a, b, c) = consortium.dense(list(range(24))), (slice(k, k + 6) for k in (0, 6, 12))
    for _, cov in parts:
        cov[a, c] = cov[a, b] @ np.linalg.pinv(cov[b, b]) @ cov[b, c]
        cov[c, a], cov[18:, :18], cov[:18, 18:] = cov[a, c].T, 0, 0
    u, cov = (sum(part[i] for part in parts) for i in (0, 1))
    row = fst.meta_analyze(consortium.summarize(neighbours=True), consortium.sets, pathways=pathways).iloc[0]
    assert_matches(row, fst.run_tests(fst.ScoreStats(u, cov, maf)))
    row = fst.meta_analyze(consortium.summarize(pathways=pathways), consortium.sets, pathways=pathways).iloc[
        0
    ]
    assert_matches(row, consortium.expected(list(range(24))))


def test_windows_equal_the_scan_though_some_add_nothing_that_varies(tmp_path):
    consortium = Consortium(tmp_path, [500])
    consortium.members[0].g[:, [0, 1, 2, 3, 4, 5, 12, 13, 14]] = 0
    options = {"sets": None, "window": "40,20"}
    meta = fst.meta_analyze(consortium.summarize(**options), **options)
    alone = fst.scan(**consortium.members[0].files(tmp_path / "x"), **options)
    columns = alone.columns[:19].drop(["beta", "se"])
    pd.testing.assert_frame_equal(meta[columns], alone[columns], rtol=1e-4)
    assert_same_effects(meta, alone, 1e-4)
    assert set(alone.status) == {"ok", "no_variants"}


def test_a_binary_trait_is_conditioned_by_its_own_fit_on_the_very_same_variants(tmp_path):
    consortium = Consortium(tmp_path, [900], missing=0)
    (member,) = consortium.members
    member.g[:, 20] = np.random.default_rng(0).random(900) < np.where(member.pheno.T2D, 0.5, 0.1)
    member.g[:100, 20] = np.nan
    files, options = consortium.summarize(condition="rs20,rs3"), {"trait": "T2D", "sets": consortium.sets}
    for condition in ("rs3,rs20", None):
        alone = fst.scan(**member.files(tmp_path / "x") | options, condition=condition)
        np.testing.assert_allclose(
            fst.meta_analyze(files, **options, condition=condition).p, alone.p, rtol=1e-4
        )
    with pytest.raises(fst.InputError, match="no fit of the binary trait T2D on exactly 'rs20'"):
        fst.meta_analyze(files, **options, condition="rs20")


def test_a_lead_counts_whatever_its_frequency_and_chromosome(tmp_path):
    consortium = Consortium(tmp_path, [500, 300], missing=0)
    consortium.sets = consortium.sets.assign(set="both").drop([0, 23])
    for member, share in zip(consortium.members, (0.1, 0.9), strict=True):
        member.variants.loc[12:, "chrom"] = "2"
        member.g[:, 0] = np.random.default_rng(0).random(len(member.g)) < share
    files = consortium.summarize(condition="rs0,rs23")
    row = fst.meta_analyze(files, consortium.sets, trait="LDL", condition="rs0,rs23").iloc[0]
    assert_matches(row, consortium.expected(list(range(1, 23)), given=[0, 23]))


def test_collapsed_copies_of_one_variant_have_that_variants_p(tmp_path):
    consortium = Consortium(tmp_path, [900], sets=1, width=6, missing=0)
    (member,) = consortium.members
    member.pheno["T2D"], member.g[:, :3] = np.arange(900) < 9, np.isin(np.arange(900), [0, 1, 500])[:, None]
    files = consortium.summarize(covariates=None)
    one, three = (
        fst.meta_analyze(files, consortium.sets[:k], trait="T2D", collapse_mac=10).p[0] for k in (1, 3)
    )
    assert three == pytest.approx(one, rel=1e-4)
