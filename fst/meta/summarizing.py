"""What a summary keeps of some variants under one null model."""

import numpy as np

from fst.carriers import Carriers, Cells
from fst.io.study import FIGURES, Part, StudyTrait
from fst.meta.thinning import sparse_rows
from fst.models.counts import AlleleCounts
from fst.models.model import NullModel


def described(name: str, model: NullModel) -> StudyTrait:
    return StudyTrait(
        name,
        model.family,
        model.transform,
        model.n,
        0 if model.cases is None else int(np.count_nonzero(model.cases)),
        model.residual_variance,
        needs_own_fit=not model.conditions_by_projection,
        dropped_samples=len(model.used) - model.n,
    )


def counted(carriers: Carriers, counts: AlleleCounts, among_cases: AlleleCounts | None) -> np.ndarray:
    """The `FIGURES` that need no score."""
    figures, flipped = np.zeros(len(counts.mac), FIGURES), counts.flipped
    figures["mac"], figures["alleles"], figures["called"] = counts.mac, counts.alleles, counts.called
    figures["minor_is_alt"], figures["carriers"] = carriers.counts_alt != flipped, counts.carriers(flipped)
    if among_cases:
        figures["case_mac"], figures["case_alleles"] = among_cases.minor_copies(flipped), among_cases.alleles
        figures["case_carriers"] = among_cases.carriers(flipped)
    return figures


def summarised(
    model: NullModel,
    carriers: Carriers,
    counts: AlleleCounts,
    failures: dict[str, np.ndarray],
    conditioning: int = 0,
    first_own: int = 0,
) -> Part:
    """With the pairs whose later variant is `first_own` or after, in order of that variant.

    The first `conditioning` variants are kept whatever their `failures`, and their pairs are not thinned.
    """
    figures = counted(carriers, counts, model.count_in_cases(carriers))
    for reason, failed in reversed(failures.items()):
        figures["failure"][failed] = reason
    wanted = (figures["failure"] == b"") | (np.arange(len(figures)) < conditioning)
    kept = np.flatnonzero(wanted & (counts.mac > 0))
    figures["u"][kept], cov = model.factored_scores(carriers, counts, kept)

    own, exact = kept.searchsorted([first_own, conditioning]).tolist()
    predictors = None if model.options.impute == "covariates" else 1
    loadings, lengths, columns, values = sparse_rows(
        cov, counts.called[kept] / model.n, predictors, own, exact
    )
    low_rank = np.zeros((len(figures), loadings.shape[1]))
    low_rank[kept] = loadings
    if cells := model.cells(carriers, counts, kept):
        cells = Cells(cells.starts[kept.searchsorted(np.arange(len(figures) + 1))], cells.table, cells.shapes)
    return Part(
        figures,
        low_rank,
        kept[own:].repeat(lengths),
        kept[columns],
        values,
        cells or Cells.none(len(figures)),
    )
