"""What all figures share: the look, users' names as plain text, and saving.

Margins are fixed, since a layout engine would double the time that a figure takes.
"""

import io
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, MUTED, FAINT = "#1f2933", "#66727f", "#e4e8ec"
BLUE, SKY, ORANGE, GREEN, PURPLE = "#2b5d8c", "#8db4d6", "#d9541e", "#0b8a6b", "#8a5fb0"
GUIDE: dict[str, Any] = {"color": MUTED, "linewidth": 0.7, "linestyle": (0, (4, 3)), "zorder": 1}
LOG_P = "\N{MINUS SIGN}log\N{SUBSCRIPT ONE}\N{SUBSCRIPT ZERO} p"
_KNEE = 10
_MOST_AS_VECTORS = 400
_DOTS_PER_INCH = 170
_STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.color": INK,
    "text.usetex": False,
    "text.parse_math": True,  # `plain` relies on it
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.03,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "legend.handletextpad": 0.2,
    "lines.markeredgewidth": 0,
    "svg.fonttype": "none",
    "svg.hashsalt": "fst",
}


def styled() -> Any:
    """A context, or a decorator, in which figures are made and saved."""
    return matplotlib.rc_context(_STYLE)


def plain(name: object, longest: int = 24) -> str:
    """A user's name, shortened, that neither matplotlib nor XML takes for anything but text."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    if len(text) > longest:
        text = f"{text[: longest - 9]}\N{HORIZONTAL ELLIPSIS}{text[-8:]}"
    return text.replace("$", r"\$")


def panel(
    width: float, height: float, title: str, left: float = 0.6, right: float = 0.15
) -> tuple[Figure, Axes]:
    """Sizes are in inches."""
    figure = Figure((width, height))
    axes = figure.add_axes((left / width, 0.5 / height, 1 - (left + right) / width, 1 - 0.9 / height))
    axes.set_title(title, x=(0.12 - left) / (width - left - right), y=1 + 0.06 / (height - 0.9))
    return figure, axes


def margin_for(names: Iterable[str]) -> float:
    return 0.25 + 0.075 * max(map(len, names))


def dots(axes: Axes, x: Any, y: Any, color: str, size: float = 3.6, **style: Any) -> None:
    style = {"marker": "o", "linestyle": "", "clip_on": False} | style
    axes.plot(x, y, color=color, markersize=size, rasterized=len(x) > _MOST_AS_VECTORS, **style)


def log_p_axis(axes: Axes, which: str, largest: float) -> None:
    """From zero. If one set would flatten all others, the axis is logarithmic above 10."""
    if largest <= 2 * _KNEE:
        axes.set(**{f"{which}lim": (0, largest * 1.1)})
        axes.locator_params(which, nbins=6, steps=[1, 2, 5, 10])  # type: ignore[arg-type]
        return
    getattr(axes, f"set_{which}scale")("function", functions=(_squeezed, _stretched))
    steps = (2, 5, 10) if largest < 300 else (3, 10) if largest < 3000 else (10,)
    ticks = [0, 5, 10, *(step * 10**power for power in range(1, 7) for step in steps)]
    end = float(_stretched(_squeezed(largest) * 1.08))
    getattr(axes, f"set_{which}ticks")([tick for tick in ticks if tick < end])
    axes.set(**{f"{which}lim": (0, end)})


def _squeezed(values: Any) -> np.ndarray:
    return np.minimum(values, _KNEE) + _KNEE / 2 * np.log(np.maximum(values, _KNEE) / _KNEE)


def _stretched(values: Any) -> np.ndarray:
    return np.minimum(values, _KNEE) * np.exp(np.clip(np.divide(values, _KNEE) - 1, 0, 300) * 2)


def label_points(axes: Axes, x: Any, y: Any, names: Sequence[object], most: int = 12, gap: float = 0) -> None:
    """In order, each where it covers no earlier label or point; those without room get none."""
    to_points = 72 / axes.figure.dpi
    places = axes.transData.transform(np.column_stack([x, y]).astype(float)[: 5 * most]) * to_points
    left, bottom, right, top = axes.bbox.extents * to_points
    taken, labelled = [(px - 2, py - 2, px + 2, py + 2) for px, py in places], 0
    for (px, py), point, name in zip(places, zip(x, y, strict=True), names, strict=False):
        text = plain(name)
        width = 4.9 * len(text)
        near = 5.5 + gap
        for dx, dy in (
            (-width / 2, near),
            (near, -3),
            (-width - near, -3),
            (3, near),
            (-width - 3, near),
            (3, -6 - near),
        ):
            a, b, c, d = box = (px + dx, py + dy, px + dx + width, py + dy + 8)
            inside = left < a and c < right + 8 and bottom < b and d < top + 4
            if inside and not any(a < t[2] and t[0] < c and b < t[3] and t[1] < d for t in taken):
                offset = (dx + width / 2, dy + 0.5)
                axes.annotate(text, point, offset, textcoords="offset points", ha="center", size=7.3)
                taken.append(box)
                labelled += 1
                break
        if labelled == most:
            return


def encoded(figure: Figure, kind: str) -> bytes:
    """As png or svg."""
    buffer = io.BytesIO()
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has fonts for more scripts
        metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"]) if kind == "svg" else None
        figure.savefig(buffer, format=kind, dpi=_DOTS_PER_INCH, metadata=metadata)
    return buffer.getvalue()
