"""A locus: its p-values, and below them a track for each score."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fst.report.canvas import BLUE, LOG_P, ORANGE, dots, guide, label_points, log_p_axis, plain

_WIDTH, _LEFT, _RIGHT = 11.1, 0.7, 0.2
_TOP, _ASSOCIATION, _TRACK, _GAP, _BOTTOM = 0.45, 2.1, 0.62, 0.3, 0.5
_GREY = "#c9d0d7"


def locus_figure(
    locus: Any, variants: pd.DataFrame, scores: pd.DataFrame, limits: pd.Series, line: float
) -> Figure:
    """From the locus's start to its end, with a track for each of `limits`. `scores` are the `variants`'."""
    near = (variants.chrom == locus.chrom) & variants.pos.between(locus.start + 1, locus.end)
    variants, tracks = variants[near], scores.loc[near, limits.index]
    heights = [_ASSOCIATION, *[_TRACK] * tracks.shape[1]]
    height = _TOP + sum(heights) + _GAP * tracks.shape[1] + _BOTTOM
    figure, x, y = Figure((_WIDTH, height)), variants.pos.to_numpy() / 1e6, variants.mlog10p.to_numpy()
    window = (locus.start / 1e6, (locus.end + 1) / 1e6)
    panels, top = [], height - _TOP
    for own in heights:
        box = (_LEFT / _WIDTH, (top - own) / height, 1 - (_LEFT + _RIGHT) / _WIDTH, own / height)
        panels.append(figure.add_axes(box, xlim=window))
        top -= own + _GAP
    significant, classed = y > line, variants.classes.notna().to_numpy()

    axes = panels[0]
    dots(axes, x[~significant], y[~significant], _GREY, 3)
    dots(axes, x[significant & ~classed], y[significant & ~classed], BLUE, 4, label="significant")
    dots(axes, x[classed], y[classed], ORANGE, 5.5, label="significant, and in a class")
    axes.axhline(line, **guide())
    axes.set_ylabel(LOG_P)
    axes.set_title(f"Locus {locus.locus}: {plain(locus.lead, 40)}", y=1.06)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1.02), ncols=2)
    log_p_axis(axes, "y", y.max())
    named = np.flatnonzero(classed | (variants.id == locus.lead).to_numpy())
    label_points(
        axes, x[named], y[named], variants.id.iloc[named].tolist(), 8, avoid=(x[significant], y[significant])
    )

    for axes, (name, column) in zip(panels[1:], tracks.items(), strict=True):
        values, limit = column.to_numpy(), limits[name]
        member = significant & (values >= limit)
        for chosen, color, width in (
            (~significant, _GREY, 0.6),
            (significant, BLUE, 0.8),
            (member, ORANGE, 1),
        ):
            # One line with breaks is drawn far quicker than thousands.
            ends = np.outer(values[chosen], [0, 1, np.nan]).ravel()
            axes.plot(
                np.repeat(x[chosen], 3), ends, color=color, linewidth=width, rasterized=len(ends) > 3000
            )
        dots(axes, x[member], values[member], ORANGE, 4)
        low, high = np.nanmin(values, initial=0), np.nanmax(values, initial=1)
        axes.axhline(limit, **guide(zorder=3))
        axes.set_ylim(low, high + 0.05 * (high - low))
        axes.set_yticks([low, high], [f"{low:.3g}", f"{high:.3g}"])
        axes.set_title(plain(name, 60), size=8.5, y=0.98, pad=4)
    for axes in panels[:-1]:
        axes.set_xticks([])
    panels[-1].ticklabel_format(axis="x", useOffset=False, style="plain")
    panels[-1].set_xlabel(f"Chromosome {plain(locus.chrom)}, Mb")
    return figure
