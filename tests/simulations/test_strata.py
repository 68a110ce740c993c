"""Uneven simulated cohorts, and simulations against the scan that they stand for."""

import numpy as np
import pandas as pd
import pytest

import fst
from fst.scanning import one_set
from simulations import simulate_cohort, simulate_null
from simulations.panel import Panel, Study
from simulations.population import Origin
from simulations.traits import TraitKind

TWO = {"preset": "small", "populations": "4,1", "no_scores": True, "threads": 1, "alphas": [0.01]}


def test_a_cohort_has_the_strata_that_were_asked_for(tmp_path):
    options = {"variance_ratio": 4, "ancestry_shift": 1, "case_batch": 0.2, "missing_calls": "0.002,0.05"}
    cohort = simulate_cohort("small", samples=4000, genes=6, populations=[3, 1], out=tmp_path, **options)
    table, missing = cohort.traits.join(cohort.covariates), np.isnan(cohort.genotypes.toarray()).mean(axis=1)
    by_ancestry = table.HDL[table.case_batch == 0].groupby(cohort.ancestries[table.case_batch == 0])
    assert np.bincount(cohort.ancestries).tolist() == [3000, 1000]
    assert by_ancestry.var()[1] / by_ancestry.var()[0] == pytest.approx(3.7, rel=0.2)
    assert by_ancestry.mean().diff()[1] == pytest.approx(0.7, abs=0.25)  # PC1 takes 0.3
    assert table.groupby("case_batch").T2D.mean().tolist() == pytest.approx([0.1, 0.95], abs=0.03)
    assert pd.Series(missing).groupby(table.T2D.to_numpy()).mean().tolist() == pytest.approx(
        [0.002, 0.05], rel=0.2
    )
    files = tmp_path / "cohort.pgen", tmp_path / "cohort.pheno.tsv", "T2D", tmp_path / "sets.tsv"
    assert fst.scan(*files).note.str.contains("missing calls follow").all()


@pytest.mark.parametrize(
    ("design", "plain"),
    [
        ({"variance_ratio": 3, "replicates": 12_000}, {"variance": "constant"}),
        (
            {
                "traits": "binary:0.08",
                "ancestry_shift": 3,
                "missing_calls": "0,0.4",
                "samples": 6000,
                "replicates": 700,
            },
            {"impute": "mean"},
        ),
    ],
)
def test_the_defaults_hold_where_the_plain_model_fails(design, plain):
    rates = simulate_null(**TWO | design, tests="p")
    assert rates.low[0] < 0.0125 and rates.high[0] > 0.006
    assert simulate_null(**TWO | design | {"replicates": 700}, **plain, tests="p").low[0] > 0.0125


@pytest.mark.parametrize("design", [{"traits": "ordinal", "max_maf": "0.002,0.05"}, {"offset_share": 0.4}])
def test_the_screen_loses_no_rejection(design):
    options = TWO | design | {"tests": "p,burden", "replicates": 1200, "unscreened": 1, "variance_ratio": 2}
    screened = simulate_null(**options).rejections
    assert (
        screened.min() > 4 and screened.tolist() == simulate_null(**options, screen=False).rejections.tolist()
    )


def test_a_replicate_is_the_scans_combined_row_with_its_masks_and_weights(tmp_path, study, monkeypatch):
    study.sets = study.sets.assign(label=np.resize(["lof", "missense"], 36), w=np.linspace(0.2, 3, 36))
    files, drawn, fit = study.write(tmp_path), [], Study.fit
    options = {"masks": "lof,lof+missense", "max_maf": [0.01, 0.05], "weights_col": "w"}
    monkeypatch.setattr(Study, "fit", lambda own, kind, y, *more: drawn.append(y) or fit(own, kind, y, *more))
    del files["trait"]
    panel, kind = Panel(Origin(**files, **options).load(None, 0, []), None, [1], 0), TraitKind.parse("tied")
    phenotype = panel.draw(kind, panel.predictor, np.random.default_rng(0))
    found = pd.DataFrame(panel.row(gene, phenotype, ["skato", "fst_cauchy"]) for gene in panel.sets)
    table = fst.scan(**files | {"pheno": study.pheno.assign(y=drawn[0])}, trait="y", **options)
    columns = ["mlog10p_skato", "mlog10p_fst_cauchy"]
    np.testing.assert_allclose(found[columns], table.query("mask == 'cauchy'")[columns])


def test_a_replicate_without_a_p_value_is_reported(monkeypatch, caplog):
    real = one_set.run_tests
    monkeypatch.setattr(one_set, "run_tests", lambda s, *a, **k: real(s, *a, **k) if s.u[0] > 0 else 1 / 0)
    row = simulate_null(**TWO, tests="burden", replicates=240).iloc[0]
    assert 60 < row.untested < 180 and row.replicates + row.untested == 240
    assert f"{row.untested} p-values could not be computed" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variance_ratio": 2}, "need --populations"),
        ({"missing_calls": "0.1,2"}, "one or two shares"),
        ({"masks": "lof"}, "need the genotypes"),
        ({"offset_share": 0.2, "families": 0.5}, "give one"),
    ],
)
def test_designs_that_make_no_sense_are_refused(options, message):
    with pytest.raises(fst.InputError, match=message):
        simulate_null(preset="small", max_sets=1, **options)
