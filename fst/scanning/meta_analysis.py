"""`meta_analyze`: from the studies' summaries to one row of results per set, trait and mask."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fst.cohort.sets import read_sets
from fst.errors import InputError, examples
from fst.io.study import Study
from fst.io.variants import Catalog, site_numbers
from fst.meta.absence import absent_sites, describe_absent
from fst.meta.alignment import Alignment, align, leave_out_odd_frequencies
from fst.meta.builds import check_builds
from fst.meta.consortium import open_studies, shared_traits, study_names
from fst.meta.identity import first_files, refuse_repeated_studies
from fst.options.group import Source, refuse_unknown
from fst.options.meta import MetaOptions
from fst.options.report import ReportOptions
from fst.options.sets import ScoreOptions, SetOptions
from fst.options.testing import ConditionOptions, TestingOptions
from fst.options.work import WorkOptions
from fst.report.automatic import AutomaticReport
from fst.scanning.conditioning import conditioning_names, find_conditioning
from fst.scanning.meta_conditioning import conditional_fits, settle_lacking
from fst.scanning.meta_source import MetaSource
from fst.scanning.plan import Plan, plan_sets
from fst.scanning.record import Record
from fst.scanning.run import Run
from fst.scanning.set_loop import STUDIES, SUFFIXES, checked_tests, run_sets
from fst.scanning.set_scores import attach_scores, open_scores


def meta_analyze(
    studies: str | PathLike[str] | Sequence[str | PathLike[str]],
    sets: Source | list[Source] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    full: bool = False,
    progress: bool = True,
    command: str = "fst.meta_analyze",
    **options: Any,
) -> Any:
    """Test every set over the studies' summary files, as `fst meta` does, and return a DataFrame.

    The other arguments are as for `scan`.
    """
    options["sets"] = sets
    set_options, score_options = SetOptions.taken_from(options), ScoreOptions.taken_from(options)
    meta, condition = MetaOptions.taken_from(options), ConditionOptions.taken_from(options)
    testing, work = TestingOptions.taken_from(options), WorkOptions.taken_from(options)
    report = AutomaticReport(ReportOptions.taken_from(options), is_chunk=bool(work.chunk))
    refuse_unknown(options)
    checked_tests(testing, bool(score_options.scores))
    run = Run(
        command,
        [set_options, score_options, meta, condition, testing],
        work,
        out,
        (STUDIES, *SUFFIXES),
        progress,
    )
    record, record.by_study = run.record, True
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as background:
        score_tables = background.submit(open_scores, score_options)
        opened = open_studies(
            [Path(studies)] if isinstance(studies, str | PathLike) else list(map(Path, studies)),
            meta,
            record.warn,
        )
        run.reads([path for study in opened for path in study.paths])
        groups, names = _groups(meta, len(opened)), np.array(study_names(opened), object)
        traits = shared_traits(opened, meta.trait, record.warn)
        listing, given = read_sets(set_options), conditioning_names(condition)
        wanted = listing.wanted()
        alignment = align(opened, pd.concat([wanted.names, given]) if wanted else given)
        check_builds(alignment, names.tolist(), record.warn)
        refuse_repeated_studies(opened, traits, alignment.links)
        variants = alignment.variants
        catalog = Catalog("the studies" if len(opened) > 1 else str(opened[0].paths[0]), variants)
        plan, named = plan_sets(listing, catalog, record), find_conditioning(given, catalog, record)
        record.rename_reason("not_in_genotypes", "not_in_studies")
        conditioning = named.index.to_numpy(int)
        alignment.settle_rivals(np.append(plan.variants, conditioning))
        leave_out_odd_frequencies(alignment, conditioning)
        absent = _absent(opened, names, meta, record)
        settle_lacking(opened, absent, alignment, named, record)
        _record_alignment(alignment, plan, names, record)
        scores = (
            attach_scores(score_tables.result(), score_options, plan, catalog, record, run.threads)
            if score_options.scores
            else None
        )
        del score_tables
        chroms = pd.factorize(variants.chrom)[0]
        source = MetaSource(
            opened,
            names,
            traits,
            [first_files(trait, alignment.links) for trait in traits],
            alignment.links,
            absent,
            alignment.left_out(),
            variants,
            site_numbers(chroms, variants.pos.to_numpy()),
            groups,
            conditioning,
            conditional_fits(opened, traits, alignment.links, chroms, named, record),
            bool(set_options.pathways or meta.assume_independent),
        )
        _describe_studies(source, record)
        results = run_sets(run, source, variants, plan, scores, testing, report)
    return results if full else results.table


def _groups(options: MetaOptions, count: int) -> np.ndarray | None:
    if not options.groups:
        return np.arange(count) if options.effects == "study" else None
    if len(options.groups) != count:
        raise InputError(f"--groups needs one label per file: {count}, not {len(options.groups)}")
    return np.unique([label.casefold() for label in options.groups], return_inverse=True)[1]


def _absent(studies: Sequence[Study], names: np.ndarray, options: MetaOptions, record: Record) -> list[str]:
    if len(options.absent) not in (0, 1, len(studies)):
        raise InputError(f"--absent needs one word, or one for each of the {len(studies)} files")
    absent = []
    for k, (name, study) in enumerate(zip(names, studies, strict=True)):
        given = options.absent[k % len(options.absent)] if options.absent else study.origin.absent
        absent.append(given or absent_sites(study.minor_copies()))
        record.info(f"Study {name}: {describe_absent(absent[k], bool(given))}.")
    return absent


def _record_alignment(alignment: Alignment, plan: Plan, names: np.ndarray, record: Record) -> None:
    listed = np.unique(plan.variants)
    for name, link in zip(names, alignment.links, strict=True):
        places, found = link.find(listed)
        (record.info if len(places) else record.warn)(
            f"Study {name}: {len(places):,} of the sets' {len(listed):,} variants, "
            f"{np.count_nonzero(link.swapped[found]):,} with their alleles swapped."
        )
    set_names = np.empty(len(plan.variants), object)
    for variant_set in plan.sets if alignment.conflicts else []:
        set_names[variant_set.members] = variant_set.name
    for study, variants, reason in alignment.conflicts:
        if len(members := np.flatnonzero(np.isin(plan.variants, variants))):
            record.drop(
                "study_variant",
                plan.names.array.take(members),
                reason,
                sets=set_names[members],
                study=names[study],
            )
            record.warn(f"Study {names[study]} is left out at {len(members):,} variants: {reason}.")


def _describe_studies(source: MetaSource, record: Record) -> None:
    if outdated := [
        name for name, study in zip(source.names, source.studies, strict=True) if study.origin.outdated
    ]:
        record.warn(
            f"{examples(outdated)}: summarised by release 0.2.0, whose p-values are too small where a study "
            "mixes ancestries or batches. Summarise such a study again."
        )
    for name, study in zip(source.names, source.studies, strict=True):
        if study.origin.lacks:
            record.info(f"Study {name} has no genotypes of {examples(study.origin.lacks)}, to condition on.")
    for trait, firsts in zip(source.traits, source.first_files, strict=True):
        studies = [trait.members[k][1] for k in set(firsts.values())]
        n, cases = np.sum([(study.n, study.cases) for study in studies], axis=0)
        for k in sorted(set(firsts.values())):
            if (own := trait.members[k][1]).dropped_samples >= 0:
                record.detail(
                    f"Study {source.names[k]}, trait {trait.name}: {own.n:,} samples used, "
                    f"and {own.dropped_samples:,} left out."
                )
        kind = f"{cases:,} cases and {n - cases:,} controls" if trait.has_cases else f"{n:,} samples"
        record.info(f"Trait {trait.name}: {kind}; studies: {len(studies):,}.")
