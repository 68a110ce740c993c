"""Frequency limits, collapsing, conditioning, and the details of hits."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fst
from tests.helpers import TEXTBOOK, assert_same, dense_scores


@pytest.fixture
def files(tmp_path, study):
    return study.write(tmp_path) | {"covariates": "age", **TEXTBOOK}


def dense(study, g):
    return fst.ScoreStats(*dense_scores(study.pheno.LDL, study.pheno.age, g))


def test_each_limit_equals_its_own_run_and_the_last_row_combines_them(files):
    table = fst.scan(**files, max_maf="0.05,singleton,0.005").query("set == 'A'").set_index("mask")
    assert list(table.index) == ["all.singleton", "all.0.005", "all.0.05", "cauchy"]
    for mask, limit in [("all.singleton", 1.1 / 1202), ("all.0.005", 0.005), ("all.0.05", 0.05)]:
        alone = fst.scan(**files, max_maf=limit).iloc[0]
        columns = ["n_variants", "mac", "beta", "p_skato", "p_fst", "p"]
        assert table.loc[mask, columns].tolist() == pytest.approx(
            alone[columns].tolist(), rel=1e-5, nan_ok=True
        )
    tested = np.minimum(table.p_fst_cauchy[:3].dropna(), 0.99)
    assert table.p_fst_cauchy["cauchy"] == pytest.approx(stats.cauchy.sf(stats.cauchy.isf(tested).mean()))
    assert table.n_variants["cauchy"] == table.n_variants["all.0.05"]


@pytest.mark.parametrize("most", [10, 1000])
def test_the_rarest_variants_become_each_persons_maximum(tmp_path, study, files, most):
    g = study.g[:, :12].copy()
    rare = np.nansum(g, axis=0) <= most
    expected = fst.run_tests(
        dense(study, np.column_stack([g[:, ~rare], np.nan_to_num(g[:, rare]).max(axis=1)]))
    )
    study.g[:, np.argmax(rare)] = 2 - study.g[:, np.argmax(rare)]
    study.write(tmp_path)
    row = fst.scan(**files, collapse_mac=most).iloc[0]
    assert rare.sum() > 1 and row.n_variants == 12
    assert [row[f"p_{test}"] for test in expected.p] == pytest.approx(list(expected.p.values()), rel=1e-5)


def test_conditioning_is_a_covariate_in_any_order_and_names_what_is_redundant(tmp_path, study, files, caplog):
    study.g[:, 14] = study.g[:, 13]
    study.pheno[["a", "b"]] = np.where(np.isnan(g := study.g[:, [2, 13]]), np.nanmean(g, axis=0), g)
    study.write(tmp_path)
    expected = fst.scan(**files | {"covariates": "age,a,b"})
    (tmp_path / "given.txt").write_text("rs13\n\nrs2\n")
    for options in (
        {"condition": "rs13,rs2,rs2"},
        {"condition": "rs2,rs14,rs13"},
        {"condition_list": tmp_path / "given.txt"},
    ):
        assert_same(fst.scan(**files, **options), expected)
    assert "more than once for conditioning: rs2" in caplog.text and "determine: variant rs14" in caplog.text
    with pytest.raises(fst.InputError, match="cannot condition on 'rs99'"):
        fst.scan(**files, condition="rs99")


def test_a_hit_shows_its_variants_its_scores_and_what_each_variant_adds(study, files):
    maf = np.nanmean(study.g[:, :12], axis=0) / 2
    kept, files["max_maf"] = np.flatnonzero(maf < maf.max()), maf.max() - 1e-6
    results = fst.scan(**files, hits=0.01, leave_one_out=True, full=True)
    variants, plain = results.hit_variants.query("set == 'A'"), dense(study, study.g[:, kept])
    assert variants.variant.tolist() == [f"rs{j}" for j in kept] and variants.share.sum() == pytest.approx(1)
    np.testing.assert_allclose(variants.p, stats.chi2.sf(plain.u**2 / plain.cov.diagonal(), 1), rtol=1e-6)
    for _, row in variants[:2].iterrows():
        without = fst.scan(**files | {"sets": study.sets[study.sets.variant != row.variant]})
        assert row.p_without == pytest.approx(without.p[0], rel=1e-5)
    liver = fst.run_tests(plain, (1 - plain.maf) ** 24 * study.scores.liver[kept]).p
    row = results.hit_scores.query("set == 'A' and score == 'liver'").iloc[0]
    assert [row.p_skat, row.p_burden] == pytest.approx([liver["skat"], liver["burden"]], rel=0.02)
    assert set(results.hit_variants.set) == set(results.table.set[results.table.p < 0.01])
    pd.testing.assert_frame_equal(results.table, fst.scan(**files))


def test_each_union_of_labels_equals_a_set_of_its_own(study, files):
    sets = study.sets.assign(label=np.resize(["lof", "missense", "other"], 36))
    table = fst.scan(**files | {"sets": sets}, masks="lof,both=lof+missense", max_maf=[0.01, 0.05])
    assert table["mask"][:5].tolist() == ["lof.0.01", "lof.0.05", "both.0.01", "both.0.05", "cauchy"]
    for mask, labels, limit in [("lof.0.05", ["lof"], 0.05), ("both.0.01", ["lof", "missense"], 0.01)]:
        alone = fst.scan(**files | {"sets": study.sets[sets.label.isin(labels)]}, max_maf=limit)
        np.testing.assert_allclose(
            table[table["mask"] == mask][["p", "p_fst"]], alone[["p", "p_fst"]], rtol=1e-5
        )


@pytest.mark.parametrize("multiply", [False, True])
def test_given_weights_replace_or_multiply_the_frequency_weights(study, files, multiply):
    weights, plain = np.linspace(0.2, 3, 36), dense(study, study.g[:, :12])
    files["sets"] = study.sets.assign(w=weights)
    expected = fst.run_tests(plain, weights[:12] * ((1 - plain.maf) ** 24 if multiply else 1))
    row = fst.scan(**files, weights_col="w", multiply_weights=multiply).iloc[0]
    assert [row.p_skato, row.beta] == pytest.approx([expected.p["skato"], expected.beta], rel=1e-5)


def test_external_frequencies_decide_the_limit_where_they_are_known(study, files):
    external = pd.DataFrame({"variant": ["rs0", "rs1"], "aaf": [0.2, 0.9999]})
    dropped = fst.scan(**files, aaf_file=external, max_maf=0.0005, full=True).dropped
    assert set(study.sets.variant) - set(dropped.id) == {"rs1"}
