"""`summarize`: from a cohort's files to the summary that a meta-analysis reads."""

from collections import defaultdict
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fst.errors import InputError, examples
from fst.io.output import drafts, write_together
from fst.io.study import Origin, StudyTrait
from fst.io.summary import CHUNK_KIND, KIND, write_summary
from fst.io.variants import variant_keys
from fst.meta.absence import absent_sites, describe_absent
from fst.meta.segments import Segment, cut_segments
from fst.meta.summarizing import described
from fst.options.group import Names, Source, refuse_unknown
from fst.options.meta import SummaryOptions
from fst.options.model import ModelOptions
from fst.options.work import WorkOptions
from fst.scanning.cohort_source import CohortSource
from fst.scanning.conditioning import with_conditioning
from fst.scanning.fingerprint import phenotypes_digest
from fst.scanning.inputs import Inputs, Sources
from fst.scanning.one_segment import SegmentSummarizer, Summarised
from fst.scanning.record import Record
from fst.scanning.results import report_rare_references, table_text, warn_of_missingness
from fst.scanning.run import Run
from fst.scanning.traits import Trait, fit_traits, model_files

SUFFIXES = (".dropped.tsv", ".log", ".h5")


def summarize(
    genotypes: Any,
    pheno: Source,
    trait: Names,
    sets: Source | list[Source] | None = None,
    *,
    out: str | PathLike[str],
    progress: bool = True,
    command: str = "fst.summarize",
    **options: Any,
) -> pd.DataFrame:
    """Write OUT.h5, as `fst summarize` does, and return a row for each trait in it.

    The arguments are as for `scan`.
    """
    if "scores" in options:
        raise InputError("a summary takes no scores: give them to the meta-analysis")
    options |= {"genotypes": genotypes, "pheno": pheno, "trait": trait, "sets": sets}
    sources, model = Sources.taken_from(options), ModelOptions.taken_from(options)
    summary, work = SummaryOptions.taken_from(options), WorkOptions.taken_from(options)
    refuse_unknown(options)
    if not sources.cohort.trait:
        raise InputError("name at least one trait")
    run = Run(command, [*vars(sources).values(), model, summary], work, out, SUFFIXES, progress)
    run.reads(model_files(model))
    with threadpool_limits(1, "blas"):
        inputs = sources.read(run.record, run.threads, may_lack=True)
        if inputs.lacking:
            run.record.warn(
                f"Cannot condition on {examples(inputs.lacking)}: not in {inputs.genotypes.label}. "
                "The summary says so, for the meta-analysis."
            )
        traits, fits = _fits(inputs, model, run)
        source = CohortSource(inputs.genotypes.reader, traits, sources.cohort)
        order, segments = _segments(inputs, model, summary)
        variants = inputs.genotypes.variants.iloc[order].reset_index(drop=True)
        secret, state = (phenotypes_digest(inputs.cohort, purpose) for purpose in ("rotation", ""))
        summarizer = SegmentSummarizer(
            source, order, variants.chrom, len(inputs.conditioning), inputs.cohort.usable, int(secret, 16)
        )
        sizes = [segment.stop - segment.start + len(segment.partners) for segment in segments]
        with (
            run.done(summarizer, segments, sizes, "Summarising sets", state) as (share, outcomes),
            drafts(*run.outputs.values()) as (dropped_draft, log_draft, summary_draft),
            write_summary(summary_draft, CHUNK_KIND if work.chunk else KIND) as writer,
        ):
            segments = segments[share.start : share.stop]
            writer.describe(fits, Origin(summary.absent or "", inputs.lacking))
            writer.add_variants(variants[segments[0].start : segments[-1].stop])
            frequencies, copies = [], []
            flagged: dict[str, list[int]] = defaultdict(list)
            for segment, done in zip(segments, map(Summarised.unpacked, outcomes), strict=True):
                writer.add_segment(segment.partners, done.alt_frequencies, done.copies, done.traits)
                frequencies.append(done.alt_frequencies)
                copies.append(done.copies)
                for fit, own, follows in zip(fits, done.traits, done.follows_trait, strict=True):
                    if not fit.conditioned:
                        _record_failures(
                            own.variants["failure"], variants, segment.start, fit.name, run.record
                        )
                    if follows and not fit.conditioned:
                        flagged[fit.name].append(segment.start)
            for name, starts in flagged.items():
                warn_of_missingness(name, "at " + variant_keys(variants.iloc[starts]), run.record)
            absent = describe_absent(
                summary.absent or absent_sites(np.concatenate(copies)), bool(summary.absent)
            )
            run.record.info(f"In a meta-analysis of this study, {absent}.")
            report_rare_references(int((np.concatenate(frequencies) > 0.5).sum()), run.record)
            dropped = table_text(run.record.report_dropped(warn=False), "")
            write_together({dropped_draft: dropped, log_draft: run.log()})
    table = pd.DataFrame(fits).rename(columns={"name": "trait"})
    return table.assign(variants=len(order), path=str(run.outputs[".h5"]))


def _segments(
    inputs: Inputs, model: ModelOptions, summary: SummaryOptions
) -> tuple[np.ndarray, list[Segment]]:
    plan = inputs.plan
    if not len(plan.variants):
        raise InputError("no variant of the sets can be summarised")
    if model.offsets and (spanning := [s.name for s in plan.sets if "," in (s.chrom or "")]):
        raise InputError(
            f"with offsets, a summarised set must lie on one chromosome, unlike {examples(spanning)}"
        )
    members = [plan.variants[variant_set.members] for variant_set in plan.sets]
    conditioning = inputs.conditioning.index.to_numpy(int)
    return cut_segments(members, conditioning, inputs.genotypes.variants, summary.neighbours)


def _fits(inputs: Inputs, options: ModelOptions, run: Run) -> tuple[list[Trait], list[StudyTrait]]:
    """Where no projection can condition a trait afterwards, it is fitted again with the variants."""
    traits = [t for t in fit_traits(inputs.cohort, options, run.record, threads=run.threads) if t.model]
    fits = [described(t.name, t.model) for t in traits if t.model]
    cohort = with_conditioning(inputs.cohort, inputs.conditioning, inputs.genotypes, options, Record())
    uncalled = np.count_nonzero(inputs.cohort.usable & ~cohort.usable)
    if (count := len(inputs.conditioning)) and (
        names := [f.name for f in fits if f.needs_own_fit or uncalled]
    ):
        without = f", and without the {uncalled:,} samples that lack a call of one" if uncalled else ""
        run.record.info(f"Fitting {examples(names)} again, with the conditioning variants{without}.")
        options = replace(options, family={f.name: f.family for f in fits if f.name in names})
        again = fit_traits(
            replace(cohort, traits=cohort.traits[names]), options, Record(), threads=run.threads
        )
        traits += [t for t in again if t.model]
        fits += [replace(described(t.name, t.model), conditioned=count) for t in again if t.model]
    return traits, fits


def _record_failures(
    failures: np.ndarray, variants: pd.DataFrame, start: int, trait: str, record: Record
) -> None:
    if len(failed := np.flatnonzero(failures != b"")):
        sites = variants.iloc[start + failed]
        names = sites.id.where(sites.id != ".", variant_keys(sites))
        record.drop("variant", names.array, failures[failed].astype(str), trait)
