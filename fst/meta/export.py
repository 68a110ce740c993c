"""`export_raremetal`: from a summary to score and covariance files."""

import logging
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.hdf5 import open_hdf5, refusing_damage
from fst.io.output import check_writable, drafts, output_paths
from fst.io.raremetal.writing import covariance_lines, score_lines, write_indexed
from fst.io.study import Part
from fst.io.summary import KIND, VERSION, SummaryFile
from fst.meta.consortium import located, shared_traits
from fst.meta.editing import variances
from fst.options.group import Names, name_list

_FILES = ("MetaCov.assoc.gz.tbi", "MetaCov.assoc.gz", "MetaScore.assoc.gz.tbi", "MetaScore.assoc.gz")
_ROWS_AT_ONCE = 256
_logger = logging.getLogger("fst")


def export_raremetal(
    study: str | PathLike[str], *, out: str | PathLike[str], trait: Names = None
) -> pd.DataFrame:
    """Write a summary's traits for RAREMETAL, as `fst export` does, and return a row for each.

    The covariance files list only the pairs of variants that the summary holds.
    """
    summary = SummaryFile(located(Path(study)))
    traits = [shared.members[0] for shared in shared_traits([summary], name_list(trait), _logger.warning)]
    labels = [re.sub(r"[^\w.+-]", "_", described.name) for _, described in traits]
    if len({label.casefold() for label in labels}) < len(labels):
        raise InputError(f"the traits {examples(labels, 20)} would share files; export them one by one")
    outputs = [output_paths(out, *(f".{label}.{name}" for name in _FILES)) for label in labels]
    check_writable([path for paths in outputs for path in paths], summary.paths)

    variants, segments, rows = _in_genome_order(summary.variants()), _Segments(summary.paths[0]), []
    for (number, described), paths in zip(traits, outputs, strict=True):
        parts = (summary.read(number, segments.own(k)) for k in range(len(segments)))
        by_segment, skewed = zip(*((variances(part), len(part.cells.table)) for part in parts), strict=True)
        own = np.concatenate(by_segment)
        if any(skewed) and not described.cases:
            _logger.warning(
                f"The scores of {described.name} are not normal, which these files cannot say. From them, "
                "the p-values of its rarest variants will be too small."
            )
        figures, own = summary.figures(number)[variants.index], own[variants.index]
        variants["sign"] = np.where(figures["minor_is_alt"], 1, -1)
        varying = variants[(own > 0) & (figures["failure"] == b"")]
        with drafts(*paths) as (covariance_index, covariances, score_index, scores):
            pairs = _held_pairs(summary, number, varying, segments)
            write_indexed(covariances, covariance_index, covariance_lines(described, varying, pairs))
            write_indexed(scores, score_index, score_lines(described, variants, figures, own))
        rows.append((described.name, len(variants), str(paths[3]), str(paths[1])))
    _logger.warning(
        "The files hold the covariances that the summary does: those within its sets, and any that "
        "--neighbours or --condition added. RAREMETAL takes other pairs as zero, so test only these sets."
    )
    return pd.DataFrame(rows, columns=["trait", "variants", "scores", "covariances"])


def _in_genome_order(variants: pd.DataFrame) -> pd.DataFrame:
    """The index keeps each one's row in the summary."""
    return variants.assign(number=pd.to_numeric(variants.chrom, errors="coerce")).sort_values(
        ["number", "chrom", "pos", "ref", "alt"]
    )


class _Segments:
    """Each holds the pairs among its own rows, and between those and its partners."""

    def __init__(self, path: Path) -> None:
        with open_hdf5(path, KIND, VERSION) as file, refusing_damage(path, KIND):
            sizes, partner_counts = file["segments/variants"][:], file["segments/partners"][:]
            self._partners = file["partners"][:].astype(np.int64)
        self._starts, self._partner_starts = (np.append(0, np.cumsum(n)) for n in (sizes, partner_counts))
        self.row_count = int(self._starts[-1])
        rows = np.append(np.arange(self.row_count), self._partners)
        holders = np.concatenate([np.arange(len(sizes)).repeat(n) for n in (sizes, partner_counts)])
        order = np.argsort(rows)
        self._holders, self._holder_starts = (
            holders[order],
            rows[order].searchsorted(np.arange(self.row_count + 1)),
        )

    def __len__(self) -> int:
        return len(self._starts) - 1

    def own(self, segment: int) -> np.ndarray:
        return np.arange(*self._starts[segment : segment + 2])

    def partners(self, segment: int) -> np.ndarray:
        return self._partners[slice(*self._partner_starts[segment : segment + 2])]

    def holding(self, rows: np.ndarray) -> np.ndarray:
        bounds = zip(self._holder_starts[rows], self._holder_starts[rows + 1], strict=True)
        return np.unique(np.concatenate([self._holders[start:stop] for start, stop in bounds]))


def _held_pairs(
    summary: SummaryFile, trait: int, varying: pd.DataFrame, segments: _Segments
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For runs of `varying`, their ALTs' covariances with themselves and later ones on the chromosome."""
    place, chroms = np.full(segments.row_count, -1), pd.factorize(varying.chrom)[0]
    place[varying.index], signs = np.arange(len(varying)), varying.sign.to_numpy()
    for start in range(0, len(varying), _ROWS_AT_ONCE):
        stop, found = start + _ROWS_AT_ONCE, []
        for segment in segments.holding(varying.index[start:stop].to_numpy()):
            own, partners = (
                r[place[r] >= start] for r in (segments.own(segment), segments.partners(segment))
            )
            if not len(own):
                continue
            if place[own].min() >= stop:
                partners = partners[place[partners] < stop]
            rows = np.append(partners, own)
            places, is_own = place[rows], np.arange(len(rows)) >= len(partners)
            leading = np.flatnonzero(places < stop)
            held = (is_own[leading, None] | is_own) & (places[leading, None] <= places)
            i, j = np.nonzero(held & (chroms[places[leading], None] == chroms[places]))
            found.append(
                (places[leading[i]], places[j], _dense_rows(summary.read(trait, rows), leading)[i, j])
            )
        first, second, values = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(first * len(varying) + second, kind="stable")
        yield first[order], second[order], (values * signs[first] * signs[second])[order]


def _dense_rows(part: Part, rows: np.ndarray) -> np.ndarray:
    low_rank, place = part.low_rank.astype(float), np.full(len(part.low_rank), -1)
    out, place[rows] = low_rank[rows] @ -low_rank.T, np.arange(len(rows))
    for ours, theirs, counted in (
        (part.first, part.second, True),
        (part.second, part.first, part.first != part.second),
    ):
        hits = (place[ours] >= 0) & counted
        out[place[ours[hits]], theirs[hits]] += part.values[hits]
    return out
