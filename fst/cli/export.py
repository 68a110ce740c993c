"""`fst export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import fst
from fst.cli.options import joined, option


def export(
    study: Annotated[Path, typer.Argument(metavar="STUDY", help="A summary file.")],
    out: Annotated[str, option("PREFIX", "Writes PREFIX.TRAIT.MetaScore.assoc.gz and .MetaCov.assoc.gz.")],
    trait: Annotated[list[str] | None, option("A[,B]", "Default: every trait.")] = None,
) -> None:
    """Write a summary as the score and covariance files that RAREMETAL reads."""
    for files in fst.export_raremetal(study, out=out, trait=joined(trait)).itertuples():
        print(f"Wrote {files.scores} and {files.covariances}", file=sys.stderr)
