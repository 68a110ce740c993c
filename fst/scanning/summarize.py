"""`summarize`: from a cohort's files to the summary that a meta-analysis reads."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fst.errors import InputError, examples
from fst.io.output import drafts, write_together
from fst.io.study import StudyTrait
from fst.io.summary import CHUNK_KIND, KIND, write_summary
from fst.io.variants import variant_keys
from fst.meta.segments import Segment, cut_segments
from fst.options.group import Names, Source, refuse_unknown
from fst.options.meta import SummaryOptions
from fst.options.model import ModelOptions
from fst.options.work import WorkOptions
from fst.scanning.cohort_source import CohortSource
from fst.scanning.conditioning import with_conditioning
from fst.scanning.fingerprint import phenotypes_digest
from fst.scanning.inputs import Inputs, Sources
from fst.scanning.one_segment import SegmentSummarizer, unpack
from fst.scanning.record import Record
from fst.scanning.results import table_text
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
        inputs = sources.read(run.record, run.threads)
        traits, described = _fits(inputs, model, run)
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
            writer.describe(described)
            writer.add_variants(variants[segments[0].start : segments[-1].stop])
            for segment, (frequencies, by_trait) in zip(segments, map(unpack, outcomes), strict=True):
                writer.add_segment(segment.partners, frequencies, by_trait)
                for fit, (rows, _, _) in zip(described, by_trait, strict=True):
                    if not fit.conditioned:
                        _record_failures(rows["failure"], variants, segment.start, fit.name, run.record)
            dropped = table_text(run.record.report_dropped(warn=False), "")
            write_together({dropped_draft: dropped, log_draft: run.log()})
    table = pd.DataFrame(described).rename(columns={"name": "trait"})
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
    """A strong variant changes its carriers' risks, which no projection can mend afterwards. So each binary
    trait is fitted again, with the conditioning variants as covariates."""
    traits = [
        fitted
        for fitted in fit_traits(inputs.cohort, options, run.record, threads=run.threads)
        if fitted.model
    ]
    described = [_described(fitted, options) for fitted in traits]
    if (count := len(inputs.conditioning)) and (
        binary := [t.name for t in described if t.family == "logistic"]
    ):
        run.record.info("Fitting the binary traits again, with the conditioning variants.")
        cohort = with_conditioning(inputs.cohort, inputs.conditioning, inputs.genotypes)
        again = fit_traits(
            replace(cohort, traits=cohort.traits[binary]), options, Record(), threads=run.threads
        )
        traits += [fitted for fitted in again if fitted.model]
        described += [
            replace(_described(fitted, options), conditioned=count) for fitted in again if fitted.model
        ]
    return traits, described


def _described(trait: Trait, options: ModelOptions) -> StudyTrait:
    assert (model := trait.model)
    if model.family == "logistic":
        return StudyTrait(trait.name, model.family, "", model.n, int(np.count_nonzero(model.cases)))
    return StudyTrait(trait.name, model.family, options.transform, model.n, 0, model.residual_variance)


def _record_failures(
    failures: np.ndarray, variants: pd.DataFrame, start: int, trait: str, record: Record
) -> None:
    if len(failed := np.flatnonzero(failures != b"")):
        sites = variants.iloc[start + failed]
        names = sites.id.where(sites.id != ".", variant_keys(sites))
        record.drop("variant", names.array, failures[failed].astype(str), trait)
