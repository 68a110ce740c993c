"""The demo: from a simulated consortium's annotations and genotypes to a report on the planted genes."""

import logging
import shlex
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

import fst
from fst.options.report import THRESHOLD
from simulations.cohort import PRESETS, simulate_cohort
from simulations.training import score_files, train_and_score

_SHOWN, _PRESET = 10, "metabochip"
_NOTE = (
    "A simulated consortium of seven studies. The effects planted in a gene follow the activity of one group "
    "of tissues, which the GenoNet and MACIE scores estimate from noisy annotations."
)
_logger = logging.getLogger("fst")


def run_demo(directory: str | PathLike[str] = "fst-demo", *, seed: int = 0) -> pd.DataFrame:
    """Write every step's files and the report there. The results gain the column `planted`."""
    folder = Path(directory)
    _logger.info("Simulating seven studies and their variants' annotations.")
    cohort = simulate_cohort(_PRESET, seed=seed, out=folder)
    _logger.info("Training GenoNet and MACIE, and scoring the variants.")
    group_of = train_and_score(cohort, folder, seed)
    for study in _studies(folder):
        _logger.info(f"\nSummarising {study.name}.")
        files = study.with_suffix(".pgen"), study.with_suffix(".pheno.tsv")
        fst.summarize(
            *files, "LDL,T2D", folder / "sets.tsv", covariates="age,sex,PC1,PC2", out=study, resume=False
        )
    _logger.info("\nMeta-analysing the summaries, with the scores.")
    results = fst.meta_analyze(
        _summaries(folder), **_options(folder), command=_command(folder), report=False, resume=False
    )
    planted = cohort.truth[["set", "trait"]].assign(planted=cohort.truth.score.map(group_of))
    planted = planted[planted.trait.isin(results.trait)]
    fst.make_report(
        folder / "results", known=planted.assign(label="planted in " + planted.planted), note=_NOTE
    )
    return results.merge(planted, how="left")


def demo_summary(results: pd.DataFrame, directory: Path) -> str:
    columns = ["set", "trait", "n_variants", "p", "p_skato", "best_score", "planted"]
    top = results.nsmallest(_SHOWN, "p")[columns].to_string(
        index=False, na_rep="-", float_format="{:.1e}".format
    )
    planted = results.dropna(subset="planted")
    found, by_skato = ((planted[column] < THRESHOLD).sum() for column in ("p", "p_skato"))
    return (
        "\nThe top sets. The effects planted in a gene follow the activity of one group of tissues,\n"
        f"which the GenoNet and MACIE scores estimate from noisy annotations.\n\n{top}\n\n"
        f"Of {len(planted)} planted genes, {found} have p < {THRESHOLD:g} with the scores, "
        f"and {by_skato} with SKAT-O.\nThe report is {directory / 'results.html'}.\n"
        f"The same meta-analysis as a command:\n\n  {_command(directory)}"
    )


def _studies(folder: Path) -> list[Path]:
    return [folder / f"study{k}" for k in range(1, len(PRESETS[_PRESET].studies) + 1)]


def _summaries(folder: Path) -> list[str]:
    return [f"{study}.h5" for study in _studies(folder)]


def _options(folder: Path) -> dict[str, Any]:
    return {
        "sets": str(folder / "sets.tsv"),
        "scores": list(map(str, score_files(folder))),
        "out": str(folder / "results"),
    }


def _command(folder: Path) -> str:
    words = ["fst", "meta", *_summaries(folder)]
    for name, value in _options(folder).items():
        words += [
            word for one in ([value] if isinstance(value, str) else value) for word in (f"--{name}", one)
        ]
    return shlex.join(words)
