"""Whether a run writes its report, and what a report shows by default."""

from dataclasses import dataclass

from fst.options.group import Group, value
from fst.options.testing import TestingOptions

THRESHOLD = 2.5e-6
HIT = TestingOptions.hits
MOST_HITS = 100


@dataclass(frozen=True)
class ReportOptions(Group):
    report: bool | None = value(
        bool, None, "", "Write PREFIX.html, or do not. Default: if it adds under 20% to the run."
    )
