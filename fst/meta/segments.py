"""Cutting a study's variants into segments, so that each needed covariance is stored once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fst.io.variants import site_numbers

NEIGHBOURS = 500_000  # bases; a pathway's variants that are further apart are taken as independent


@dataclass(frozen=True)
class Segment:
    """Holds the covariances of its own rows with each other, and with the earlier rows `partners`."""

    start: int
    stop: int
    partners: np.ndarray


def cut_segments(
    sets: Sequence[np.ndarray], conditioning: np.ndarray, variants: pd.DataFrame, neighbours: bool
) -> tuple[np.ndarray, list[Segment]]:
    """Which of `variants` each row of the summary is, and the segments. Each set adds its new variants."""
    chrom, pos = pd.factorize(variants.chrom)[0], variants.pos.to_numpy()
    by_chrom = [conditioning[chrom[conditioning] == code] for code in np.unique(chrom[conditioning])]
    row_of, bounds, owned = np.full(len(variants), -1), [0], []
    for members in (*by_chrom, *sets):
        if len(new := members[row_of[members] < 0]):
            row_of[new] = bounds[-1] + np.arange(len(new))
            bounds.append(bounds[-1] + len(new))
            owned.append(new)
    order = np.concatenate(owned)
    sites = site_numbers(chrom[order], pos[order])

    partners: list[list[np.ndarray]] = [[] for _ in owned]
    for members in sets:
        named = (
            conditioning[np.isin(chrom[conditioning], chrom[members])] if len(conditioning) else conditioning
        )
        rows = np.sort(row_of[np.concatenate([named, members])])
        segments, firsts = np.unique(np.searchsorted(bounds, rows, "right") - 1, return_index=True)
        for segment, first in zip(segments[1:], firsts[1:], strict=True):
            partners[segment].append(rows[:first])
    by_site = np.argsort(sites)
    sorted_sites, out = sites[by_site], []
    for start, stop, rows_of_sets in zip(bounds, bounds[1:], partners, strict=False):
        found = [np.empty(0, int), *rows_of_sets]
        if neighbours:
            own = np.sort(sites[start:stop])
            for run in np.split(own, np.flatnonzero(np.diff(own) > NEIGHBOURS) + 1):
                ends = sorted_sites.searchsorted([run[0] - NEIGHBOURS, run[-1] + NEIGHBOURS + 1])
                found.append(by_site[slice(*ends)])
        rows = np.unique(np.concatenate(found))
        out.append(Segment(start, stop, rows[rows < start]))
    return order, out
