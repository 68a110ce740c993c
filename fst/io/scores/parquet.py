"""The rows of a Parquet file that lie near given positions."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fst.io.delimited import unreadable
from fst.io.scores.keys import LONGEST_PADDING, Keys
from fst.io.table import Table
from fst.io.variants import Places, chromosomes

_CELLS_AT_ONCE = 1 << 21


def parquet_batches(
    path: Path, columns: list[str], keys: Keys, places: Places, threads: int
) -> Iterator[pa.Table]:
    """Row groups whose statistics rule the places out are not read."""
    from pyarrow import parquet

    def read(group: int) -> list[pa.Table]:
        row_group = metadata.row_group(group)
        chunks = map(row_group.column, range(row_group.num_columns))
        statistics = {chunk.path_in_schema: chunk.statistics for chunk in chunks}
        if (own := _places_within(statistics, keys, places)) is None:
            return []
        coded = [name for name in (keys.chrom, keys.ref, keys.alt) if name]
        pieces, step = list[pa.Table](), _CELLS_AT_ONCE // len(columns)
        with parquet.ParquetFile(
            path, metadata=metadata, read_dictionary=coded, buffer_size=1 << 16, pre_buffer=False
        ) as file:
            for batch in file.iter_batches(step, [group], columns, use_threads=False):
                rows = pa.Table.from_batches([batch])
                table = Table(f"{path}, row group {group + 1}", rows, rows_before=len(pieces) * step)
                pieces.append(table.columns.filter(own.hold_any(*keys.bases(table))))
        return pieces

    try:
        metadata = parquet.read_metadata(path)
        with ThreadPoolExecutor(threads) as pool:
            held: list[pa.Table] = []
            cells = 0
            for pieces in pool.map(read, range(metadata.num_row_groups)):
                held, cells = held + pieces, cells + len(columns) * sum(map(len, pieces))
                if cells > _CELLS_AT_ONCE:
                    yield pa.concat_tables(held)
                    held, cells = [], 0
            if cells:
                yield pa.concat_tables(held)
    except (OSError, pa.ArrowException) as error:
        raise unreadable(path, error) from None


def _places_within(statistics: dict[str, Any], keys: Keys, places: Places) -> Places | None:
    """Those that a row group may hold, if any."""
    chrom, start, end = (
        (known.min, known.max) if (known := statistics.get(name)) and known.has_min_max else None
        for name in (keys.chrom, keys.start, keys.end or keys.start)
    )
    positions = places.positions
    if chrom and chrom[0] == chrom[1] and isinstance(chrom[0], str | int):
        name = chromosomes(pd.Series([str(chrom[0]).strip()])).iloc[0]
        positions = places.by_chrom.get(name, positions[:0])
    if start and end and all(isinstance(bound, int | float) for bound in (*start, *end)):
        positions = positions[slice(*np.searchsorted(positions, [start[0], end[1] + LONGEST_PADDING + 1]))]
    return Places({"": positions}) if len(positions) else None
