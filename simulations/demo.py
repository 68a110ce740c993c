"""The demo: simulate a cohort, train scores, test with them, and show the planted genes' results."""

import shlex
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

import fst
from simulations.cohort import simulate_cohort
from simulations.training import score_files, train_and_score

_SHOWN, _THRESHOLD = 10, 2.5e-6


def run_demo(directory: str | PathLike[str] = "fst-demo", *, seed: int = 0) -> pd.DataFrame:
    """Write a Metabochip-like cohort, its scores and results there. The results gain the column `planted`."""
    cohort, arguments = simulate_cohort("metabochip", seed=seed, out=directory), _arguments(Path(directory))
    group_of = train_and_score(cohort, Path(directory), seed)
    results = fst.scan(**arguments, command=_command(arguments))
    return results.merge(
        cohort.truth[["set", "trait"]].assign(planted=cohort.truth.score.map(group_of)), how="left"
    )


def demo_summary(results: pd.DataFrame, directory: Path) -> str:
    columns = ["set", "trait", "n_variants", "p", "p_skato", "best_score", "planted"]
    top = results.nsmallest(_SHOWN, "p")[columns].to_string(
        index=False, na_rep="-", float_format="{:.1e}".format
    )
    planted = results.dropna(subset="planted")
    found, by_skato = ((planted[column] < _THRESHOLD).sum() for column in ("p", "p_skato"))
    return (
        "\nThe top sets. The effects planted in a gene follow the activity of one group of tissues,\n"
        f"which the GenoNet and MACIE scores estimate from noisy annotations.\n\n{top}\n\n"
        f"Of {len(planted)} planted genes, {found} have p < {_THRESHOLD:g} with the scores, "
        f"and {by_skato} with SKAT-O.\n"
        f"The same analysis as a command:\n\n  {_command(_arguments(directory))}"
    )


def _arguments(directory: Path) -> dict[str, Any]:
    return {
        "genotypes": str(directory / "cohort.pgen"),
        "pheno": str(directory / "cohort.pheno.tsv"),
        "trait": "LDL,T2D",
        "covariates": "age,sex,PC1,PC2",
        "sets": str(directory / "sets.tsv"),
        "scores": list(map(str, score_files(directory))),
        "out": str(directory / "results"),
    }


def _command(arguments: dict[str, Any]) -> str:
    pairs = [
        (name, v) for name, value in arguments.items() for v in ([value] if isinstance(value, str) else value)
    ]
    return "fst test " + " ".join(f"--{name} {shlex.quote(value)}" for name, value in pairs)
