"""GenoNet beside its two parts, as labels get fewer or noisier (Figure 8 of He et al. 2018)."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

import scoring
from scoring.genonet.model import linear
from scoring.metrics import Ranking

_MARKS, _TISSUES = 8, 8
_BACKGROUND, _ASSAYED, _POSITIVE_SHARE = 2000, 4000, 0.2
_NOISY_LABELS = 200


def simulate_label_quality(
    *,
    counts: Sequence[int] = (50, 100, 200, 400, 800, 1500),
    noise: Sequence[float] = (0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.0),
    replicates: int = 200,
    seed: int = 0,
) -> pd.DataFrame:
    """Mean AUROC on held-out variants, with its standard error, by panel, setting and method.

    `noise` is the share of positives that are labelled as controls, among 200 labels. A tenth of that
    share of the controls are labelled as positives.
    """
    rng, rows = np.random.default_rng(seed), []
    settings: list[tuple[str, float, int, float]] = [("labels", count, count, 0.0) for count in counts]
    settings += [("noise", share, _NOISY_LABELS, share) for share in noise]
    for _ in range(replicates):
        background, assayed = _features(_BACKGROUND, rng), _features(_ASSAYED, rng)
        # The prior is partly right: it knows one of the two marks that matter, and trusts one that does not.
        prior = pd.DataFrame({"tissue": expit(background[:, 0] + background[:, 2] - 2.5)})
        liability = 0.4 * assayed[:, 0] + 0.5 * assayed[:, 1] + rng.logistic(size=_ASSAYED)
        truth = liability > np.quantile(liability, 1 - _POSITIVE_SHARE)
        chance, test = rng.random(_ASSAYED), slice(max(*counts, _NOISY_LABELS), None)
        for panel, setting, count, share in settings:
            labels = (truth ^ (chance < np.where(truth, share, share / 10)))[:count]
            if labels.sum() < 2:
                continue
            model = scoring.fit_genonet(background, prior, {"tissue": (assayed[:count], labels)}, threads=1)
            scores = {
                "semi-supervised": model.predict(assayed[test].T)[0],
                "supervised": linear(model.f1.tissue.to_numpy(), assayed[test].T),
                "unsupervised": linear(model.f2.tissue.to_numpy(), assayed[test].T),
            }
            rows += [(panel, setting, name, Ranking(v, truth[test]).auroc()[0]) for name, v in scores.items()]
    results = pd.DataFrame(rows, columns=["panel", "setting", "method", "auroc"])
    return results.groupby(["panel", "setting", "method"]).auroc.agg(auroc="mean", se="sem").reset_index()


def _features(variants: int, rng: np.random.Generator) -> np.ndarray:
    """Marks that are correlated with each other and across tissues. The first tissue's come first."""
    shared, by_mark = rng.standard_normal((variants, 1, 1)), rng.standard_normal((variants, 1, _MARKS))
    own = rng.standard_normal((variants, _TISSUES, _MARKS))
    return (0.55 * shared + 0.5 * by_mark + 0.67 * own).reshape(variants, -1)


def label_quality_figure(results: pd.DataFrame) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure((9, 3.5), layout="constrained")
    left = figure.add_subplot(1, 2, 1, xlabel="Labelled variants", ylabel="AUROC", xscale="log")
    right = figure.add_subplot(1, 2, 2, xlabel="Share of positives mislabelled, of 200 labels", sharey=left)
    for (panel, method), curve in results.groupby(["panel", "method"]):
        axes = left if panel == "labels" else right
        axes.errorbar(curve.setting, curve.auroc, 1.96 * curve.se, marker="o", markersize=3, label=method)
    counts = results.setting[results.panel == "labels"].unique()
    left.set_xticks(counts, [f"{count:g}" for count in counts])
    left.minorticks_off()
    left.legend(frameon=False)
    right.invert_xaxis()
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=90)
    return buffer.getvalue()
