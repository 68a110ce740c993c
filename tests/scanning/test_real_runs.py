"""What a scan says of uneven cohorts, and what a failure or a choice for one trait costs the others."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fst
from fst.errors import UnfitTrait
from fst.models.logistic import LogisticModel
from fst.report.qq import inflation
from fst.scanning import one_set
from tests.helpers import Study
from tests.models.test_offsets import write_predictions


@pytest.mark.parametrize("share", [None, 0.03])
def test_p_is_uniform_with_scores_and_masks(tmp_path, share):
    study, rng = Study.make(2000), np.random.default_rng(0)
    values = rng.normal(size=(2000, 150)) if share is None else 1 * (rng.random((2000, 150)) < share)
    traits = pd.DataFrame(values).add_prefix("y")
    study.pheno = study.pheno.join(traits)
    files = study.write(tmp_path) | {"trait": list(traits), "tests": "fst_cauchy", "max_maf": [0.002, 0.05]}
    combined = fst.scan(**files).query("mask == 'cauchy'")
    assert stats.kstest(combined.p, "uniform").pvalue > 0.01
    assert inflation(-np.log10(combined.p)) == pytest.approx(1, abs=0.25)
    assert share is None or stats.kstest(combined.p_fst_cauchy, "uniform").pvalue < 1e-4
    tail = combined[combined.p_fst_cauchy < 0.02]
    assert len(tail) and tail.p.equals(tail.p_fst_cauchy) and combined.p.drop(tail.index).min() >= 0.0199


def test_missing_calls_that_follow_the_trait_get_a_warning(tmp_path, study, caplog):
    high = (study.pheno.LDL.quantile(0.85) < study.pheno.LDL).to_numpy()
    study.g[:, :12][high[:, None] & (np.random.default_rng(0).random((601, 12)) < 0.2)] = np.nan
    files = study.write(tmp_path) | {"trait": "LDL,HDL", "scores": None}
    table = fst.scan(**files)
    assert table[table.note.notna()][["set", "trait"]].values.tolist() == [["A", "LDL"]]
    assert "Trait LDL: missing calls follow the trait in 1 sets ('A')" in caplog.text
    del files["scores"]
    fst.summarize(**files, out=tmp_path / "a")
    assert (tmp_path / "a.log").read_text().count("missing calls follow the trait") == 1


@pytest.mark.parametrize("family", ["linear", "visits=linear", {"VISITS": "linear"}])
def test_one_traits_family_does_not_decide_anothers(tmp_path, study, family):
    study.pheno["visits"], study.pheno["T2D"] = np.arange(601) % 3, 1 * (study.pheno.LDL > 3)
    files = study.write(tmp_path)
    table = fst.scan(**files | {"trait": "visits,T2D"}, family=family)
    assert set(table.n) == {601} and table.mac_cases.notna().tolist() == [False, True] * 3
    assert table.p[1::2].tolist() == fst.scan(**files | {"trait": "T2D"}).p.tolist()
    with pytest.raises(fst.InputError, match="--family names 'bmi'"):
        fst.scan(**files, family="BMI=linear")
    study.pheno["CAD"] = np.arange(601) % 3 - 1
    with pytest.raises(fst.InputError, match="'visits' has the values 0, 1 and 2.* 'CAD' are unclear too"):
        fst.scan(**study.write(tmp_path) | {"trait": "visits,CAD"})


def test_a_failure_costs_only_its_own_mask(tmp_path, study, monkeypatch):
    files, real = study.write(tmp_path) | {"max_maf": [0.015, 0.05]}, one_set.run_tests
    expected = fst.scan(**files).set_index("mask")
    monkeypatch.setattr(one_set, "run_tests", lambda s, *a, **k: real(s, *a, **k) if len(s.u) < 12 else 1 / 0)
    table = fst.scan(**files).set_index("mask")
    assert table.status.tolist() == ["ok", "failed", "ok"] * 3
    assert table.p["all.0.015"].tolist() == table.p["cauchy"].tolist() == expected.p["all.0.015"].tolist()
    assert table.note["cauchy"].str.contains("combines 1 of 2 masks").all()


def test_offsets_that_fail_on_one_chromosome_cost_only_that_trait_there(tmp_path, study, monkeypatch):
    study.pheno["T2D"], real, calls = 1 * (study.pheno.LDL > 2), LogisticModel.with_offset, []

    def first_fails(model, offset):
        calls.append(offset)
        if len(calls) == 1:
            raise UnfitTrait("the predictions separate the cases from the controls")
        return real(model, offset)

    monkeypatch.setattr(LogisticModel, "with_offset", first_fails)
    options = {"trait": "LDL,T2D", "offsets": write_predictions(tmp_path, "0"), "threads": 1}
    table = fst.scan(**study.write(tmp_path) | options)
    assert table.status.tolist() == ["ok", "trait_not_fitted", "ok", "ok", "ok", "ok"]
    assert "separate" in table.note[1]


def test_the_log_counts_rare_references_and_names_a_limit_that_leaves_nothing(tmp_path, study, caplog):
    study.g[:, [1, 14]] = 2 - study.g[:, [1, 14]]
    files = study.write(tmp_path) | {"trait": "LDL,HDL"}
    assert "At 2 variants REF is the rare allele" in fst.scan(**files, full=True).log
    fst.scan(**files, max_maf=1e-5)
    assert "above --max-maf 1e-05" in caplog.text
