"""A Parquet file's rows, in memory that depends on neither its width nor the size of its row groups."""

from collections.abc import Iterable, Iterator
from itertools import islice
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any

import pyarrow as pa

from fst.errors import InputError

# Arrow holds a page and a dictionary, 2 to 3 MB, for each column that is open, or else its whole chunk.
_MOST_OPEN_COLUMNS, _MOST_OPEN_BYTES = 160, 1 << 27
_STRIP_COLUMNS = 32


def row_batches(file: Any, names: list[str], rows: int) -> Iterator[pa.Table]:
    """Of at most `rows` rows each, from an open `ParquetFile`."""
    sizes = [file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)]
    if len(names) <= _MOST_OPEN_COLUMNS or max(sizes, default=0) <= _MOST_OPEN_BYTES:
        yield from (pa.Table.from_batches([batch]) for batch in file.iter_batches(rows, columns=names))
        return
    names = list(dict.fromkeys(names))
    strips = [names[start : start + _STRIP_COLUMNS] for start in range(0, len(names), _STRIP_COLUMNS)]
    groups = [group for group in range(len(sizes)) if file.metadata.row_group(group).num_rows]
    for group in groups[:1]:
        # A caller that wants only the head of the file does not wait for a whole row group.
        yield _side_by_side(next(file.iter_batches(rows, [group], strip)) for strip in strips)
    for group in groups:
        done = int(group == groups[0])
        yield from _transposed(islice(file.iter_batches(rows, [group], own), done, None) for own in strips)


def _transposed(strips: Iterable[Iterable[pa.RecordBatch]]) -> Iterator[pa.Table]:
    """Each strip of columns is read to its end before the next, and waits on disk."""
    with TemporaryFile() as store:
        places = [[_put(batch, store) for batch in strip] for strip in strips]
        for row in zip(*places, strict=True):
            yield _side_by_side(_get(store, *place) for place in row)


def _put(batch: pa.RecordBatch, store: IO[bytes]) -> tuple[int, int]:
    sink, start = pa.BufferOutputStream(), store.tell()
    with pa.ipc.new_stream(sink, batch.schema.remove_metadata()) as writer:
        writer.write_batch(batch)
    try:
        return start, store.write(sink.getvalue())
    except OSError as error:
        raise InputError(
            f"a row group of a wide Parquet file cannot be unpacked into {gettempdir()}: {error.strerror}; "
            "set TMPDIR to a folder with room for it"
        ) from None


def _get(store: Any, start: int, size: int) -> pa.RecordBatch:
    store.seek(start)
    store.readinto(buffer := pa.allocate_buffer(size))
    return pa.ipc.open_stream(buffer).read_next_batch()


def _side_by_side(batches: Iterable[pa.RecordBatch]) -> pa.Table:
    batches = list(batches)
    return pa.table(
        [column for batch in batches for column in batch.columns],
        [name for batch in batches for name in batch.schema.names],
    )
