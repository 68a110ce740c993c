"""`fst report` and `fst prioritize`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import fst
from fst.cli.groups import with_groups
from fst.cli.options import option
from fst.options.report import MOST_HITS, THRESHOLD, GwasOptions, LocusOptions
from fst.options.sets import ScoreOptions

Figures = Annotated[Path | None, option("DIR", "Also write each figure there, as PNG and SVG.")]


def report(
    prefix: Annotated[str, typer.Argument(metavar="PREFIX", help="The --out of `fst test` or `fst meta`.")],
    out: Annotated[Path | None, option("FILE", "The page. Default: PREFIX.html.")] = None,
    figures: Figures = None,
    known: Annotated[
        Path | None, option("FILE", "Sets to mark: a table with the column set, and perhaps trait and label.")
    ] = None,
    note: Annotated[str | None, option("TEXT", "A few words for the top of the page.")] = None,
    threshold: Annotated[float, option("P", "Sets with p below this are significant.")] = THRESHOLD,
    most_hits: Annotated[int, option("N", "How many hits get figures of their own.")] = MOST_HITS,
) -> None:
    """Write a run's figures and top sets as one HTML page."""
    made = fst.make_report(
        prefix, out=out, figures=figures, known=known, note=note, threshold=threshold, most_hits=most_hits
    )
    more = f" and {len(made.figures):,} figures in {figures}" if figures else ""
    print(f"Wrote {made.path}{more}", file=sys.stderr)


@with_groups(ScoreOptions, GwasOptions, LocusOptions)
def prioritize(
    gwas: Annotated[Path, typer.Argument(metavar="GWAS", help="Summary statistics, a row per variant.")],
    out: Annotated[str, option("PREFIX", "Writes PREFIX.tsv, PREFIX.classes.tsv, PREFIX.html and a log.")],
    figures: Figures = None,
    **options: Any,
) -> None:
    """List each GWAS locus's significant variants by functional class or tissue."""
    fst.prioritize(gwas, out=out, figures=figures, **options)
    print(f"Wrote {out}.tsv, {out}.classes.tsv, {out}.html and {out}.log", file=sys.stderr)
