"""QQ plots and power curves, as PNG bytes."""

import io
import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fst.report.qq import null_band

_COLUMNS = 3


def qq_figure(body: pd.DataFrame, tail: pd.DataFrame, level: float) -> bytes:
    """A panel per trait. `tail` has every p up to `level`, and `body` all those of a few replicates."""
    traits = body.trait.unique()
    figure, panels = _panels(len(traits))
    for trait, axes in zip(traits, panels, strict=True):
        for number, test in enumerate(body.test.unique()):
            for part, in_tail in ((body, False), (tail, True)):
                points = part[(part.trait == trait) & (part.test == test)].sort_values("log_p")
                expected = (np.arange(len(points)) + 1) / (points.trials.to_numpy() + 1)
                shown = in_tail | (expected > level) & (points.log_p.to_numpy() > math.log(level))
                x, y = -np.log10(expected[shown]), -points.log_p[shown] / math.log(10)
                axes.plot(x, y, ".", markersize=3, color=f"C{number}", label=test if in_tail else None)
        for part, lowest, highest in ((body, level, 1.0), (tail, 0.0, level)):
            if len(part) and (trials := part.trials.iloc[0]) * highest > max(trials * lowest, 1):
                axes.fill_between(*null_band(trials, lowest, highest), color="0.9", zorder=0)
        axes.axline((0, 0), slope=1, color="0.4", linewidth=0.8)
        axes.set(title=trait, xlabel="Expected $-\\log_{10} p$", ylabel="Observed $-\\log_{10} p$")
    return _png(figure, panels[0])


def power_figure(table: pd.DataFrame, settings: list[str], alpha: float) -> bytes:
    """Power against the setting with the most values, in a panel for each combination of the others."""
    varying = sorted(
        (name for name in settings if table[name].nunique() > 1), key=lambda name: -table[name].nunique()
    )
    across, others = (varying or settings)[0], varying[1:]
    groups = list(table.groupby(others)) if others else [((), table)]
    figure, panels = _panels(len(groups))
    for (values, group), axes in zip(groups, panels, strict=True):
        for test, curve in group.groupby("test", sort=False):
            errors = [curve.power - curve.low, curve.high - curve.power]
            axes.errorbar(
                curve[across],
                curve.power,
                errors,
                marker="o",
                markersize=3,
                linewidth=1.2,
                capsize=2,
                label=test,
            )
        axes.axhline(0.8, color="0.6", linewidth=0.8, linestyle=":")
        title = ", ".join(
            f"{name.replace('_', ' ')} {value:g}" for name, value in zip(others, values, strict=True)
        )
        axes.set(
            title=title, xlabel=across.replace("_", " "), ylabel=f"Power at {alpha:g}", ylim=(-0.02, 1.02)
        )
    return _png(figure, panels[0])


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    rows, columns = math.ceil(count / _COLUMNS), min(count, _COLUMNS)
    figure = Figure((3.8 * columns + 1.4, 3.5 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def _png(figure: Figure, labelled: Axes) -> bytes:
    figure.legend(
        *labelled.get_legend_handles_labels(), loc="outside right center", frameon=False, markerscale=2
    )
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=90)
    return buffer.getvalue()
