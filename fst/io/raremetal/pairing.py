"""Finding each score's row in the covariance file, which names no alleles."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from fst.errors import InputError
from fst.io.raremetal.covariances import CovarianceFile
from fst.io.raremetal.scores import ScoreFile

_SAME, _CLOSE = 1e-3, 0.1  # how far a variance's two figures may be apart, as a share
_STRAYS = 0.05  # share of the variants; with more that are not close, the files are not of one run


def pair_rows(
    scores: ScoreFile, file: CovarianceFile, n: int, warn: Callable[[str], None]
) -> tuple[np.ndarray, np.ndarray]:
    """Each variant's row or -1, and the reason if it should have one."""
    varying = np.flatnonzero((scores.numbers.sd > 0) & scores.numbers.u.notna())
    sites = file.sites_of(scores.variants.chrom, scores.positions)[varying]
    variances = scores.numbers.sd.to_numpy()[varying] ** 2 / n
    _check_ends(scores, file, varying, sites, warn)

    starts, stops = file.sites.searchsorted(sites), file.sites.searchsorted(sites, "right")
    by_site = pd.Series(sites).groupby(sites)
    in_order = by_site.transform("size").to_numpy() == stops - starts
    found = np.where(in_order, starts + by_site.cumcount().to_numpy(), -1)
    for k in np.flatnonzero(~in_order & (stops > starts)):  # one file lost a row of this site
        alike = np.flatnonzero(np.abs(file.diagonal[starts[k] : stops[k]] / variances[k] - 1) < _SAME)
        found[k] = starts[k] + alike[0] if len(alike) == 1 else -1
    found[pd.Series(found).duplicated(keep=False)] = -1

    paired = found >= 0
    ratios = file.diagonal[found[paired]] / variances[paired]
    stray = np.zeros(len(found), bool)
    stray[paired] = ~(np.abs(ratios - 1) < _CLOSE)
    if stray.sum() > _STRAYS * len(ratios):
        raise InputError(
            f"{file.path} is not from the same run as {scores.path}: at {stray.sum():,} of {len(ratios):,} "
            f"variants, {n:,} samples times its diagonal is not SQRT_V_STAT squared"
        )
    rows, failures = np.full(len(scores.numbers), -1), np.zeros(len(scores.numbers), "S27")
    rows[varying] = np.where(stray, -1, found)
    failures[varying[~paired]], failures[varying[stray]] = b"no_covariance", b"variances_differ"
    if lost := np.count_nonzero(failures):
        warn(f"{file.path} has no row that fits {lost:,} of the {len(varying):,} scores; they are left out.")
    return rows, failures


def _check_ends(
    scores: ScoreFile,
    file: CovarianceFile,
    varying: np.ndarray,
    sites: np.ndarray,
    warn: Callable[[str], None],
) -> None:
    """Text that was cut at the end of a line shows only against the other file."""
    if len(varying) and not (len(file.sites) and 0 <= sites[-1] <= file.sites[-1]):
        chrom, position = scores.variants.chrom[varying[-1]], scores.positions[varying[-1]]
        raise InputError(
            f"{file.path} is truncated, or of other variants: it ends before {chrom}:{position}, "
            f"which {scores.path} has"
        )
    last = file.sites_of(scores.variants.chrom, scores.positions).max()
    if beyond := np.count_nonzero(file.sites > last):
        if scores.ends_in_line:
            raise InputError(f"{scores.path} is truncated: it ends within a line, and {file.path} goes on")
        warn(f"{scores.path} ends {beyond:,} variants before {file.path} does. Was it cut on purpose?")
