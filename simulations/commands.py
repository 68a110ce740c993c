"""Commands that join the `fst` program through entry points."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import simulations
from fst.cli import options
from fst.cli.groups import with_groups
from fst.cli.options import joined, option
from simulations.options import POPULATIONS, PRESET, TISSUES, OriginOptions, StrataOptions, numbers

simulate = typer.Typer(help="Simulate cohorts, type-I error and power.", no_args_is_help=True)

Tests = Annotated[list[str] | None, option("A[,B]", "Default: all eight. p is the column of that name.")]
Studies = Annotated[str, option("N|A,B", "Meta-analyse N equal studies, or studies of these relative sizes.")]
_KINDS = (
    "normal, skewed, tied, ordinal, count, binary:0.01 for 1% cases, "
    "or binary:0.01/0.3 with a share for each study."
)


def demo(
    directory: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where the files go.")] = Path(
        "fst-demo"
    ),
    seed: options.Seed = 0,
) -> None:
    """Simulate studies, train scores, meta-analyse, and write a report."""
    from simulations.demo import demo_summary

    print(demo_summary(simulations.run_demo(directory, seed=seed), directory))


@simulate.command()
@with_groups(StrataOptions)
def cohort(
    out: Annotated[Path, option("DIR", "The folder to write to.")],
    preset: Annotated[str, option("NAME", PRESET)] = "metabochip",
    samples: Annotated[int | None, option("N", "Default: the preset's.")] = None,
    studies: Annotated[int | None, option("N", "Studies of equal size. Default: the preset's.")] = None,
    genes: Annotated[int | None, option("N", "Default: the preset's.")] = None,
    tissues: Annotated[int | None, option("N", TISSUES)] = None,
    populations: Annotated[str, option("N|A,B", POPULATIONS)] = "1",
    case_share: Annotated[float, option("SHARE", "Of the binary trait, T2D.")] = 0.1,
    seed: options.Seed = 0,
    **others: Any,
) -> None:
    """Write genotypes, traits, sets, scores and annotations."""
    made = simulations.simulate_cohort(**_parsed(locals()))
    print(f"Wrote {len(made.traits):,} samples and {len(made.variants):,} variants to {out}", file=sys.stderr)


@simulate.command()
@with_groups(OriginOptions)
def null(
    out: Annotated[str, option("PREFIX", "Writes PREFIX.tsv and PREFIX.png. Repeat the command to resume.")],
    traits: Annotated[str, option("A[,B]", f"Kinds of trait: {_KINDS}")] = "normal",
    tests: Annotated[
        list[str] | None, option("A[,B]", "Default: all eight. Also p, skat_davies, skat_liu.")
    ] = None,
    replicates: Annotated[int, option("N", "Per kind of trait. Each is one phenotype on one set.")] = 100_000,
    alphas: Annotated[str, option("A[,B]", "Levels.")] = "1e-3,1e-4",
    samples: Annotated[int | None, option("N", "Default: everyone.")] = None,
    screen: Annotated[bool, typer.Option(help="Skip the p-values that cannot reach a level.")] = True,
    unscreened: Annotated[
        int, option("N", "Replicates that get every p-value. 2,000 or more give lambda.")
    ] = 250,
    studies: Studies = "1",
    threads: options.Threads = None,
    seed: options.Seed = 0,
    **others: Any,
) -> None:
    """Measure each test's type-I error, and draw QQ plots."""
    _print(simulations.simulate_null(**_parsed(locals(), "alphas", "studies")))


@simulate.command()
@with_groups(OriginOptions)
def power(
    out: Annotated[str, option("PREFIX", "Writes PREFIX.tsv, .sample_size.tsv and .png. Repeat to resume.")],
    samples: Annotated[str | None, option("A[,B]", "Sample sizes. Default: everyone.")] = None,
    effect: Annotated[
        str, option("A[,B]", "The variance that the set adds, over the residual one.")
    ] = "0.003",
    causal_share: Annotated[str, option("A[,B]", "Share of the variants that are causal.")] = "0.3",
    negative_share: Annotated[str, option("A[,B]", "Share of the effects that are negative.")] = "0.2",
    predictiveness: Annotated[str, option("A[,B]", "From 0 to 1, where effects follow one score.")] = "0",
    trait: Annotated[str, option("KIND", _KINDS)] = "normal",
    tests: Tests = None,
    replicates: Annotated[int, option("N", "Per combination of the settings.")] = 300,
    alpha: Annotated[float, option("LEVEL", "The significance level.")] = 2.5e-6,
    studies: Studies = "1",
    threads: options.Threads = None,
    seed: options.Seed = 0,
    **others: Any,
) -> None:
    """Measure each test's power, and the sample size for 80%."""
    arguments = _parsed(
        locals(), "studies", "samples", "effect", "causal_share", "negative_share", "predictiveness"
    )
    _print(table := simulations.simulate_power(**arguments))
    if table.samples.nunique() > 1:
        print("\nThe sample size for 80% power:")
        _print(simulations.sample_sizes_for(table))


def _parsed(arguments: dict[str, Any], *number_lists: str) -> dict[str, Any]:
    """A command's options as the arguments of its Python twin."""
    parsed = arguments | arguments["others"]
    del parsed["others"], parsed["command"]
    if "tests" in parsed:
        parsed["tests"] = joined(parsed["tests"])
    for name in number_lists:
        parsed[name] = parsed[name] and numbers(f"--{name.replace('_', '-')}", parsed[name])
    return parsed


def _print(table: Any) -> None:
    print(table.to_string(index=False, float_format="{:.3g}".format))
