"""Writing a table block by block, as text, Parquet or HDF5. The file appears only once it is whole."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fst.errors import InputError
from fst.io.output import check_writable, drafts
from fst.prefixes import SCORING, refuse_other_commands
from scoring.tables import HDF5_KIND, HDF5_SUFFIXES, HDF5_VERSION, Block

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
# What a spreadsheet would run. Negative numbers and the allele "-" stay as they are.
_FORMULA = r"^([=@\t\r]|[+-].*[^0-9.eE+-])"


def check_output(out: str | PathLike[str], *inputs: object, command: str = SCORING) -> Path:
    """Call this before the work. Inputs that are not paths are ignored."""
    check_writable([Path(out)], [Path(source) for source in inputs if isinstance(source, str | PathLike)])
    refuse_other_commands([Path(out)], command)
    return Path(out)


def write_blocks(path: Path, names: Sequence[str], blocks: Iterable[Block]) -> None:
    """Each block's text columns come first, and then its values under `names`."""
    suffix = path.suffix.lower()
    if suffix in (".xz", ".zip", ".bgz"):
        raise InputError(f"cannot write {path}; the extensions for compressed text are {', '.join(_CODECS)}")
    if suffix in HDF5_SUFFIXES:
        return _write_hdf5(path, names, blocks)
    tables = (
        pa.table(
            [*block.text.values(), *(pa.array(v, from_pandas=True) for v in block.values)],
            [*block.text, *names],
        )
        for block in blocks
    )
    with drafts(path) as (draft,):
        if suffix in (".parquet", ".pq"):
            return _write_parquet(draft, tables)
        separator = "," if ".csv" in map(str.lower, path.suffixes[-2:]) else "\t"
        with pa.output_stream(draft, _CODECS.get(suffix)) as stream:
            for number, table in enumerate(tables):
                if not number:
                    stream.write(
                        _as_text(
                            pa.table([[name] for name in table.column_names], table.column_names), separator
                        )
                    )
                stream.write(_as_text(table, separator))
    return None


def _as_text(table: pa.Table, separator: str) -> pa.Buffer:
    columns, quoting = [], "none"
    for column in table.itercolumns():
        if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
            column = pc.replace_substring_regex(column.cast(pa.string()), _FORMULA, r"'\1")
            if pc.any(pc.match_substring_regex(column, f'["\r\n{separator}]')).as_py():
                quoting = "needed"
        columns.append(column)
    buffer = pa.BufferOutputStream()
    options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
    csv.write_csv(pa.table(columns, table.column_names), buffer, options)
    return buffer.getvalue()


def _write_parquet(path: Path, tables: Iterable[pa.Table]) -> None:
    from pyarrow import parquet

    first = next(tables := iter(tables))
    with parquet.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _write_hdf5(path: Path, names: Sequence[str], blocks: Iterable[Block]) -> None:
    import h5py

    from fst.io.hdf5 import create_hdf5

    with create_hdf5(path, HDF5_KIND, HDF5_VERSION) as file:
        file["columns"] = np.array(names, h5py.string_dtype())
        for block in blocks:
            parts = {name: column.to_numpy(zero_copy_only=False) for name, column in block.text.items()}
            for name, part in {**parts, "values": block.values.T}.items():
                if name not in file:
                    kind, width = h5py.string_dtype() if part.dtype == object else part.dtype, part.shape[1:]
                    chunks = (max(1, min(len(part), (1 << 17) // part[:1].size)), *width)
                    file.create_dataset(name, (0, *width), kind, maxshape=(None, *width), chunks=chunks)
                file[name].resize(len(file[name]) + len(part), axis=0)
                file[name][-len(part) :] = part
