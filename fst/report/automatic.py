"""The report at the end of a run, if it is cheap beside the run. Until then, matplotlib is not imported."""

import logging
import shlex
import time
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from fst.options.report import HIT, MOST_HITS, ReportOptions
from fst.report.tables import InMemory

_LARGEST_SHARE = 0.2
# Seconds, rounded up from measurements on an AMD EPYC (Zen 5).
_TO_START, _PER_TRAIT, _PER_HIT, _PER_ROW = 0.5, 0.2, 0.12, 5e-6
_logger = logging.getLogger("fst")


@dataclass(frozen=True)
class AutomaticReport:
    """Make it when the run starts."""

    options: ReportOptions
    is_chunk: bool
    started: float = field(default_factory=time.perf_counter)

    def write(self, results: InMemory, path: Path) -> None:
        if self.is_chunk or self.options.report is False:
            return
        prefix = str(path).removesuffix(".html")
        command = shlex.join(["fst", "report", f"./{prefix}" if prefix.startswith("-") else prefix])
        elapsed = time.perf_counter() - self.started
        if not self.options.report and expected_seconds(results.table) > _LARGEST_SHARE * elapsed:
            _logger.info(f"For a page of figures and tables, run: {command}")
            return
        try:
            from fst.report.build import make_report

            make_report(results, out=path)
        except Exception as error:  # the results are on disk, and worth more than the page
            _logger.warning(f"The results are written, but not the report ({error!r}). Try: {command}")
        else:
            _logger.info(f"Wrote the report {path}")


def expected_seconds(table: pd.DataFrame) -> float:
    hits = len(table.loc[table.p < HIT, ["set", "trait"]].drop_duplicates())
    return (
        _TO_START
        + _PER_TRAIT * table.trait.nunique()
        + _PER_HIT * min(hits, MOST_HITS)
        + _PER_ROW * len(table)
    )
