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


def guide(**changes: Any) -> dict[str, Any]:
    """The style of a line that only guides the eye."""
    return {"color": MUTED, "linewidth": 0.7, "linestyle": (0, (4, 3)), "zorder": 1} | changes


def margin_for(names: Iterable[str]) -> float:
    return 0.25 + 0.075 * max(map(len, names))


def dots(axes: Axes, x: Any, y: Any, color: str, size: float = 3.6, **style: Any) -> None:
    style = {"marker": "o", "linestyle": "", "clip_on": False, **style}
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


def label_points(
    axes: Axes, x: Any, y: Any, names: Sequence[object], most: int, gap: float = 5.5, avoid: Any = None
) -> None:
    """In order, each where it covers no label and no point, named or to `avoid`. Some may find no room."""

    def in_points(x: Any, y: Any) -> np.ndarray:
        return axes.transData.transform(np.column_stack([x, y]).astype(float)) * 72 / axes.figure.dpi

    places, points = in_points(x, y), in_points(*avoid or (x, y))
    left, bottom, right, top = np.array(axes.bbox.extents) * 72 / axes.figure.dpi
    taken = np.hstack([points - 2, points + 2])
    for (px, py), point, name in zip(places[: 5 * most], zip(x, y, strict=True), names, strict=False):
        width = 4.9 * len(text := plain(name))
        above, beside = [(-width / 2, gap), (3, gap), (-width - 3, gap)], [(gap, -3), (-width - gap, -3)]
        for dx, dy in (above[0], *beside, *above[1:], (-width / 2, -8 - gap)):
            box = np.array([px + dx, py + dy, px + dx + width, py + dy + 8])
            inside = (box[:2] > (left, bottom)).all() and (box[2:] < (right + 8, top + 4)).all()
            if inside and not ((box[:2] < taken[:, 2:]) & (taken[:, :2] < box[2:])).all(axis=1).any():
                offset = (dx + width / 2, dy + 0.5)
                axes.annotate(text, point, offset, textcoords="offset points", ha="center", size=7.3)
                taken = np.vstack([taken, box])
                break
        if len(taken) - len(points) == most:
            return


def encoded(figure: Figure, kind: str) -> bytes:
    """As png or svg."""
    buffer = io.BytesIO()
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has fonts for more scripts
        metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"]) if kind == "svg" else None
        figure.savefig(buffer, format=kind, dpi=_DOTS_PER_INCH, metadata=metadata)
    return buffer.getvalue()
