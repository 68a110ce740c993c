"""Studies of different designs, that list different sites, or that cannot all be conditioned alike."""

import numpy as np
import pytest
from scipy import special

import fst
from tests.helpers import dense_scores
from tests.meta.studies import Consortium, assert_same_effects
from tests.meta.test_summary_file import STORED

DEFAULTS = {"transform": "rank-normal", "variance": "model", "impute": "covariates"}


def with_counts(rng, people, counts):
    return np.column_stack([rng.permutation(people) < count for count in counts]) * 1.0


@pytest.mark.parametrize("trait", ["LDL", "zeros", "T2D"])
def test_one_study_equals_its_scan_under_the_defaults(tmp_path, trait):
    consortium = Consortium(tmp_path, [1500], sets=3, width=40, missing=0.01)
    (member,) = consortium.members
    member.pheno["zeros"] = np.maximum(member.pheno.LDL - member.pheno.LDL.quantile(0.85), 0)
    options = {"sets": consortium.sets, "scores": consortium.scores, "max_maf": [0.002, 0.05]}
    meta = fst.meta_analyze(consortium.summarize(trait=trait, **DEFAULTS), **options)
    alone = fst.scan(**member.files(tmp_path / "x") | DEFAULTS | {"trait": trait}, **options)
    columns = ["p", "p_burden", "p_skat", "p_skato", "p_fst_cauchy"]
    np.testing.assert_allclose(meta[columns], alone[columns], rtol=3e-3)
    assert_same_effects(meta, alone, 1e-3)


def test_a_biobank_and_a_clinic_agree_on_a_strong_odds_ratio(tmp_path):
    consortium, rng = Consortium(tmp_path, [8000, 2000], sets=1, missing=0), np.random.default_rng(1)
    traits = [f"y{k}" for k in range(60)]
    for member, intercept in zip(consortium.members, (-4, 0), strict=True):
        member.g[:] = with_counts(rng, len(member.g), rng.integers(2, 2 + len(member.g) // 400, 12))
        member.g[:, 1] = member.g[:, 0]
        risks = special.expit(intercept + np.log(8) * member.g.sum(axis=1))
        member.pheno = member.pheno.assign(**{name: 1 * (rng.random(len(risks)) < risks) for name in traits})
    sets = consortium.sets.assign(w=1.0)
    results = fst.meta_analyze(consortium.summarize(trait=traits), sets, weights_col="w", full=True)
    for table in (results.table, results.studies):
        assert 0.88 < ((table.beta - np.log(8)).abs() < 1.96 * table.se).mean() <= 1
    assert results.table.beta.median() == pytest.approx(np.log(8), abs=0.12)
    assert (results.table.p_cochran < 0.05).mean() < 0.12
    singles = results.hit_variants.query("variant not in ('rs0', 'rs1')")
    assert singles.beta.median() == pytest.approx(np.log(8), abs=0.35)


def test_different_odds_ratios_are_still_told_apart(tmp_path):
    consortium = Consortium(tmp_path, [3000, 3000], sets=1, missing=0)
    consortium.members[1].pheno["T2D"] = np.random.default_rng(0).random(3000) < 0.2
    assert consortium.meta(trait="T2D").p_cochran[0] < 1e-4


def test_version_1_adds_to_new_summaries(tmp_path):
    (tmp_path / "old").mkdir()
    old, new = Consortium(tmp_path / "old", [600]), Consortium(tmp_path, [700], seed=1)
    found, expected = (
        fst.meta_analyze([first, *new.summarize()], old.sets) for first in (STORED, *old.summarize())
    )
    np.testing.assert_allclose(found.mlog10p_skato, expected.mlog10p_skato, rtol=0.01)
    np.testing.assert_allclose(found.beta, expected.beta, atol=0.01)


def test_normal_scores_add_to_skewed_ones(tmp_path):
    consortium = Consortium(tmp_path, [3000, 600], missing=0)
    small = consortium.members[1].pheno
    small["LDL"] = np.maximum(small.LDL - small.LDL.quantile(0.8), 0)
    files = consortium.summarize(trait="LDL", **DEFAULTS)
    rows = [m.files(tmp_path / "x") for m in consortium.members]
    parts = [
        fst.fit_null(row["pheno"].LDL, row["pheno"].age).score(m.g[:, :12])
        for row, m in zip(rows, consortium.members, strict=True)
    ]
    normal = fst.ScoreStats(
        sum(p.u for p in parts), sum(p.cov for p in parts), consortium.dense(range(12))[1]
    )
    found, expected = (
        fst.meta_analyze(files, consortium.sets).mlog10p_burden[0],
        -fst.run_tests(normal).log10p["burden"],
    )
    assert 0.9 * expected < found < expected


@pytest.fixture
def sequenced(tmp_path):
    """Three studies that list only the sites that vary in them, and the scan of all their people."""
    consortium = Consortium(tmp_path, [400] * 3, sets=1, width=50, missing=0)
    everyone = with_counts(np.random.default_rng(0), 1200, [1] * 40 + [2] * 10)
    for member, g in zip(consortium.members, np.split(everyone, 3), strict=True):
        member.g = g
        member.keep(np.flatnonzero(g.any(axis=0)))
    return consortium


def test_sequencing_studies_give_the_pooled_frequencies(sequenced):
    results = sequenced.meta(trait="LDL", max_maf=0.001, hits=1, full=True)
    np.testing.assert_allclose(results.hit_variants.maf, np.repeat([1, 2], [40, 10]) / 2400)
    assert set(results.hit_variants.n) == {1200}
    assert "Study study2: sites that its file lacks are taken as monomorphic" in results.log


def test_absent_overrides_that_in_either_command(sequenced):
    def counted(files, **options):
        return fst.meta_analyze(files, sequenced.sets, trait="LDL", max_maf=0.001, **options).n_variants[0]

    files = sequenced.summarize(absent="unassayed")
    assert counted(files) == 0 and counted(files, absent="reference") == 50
    assert 0 < counted(files, absent="reference,unassayed,unassayed") < 50


def test_where_the_kind_is_unclear_either_reading_keeps_a_variant(tmp_path):
    consortium = Consortium(tmp_path, [400, 400], sets=1, width=6, missing=0)
    for member in consortium.members:
        member.g[:] = with_counts(
            np.random.default_rng(len(member.g) + member.pheno.T2D.sum()), 400, [16, 3, 4, 5, 6, 7]
        )
    consortium.members[1].keep(np.arange(1, 6))
    assert consortium.meta(max_maf=0.015).n_variants.tolist() == [6, 6]
    assert consortium.meta(max_maf=0.015, absent="unassayed").n_variants.tolist() == [5, 5]


def test_ancestries_may_differ_in_frequency(tmp_path):
    consortium = Consortium(tmp_path, missing=0)
    consortium.members[2].g[:, 0] = np.random.default_rng(0).binomial(2, 0.6, 400)
    dropped = consortium.meta(trait="LDL", full=True).dropped
    assert dropped[["id", "reason"]].values.tolist() == [["rs0", "maf_above_limit"]]


def test_a_study_on_another_build_is_named_without_ids(tmp_path):
    consortium = Consortium(tmp_path, sets=1, width=150, missing=0)
    for k, member in enumerate(consortium.members):
        member.g[:] = with_counts(np.random.default_rng(k), len(member.g), [8] * 150)
        member.variants["id"], member.variants["pos"] = ".", member.variants.pos + 20_003 * (k == 1)
    files = consortium.summarize(sets=None, window="100kb,100kb")
    with pytest.raises(fst.InputError, match="study study1 shares .* another genome build"):
        fst.meta_analyze(files, window="100kb,100kb")
    assert "another genome build" in fst.meta_analyze(files[:2], window="100kb,100kb", full=True).log


def test_where_both_files_know_ref_an_insertion_is_not_the_deletion(tmp_path):
    consortium = Consortium(tmp_path, [500, 300], sets=1, missing=0)
    first, second = consortium.members
    first.g[:5, 0] = second.g[:3, 0] = 1
    first.variants.loc[0, "alt"] = second.variants.loc[0, "alt"] = "AT"
    second.swap([0])
    table = consortium.meta(trait="LDL", hits=1, full=True).hit_variants
    assert table.n[table.variant == "rs0"].tolist() == [500, 300]


@pytest.fixture
def partly_called(tmp_path):
    """The first set's only signal is that of rs23, which 30% of the people lack."""
    consortium, rng = Consortium(tmp_path, [3000], missing=0), np.random.default_rng(0)
    (member,), lead = consortium.members, rng.binomial(2, 0.1, 3000)
    member.g[:, :12] = 0
    member.g[lead > 0, :12] = with_counts(rng, np.count_nonzero(lead), [40] * 12)
    member.g[:, 23], member.pheno["LDL"] = (
        np.where(np.arange(3000) < 2100, lead, np.nan),
        lead + rng.normal(size=3000),
    )
    consortium.sets = consortium.sets[:12]
    return consortium, member


def test_conditioning_leaves_out_the_samples_without_a_call(partly_called, tmp_path):
    consortium, member = partly_called
    options = member.files(tmp_path / "x") | {"trait": "LDL", "sets": consortium.sets, "impute": "covariates"}
    u, cov, maf = dense_scores(
        member.pheno.LDL[:2100], np.c_[member.pheno.age, member.g[:, 23]][:2100], member.g[:2100, :12]
    )
    results = fst.scan(**options, condition="rs23", full=True)
    assert results.table.p[0] == pytest.approx(
        fst.run_tests(fst.ScoreStats(u, cov, maf)).p["skato"], rel=1e-5
    )
    assert (results.dropped.reason == "missing_conditioning_call").sum() == 900
    fst.summarize(**options, condition="rs23", out=tmp_path / "a")
    meta = fst.meta_analyze(tmp_path / "a", consortium.sets, condition="rs23", full=True)
    assert (meta.table.p[0], meta.table.n[0]) == pytest.approx((results.table.p[0], 2100), rel=1e-3)
    assert "rs23, which is conditioned on, failed that study's checks (missing_calls)" in meta.log


def test_a_projection_that_would_leave_its_signal_is_refused(partly_called):
    consortium, _ = partly_called
    with pytest.raises(fst.InputError, match="lacks calls of 'rs23'"):
        fst.meta_analyze(
            consortium.summarize(trait="LDL", condition="rs23"), consortium.sets, condition="rs23"
        )


@pytest.mark.parametrize(
    ("absent", "copies", "n"), [("reference", 3, 800), ("reference", 60, 500), ("unassayed", 3, 500)]
)
def test_a_study_that_lacks_the_conditioning_variant_says_so(tmp_path, absent, copies, n):
    consortium = Consortium(tmp_path, [500, 300], missing=0)
    consortium.members[0].g[:, 23], consortium.sets = np.arange(500) < copies, consortium.sets[:12]
    consortium.members[1].keep(np.arange(23))
    results = fst.meta_analyze(
        consortium.summarize(condition="rs23", absent=absent), consortium.sets, condition="rs23", full=True
    )
    assert set(results.table.n) == {n} and results.table.p.notna().all()
    assert any("study1.h5" in line and "'rs23'" in line for line in results.log.splitlines())
