"""The demo's scores: MACIE and GenoNet, trained on a simulated cohort's annotations."""

from pathlib import Path

import numpy as np

import scoring
from simulations.cohort import Cohort

_LABELLED_TISSUES, _POSITIVES, _CONTROLS = 3, 150, 600


def score_files(directory: Path) -> list[Path]:
    return [directory / "simulated.genonet.tsv", directory / "simulated.macie.tsv"]


def train_and_score(cohort: Cohort, directory: Path, seed: int) -> dict[str, str]:
    """Write both models and their scores. Returns the group of tissues that each true score belongs to."""
    annotations = cohort.annotations
    marks = [name for name in annotations if "_" in name]
    groups = {
        group: [name for name in marks if name.endswith(f"_{group}")]
        for group in (m.split("_")[1] for m in marks)
    }

    # As in a reporter assay, a few tissues have variants that were found active, and controls.
    rng, labelled = np.random.default_rng(seed), {}
    for group, tissue in zip(list(groups)[:_LABELLED_TISSUES], cohort.scores, strict=False):
        active = rng.random(len(annotations)) < cohort.scores[tissue].to_numpy()
        rows = np.r_[np.flatnonzero(active)[:_POSITIVES], np.flatnonzero(~active)[:_CONTROLS]]
        labelled[group] = annotations.iloc[rows], active[rows]

    prior = scoring.fit_macie_prior(annotations, groups, seed=seed)
    genonet = scoring.fit_genonet(annotations, prior, labelled, features=marks, transform="log1p", seed=seed)
    classes = {"conserved": [name for name in annotations if name not in marks], "regulatory": marks}
    macie = scoring.fit_macie(annotations, classes, transforms={"log": marks}, seed=seed)

    table, (genonet_scores, macie_scores) = directory / "annotations.tsv", score_files(directory)
    genonet.save(genonet_scores.with_suffix(".h5"))
    genonet.write_scores(table, genonet_scores)
    macie.save(macie_scores.with_suffix(".h5"))
    macie.write_scores(table, macie_scores, only=[*classes, "anyclass"])
    return {tissue: list(groups)[k % len(groups)] for k, tissue in enumerate(cohort.scores)}
