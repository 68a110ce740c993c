"""The figures of all of a trait's tested sets."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fst.io.variants import chromosome_order
from fst.report.canvas import (
    BLUE,
    FAINT,
    GREEN,
    LOG_P,
    ORANGE,
    PURPLE,
    SKY,
    dots,
    guide,
    label_points,
    log_p_axis,
    panel,
    plain,
)
from fst.report.findings import TEST_NAMES, Findings
from fst.report.qq import inflation, null_band

_SQUARE = (3.7, 3.6)
_ROUND_COUNTS = np.array([step * 10**power for power in range(9) for step in (1, 2, 5)])


def manhattan(rows: pd.DataFrame, findings: Findings) -> Figure:
    figure, axes = panel(11.1, 3.2, f"{_trait(rows)}: {TEST_NAMES[findings.headline]} by position")
    x, codes, middles, end = _genome_axis(rows)
    y = rows.mlog10p.to_numpy()
    significant = y > findings.line
    for parity, color in enumerate((BLUE, SKY)):
        chosen = (codes % 2 == parity) & ~significant
        dots(axes, x[chosen], y[chosen], color, 3 if len(rows) > 2000 else 4)
    dots(axes, x[significant], y[significant], ORANGE, 5)
    axes.axhline(findings.line, **guide())
    axes.set_xticks(list(middles.values()), list(middles), size=7.5)
    axes.tick_params("x", length=0, pad=5)
    axes.set(xlim=(-0.005 * end, 1.005 * end), xlabel="Chromosome", ylabel=LOG_P)
    log_p_axis(axes, "y", max(y.max(), findings.line))
    _mark(axes, rows, x, y, significant)
    if rows.known.notna().any():
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1))
    return figure


def _genome_axis(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, dict[str, float], float]:
    """Each row's place and chromosome number, the places of the names that have room, and the end."""
    chrom, middle = rows.chrom.astype("str").fillna("other"), (rows.start + rows.end).astype(float) / 2
    middle = middle.fillna(pd.Series(np.arange(len(rows)), rows.index))
    spans = middle.groupby(chrom).agg(["min", "max"])
    spans = spans.loc[sorted(spans.index, key=chromosome_order)]
    lengths = (spans["max"] - spans["min"]).to_numpy()
    widths = lengths + max(0.008 * lengths.sum(), 1)
    centres, codes = np.cumsum(widths) - widths / 2, spans.index.get_indexer(chrom)
    x = middle.to_numpy() + (centres - spans.mean(axis=1).to_numpy())[codes]
    middles, free = {}, -np.inf
    for name, centre in zip(spans.index, centres, strict=True):
        half = 0.0034 * widths.sum() * (len(plain(name)) + 0.3)
        if centre - half > free:
            middles[plain(name)], free = centre, centre + half
    return x, codes, middles, widths.sum()


def qq(rows: pd.DataFrame, findings: Findings) -> Figure:
    curves = {TEST_NAMES[findings.headline]: (rows.mlog10p, BLUE)}
    for test in findings.contrast or ():
        curves.setdefault(TEST_NAMES[test], (rows[f"mlog10p_{test}"], SKY))
    return _qq(f"{_trait(rows)}: QQ plot", curves)


def qq_by_count(rows: pd.DataFrame, findings: Findings) -> Figure:
    """In up to four groups of about equal size, which end at round numbers."""
    mac = rows.mac.fillna(0).round()
    nearest = np.abs(
        np.log(_ROUND_COUNTS / mac.clip(lower=1).quantile([0.25, 0.5, 0.75]).to_numpy()[:, None])
    )
    edges = np.unique(_ROUND_COUNTS[nearest.argmin(axis=1)])
    names = [
        f"under {edges[0]:,}",
        *(f"{low:,} to {high - 1:,}" for low, high in zip(edges, edges[1:], strict=False)),
        f"{edges[-1]:,} or more",
    ]
    groups = rows.mlog10p.groupby(edges.searchsorted(mac, side="right"))
    curves = {names[k]: (values, (PURPLE, GREEN, SKY, BLUE)[k]) for k, values in groups}
    return _qq(f"{_trait(rows)}: by minor allele count", curves)


def _qq(title: str, curves: dict[str, tuple[pd.Series, str]]) -> Figure:
    figure, axes = panel(*_SQUARE, title)
    for number, (name, (values, color)) in enumerate(curves.items()):
        observed = np.sort(values.dropna())[::-1]
        expected = -np.log10(np.arange(1, len(observed) + 1) / (len(observed) + 1))
        # Most points of a long curve lie on one another.
        shown = np.unique(
            np.round(np.column_stack([expected * 60, observed * 20])), return_index=True, axis=0
        )[1]
        label = f"{name}, \N{GREEK SMALL LETTER LAMDA} = {inflation(observed):.2f}"
        dots(axes, expected[shown], observed[shown], color, label=label, zorder=3 - number / 10)
    expected, upper, lower = null_band(max(len(values) for values, _ in curves.values()))
    axes.fill_between(expected[::3], lower[::3], upper[::3], color=FAINT, linewidth=0, zorder=0)
    axes.plot([0, expected[0]], [0, expected[0]], **guide())
    axes.set(xlim=(0, expected[0] * 1.04), xlabel=f"Expected {LOG_P}", ylabel=f"Observed {LOG_P}")
    log_p_axis(axes, "y", max(upper[0], *(values.max() for values, _ in curves.values())))
    axes.legend(loc="upper left", markerscale=1.5, borderaxespad=0)
    return figure


def weighted_against_unweighted(rows: pd.DataFrame, findings: Findings) -> Figure:
    assert findings.contrast
    figure, axes = panel(*_SQUARE, f"{_trait(rows)}: what the scores add")
    rows = rows.dropna(subset=[f"mlog10p_{test}" for test in findings.contrast])
    (y, x), line = (rows[f"mlog10p_{test}"].to_numpy() for test in findings.contrast), findings.line
    largest = np.max([x, y], initial=line)
    for chosen, color, label in (
        ((y <= line) & (x <= line), SKY, None),
        ((y > line) & (x <= line), ORANGE, "only with scores"),
        ((y > line) & (x > line), BLUE, "both"),
        ((y <= line) & (x > line), PURPLE, "only without"),
    ):
        name = label and f"{label}: {chosen.sum():,}"
        dots(axes, x[chosen], y[chosen], color, 5 if label else 3.2, label=name)
    axes.plot([0, largest], [0, largest], **guide(linestyle="-", color=FAINT, linewidth=1.2))
    axes.axhline(line, **guide())
    axes.axvline(line, **guide())
    with_scores, without = (TEST_NAMES[test] for test in findings.contrast)
    axes.set(xlabel=f"{without}, {LOG_P}", ylabel=f"{with_scores}, {LOG_P}")
    for which in "xy":
        log_p_axis(axes, which, max(largest, 1.9 * line))
    _mark(axes, rows, x, y, (y > line) != (x > line), most=6)
    axes.legend(loc="lower right", borderaxespad=0)
    return figure


def _mark(
    axes: Axes, rows: pd.DataFrame, x: np.ndarray, y: np.ndarray, named: np.ndarray, most: int = 16
) -> None:
    """Rings the known sets, and names the best of `named`."""
    if (known := rows.known.notna().to_numpy()).any():
        dots(axes, x[known], y[known], GREEN, 8, fillstyle="none", markeredgewidth=1, label="known")
    best = np.flatnonzero(named)[np.argsort(-y[named], stable=True)]
    label_points(axes, x[best], y[best], rows.set.iloc[best].tolist(), most, avoid=(x, y))


def _trait(rows: pd.DataFrame) -> str:
    return plain(rows.trait.iloc[0], 18)
