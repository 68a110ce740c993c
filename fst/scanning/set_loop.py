"""The one loop over sets, for a cohort and for a meta-analysis."""

import pandas as pd

from fst.association.run import chosen_tests
from fst.errors import require_choice
from fst.io.output import write_together
from fst.options.testing import TestingOptions
from fst.report.automatic import AutomaticReport
from fst.scanning.evidence import SetSource
from fst.scanning.one_set import SetJob, SetTester
from fst.scanning.plan import Plan
from fst.scanning.results import Results, gather, headline_test, table_text
from fst.scanning.run import Run
from fst.scanning.set_scores import SetScores
from fst.tails.quadform import METHODS

_PAGE = ".html"
SUFFIXES = (_PAGE, ".dropped.tsv", ".hit_variants.tsv", ".hit_scores.tsv", ".log", ".tsv")
STUDIES = ".studies.tsv"


def checked_tests(options: TestingOptions, has_scores: bool) -> list[str]:
    require_choice("p-value method", options.pvalue, METHODS)
    return chosen_tests(options.tests or None, has_scores)


def run_sets(
    run: Run,
    source: SetSource,
    variants: pd.DataFrame,
    plan: Plan,
    scores: SetScores | None,
    options: TestingOptions,
    report: AutomaticReport,
    state: str = "",
) -> Results:
    tests, record = checked_tests(options, bool(scores)), run.record
    headline = headline_test(tests, bool(scores))
    job = SetJob(source, SetTester(plan, scores, options, tests, headline))
    sizes = [variant_set.members.stop - variant_set.members.start for variant_set in plan.sets]
    with run.done(job, plan.sets, sizes, "Testing sets", state) as (_, outcomes):
        tables = gather(outcomes, job, variants, record)
        tables["dropped"] = record.report_dropped(warn=not run.outputs)
        statuses = tables["table"].status.value_counts()
        tell = record.warn if "failed" in statuses or "ok" not in statuses else record.info
        tell(f"Results: {', '.join(f'{count:,} {status}' for status, count in statuses.items())}.")
        if "ok" not in statuses and (tables["dropped"].reason == "maf_above_limit").any():
            limit = max(options.limits().values())
            record.warn(
                f"Nothing was tested: the sets' variants are above --max-maf {limit:g}. Raise that limit."
            )
        log = run.log(f"The column p is {headline}. ")
        texts = {
            path: log if suffix == ".log" else table_text(tables[suffix[1:-4] or "table"], headline)
            for suffix, path in run.outputs.items()
            if suffix != _PAGE
        }
        if page := run.outputs.get(_PAGE):
            page.unlink(missing_ok=True)  # an earlier run's
        write_together(texts)
    del texts  # as large as the files
    results = Results(**tables | {"studies": tables["studies"] if record.by_study else None}, log=log)
    if page:
        report.write(results, page)
    return results
