"""`scan`: from a cohort's files to one row of results per set, trait and mask."""

from os import PathLike
from typing import Any

from threadpoolctl import threadpool_limits

from fst.errors import InputError
from fst.options.group import Names, Source, refuse_unknown
from fst.options.model import ModelOptions
from fst.options.report import ReportOptions
from fst.options.testing import TestingOptions
from fst.options.work import WorkOptions
from fst.report.automatic import AutomaticReport
from fst.scanning.cohort_source import CohortSource
from fst.scanning.conditioning import with_conditioning
from fst.scanning.fingerprint import phenotypes_digest
from fst.scanning.inputs import Sources
from fst.scanning.run import Run
from fst.scanning.set_loop import SUFFIXES, checked_tests, run_sets
from fst.scanning.traits import fit_traits, model_files


def scan(
    genotypes: Any,
    pheno: Source,
    trait: Names,
    sets: Source | list[Source] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    full: bool = False,
    progress: bool = True,
    command: str = "fst.scan",
    **options: Any,
) -> Any:
    """Test every set for every trait, as `fst test` does, and return the results as a DataFrame.

    The command's other options are keywords. Tables are paths or DataFrames. Names are lists, or text
    with commas. With `full`, this returns `Results`, which has the other tables too. With `out`, it
    writes the command's files; the log records `command`. Messages go to the logger "fst".
    """
    options |= {"genotypes": genotypes, "pheno": pheno, "trait": trait, "sets": sets}
    sources, model = Sources.taken_from(options), ModelOptions.taken_from(options)
    testing, work = TestingOptions.taken_from(options), WorkOptions.taken_from(options)
    report = AutomaticReport(ReportOptions.taken_from(options), is_chunk=bool(work.chunk))
    refuse_unknown(options)
    checked_tests(testing, bool(sources.scores.scores))
    if not sources.cohort.trait:
        raise InputError("name at least one trait")
    run = Run(command, [*vars(sources).values(), model, testing], work, out, SUFFIXES, progress)
    run.reads(model_files(model))
    with threadpool_limits(1, "blas"):
        inputs = sources.read(run.record, run.threads)
        cohort = with_conditioning(inputs.cohort, inputs.conditioning, inputs.genotypes, model, run.record)
        source = CohortSource(
            inputs.genotypes.reader,
            fit_traits(cohort, model, run.record, threads=run.threads),
            sources.cohort,
        )
        results = run_sets(
            run,
            source,
            inputs.genotypes.variants,
            inputs.plan,
            inputs.scores,
            testing,
            report,
            phenotypes_digest(inputs.cohort),
        )
    return results if full else results.table
