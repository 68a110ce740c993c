"""A manifest of bigWig and BED tracks, and a BED track's values at positions."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.bigwig import is_bigwig
from fst.io.delimited import plain_name
from fst.io.scores.keys import CHROM, KEY_COLUMNS
from fst.io.table import Table
from fst.io.variants import chromosomes, match_spans
from fst.options.group import Source

_VALUE_COLUMNS = {".bedgraph": 4, ".bg": 4, ".bdg": 4, ".narrowpeak": 7, ".broadpeak": 7}


@dataclass(frozen=True)
class Track:
    name: str
    path: Path
    gap: float
    column: int  # of a BED file's values, from 1; 0 leaves it to the file's kind


def read_manifest(source: Source, gap: float) -> list[Track]:
    """A column is named mark-tissue, or after the one of them that its row has."""
    table = Table.read(
        source,
        lambda names: "path" in names and not names.isdisjoint({"tissue", "mark"}),
        {"tissue", "mark", "path", "gap"},
        "the columns tissue, mark and path",
    )
    parts = [table.labels(name).fillna("") for name in map(table.find, ("mark", "tissue")) if name]
    names = ["-".join(filter(None, row)) for row in zip(*parts, strict=True)]
    if unfit := [
        n for n, count in Counter(map(plain_name, names)).items() if count > 1 or n in ("", *KEY_COLUMNS)
    ]:
        raise InputError(
            f"{table.label}: each track needs a mark and tissue of its own, unlike {examples(unfit)}"
        )

    folder = Path() if isinstance(source, pd.DataFrame) else Path(source).parent
    paths = [folder / path for path in table.text("path")]
    if absent := [path for path in paths if not path.is_file()]:
        raise InputError(f"{table.label} lists files that do not exist: {', '.join(map(str, absent[:3]))}")
    gaps, columns = np.full(len(paths), gap), np.zeros(len(paths))
    if name := table.find("gap"):
        # An empty cell takes the default, and NA asks for a missing value.
        stated = table.columns[name].to_pandas().astype("str").fillna("").str.strip() != ""
        gaps = np.where(stated, table.numbers(name), gap)
    if name := table.find("column"):
        columns = np.nan_to_num(table.numbers(name))
    for path, column in zip(paths, columns, strict=True):
        if column and (column < 4 or column % 1 or is_bigwig(path)):
            raise InputError(f"{table.label}: `column` is for BED files, and must be 4 or more; see {path}")
    return list(map(Track, names, paths, gaps.tolist(), map(int, columns)))


def look_up_bed(track: Track, variants: pd.DataFrame) -> np.ndarray:
    """The largest value among the intervals over each variant, or NaN. Intervals without values give 1."""
    values = np.full(len(variants), np.nan, np.float32)
    suffixes = [suffix.lower() for suffix in track.path.suffixes]
    column = track.column or next((_VALUE_COLUMNS[s] for s in suffixes if s in _VALUE_COLUMNS), None)
    for table in Table.batches(
        track.path,
        lambda names: not names.isdisjoint(CHROM) and not names.isdisjoint({"start", "chromstart"}),
        CHROM,
        "the columns chrom, start and end, or none as in a BED file",
        lambda count: (
            ["chrom", "start", "end", *(f"column {k + 1}" for k in range(3, count))] if count > 2 else None
        ),
    ):
        if column is None:
            column = 4 if len(table.names) == 4 and table.is_numeric(table.names[3]) else 0
            column *= bool(column and not np.isnan(table.numbers(table.names[3])).all())  # not a name of "."
        if column > len(table.names):
            raise InputError(f"{track.path} has no column {column} to take values from")
        start, end = table.integers("start", "chromstart"), table.integers("end", "chromend")
        if (empty := end <= start).any():
            raise InputError(f"{track.path}: {table.place(int(empty.argmax()))} does not end after its start")
        rows, found = match_spans(chromosomes(table.text(*CHROM)), start, end, variants)
        np.fmax.at(
            values, found, table.numbers(table.names[column - 1])[rows].astype(np.float32) if column else 1
        )
    return values
