"""`fst test`, `fst summarize`, `fst meta` and `fst merge`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import fst
from fst.cli.groups import with_groups
from fst.cli.options import option
from fst.options.cohort import CohortOptions
from fst.options.meta import MetaOptions, SummaryOptions
from fst.options.model import ModelOptions
from fst.options.report import ReportOptions
from fst.options.sets import ScoreOptions, SetOptions
from fst.options.testing import ConditionOptions, TestingOptions
from fst.options.work import WorkOptions

Out = Annotated[
    str, option("PREFIX", "Writes PREFIX.tsv, PREFIX.dropped.tsv, PREFIX.log and the hits' details.")
]
Studies = Annotated[
    list[Path],
    typer.Argument(metavar="STUDY...", help="Summaries, or RAREMETAL score files or lists of them."),
]


@with_groups(
    CohortOptions,
    SetOptions,
    ScoreOptions,
    TestingOptions,
    ModelOptions,
    ConditionOptions,
    WorkOptions,
    ReportOptions,
)
def test(out: Out, **options: Any) -> None:
    """Test variant sets for association with traits."""
    fst.scan(out=out, **options)
    _wrote(out, ".tsv", options)


@with_groups(CohortOptions, SetOptions, ModelOptions, ConditionOptions, SummaryOptions, WorkOptions)
def summarize(
    out: Annotated[str, option("PREFIX", "Writes PREFIX.h5, the file to share.")], **options: Any
) -> None:
    """Summarise one study for a meta-analysis."""
    fst.summarize(out=out, **options)
    _wrote(out, ".h5", options)


@with_groups(
    SetOptions, ScoreOptions, MetaOptions, TestingOptions, ConditionOptions, WorkOptions, ReportOptions
)
def meta(studies: Studies, out: Out, **options: Any) -> None:
    """Test variant sets over the summaries of several studies."""
    fst.meta_analyze(studies, out=out, **options)
    _wrote(out, ".tsv", options)


def merge(
    prefix: Annotated[str, typer.Argument(metavar="PREFIX", help="The chunks' --out.")],
    ignore_times: Annotated[
        bool, typer.Option("--ignore-times", help="The chunks read copies of the same large inputs.")
    ] = False,
) -> None:
    """Join the chunks of a job array."""
    print(f"Wrote {', '.join(fst.merge(prefix, ignore_times=ignore_times).path)}", file=sys.stderr)


def _wrote(out: str, main: str, options: dict[str, Any]) -> None:
    out += WorkOptions(chunk=options["chunk"]).chunk_suffix()
    print(f"Wrote {out}{main}, {out}.dropped.tsv and {out}.log", file=sys.stderr)
