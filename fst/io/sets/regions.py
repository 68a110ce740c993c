"""Sets that are regions of the genome."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fst.errors import InputError
from fst.io.lines import Lines, flags
from fst.io.sets.listing import Listing
from fst.io.table import Table
from fst.io.variants import chromosomes

BED_SETTINGS = r"^(track|browser)\s+[^\d\s]"
RANGE = r"([^\s,:]+):(\d{1,12})-(\d{1,12})"


def read_bed(lines: Lines) -> Listing:
    """Lines with the same name form one set."""
    lines = lines.only(~flags(pc.match_substring_regex(lines.text, BED_SETTINGS))).by_tabs()
    if not len(lines):
        raise InputError(f"{lines.path} has no regions")
    named = lines.counts[0] > 3
    lines.require(lines.counts >= 3 + named, "a chromosome, a start and an end" + ", and a name" * int(named))
    lines.require((lines.counts > 3) == named, "no name, as on the first line")
    table = lines.table(start=lines.column(1), end=lines.column(2))
    regions = regions_of(table, lines.column(3) if named else None, lines.column(0), "start", "end")
    if lines.counts.min() >= 6:
        regions["reverse"] = lines.column(5) == "-"
    return Listing(regions=regions)


def read_ranges(lines: Lines) -> Listing:
    """rvtests' sets: a name, then ranges such as 1:100-200,1:250-300, which hold both of their ends."""
    lines = lines.replacing(",", " ")
    rows, ranges = lines.rest(1)
    fitting = np.bincount(rows[ranges.str.fullmatch(RANGE)], minlength=len(lines))
    lines.require(fitting == np.maximum(lines.counts - 1, 1), "a set's name, then ranges such as 1:100-200")
    chrom, first, last = (ranges.str.replace(f"^{RANGE}$", rf"\{part}", regex=True) for part in "123")
    table, names = lines.table(rows, start=first.astype(int) - 1, end=last), lines.column(0).array.take(rows)
    return Listing(regions=regions_of(table, pd.Series(names), chrom, "start", "end"))


def regions_of(table: Table, names: pd.Series | None, chrom: pd.Series, start: str, end: str) -> pd.DataFrame:
    """From a table's columns `start` and `end`. A region without a name is named for its bases."""
    regions = pd.DataFrame({"chrom": chromosomes(chrom)})
    regions["start"], regions["end"] = bed_interval(table, start, end)
    unnamed = span_names(regions.chrom, regions.start.to_numpy(), regions.end.to_numpy())
    return regions.assign(set=unnamed if names is None else names.mask(names.isin([".", ""]), unnamed))


def bed_interval(table: Table, start_column: str, end_column: str) -> tuple[np.ndarray, np.ndarray]:
    start, end = table.integers(start_column), table.integers(end_column)
    if (empty := end <= start).any():
        raise InputError(
            f"{table.label}: {table.place(int(np.argmax(empty)))} does not end after its start; "
            "intervals are as in BED, where base 100 has start 99 and end 100"
        )
    return start, end


def span_names(chrom: pd.Series, start: np.ndarray, end: np.ndarray) -> pd.Series:
    return chrom + ":" + pd.Series(start + 1).astype("str") + "-" + pd.Series(end).astype("str")
