"""A report's figures by name, each drawn when it is asked for."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from fst.io.output import check_writable, write_together
from fst.report import hit_figures, trait_figures
from fst.report.canvas import encoded, styled
from fst.report.findings import Findings


class Figures(Mapping[str, Figure]):
    """The names are safe as file names. Nothing is kept, so thousands of figures take no memory."""

    def __init__(self) -> None:
        self._drawings: dict[str, Callable[[], Figure]] = {}
        self._taken: set[str] = set()

    def add(self, name: str, draw: Callable[[], Figure]) -> str:
        """Returns the name that the figure got."""
        name = stem = re.sub(r"[^A-Za-z0-9.-]+", "_", name).lstrip(".-")[-120:]
        number = 1
        while name.lower() in self._taken:
            number += 1
            name = f"{stem}.{number}"
        self._taken.add(name.lower())
        self._drawings[name] = draw
        return name

    def save(self, folder: Path) -> None:
        """Each as NAME.png and NAME.svg."""
        for name, figure in self.items():
            paths = {kind: Path(folder) / f"{name}.{kind}" for kind in ("png", "svg")}
            check_writable(paths.values(), [])
            write_together({path: encoded(figure, kind) for kind, path in paths.items()})

    def __getitem__(self, name: str) -> Figure:
        with styled():
            return self._drawings[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._drawings

    def __iter__(self) -> Iterator[str]:
        return iter(self._drawings)

    def __len__(self) -> int:
        return len(self._drawings)


def report_figures(findings: Findings) -> tuple[Figures, dict[str | int, dict[str, str]]]:
    """Also the names of the figures of each trait, and of each hit's number, by kind."""
    figures, names = Figures(), dict[str | int, dict[str, str]]()
    for trait, rows in findings.rows.dropna(subset="mlog10p").groupby("trait", sort=False):
        kinds = {"manhattan": trait_figures.manhattan, "qq": trait_figures.qq}
        kinds["qq_by_count"] = trait_figures.qq_by_count
        if findings.contrast:
            kinds["weighting"] = trait_figures.weighted_against_unweighted
        names[trait] = {
            kind: figures.add(f"{trait}.{kind}", partial(draw, rows, findings))
            for kind, draw in kinds.items()
        }
    for hit in findings.hits:
        names[hit.number] = {
            kind: figures.add(f"{hit.row.trait}.{hit.row.set}.{kind}", partial(draw, hit, findings))
            for kind, draw, table in (
                ("scores", hit_figures.by_score, hit.scores),
                ("variants", hit_figures.by_variant, hit.variants),
                ("forest", hit_figures.forest, hit.studies),
            )
            if len(table)
        }
    return figures, names
