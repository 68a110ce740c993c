import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import fst
import scoring


def drawn(count, rng):
    labels = rng.random(count) < 0.2
    return pd.DataFrame({"a": rng.normal(labels, 1), "label": labels})


def test_metrics_match_scikit_learn_with_ties_and_gaps():
    table = drawn(500, np.random.default_rng(0))
    table = table.assign(tied=table.a.round(), gappy=table.a.mask(table.index % 3 == 0), pos=table.index)
    metrics = scoring.evaluate(table).metrics.set_index("score")
    assert metrics.n.to_dict() == {"a": 500, "tied": 500, "gappy": 333}
    for name, row in metrics.iterrows():
        y, x = table[["label", name]].dropna().astype(float).to_numpy().T
        expected = [roc_auc_score(y, x), average_precision_score(y, x), np.corrcoef(x, y)[0, 1]]
        assert row[["auroc", "aupr", "correlation"]].tolist() == pytest.approx(expected)


def test_intervals_cover_the_truth_95_times_in_100():
    rng = np.random.default_rng(0)
    truth = scoring.evaluate(drawn(500_000, rng)).metrics.iloc[0]
    found = pd.concat(scoring.evaluate(drawn(600, rng)).metrics for _ in range(300))
    for name in ("auroc", "aupr", "correlation"):
        assert (
            0.915
            < ((found[f"{name}_low"] < truth[name]) & (truth[name] < found[f"{name}_high"])).mean()
            < 0.985
        )


def test_enrichment_and_extreme_scores():
    table = pd.DataFrame({"perfect": np.arange(100), "flat": 1.0, "absent": np.nan})
    result = scoring.evaluate(table, np.arange(100) >= 80)
    enrichment = result.enrichment.set_index(["score", "percentile"]).enrichment
    assert enrichment["perfect"].to_dict() == pytest.approx({50: 2, 75: 4, 90: 5, 95: 5, 99: 5})
    assert set(enrichment["flat"]) == {1}
    np.testing.assert_allclose(result.metrics.auroc, [1, 0.5, np.nan])
    assert 0.8 < result.metrics.auroc_low[0] < 0.9


def test_labels_in_another_table_are_matched_by_variant(tmp_path):
    table = (
        drawn(200, np.random.default_rng(0)).assign(chrom=1, pos=range(200)).rename(columns={"a": "=$a$^"})
    )
    labels = pd.DataFrame({"CHR": "chr1", "POS": table.pos, "kind": np.where(table.label, "TP", "TN")})
    labels[:49:-1].to_csv(tmp_path / "labels.csv", index=False)
    result = scoring.evaluate(
        table.drop(columns="label"), "kind", labels=tmp_path / "labels.csv", positive="TP", out=tmp_path / "e"
    )
    pd.testing.assert_frame_equal(result.metrics, scoring.evaluate(table[50:]).metrics)
    assert (tmp_path / "e.png").read_bytes().startswith(b"\x89PNG")
    assert "\n'=$a$^\t150\t" in (tmp_path / "e.metrics.tsv").read_text()


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([1, 1, None], {}, "2 positives and 0 controls"),
        (["TP", "TN", "TN"], {}, "unless the positive one is named; they are 'tn', 'tp'"),
        (["TP", "TN", "?"], {"positive": "TP"}, "and one other value"),
        ([0, 1, 1], {"label": "lable"}, "did you mean 'label'"),
        (
            [0, 1, 1],
            {"labels": pd.DataFrame({"pos": 1, "chrom": 1, "label": [0, 1]})},
            "both labels to '1:1'",
        ),
    ],
)
def test_bad_labels_name_the_cause(labels, options, message):
    table = pd.DataFrame({"chrom": 1, "pos": [1, 2, 3], "a": [1, 2, 3], "label": labels})
    with pytest.raises(fst.InputError, match=message):
        scoring.evaluate(table, **options)
