"""A score file and its covariance file as a study."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from threading import get_ident
from typing import Any

import numpy as np
import pandas as pd

from fst.carriers import Cells
from fst.errors import InputError, examples
from fst.io.raremetal.covariances import CovarianceFile
from fst.io.raremetal.files import covariance_beside, listed_files
from fst.io.raremetal.pairing import pair_rows
from fst.io.raremetal.scores import ScoreFile, read_scores, trait_name
from fst.io.study import FIGURES, UNKNOWN_ALLELES, Origin, Part
from fst.meta.raremetal.counts import count_alleles
from fst.meta.raremetal.trait import Model, add_binary_figures, describe_model
from fst.options.meta import MetaOptions

_NONE = np.empty(0, np.int32)
Block = tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray]]
Gaps = list[tuple[np.ndarray, np.ndarray]]


class RaremetalStudy:
    """A `Study` of one trait."""

    origin = Origin()

    def __init__(
        self,
        score_path: Path,
        covariance_path: Path,
        name: str,
        options: MetaOptions,
        warn: Callable[[str], None],
    ) -> None:
        scores = read_scores(score_path)
        model = describe_model(scores)
        self.paths, self.traits = [score_path, covariance_path], [replace(model.trait, name=name)]
        self._file = CovarianceFile(covariance_path)
        self._figures, self._cells, frequencies = _figures(scores, model, options)
        self._variants = scores.variants.assign(id=".", ref_known=False, alt_frequency=frequencies)
        self._rows, failures = pair_rows(scores, self._file, model.trait.n, warn)
        self._figures["failure"] = np.where(
            self._figures["failure"] == b"", failures, self._figures["failure"]
        )
        self._rows[self._figures["failure"] != b""] = -1
        self._figures["u"] *= self._rows >= 0
        # Correlations come from the covariance file and variances from the scores, so the two agree exactly.
        used, self._scales = self._rows >= 0, np.zeros(len(self._rows))
        self._scales[used] = scores.numbers.sd[used] * np.sqrt(
            model.variance_scale / self._file.diagonal[self._rows[used]]
        )
        self._scales *= np.where(self._figures["minor_is_alt"], 1, -1)
        self._waiting: dict[int, tuple[bytes, list[Block]]] = {}  # by thread, from `unstored` for `read`
        _warn_of_header(scores, model, warn)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_waiting": {}}

    def variants(self) -> pd.DataFrame:
        return self._variants

    def minor_copies(self) -> np.ndarray:
        return self._figures["mac"]

    def figures(self, trait: int) -> np.ndarray:
        return self._figures

    def read(self, trait: int, rows: np.ndarray) -> Part:
        key, blocks = self._waiting.pop(get_ident(), (b"", []))
        blocks = blocks if key == rows.tobytes() else self._blocks(rows)
        pieces = [(_NONE, _NONE, np.empty(0))]
        for places, (first, second, values) in blocks:
            stored = ~np.isnan(values)
            pieces.append((places[first[stored]], places[second[stored]], values[stored]))
        first, second, values = map(np.concatenate, zip(*pieces, strict=True))
        return Part(
            self._figures[rows], np.zeros((len(rows), 1)), first, second, values, self._cells.take(rows)
        )

    def unstored(self, rows: np.ndarray) -> Gaps:
        blocks, gaps, before = self._blocks(rows), [], _NONE
        self._waiting[get_ident()] = rows.tobytes(), blocks
        for places, (first, second, values) in blocks:
            first, second = first[np.isnan(values)], second[np.isnan(values)]
            if len(before):
                gaps.append((places, before))
            gaps += [(places[later], places[earlier]) for later, earlier in _gaps(first, second)]
            before = np.append(before, places)
        return gaps

    def _blocks(self, rows: np.ndarray) -> list[Block]:
        """Groups of the varying rows, between which nothing is stored, and the pairs within each."""
        places = np.flatnonzero(self._rows[rows] >= 0).astype(np.int32)
        places = places[np.argsort(self._rows[rows[places]])]
        in_file, blocks = self._rows[rows[places]], []
        sites = self._file.sites[in_file]
        reach = np.maximum.accumulate(np.maximum(self._file.last_sites[in_file], sites))
        for group in np.split(places, np.flatnonzero(sites[1:] > reach[:-1]) + 1) if len(places) else []:
            first, second, values = self._file.pairs(self._rows[rows[group]])
            scales = self._scales[rows[group]]
            blocks.append((group, (first, second, values * scales[first] * scales[second])))
        return blocks


def _gaps(earlier: np.ndarray, later: np.ndarray) -> Gaps:
    """Pairs, as runs of later places that lack the same earlier ones."""
    order, gaps = np.argsort(later, kind="stable"), Gaps()
    places, starts = np.unique(later[order], return_index=True)
    for place, lacking in zip(places, np.split(earlier[order], starts[1:]), strict=False):
        if gaps and np.array_equal(gaps[-1][1], lacking):
            gaps[-1] = np.append(gaps[-1][0], place), lacking
        else:
            gaps.append((np.array([place]), lacking))
    return gaps


def open_score_files(
    paths: list[Path], beside_summaries: bool, options: MetaOptions, warn: Callable[[str], None]
) -> list[RaremetalStudy]:
    names = _trait_names(paths, beside_summaries, options, warn)
    covariances = (
        listed_files(Path(options.cov_files)) if options.cov_files else list(map(covariance_beside, paths))
    )
    if len(covariances) != len(paths):
        raise InputError(f"{options.cov_files} must list {len(paths)} files, and has {len(covariances)}")
    return [RaremetalStudy(*study, options, warn) for study in zip(paths, covariances, names, strict=True)]


def _trait_names(
    paths: list[Path], beside_summaries: bool, options: MetaOptions, warn: Callable[[str], None]
) -> list[str]:
    if given := options.file_traits:
        if len(given) not in (1, len(paths)):
            raise InputError(f"--file-traits needs one name, or one for each of the {len(paths)} score files")
        return given * (len(paths) // len(given))
    names = list(map(trait_name, paths))
    if not (unnamed := [path.name for path, name in zip(paths, names, strict=True) if not name]):
        return names
    alone = len(unnamed) == len(paths) and not beside_summaries
    if len(options.trait) > 1 or not (options.trait or alone):
        raise InputError(f"no trait is named in {examples(unnamed)}; say which it is with --file-traits")
    assumed = options.trait[0] if options.trait else "trait"
    if len(paths) > 1 or beside_summaries:
        warn(f"No trait is named in {examples(unnamed)}. Each is taken as {assumed!r}; see --file-traits.")
    return [name or assumed for name in names]


def _figures(scores: ScoreFile, model: Model, options: MetaOptions) -> tuple[np.ndarray, Cells, np.ndarray]:
    """And the cells and the ALT frequencies."""
    table, variants = scores.numbers, scores.variants
    varying = ((table.sd > 0) & table.u.notna()).to_numpy()
    variances = np.where(varying, table.sd**2, 0)
    if (excess := table.copies > 2.001 * table.n).any() or (excess := table.call_rate > 1).any():
        raise InputError(f"{scores.path}: data row {excess.argmax() + 1} has more calls than samples")
    counts, figures = count_alleles(scores, variances / model.unit_variance), np.zeros(len(table), FIGURES)
    for name in ("mac", "alleles", "called", "minor_is_alt"):
        figures[name] = getattr(counts, name)
    figures["u"] = np.where(varying, table.u, 0) * np.where(counts.minor_is_alt, 1, -1) * model.score_scale
    cells = Cells.none(len(table))
    if model.trait.cases:
        cells = add_binary_figures(figures, variances * model.variance_scale, scores, counts, model)

    alt_copies = np.where(counts.minor_is_alt, counts.mac, counts.alleles - counts.mac)
    unknown = (variants.alt.isin(UNKNOWN_ALLELES) & (alt_copies > 0)) | (
        variants.ref.isin(UNKNOWN_ALLELES) & (alt_copies < counts.alleles)
    )
    failures = {
        b"missing_calls": (table.call_rate < options.min_call_rate) | (counts.called == 0),
        b"hardy_weinberg": table.hwe_p < options.min_hwe_p,
        b"unknown_allele": unknown,
        b"no_statistic": ~varying & (counts.mac > 0),
    }
    figures["failure"] = np.select(list(map(np.asarray, failures.values())), list(failures), b"")
    return figures, cells, alt_copies / np.where((counts.alleles > 0) & ~unknown, counts.alleles, np.nan)


def _warn_of_header(scores: ScoreFile, model: Model, warn: Callable[[str], None]) -> None:
    header, trait = scores.header, model.trait
    if trait.family == "linear" and not header.trait and np.isnan(header.summary).any():
        warn(
            f"{scores.path} does not describe its trait, which is taken as quantitative. "
            "If it is binary, its p-values have no correction for case-control imbalance."
        )
    if trait.family == "logistic" and not scores.has_cases:
        warn(
            f"{scores.path} is of a binary trait with {trait.cases:,} cases. Its scores are turned into "
            "those of log odds ratios, and the cases' copies are estimated from them."
        )
    if header.has_doubtful_covariances:
        warn(f"{scores.path} is from rvtests before December 2015, whose covariances may be wrong.")
