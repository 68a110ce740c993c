"""A set's statistics in several simulated studies, summarised and added as in a meta-analysis."""

from collections.abc import Sequence

import numpy as np

from fst.association.factored import FactoredCovariance
from fst.association.stats import ScoreStats
from fst.carriers import Carriers
from fst.io.study import FIGURES, Part
from fst.meta.pooling import Share, Stack
from fst.meta.thinning import sparse_rows
from fst.null.model import NullModel


def pooled(
    models: Sequence[NullModel], carriers: Carriers, kept: np.ndarray
) -> tuple[ScoreStats, np.ndarray]:
    """Also returns which of the variants `kept` the statistics are of."""
    places, unswapped = np.arange(len(kept)), np.zeros(len(kept), bool)
    shares = [Share(_part(model, carriers, kept), places, unswapped, k) for k, model in enumerate(models)]
    return Stack.of(shares, len(kept)).pooled(places, models[0].family == "logistic")


def _part(model: NullModel, carriers: Carriers, kept: np.ndarray) -> Part:
    counts, figures = model.count(carriers), np.zeros(len(kept), FIGURES)
    stats = model.score_carriers(carriers, counts, kept, factored=True)
    figures["u"], figures["mac"], figures["alleles"] = stats.u, stats.mac, counts.alleles[kept]
    figures["minor_is_alt"] = (carriers.counts_alt != counts.flipped)[kept]
    if stats.laws:
        figures["carriers"], figures["risks"] = stats.laws.counts, stats.laws.risks
    assert isinstance(stats.cov, FactoredCovariance)
    low_rank, lengths, columns, values = sparse_rows(stats.cov, counts.called[kept] / model.n, 0, 0)
    return Part(figures, low_rank, np.arange(len(kept)).repeat(lengths), columns.astype(int), values)
