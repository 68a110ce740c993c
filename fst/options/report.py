"""Whether a run writes its report, what a report shows, and the options of `prioritize`."""

import math
from dataclasses import dataclass

from fst.errors import InputError
from fst.options.group import Group, names, value
from fst.options.testing import TestingOptions

THRESHOLD = 2.5e-6
HIT = TestingOptions.hits
MOST_HITS = 100


def require_threshold(threshold: float) -> None:
    if not 0 < threshold < 1:
        raise InputError(f"the threshold must be a p-value between 0 and 1, not {threshold}")


@dataclass(frozen=True)
class ReportOptions(Group):
    report: bool | None = value(
        bool, None, "", "Write PREFIX.html, or do not. Default: if it adds under 20% to the run."
    )


@dataclass(frozen=True)
class GwasOptions(Group):
    trait: str | None = value(
        str, None, "NAME", "In a table of several traits, the end of its columns' names."
    )
    columns: list[str] = names(
        "Columns with unusual names. The roles are p, mlog10p, chrom, pos, variant, ref and alt.",
        "ROLE=NAME,...",
    )


@dataclass(frozen=True)
class LocusOptions(Group):
    threshold: float = value(float, 5e-8, "P", "Variants with p below this are significant.")
    distance: int = value(int, 500_000, "BASES", "Significant variants this close are in one locus.")
    min_score: float | None = value(
        float, None, "X", "A variant is in a class if it scores this. Default: 0.9, for scores from 0 to 1."
    )
    tracks: list[str] = names("The scores to draw. Default: each locus's best five.")
    flank: int = value(int, 100_000, "BASES", "How much is drawn on each side of a locus.")
    most_loci: int = value(int, 50, "N", "How many loci are drawn, the strongest first.")

    @property
    def line(self) -> float:
        return -math.log10(self.threshold)

    def check(self) -> None:
        require_threshold(self.threshold)
        for name in ("distance", "flank", "most_loci"):
            if (number := getattr(self, name)) < 0:
                raise InputError(f"--{name.replace('_', '-')} must not be negative, as {number} is")
