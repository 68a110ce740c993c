"""`scan`: from a cohort's files to one row of results per set and trait."""

import platform
import time
from os import PathLike
from typing import Any

import numba
import numpy as np
import pandas as pd
import pgenlib
import pyarrow
import scipy
from threadpoolctl import threadpool_limits

from fst import __version__
from fst.association.run import chosen_tests
from fst.errors import InputError
from fst.io.output import as_tsv, output_paths, write_together
from fst.io.table import Source
from fst.options.group import Names, refuse_unknown
from fst.options.model import ModelOptions
from fst.options.testing import TestingOptions, WorkOptions
from fst.scanning.inputs import Sources
from fst.scanning.one_set import Options, Outcome, SetTester
from fst.scanning.pool import map_threaded, thread_count
from fst.scanning.record import Record
from fst.scanning.results import headline_test, results_table, results_text
from fst.scanning.traits import fit_traits


def scan(
    genotypes: str | PathLike[str],
    pheno: Source,
    trait: Names,
    sets: Source | None = None,
    *,
    out: str | PathLike[str] | None = None,
    progress: bool = True,
    command: str | None = None,
    **keywords: Any,
) -> pd.DataFrame:
    """Test every set for every trait, as `fst test` does, and return the results.

    Tables are paths or DataFrames. Names are lists, or text with commas. With `out`, this also writes
    OUT.tsv, OUT.dropped.tsv and OUT.log, which records `command`. Messages go to the logger "fst".
    """
    started, record = time.perf_counter(), Record()
    keywords |= {"genotypes": genotypes, "pheno": pheno, "trait": trait, "sets": sets}
    sources, model_options = Sources.taken_from(keywords), ModelOptions.taken_from(keywords)
    testing, work = TestingOptions.taken_from(keywords), WorkOptions.taken_from(keywords)
    refuse_unknown(keywords)
    scored, threads = bool(sources.scores.scores), thread_count(work.threads)
    tests = chosen_tests(testing.tests or None, scored)
    headline = headline_test(tests, scored)
    options = Options(tests, testing.max_maf, testing.pvalue, testing.seed, headline)
    if not sources.cohort.trait:
        raise InputError("name at least one trait")
    outputs = [] if out is None else output_paths(out, ".dropped.tsv", ".log", ".tsv")
    record.detail(f"fst {__version__}; {_versions()}")
    record.detail(f"Command: {command or 'fst.scan'}")
    record.detail(
        f"Options: tests {','.join(tests)}; max-maf {testing.max_maf}; transform {model_options.transform}; "
        f"pvalue {testing.pvalue}; phred {sources.scores.phred}; seed {testing.seed}; threads {threads}"
    )

    with threadpool_limits(1, "blas"):
        inputs = sources.read(outputs, record)
        traits, plan = fit_traits(inputs.cohort, model_options, record), inputs.plan
        tester = SetTester(inputs.genotypes.reader, plan, inputs.scores, traits, options, sources.cohort)
        # The largest sets start first, so that no thread finishes alone.
        by_size = sorted(plan.sets, key=lambda s: s.members.start - s.members.stop)
        done = {
            s.name: o for s, o in map_threaded(tester, by_size, threads, "Testing sets" if progress else None)
        }

    outcomes = [done[variant_set.name] for variant_set in plan.sets]
    table = results_table(plan.sets, traits, outcomes, headline)
    _record_filtered(tester, outcomes, record)
    dropped = record.dropped()
    _summarise(table, dropped, record, warn=out is None)
    record.info(f"The column p is {headline}. Finished in {time.perf_counter() - started:.1f} s.")
    if outputs:
        texts = (as_tsv(dropped, ["id", "set", "trait"]), "\n".join(record.lines) + "\n")
        write_together(
            dict(zip(outputs, (*texts, results_text(table, options.tests, headline)), strict=True))
        )
    return table


def _versions() -> str:
    libraries = (
        f"{module.__name__} {module.__version__}" for module in (np, scipy, numba, pd, pyarrow, pgenlib)
    )
    return ", ".join([f"Python {platform.python_version()}", *libraries])


def _record_filtered(tester: SetTester, outcomes: list[list[Outcome]], record: Record) -> None:
    set_names = np.array([variant_set.name for variant_set in tester.plan.sets], object)
    for trait, by_set in zip(tester.traits, zip(*outcomes, strict=True), strict=True):
        names = tester.plan.names.array.take(np.concatenate([outcome.dropped for outcome in by_set]))
        reasons = np.concatenate([outcome.reasons for outcome in by_set])
        record.drop("variant", names, reasons, trait.name, set_names.repeat([len(o.dropped) for o in by_set]))


def _summarise(table: pd.DataFrame, dropped: pd.DataFrame, record: Record, warn: bool) -> None:
    """`warn` is for runs that write no list of what was left out."""
    for kind, reasons in dropped.groupby("kind").reason:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.value_counts().items())
        (record.warn if warn else record.info)(f"Dropped {kind}s: {counts}.")
    statuses = table.status.value_counts()
    report = record.warn if "failed" in statuses or "ok" not in statuses else record.info
    report(f"Results: {', '.join(f'{count:,} {status}' for status, count in statuses.items())}.")
