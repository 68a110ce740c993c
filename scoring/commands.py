"""Commands that join the `fst` program through entry points."""

import math
from pathlib import Path
from typing import Annotated

import typer

import scoring
from fst.cli import options
from fst.cli.options import joined, option
from fst.errors import InputError
from fst.options.group import name_list

genonet = typer.Typer(
    help="Scores by tissue, from a few labels and an unsupervised prior.", no_args_is_help=True
)
macie = typer.Typer(help="Probabilities of functional classes, without labels.", no_args_is_help=True)

_FORMATS = "text, .parquet or .h5"
Annotations = Annotated[Path, typer.Argument(metavar="TABLE", help=f"A row per variant: {_FORMATS}.")]
Model = Annotated[Path, option("FILE", "A model from `train`.")]
ModelOut = Annotated[Path, option("FILE", "The model to write, such as model.h5.")]
ScoresOut = Annotated[Path, option("FILE", "The scores to write: .tsv, .tsv.gz or .parquet.")]
Keep = Annotated[list[str] | None, option("A[,B]", "Columns to copy to the output, such as a label.")]
Only = Annotated[list[str] | None, option("A[,B]", "The scores to write. Default: all.")]
Label = Annotated[str, option("NAME", "The column of labels.")]
Positive = Annotated[str | None, option("VALUE", "The functional label, if the labels are not 1 and 0.")]
Threads = Annotated[int | None, option("N", "Default: the available cores, up to 8.")]


def _names(values: list[str] | None) -> list[str]:
    return name_list(joined(values))


def _pairs(values: list[str], form: str) -> dict[str, str]:
    pairs = dict(value.partition("=")[::2] for value in values)
    if len(pairs) < len(values) or not all(pairs.values()):
        raise InputError(f"expected {form}, once for each name, not {' '.join(values)!r}")
    return pairs


def annotate(
    manifest: Annotated[Path, option("FILE", "Table of bigWig and BED tracks: tissue, mark, path.")],
    out: Annotated[Path, option("FILE", f"The feature table to write: {_FORMATS}.")],
    variants: Annotated[Path | None, option("FILE", "Table with chrom and pos, or with variant.")] = None,
    genotypes: Annotated[Path | None, option("PATH", "A genotype file, for all its variants.")] = None,
    chrom_sizes: Annotated[Path | None, option("FILE", "Chromosome sizes, for a background sample.")] = None,
    segments: Annotated[int, option("N", "Of the background: 500 bp and 20 positions each.")] = 100_000,
    gap: Annotated[str, option("VALUE", "Where a track has no value: a number, or NA.")] = "0",
    keep: Keep = None,
    seed: options.Seed = 0,
) -> None:
    """Make a feature table from bigWig and BED tracks."""
    from scoring.outputs import check_output

    if sum(source is not None for source in (variants, genotypes, chrom_sizes)) != 1:
        raise InputError("give one of --variants, --genotypes and --chrom-sizes")
    try:
        value = math.nan if gap.upper() == "NA" else float(gap)
    except ValueError:
        raise InputError(f"--gap must be a number or NA, not {gap!r}") from None
    check_output(out, chrom_sizes)
    sites = scoring.sample_background(chrom_sizes, segments=segments, seed=seed) if chrom_sizes else variants
    scoring.annotate(manifest, variants=sites, genotypes=genotypes, gap=value, keep=_names(keep), out=out)


@genonet.command("train")
def train_genonet(
    background: Annotated[Path, option("FILE", f"Features of unlabelled variants: {_FORMATS}.")],
    prior: Annotated[str, option("FILE|macie", "Their prior score in each tissue, or macie to fit one.")],
    out: ModelOut,
    labelled: Annotated[
        list[str] | None, option("TISSUE=FILE", "Features and labels. May be repeated.")
    ] = None,
    label: Label = "label",
    positive: Positive = None,
    features: Annotated[
        list[str] | None, option("A[,B]", "Default: the background's numeric columns.")
    ] = None,
    tissues: Annotated[list[str] | None, option("A[,B]", "Default: all those of the prior.")] = None,
    marks: Annotated[
        list[str] | None, option("A[,B]", "For --prior macie. Default: DNase,H3K27ac,H3K4me1,H3K4me3,H3K9ac.")
    ] = None,
    transform: Annotated[
        str, option("none|log1p", "Applied to every feature; stored in the model.")
    ] = "none",
    threads: Threads = None,
    seed: options.Seed = 0,
) -> None:
    """Fit every tissue in one pass over the background."""
    from scoring.genonet.prior import ACTIVE_MARKS
    from scoring.outputs import check_output

    files = _pairs(labelled or [], "--labelled TISSUE=FILE")
    check_output(out, background, prior, *files.values())
    if marks and prior != "macie":
        raise InputError("--marks is for --prior macie")
    model = scoring.fit_genonet(
        background,
        scoring.fit_macie_prior(background, _names(marks) or ACTIVE_MARKS, threads=threads, seed=seed)
        if prior == "macie"
        else prior,
        {tissue: (path, label) for tissue, path in files.items()},
        features=_names(features) or None,
        tissues=_names(tissues) or None,
        transform=transform,
        positive=positive,
        threads=threads,
        seed=seed,
    )
    model.save(out)
    print(model)


@genonet.command("score")
def score_genonet(
    table: Annotations,
    model: Model,
    out: ScoresOut,
    keep: Keep = None,
    only: Only = None,
    threads: Threads = None,
) -> None:
    """Write each tissue's score and their maximum, for `fst test --scores`."""
    scoring.GenoNet.load(model).write_scores(
        table, out, keep=_names(keep), only=_names(only), threads=threads
    )


@macie.command("train")
def train_macie(
    table: Annotations,
    spec: Annotated[str, option("FILE", "A TOML file, the authors' class file, coding or noncoding.")],
    out: ModelOut,
    factors: Annotated[
        list[str] | None, option("N|CLASS=N[,...]", "Replaces the specification's, which default to 0.")
    ] = None,
    max_iterations: Annotated[int, option("N", "Of EM.", min=1)] = 500,
    threads: Threads = None,
    seed: options.Seed = 0,
) -> None:
    """Fit the classes of a specification to a table of annotations."""
    from scoring.outputs import check_output

    check_output(out, table, spec)
    counts: int | dict[str, int] | None = None
    try:
        if len(given := _names(factors)) == 1 and "=" not in given[0]:
            counts = int(given[0])
        elif given:
            counts = {name: int(count) for name, count in _pairs(given, "CLASS=N").items()}
    except ValueError:
        raise InputError(
            f"--factors must be a number, or such as protein=2,conserved=1, not {joined(factors)!r}"
        ) from None
    model = scoring.fit_macie(
        table, spec=spec, factors=counts, max_iterations=max_iterations, threads=threads, seed=seed
    )
    model.save(out)
    print(model)


@macie.command("score")
def score_macie(
    table: Annotations,
    model: Model,
    out: ScoresOut,
    keep: Keep = None,
    only: Only = None,
    threads: Threads = None,
) -> None:
    """Write the joint posteriors, each class's and anyclass, for `fst test --scores`."""
    scoring.Macie.load(model).write_scores(table, out, keep=_names(keep), only=_names(only), threads=threads)


@macie.command("import")
def import_macie(
    parameters: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of the hat_*.txt files.")],
    class_file: Annotated[Path, option("FILE", "The authors' three-line class file.")],
    out: ModelOut,
    prepared: Annotated[
        bool,
        typer.Option("--prepared", help="Score the class file's columns as they are, not raw CADD columns."),
    ] = False,
) -> None:
    """Make a model from the MACIE authors' fitted parameters."""
    from scoring.outputs import check_output

    check_output(out, class_file, *parameters.glob("hat_*.txt"), *parameters.glob("*.RData"))
    model = scoring.import_macie(parameters, class_file, prepared=prepared)
    model.save(out)
    print(model)


def evaluate(
    table: Annotations,
    label: Label = "label",
    labels: Annotated[Path | None, option("FILE", "The table of labels, if it is another one.")] = None,
    positive: Positive = None,
    scores: Annotated[list[str] | None, option("A[,B]", "Default: every other numeric column.")] = None,
    out: Annotated[
        str | None, option("PREFIX", "Writes PREFIX.metrics.tsv, .enrichment.tsv and .png.")
    ] = None,
) -> None:
    """Judge scores against labels: AUROC, AUPR, correlation and enrichment."""
    result = scoring.evaluate(table, label, scores=_names(scores), labels=labels, positive=positive, out=out)
    print(result.metrics.to_string(index=False, float_format="{:.3f}".format))
