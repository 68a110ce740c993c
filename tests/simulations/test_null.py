import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fst
from fst.models.logistic import LogisticModel
from simulations import null, simulate_null
from simulations.intervals import clustered_interval, exact_interval

RARE = {
    "preset": "exome",
    "samples": 10_000,
    "max_sets": 40,
    "traits": "binary:0.01",
    "alphas": [0.002],
    "threads": 1,
}


def test_one_percent_of_cases_is_calibrated():
    rates = simulate_null(**RARE, replicates=40_000)
    assert len(rates) == 8
    assert (rates.low < 1.25 * 0.002).all()
    assert (rates.high > 0.4 * 0.002).all()


def test_without_the_correction_it_is_not(monkeypatch):
    monkeypatch.setattr(LogisticModel, "cells", lambda *arguments: None)
    rates = simulate_null(**RARE, replicates=2000, tests="skat,skato,fst_cauchy", screen=False)
    assert (rates.low > 1.25 * 0.002).all()


@pytest.mark.parametrize("trait", ["tied", "binary:0.03"])
def test_the_screen_loses_no_rejection(trait):
    options = {
        "preset": "small",
        "tissues": 3,
        "max_sets": 10,
        "traits": trait,
        "replicates": 1000,
        "alphas": [0.03],
        "threads": 1,
    }
    screened = simulate_null(**options)
    assert screened.rejections.min() > 10
    pd.testing.assert_frame_equal(screened, simulate_null(**options, screen=False))


def test_a_stopped_run_on_own_files_resumes_to_the_same_result(tmp_path, study, monkeypatch):
    files = {name: value for name, value in study.write(tmp_path).items() if name != "trait"}
    options = files | {
        "tests": "skat,skat_liu",
        "replicates": 2400,
        "alphas": [0.02],
        "out": tmp_path / "out",
    }
    whole, job, started = simulate_null(**options | {"out": None}, threads=2), null._Run.job, []

    def interrupted(self, number):
        started.append(number)
        if started == [0, 1, 2]:
            raise KeyboardInterrupt
        return job(self, number)

    monkeypatch.setattr(null._Run, "job", interrupted)
    with pytest.raises(KeyboardInterrupt):
        simulate_null(**options, threads=1)
    with pytest.raises(fst.InputError, match="stopped run that differed in the seed"):
        simulate_null(**options, seed=1)
    pd.testing.assert_frame_equal(simulate_null(**options), whole)
    assert started.count(0) == 1
    assert sorted(path.name for path in tmp_path.glob("out*")) == ["out.png", "out.tsv"]


def test_intervals_are_exact_and_widen_when_hits_cluster():
    assert exact_interval(7, 1000) == pytest.approx(tuple(stats.binomtest(7, 1000).proportion_ci()))
    assert clustered_interval(np.ones(100), 50) == exact_interval(100, 5000)
    assert clustered_interval(np.repeat([50, 0], [2, 98]), 50) == pytest.approx(
        exact_interval(2, 100), rel=0.02
    )
