from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import fst
import scoring
from scoring import tables
from simulations.label_quality import label_quality_figure, simulate_label_quality
from tests.scoring.cases import labelled, marks, prior_of

BACKGROUND = marks(1500, 0)
PRIOR = prior_of(BACKGROUND)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_VALUES", 5000)


def with_intercept(features):
    return np.c_[np.ones(len(features)), features]


def test_f1_is_glmnets_with_the_prevalence_correction():
    (features, labels), background = labelled(count=60), marks(200, 0, 60)
    expected = np.loadtxt(Path(__file__).parent / "data" / "glmnet.txt")
    expected[0] -= np.log(0.98 / 0.02 * labels.mean() / (1 - labels.mean()))
    model = scoring.fit_genonet(background, prior_of(background), {"liver": (features, labels)})
    np.testing.assert_allclose(model.f1.liver, expected, atol=1e-6)


def test_f2_is_dense_least_squares_even_on_awkward_columns(caplog):
    rng = np.random.default_rng(0)
    features = BACKGROUND.assign(
        far=BACKGROUND.m1**2 + 1e7,
        near=BACKGROUND.m2 + rng.normal(0, 1e-4, 1500),
        total=BACKGROUND.m3 + BACKGROUND.m4,
        same=0.1,
        empty=np.nan,
        late=BACKGROUND.m0.pow(2).mask(BACKGROUND.index < 700),
        m5=BACKGROUND.m5.mask(rng.random(1500) < 0.3),
    )
    model, complete = scoring.fit_genonet(features, PRIOR), features.fillna(features.mean()).fillna(0)
    x = with_intercept(complete - complete.mean())
    expected = (x @ np.linalg.lstsq(x, PRIOR, rcond=1e-10)[0]).clip(0, 1)
    np.testing.assert_allclose(model.score(features), np.c_[expected, expected.max(axis=1)], atol=1e-7)
    assert "constant or empty, so f2 ignores them: 'same', 'empty'" in caplog.text


def test_scores_blend_the_two_parts():
    features, labels = labelled()
    model = scoring.fit_genonet(BACKGROUND, PRIOR, {"blood": (features, labels)}, transform="log1p")
    x, phi = with_intercept(np.log1p(features)), model.phi.blood
    assert model.phi.liver == 1 and phi < 0.2 and model.cv_auroc.blood[phi] == model.cv_auroc.blood.max()
    scores = model.score(features.set_axis(features.index + 5).iloc[:, ::-1])
    assert list(scores) == ["liver", "blood", "organism"] and scores.index[0] == 5
    np.testing.assert_allclose(
        scores.blood, ((1 - phi) * expit(x @ model.f1.blood) + phi * x @ model.f2.blood).clip(0, 1)
    )
    np.testing.assert_allclose(scores.liver, (x @ model.f2.liver).clip(0, 1), atol=1e-12)


def test_pandas_rows_are_matched_by_their_index(caplog):
    features, labels = labelled()
    expected = scoring.fit_genonet(BACKGROUND, PRIOR, {"liver": (features, labels)}).score(features)
    background, prior, features, labels = (
        t.rename("v{}".format) for t in (BACKGROUND, PRIOR, features, labels)
    )
    model = scoring.fit_genonet(background, prior[::-1], {"liver": (features, labels.sort_values())})
    np.testing.assert_allclose(scores := model.score(features), expected)
    assert scoring.evaluate(scores, labels[::-1]).metrics.equals(scoring.evaluate(scores, labels).metrics)
    assert not caplog.text
    scoring.fit_genonet(BACKGROUND[::-1], PRIOR)
    assert "rows of the prior are taken in their order" in caplog.text


def test_cross_validation_does_not_see_its_own_labels():
    features, labels = marks(60, 1, 200), np.arange(60) % 2
    background = marks(400, 0, 200)
    model = scoring.fit_genonet(background, prior_of(background), {"liver": (features, labels)})
    assert model.cv_auroc.liver[0] < 0.62


@pytest.mark.parametrize("kind", ["tsv", "csv.gz", "parquet", "h5", "array"])
def test_every_source_gives_the_same_model(tmp_path, kind):
    features, labels = labelled()
    expected = scoring.fit_genonet(BACKGROUND, PRIOR, {"liver": (features, labels)}, threads=1)

    def source(name, table):
        path = tmp_path / f"{name}.{kind}"
        if kind == "h5":
            with h5py.File(path, "w") as file:
                file["values"], file["columns"] = table.to_numpy(), list(table)
        elif kind == "parquet":
            table.to_parquet(path)
        else:
            table.to_csv(path, sep="\t" if kind == "tsv" else ",")
        return table.to_numpy() if kind == "array" else path

    pair = (features, labels.to_numpy()) if kind == "array" else (source("l", features.assign(y=labels)), "y")
    model = scoring.fit_genonet(
        source("b", BACKGROUND), source("p", PRIOR), {0 if kind == "array" else "liver": pair}
    )
    np.testing.assert_allclose(model.score(source("f", features)), expected.score(features), atol=1e-9)


def test_a_macie_prior_finds_each_tissues_active_variants(monkeypatch):
    monkeypatch.setattr("scoring.genonet.prior._SAMPLE", 600)
    rng = np.random.default_rng(0)
    active = np.sort(rng.random((3000, 2)) < 0.15, axis=0) ^ [False, True]  # a sample of the first rows fails
    names = [f"{mark}-{tissue}" for tissue in ("E1", "my-cells") for mark in ("DNase", "H3K27ac", "H3K9me3")]
    signal = active.repeat(3, axis=1) * [2, 2, 0, 2, 2, 0]
    background = pd.DataFrame(np.exp(rng.normal(signal, 0.5)), columns=names)
    prior = scoring.fit_macie_prior(background)
    assert prior.outputs == ["E1", "my-cells"] and len(prior.columns) == 4
    assert ((prior.score(background) > 0.5) == active).mean().min() > 0.97
    streamed, stored = (scoring.fit_genonet(background, p).f2 for p in (prior, prior.score(background)))
    pd.testing.assert_frame_equal(streamed, stored)


def test_the_shape_of_figure_8():
    results = simulate_label_quality(counts=(50, 1500), noise=(0.6,), replicates=6)
    few, many, noisy = (results[results.setting == s].set_index("method").auroc for s in (50, 1500, 0.6))
    for poor in (few, noisy):
        assert poor["supervised"] < min(poor["unsupervised"], poor["semi-supervised"])
    assert many["unsupervised"] < min(many["supervised"], many["semi-supervised"])
    assert label_quality_figure(results).startswith(b"\x89PNG")


X, Y = labelled(50)
IDS = [f"rs{k}" for k in range(1500)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labelled": {"liver": (X, Y * 0)}}, "at least 2 of each class, not 0 positives"),
        ({"labelled": {"liver": (X, Y + 1)}}, "must be 0 or 1"),
        ({"labelled": {"liver": (X, Y[:40])}}, "number 40, but the features have 50 rows"),
        ({"labelled": {"lung": (X, Y)}}, "unknown tissue 'lung'"),
        ({"labelled": {"liver": X}}, "a pair"),
        ({"labelled": {"liver": (X.drop(columns="m3"), Y)}}, "no column 'm3'"),
        ({"labelled": {"liver": (X.to_numpy()[:, 1:], Y)}}, "has 11 columns, where 12"),
        ({"background": BACKGROUND.assign(m2=-np.inf)}, "'m2' has an infinite value"),
        ({"background": BACKGROUND * 0}, "no feature of the DataFrame varies"),
        ({"background": BACKGROUND - 1, "transform": "log1p"}, "'m0' goes below 0"),
        ({"prior": PRIOR[:900]}, "it has only 900"),
        ({"background": BACKGROUND[:900]}, "it has more than 900"),
        ({"prior": PRIOR.assign(blood=np.nan)}, "'blood' has missing values"),
        ({"background": BACKGROUND.assign(pos=range(1500)), "prior": PRIOR.assign(pos=0)}, "data row 2"),
        ({"background": BACKGROUND.assign(id=IDS), "prior": PRIOR.assign(ID=sorted(IDS))}, "'id' differs"),
        ({"transform": "log"}, "unknown transform"),
    ],
)
def test_bad_input_names_the_cause(options, message):
    with pytest.raises(fst.InputError, match=message):
        scoring.fit_genonet(**{"background": BACKGROUND, "prior": PRIOR} | options)
