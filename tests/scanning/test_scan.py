import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fst
from fst.scanning import one_set
from tests.helpers import TEXTBOOK, Study, assert_same, dense_scores, write_bed, write_table


def read_output(folder, suffix=".tsv"):
    return pd.read_csv(folder / f"out{suffix}", sep="\t", dtype=str, keep_default_na=False)


def test_results_match_the_dense_formulas(tmp_path, study):
    results = fst.scan(**study.write(tmp_path), **TEXTBOOK)
    x = pd.get_dummies(study.pheno[["age", "site"]], drop_first=True).to_numpy(float)
    for k, row in results.iterrows():
        g = study.g[:, 12 * k : 12 * k + 12]
        u, cov, maf = dense_scores(study.pheno.LDL.to_numpy(), x, g)
        w = stats.beta.pdf(maf, 1, 25) / 25
        assert (row.status, row.n, row.n_variants, row.mac) == ("ok", 601, 12, np.nansum(g))
        assert (row.start, row.end) == (100 + 120 * k, 210 + 120 * k)
        assert (row.beta, row.se) == pytest.approx((w @ u / (w @ cov @ w), (w @ cov @ w) ** -0.5))
        assert row.p_skat == pytest.approx(
            fst.quadform_sf(w**2 @ u**2, np.linalg.eigvalsh(cov * np.outer(w, w)))
        )
        assert row.p_fst_cauchy == pytest.approx(10**-row.mlog10p_fst_cauchy)
        assert (row.p == row.p_fst_cauchy) == (row.p_fst_cauchy < 0.02)


def test_columns_without_scores(tmp_path, study):
    results = fst.scan(**study.write(tmp_path) | {"scores": None})
    assert " ".join(results.columns) == (
        "set trait mask chrom start end status n n_variants mac beta se p p_burden mlog10p_burden "
        "p_skat mlog10p_skat p_skato mlog10p_skato best_score note"
    )
    assert results.p.equals(results.p_skato)


def test_format_threads_and_dataframes_do_not_matter(tmp_path, study, clean):
    arguments = study.write(tmp_path, write_bed) | {"pheno": study.pheno, "sets": study.sets}
    halves = [study.scores.drop(columns="brain"), study.scores.drop(columns="liver")]
    assert_same(fst.scan(**arguments | {"scores": halves}, threads=3), clean)


def test_order_prefixes_and_ref_alleles_do_not_matter(tmp_path, study, clean):
    study.sets["variant"] = "chr" + study.variants.chrom + "_" + study.variants.pos.astype(str) + "_A_G"
    study.g[:, ::2] = 2 - study.g[:, ::2]
    study.variants.loc[::2, ["ref", "alt"]] = ["G", "A"]
    order = np.random.default_rng(0).permutation(36)
    study.g, study.variants = study.g[:, order], study.variants.iloc[order].replace({"chrom": {"X": "23"}})
    study.pheno, study.sets, study.scores = (
        t.sample(frac=1, random_state=1) for t in (study.pheno, study.sets, study.scores)
    )
    assert_same(fst.scan(**study.write(tmp_path)), clean)


def test_each_trait_uses_its_own_samples(tmp_path, study, clean):
    study.pheno.loc[:199, "HDL"] = np.nan
    study.pheno["flat"] = 1.0
    results = fst.scan(**study.write(tmp_path) | {"trait": "LDL,HDL,flat"})
    by_trait = {name: table.reset_index(drop=True) for name, table in results.groupby("trait")}
    assert_same(by_trait["LDL"], clean)
    study.pheno = study.pheno.iloc[200:]
    assert_same(by_trait["HDL"], fst.scan(**study.write(tmp_path) | {"trait": "HDL"}))
    assert set(by_trait["flat"].status) == {"trait_not_fitted"}


def test_everything_listed_is_used_or_dropped_with_a_reason(tmp_path, study):
    study.g[:, 0], study.g[:, 1], study.g[:40, 2] = 0, np.arange(601) % 2, np.nan
    study.g[:, 3] = np.arange(601) % 50 == 10
    study.pheno["lead"] = study.g[:, 3]
    study.variants.loc[[4, 5], "id"] = "twice"
    study.sets.loc[4, "variant"] = "twice"
    study.sets = pd.concat(
        [study.sets, pd.DataFrame({"set": ["A", "gone"], "variant": ["1:160:G:A", "rs99"]})]
    )
    study.pheno.loc[600, "IID"], study.pheno.loc[599, "age"], study.pheno.loc[598, "LDL"] = (
        "stranger",
        np.nan,
        np.nan,
    )
    results = fst.scan(**study.write(tmp_path) | {"covariates": "age,lead"}, out=tmp_path / "out")
    dropped = read_output(tmp_path, ".dropped.tsv")
    assert dict(zip(dropped.id, dropped.reason, strict=True)) == {
        "0600": "not_in_phenotypes",
        "stranger": "not_in_genotypes",
        "0599": "missing_covariate",
        "0598": "missing_trait",
        "rs0": "monomorphic",
        "rs1": "maf_above_limit",
        "rs2": "missing_calls",
        "rs3": "explained_by_covariates",
        "twice": "ambiguous",
        "rs5": "not_in_genotypes",
        "1:160:G:A": "listed_twice",
        "rs99": "not_in_genotypes",
    }
    assert results.n_variants.sum() + (dropped.kind == "variant").sum() == len(study.sets)
    assert results.status.tolist() == ["ok", "ok", "ok", "no_variants"]


def test_a_frequency_at_the_limit_is_kept(tmp_path):
    study = Study.make(n=600)
    study.g[:, :12] = np.arange(600)[:, None] < [12, *[13] * 11]
    assert fst.scan(**study.write(tmp_path), max_maf=0.01).n_variants[0] == 1


def test_one_failing_set_gets_a_status_and_the_rest_finish(tmp_path, study, clean, monkeypatch):
    def fragile(summary, *arguments, **options):
        if len(summary.u) == 11:
            raise FloatingPointError("overflow")
        return fst.run_tests(summary, *arguments, **options)

    monkeypatch.setattr(one_set, "run_tests", fragile)
    study.sets = study.sets.iloc[:-1]
    results = fst.scan(**study.write(tmp_path))
    assert (results.status[2], results.note[2]) == ("failed", "FloatingPointError: overflow")
    assert_same(results[:2], clean[:2])


def test_a_p_below_the_smallest_float_is_written_in_full(tmp_path):
    study = Study.make(n=4000)
    study.pheno["LDL"] += 100 * np.nansum(study.g[:, :12], axis=1)
    fst.scan(**study.write(tmp_path), **TEXTBOOK, out=tmp_path / "out")
    row = read_output(tmp_path).iloc[0]
    mantissa, exponent = row.p_burden.split("e")
    assert int(exponent) < -400
    assert np.log10(float(mantissa)) + int(exponent) == pytest.approx(-float(row.mlog10p_burden))


def test_names_stay_text_in_a_spreadsheet(tmp_path, study):
    study.sets["set"] = study.sets.set.replace("A", "=1+1")
    assert fst.scan(**study.write(tmp_path), out=tmp_path / "out").set[0] == "=1+1"
    assert read_output(tmp_path).set[0] == "'=1+1"


@pytest.mark.parametrize(
    ("table", "change", "message"),
    [
        ("pheno", lambda t: t.assign(IID="0_" + t.IID), "no sample is in both.*'0_0000'.*'0000'"),
        ("pheno", lambda t: t.drop(columns="age"), "no column 'age'"),
        ("pheno", lambda t: t.assign(age=np.nan), "'age' is missing most often"),
        ("sets", lambda t: t.assign(variant="x" + t.variant), "no variant of the sets"),
        ("scores", lambda t: t.assign(pos=t.pos + 10_000), "matches 0 of .* genome build"),
    ],
)
def test_bad_input_is_refused_and_leaves_old_results_alone(tmp_path, study, table, change, message):
    (tmp_path / "out.tsv").write_text("old")
    setattr(study, table, change(getattr(study, table)))
    with pytest.raises(fst.InputError, match=message):
        fst.scan(**study.write(tmp_path), out=tmp_path / "out")
    assert [path.read_text() for path in tmp_path.glob("*out*")] == ["old"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"max_maf": 5}, "0.01 is 1%"),
        ({"tests": "skatt"}, "choose from"),
        ({"threads": 0}, "threads"),
        ({"out": "x/"}, "prefix"),
    ],
)
def test_bad_options_are_refused(tmp_path, study, option, message):
    with pytest.raises(fst.InputError, match=message):
        fst.scan(**study.write(tmp_path) | option)


def test_an_output_never_replaces_an_input(tmp_path, study):
    arguments = study.write(tmp_path) | {"pheno": write_table(study.pheno, tmp_path / "out.tsv")}
    with pytest.raises(fst.InputError, match="replace an input"):
        fst.scan(**arguments, out=tmp_path / "out")


def test_a_binary_trait_gets_counts_and_a_firth_effect(tmp_path, study):
    cases = (study.pheno.LDL > 2.9) | (np.nansum(study.g[:, :6], axis=1) > 1)
    study.pheno["T2D"] = np.where(cases, "case", "control")
    study.g[:, ::2] = 2 - study.g[:, ::2]
    results = fst.scan(**study.write(tmp_path) | {"trait": "T2D,LDL"}).set_index(["trait", "set"])
    minor = np.where(np.nanmean(study.g, axis=0) > 1, 2 - study.g, study.g)[:, :12]
    hit = results.loc["T2D", "A"]
    assert (hit.mac_cases, hit.mac_controls) == (np.nansum(minor[cases]), np.nansum(minor[~cases]))
    effect = fst.fit_null(cases, study.pheno[["age", "site"]]).firth(minor)
    assert (hit.beta_firth, hit.firth_low, hit.firth_high) == pytest.approx(
        (effect.beta, effect.low, effect.high)
    )
    assert results.beta_firth.notna().equals((results.p < 0.01) & results.mac_cases.notna())


def test_zero_one_two_is_refused_until_the_user_says_what_it_means(tmp_path, study):
    study.pheno["LDL"] = np.resize([0, 1, 1, 1, 2], 601)
    with pytest.raises(fst.InputError, match="--family logistic"):
        fst.scan(**study.write(tmp_path))
    with pytest.raises(fst.InputError, match="--family logistic"):
        fst.scan(**study.write(tmp_path), case="2")
    assert [fst.scan(**study.write(tmp_path), family=family).n[0] for family in ("linear", "logistic")] == [
        601,
        480,
    ]
