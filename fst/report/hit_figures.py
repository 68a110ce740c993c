"""The figures of one hit: its p-value by score, its variants, and its studies."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from fst.report.canvas import (
    BLUE,
    FAINT,
    INK,
    LOG_P,
    MUTED,
    ORANGE,
    dots,
    guide,
    label_points,
    log_p_axis,
    margin_for,
    panel,
    plain,
)
from fst.report.findings import Findings, Hit

_WIDTH, _HEIGHT = 5.5, 3.1
_MOST_SCORES = 12
_UNWEIGHTED = "unweighted"
_Z = 1.959964


def by_score(hit: Hit, findings: Findings) -> Figure:
    scores = hit.scores.assign(best=np.fmax(hit.scores.mlog10p_skat, hit.scores.mlog10p_burden))
    scores = scores.sort_values("best", ascending=False, kind="stable")
    baseline = scores.score == _UNWEIGHTED
    shown = scores[baseline | ((~baseline).cumsum() <= _MOST_SCORES)]
    count = (
        f"the best {_MOST_SCORES} of {(~baseline).sum():,} scores" if len(shown) < len(scores) else "by score"
    )
    figure, axes, y = _listing(f"{_name(hit)}: {count}", list(map(plain, shown.score)))
    axes.hlines(y, 0, shown.best, FAINT, linewidth=1.5, zorder=0)
    dots(axes, shown.mlog10p_skat, y, BLUE, 5.5, label="SKAT")
    dots(axes, shown.mlog10p_burden, y, ORANGE, 4.6, marker="D", label="Burden")
    for value in scores.best[baseline]:
        axes.axvline(value, **guide(), label=_UNWEIGHTED)
    axes.set_xlabel(LOG_P, loc="left")
    log_p_axis(axes, "x", max(scores.best.fillna(0).max(), 1))
    figure.legend(loc="lower right", ncols=3, borderaxespad=0.3, columnspacing=1)
    return figure


def by_variant(hit: Hit, findings: Findings) -> Figure:
    figure, axes = panel(_WIDTH, _HEIGHT, f"{_name(hit)}: variants")
    variants = hit.variants
    pos = variants.pos.astype(float)
    along = pos.notna().any() and ("chrom" not in variants or variants.chrom.nunique() == 1)
    if along:  # the marker that --collapse-mac makes has no position, and stands at the right
        x = pos.fillna(pos.max() + 0.08 * max(pos.max() - pos.min(), 10)).to_numpy()
    else:
        x = np.argsort(np.argsort(variants.index)) + 1.0
    y, share = variants.mlog10p.to_numpy(), variants.share.to_numpy()
    for chosen, color, marker, label in (
        (variants.beta > 0, ORANGE, "^", "raises"),
        (variants.beta <= 0, BLUE, "v", "lowers"),
    ):
        sizes, many = 12 + 190 * share[chosen], len(variants) > 400
        axes.scatter(
            x[chosen],
            y[chosen],
            sizes,
            color,
            marker=marker,
            linewidths=0,
            alpha=0.85,
            clip_on=False,
            rasterized=many,
        )
        dots(axes, [], [], color, 6, marker=marker, label=label)
    axes.xaxis.set(major_locator=MaxNLocator(4, integer=True), major_formatter=StrMethodFormatter("{x:,.0f}"))
    room = 0.06 * max(np.ptp(x), 10)
    axes.set(xlim=(x.min() - room, x.max() + room), ylabel=f"The variant's own {LOG_P}")
    axes.set_xlabel("Position" if along else "Variant", loc="left")
    log_p_axis(axes, "y", np.nanmax(y, initial=2) * 1.05)
    driving = share >= min(0.05, share[0])
    label_points(axes, x[driving], y[driving], variants.variant[driving].tolist(), 4, gap=9, avoid=(x, y))
    figure.legend(loc="lower right", ncols=2, borderaxespad=0.3, columnspacing=1)
    return figure


def forest(hit: Hit, findings: Findings) -> Figure:
    studies, pooled = hit.studies, hit.best
    names = [*map(plain, studies.study), "All studies"]
    figure, axes, y = _listing(f"{_name(hit)}: burden effect by study", names, right=1.75)
    beta, se = np.append(studies.beta, pooled.beta), np.append(studies.se, pooled.se)
    low, high = beta - _Z * se, beta + _Z * se
    axes.hlines(y[:-1], low[:-1], high[:-1], BLUE, linewidth=1)
    axes.scatter(beta[:-1], y[:-1], 8 + 60 * (se[:-1].min() / se[:-1]) ** 2, BLUE, marker="s", linewidths=0)
    axes.fill([low[-1], beta[-1], high[-1], beta[-1]], y[-1] + np.array([0, 0.25, 0, -0.25]), ORANGE)
    axes.axvline(0, **guide(linestyle="-"))
    axes.axvline(pooled.beta, **guide(color=ORANGE))
    for place, *values in zip(y, beta, low, high, strict=True):
        text = "{:.2f} ({:.2f}, {:.2f})".format(*values).replace("-", "\N{MINUS SIGN}")
        color = INK if place == y[-1] else MUTED
        axes.text(1.04, place, text, transform=axes.get_yaxis_transform(), va="center", size=8, color=color)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.set_xlabel(f"{'Effect' if np.isnan(pooled.mac_cases) else 'Log odds ratio'}, with its 95% interval")
    return figure


def _listing(title: str, names: list[str], right: float = 0.15) -> tuple[Figure, Axes, np.ndarray]:
    """A row for each name, from the top."""
    figure, axes = panel(_WIDTH, max(_HEIGHT, 0.9 + 0.165 * len(names)), title, margin_for(names), right)
    y = np.arange(len(names))
    for place, name in enumerate(names):  # far quicker than ticks
        axes.text(-0.025, place, name, transform=axes.get_yaxis_transform(), ha="right", va="center", size=8)
    axes.set(yticks=[], ylim=(len(names) - 0.4, -0.6))
    return figure, axes, y


def _name(hit: Hit) -> str:
    return f"{plain(hit.row.set, 20)}, {plain(hit.row.trait, 14)}"
