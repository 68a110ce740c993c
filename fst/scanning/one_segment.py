"""Summarising one segment of variants for every trait."""

import io
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from fst.association.factored import FactoredCovariance
from fst.io.summary import PAIR, ROW, TraitSegment
from fst.meta.segments import Segment
from fst.meta.thinning import sparse_rows
from fst.null.counts import count_alleles
from fst.scanning.cohort_source import CohortEvidence, CohortSource


@dataclass(frozen=True)
class SegmentSummarizer:
    source: CohortSource
    variants: np.ndarray  # each row's in the genotype file
    chroms: pd.Series
    conditioning: int  # how many of the first rows
    usable: np.ndarray  # the samples
    secret: int

    def __call__(self, segment: Segment) -> bytes:
        rows, first = (
            np.concatenate([segment.partners, np.arange(segment.start, segment.stop)]),
            len(segment.partners),
        )
        carriers, chrom = (
            self.source.reader.read(self.variants[rows]),
            ",".join(self.chroms.array.take(rows).unique()),
        )
        counts = count_alleles(carriers, self.usable.astype(np.int32) - 1, int(np.count_nonzero(self.usable)))
        frequencies = counts.minor_copies(~carriers.counts_alt) / np.where(
            counts.alleles > 0, counts.alleles, np.nan
        )
        arrays = [frequencies[first:]]
        for trait in self.source.traits:
            evidence = CohortEvidence.of(trait.model_on(chrom), carriers, self.source.options)
            arrays += self._summary(evidence, rows, first)
        return _pack(arrays)

    def _summary(self, evidence: CohortEvidence, rows: np.ndarray, first: int) -> TraitSegment:
        model, tally, table = evidence.model, evidence.tally, np.zeros(len(rows), ROW)
        for reason, failed in reversed(tally.failures.items()):
            table["failure"][failed] = reason
        table["mac"], table["alleles"], table["called"] = tally.mac, evidence.counts.alleles, tally.called
        table["minor_is_alt"] = tally.minor_is_alt
        kept = np.flatnonzero(((table["failure"] == b"") | (rows < self.conditioning)) & (tally.mac > 0))
        stats = model.score_carriers(evidence.carriers, evidence.counts, kept, factored=True)
        table["u"][kept] = stats.u
        if stats.laws:
            among_cases, cases = np.full(len(model.used), -1, np.int32), int(np.count_nonzero(model.cases))
            among_cases[model.used] = model.cases.astype(np.int32) - 1
            table["case_mac"], table["case_alleles"] = (
                tally.case_mac,
                count_alleles(evidence.carriers, among_cases, cases).alleles,
            )
            table["carriers"][kept], table["risks"][kept] = (
                stats.laws.counts,
                stats.laws.risks * (stats.laws.counts > 0),
            )

        assert isinstance(stats.cov, FactoredCovariance)
        own, exact = int(kept.searchsorted(first)), int(rows[kept].searchsorted(self.conditioning))
        loadings, lengths, columns, values = sparse_rows(stats.cov, tally.called[kept] / model.n, own, exact)
        table["pairs"][kept[own:]] = lengths
        pairs = np.empty(len(values), PAIR)
        pairs["back"], pairs["value"] = rows[kept[own:]].repeat(lengths) - rows[kept][columns], values
        low_rank = np.zeros((len(rows), loadings.shape[1]), np.float32)
        low_rank[kept] = loadings @ _rotation(self.secret, loadings.shape[1])
        return TraitSegment(table[first:], low_rank[first:], pairs)


@cache
def _rotation(secret: int, size: int) -> np.ndarray:
    """Without it, a singleton's loadings would be its carrier's covariates, one per column."""
    return np.linalg.qr(np.random.default_rng(secret).normal(size=(size, size))).Q


def _pack(arrays: list[np.ndarray]) -> bytes:
    """Their sizes, then their bytes."""
    out = io.BytesIO()
    out.write(np.array([len(arrays), *(array.size for array in arrays)], np.int64).data)
    for array in arrays:
        out.write(array.tobytes())
    return out.getvalue()


def unpack(outcome: bytes) -> tuple[np.ndarray, list[TraitSegment]]:
    """A segment's ALT frequencies, and its share of each trait."""
    count = int(np.frombuffer(outcome, np.int64, 1)[0])
    arrays, offset = [], 8 * (count + 1)
    for k, size in enumerate(np.frombuffer(outcome, np.int64, count, 8).tolist()):
        arrays.append(
            np.frombuffer(outcome, (PAIR, ROW, np.float32)[k % 3] if k else np.float64, size, offset)
        )
        offset += arrays[-1].nbytes
    frequencies = arrays.pop(0)
    by_trait = zip(arrays[::3], arrays[1::3], arrays[2::3], strict=True)
    return frequencies, [
        TraitSegment(rows, flat.reshape(len(rows), -1), pairs) for rows, flat, pairs in by_trait
    ]
