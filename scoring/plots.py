"""ROC curves, precision-recall curves and enrichment, as PNG bytes."""

import io
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from scoring.metrics import Ranking

_GUIDE: dict[str, Any] = {"color": "0.6", "linewidth": 0.8, "linestyle": ":"}


def evaluation_figure(rankings: dict[str, Ranking], enrichment: pd.DataFrame) -> bytes:
    figure = Figure((14, 3.9), layout="constrained")
    roc, precision, top = (figure.add_subplot(1, 3, k + 1) for k in range(3))
    percentiles, lines = sorted(enrichment.percentile.unique()), []
    for name, ranking in rankings.items():
        lines += roc.plot(np.r_[0, ranking.false_rate], np.r_[0, ranking.recall], linewidth=1.2)
        precision.step(
            np.r_[0, ranking.recall], np.r_[ranking.precision[0], ranking.precision], linewidth=1.2
        )
        own = enrichment[enrichment.score == name]
        top.plot(
            np.searchsorted(percentiles, own.percentile), own.enrichment, "o-", markersize=3, linewidth=1.2
        )
    roc.plot([0, 1], [0, 1], **_GUIDE)
    precision.axhline(ranking.precision[-1], **_GUIDE)
    top.axhline(1, **_GUIDE)
    roc.set(xlabel="False positive rate", ylabel="True positive rate")
    precision.set(xlabel="Recall", ylabel="Precision", ylim=(0, 1.02))
    top.set(xlabel="Score at or above percentile", ylabel="Enrichment of positives")
    top.set_xticks(range(len(percentiles)), [f"{percentile:g}" for percentile in percentiles])
    names = [f"{name[:40]} ({ranking.auroc()[0]:.3f})" for name, ranking in rankings.items()]
    legend = figure.legend(lines, names, loc="outside right center", frameon=False, title="Score (AUROC)")
    for text in legend.get_texts():
        text.set_parse_math(False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=90)
    return buffer.getvalue()
