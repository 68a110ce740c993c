"""`make_report`: from a run's results to a page and its figures."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path

from fst.errors import InputError
from fst.io.output import check_writable, write_together
from fst.options.group import Source
from fst.options.report import MOST_HITS, THRESHOLD, require_threshold
from fst.report.figures import report_figures
from fst.report.findings import Findings, read_known
from fst.report.page import page
from fst.report.tables import InMemory, RunTables


class Report:
    """`html` is the page, `path` is where it was written, and `figures` maps names to matplotlib figures."""

    def __init__(self, run: RunTables, findings: Findings, path: Path | None, note: str | None) -> None:
        self._run, self._findings, self._note, self.path = run, findings, note, path
        self.figures, self._names = report_figures(findings)

    @cached_property
    def html(self) -> str:
        run = self._run
        title = Path(run.prefix).name if run.prefix else self.path.stem if self.path else "results"
        return page(
            self._findings,
            self.figures,
            names=self._names,
            title=title,
            note=self._note,
            log=run.log,
            absent=run.absent,
        )


def make_report(
    results: str | PathLike[str] | InMemory,
    *,
    out: str | PathLike[str] | None = None,
    figures: str | PathLike[str] | None = None,
    known: Source | Sequence[str] | None = None,
    note: str | None = None,
    threshold: float = THRESHOLD,
    most_hits: int = MOST_HITS,
) -> Report:
    """The report of a run, given as its prefix or its `Results`, as `fst report` makes it.

    The page is written to `out`: by default PREFIX.html, or nowhere if there is no prefix. `figures` is a
    folder for every figure as PNG and SVG. `known` marks sets: it is a list of names, or a table with the
    column set, and perhaps trait and label. `note` is plain text for the top of the page.
    """
    require_threshold(threshold)
    if most_hits < 0:
        raise InputError(f"the number of hits must not be negative, as {most_hits} is")
    run = RunTables.of(results)
    path = Path(out) if out is not None else Path(f"{run.prefix}.html") if run.prefix else None
    if path:
        if path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"the page's name must end in .html, and {path} does not")
        check_writable([path], [Path(known)] if isinstance(known, str | PathLike) else [])
    findings = Findings.of(run, threshold, most_hits, None if known is None else read_known(known))
    report = Report(run, findings, path, note)
    if path:
        write_together({path: report.html})
    if figures is not None:
        report.figures.save(Path(figures))
    return report
