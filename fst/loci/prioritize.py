"""`prioritize`: from GWAS summary statistics and scores to each locus's likely functional variants."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fst import __version__
from fst.errors import InputError, examples
from fst.io.gwas import Gwas
from fst.io.output import check_writable, output_paths, write_together
from fst.io.variants import match_spans
from fst.loci.classes import by_class, class_lists, cutoffs, with_loci
from fst.loci.figure import locus_figure
from fst.loci.listing import Loci, variant_listing
from fst.loci.scores import scores_of
from fst.options.group import Source, refuse_unknown
from fst.options.report import GwasOptions, LocusOptions
from fst.options.sets import ScoreOptions
from fst.report.figures import Figures
from fst.scanning.record import Record
from fst.scanning.set_scores import open_scores

_TRACKS = 5
_SAMPLE = 5000


def prioritize(
    gwas: Source,
    scores: Source | list[Source],
    *,
    out: str | PathLike[str] | None = None,
    figures: str | PathLike[str] | None = None,
    full: bool = False,
    command: str = "fst.prioritize",
    **options: Any,
) -> Any:
    """Return a GWAS's significant variants with their loci, classes and scores, as `fst prioritize` does.

    The command's other options are keywords. With `full`, this returns `Loci`, which also has the table
    of classes and the figures. With `out`, it writes the command's files.
    """
    options["scores"] = scores
    score_options, reading = ScoreOptions.taken_from(options), GwasOptions.taken_from(options)
    settings = LocusOptions.taken_from(options)
    refuse_unknown(options)
    if not score_options.scores:
        raise InputError("give at least one file of scores with --scores")
    paths = output_paths(out, ".log", ".html", ".classes.tsv", ".tsv") if out is not None else []
    check_writable(paths, [*score_options.paths(), *([] if isinstance(gwas, pd.DataFrame) else [Path(gwas)])])
    record = Record()
    record.detail(f"fst {__version__}\nCommand: {command}")
    found = _analyse(Gwas(gwas, reading.trait, reading.columns), score_options, settings, record)
    if paths:
        texts = [found.log, found.page(paths[0].stem), *found.tables_as_text()]
        write_together(dict(zip(paths, texts, strict=True)))
    if figures is not None:
        found.figures.save(Path(figures))
    return found if full else found.variants


def _analyse(gwas: Gwas, score_options: ScoreOptions, settings: LocusOptions, record: Record) -> Loci:
    line, opened = settings.line, open_scores(score_options)
    significant, loci = with_loci(gwas.read(lambda rows: rows.mlog10p.to_numpy() > line), settings.distance)
    step = gwas.counts["rows"] // _SAMPLE + 1
    _describe(gwas, significant, loci, settings, record)
    drawn = loci.nlargest(settings.most_loci, "mlog10p")
    windows = drawn.assign(
        start=(drawn.start - settings.flank - 1).clip(lower=0), end=drawn.end + settings.flank
    )

    def others(rows: pd.DataFrame) -> np.ndarray:
        """Those that are drawn, and a sample of all, which shows what is usual for a score."""
        chosen = rows.pos.to_numpy() % step == 0
        chosen[match_spans(windows.chrom, windows.start.to_numpy(), windows.end.to_numpy(), rows)[1]] = True
        return chosen & (rows.mlog10p.to_numpy() <= line)

    variants = pd.concat([significant, gwas.read(others, deep=False)], ignore_index=True)
    values = scores_of(variants, len(significant), opened, score_options, record)
    if unknown := [name for name in settings.tracks if name not in values]:
        raise InputError(f"there is no score {unknown[0]!r} to draw; there are {examples(values, 20)}")
    limits = cutoffs(values, variants.pos % step == 0, settings.min_score, record.info)
    own = values[: len(significant)]
    variants["classes"] = class_lists(own, limits)
    classes = by_class(significant, loci, own, limits)
    record.info(f"Significant variants in at least one class: {variants.classes.count():,}.")

    figures, names = Figures(), {}
    for locus in windows.itertuples():
        tracks = settings.tracks or classes.score[classes.locus == locus.locus][:_TRACKS].tolist()
        draw = partial(locus_figure, locus, variants, values, limits[tracks], line)
        names[locus.locus] = figures.add(f"locus{locus.locus}.{locus.lead}", draw)
    log = "\n".join(record.lines) + "\n"
    return Loci(variant_listing(variants[: len(own)], own), classes, loci, own, figures, names, line, log)


def _describe(
    gwas: Gwas, significant: pd.DataFrame, loci: pd.DataFrame, settings: LocusOptions, record: Record
) -> None:
    columns = ", ".join(f"{role} = {name}" for role, name in gwas.columns.items())
    record.info(f"{gwas.label}: {gwas.counts.pop('rows'):,} rows, with the columns {columns}.")
    for reason, count in gwas.counts.items():
        if count:
            record.warn(f"{reason}: {count:,}.")
    found = f"Variants with p < {settings.threshold:g}: {len(significant):,}. Loci: {len(loci):,}."
    (record.info if len(loci) else record.warn)(found)
