"""The rows of a score file."""

import csv
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.errors import InputError, examples
from fst.io.delimited import MISSING, plain_name, unreadable
from fst.io.raremetal.files import require_additive, unpacked
from fst.io.raremetal.header import Header
from fst.io.table import Table
from fst.io.variants import variant_table

_SITE = ("chrom", "pos", "ref", "alt")
_NUMBERS = {
    "n_informative": "n",
    "informative_alt_ac": "copies",
    "call_rate": "call_rate",
    "hwe_pvalue": "hwe_p",
    "n_ref": "n_ref",
    "n_het": "n_het",
    "n_alt": "n_alt",
    "u_stat": "u",
    "sqrt_v_stat": "sd",
}
_FREQUENCIES = ("all_af", "af")
_MOST_HEADER_LINES = 10_000
_ROWS_AT_ONCE = 100_000


@dataclass(frozen=True)
class ScoreFile:
    path: Path
    header: Header
    variants: pd.DataFrame  # a variant table
    positions: np.ndarray  # as written, before alleles were trimmed
    numbers: pd.DataFrame  # see _NUMBERS; `frequency`; and from all:case:control, columns with case_ before
    ends_in_line: bool  # without a final line break

    @property
    def has_cases(self) -> bool:
        return "case_copies" in self.numbers


def trait_name(path: Path) -> str:
    """Empty if the file does not give it."""
    with unpacked(path) as stream:
        return _read_header(stream, path)[0].trait


def read_scores(path: Path) -> ScoreFile:
    require_additive(path)
    with unpacked(path) as stream:
        header, names, separator = _read_header(stream, path)
        wanted = [*_SITE, *_NUMBERS, *[name for name in _FREQUENCIES if name in names][:1]]
        if absent := [name.upper() for name in wanted if name not in names]:
            raise InputError(f"{path} lacks the columns {examples(absent, 9)} of a score file")
        places, batches, rows = {names.index(name): name for name in wanted}, [], 0
        watched = _LastByte(stream)
        try:
            # Not `Table.read`: RAREMETALWORKER leaves its optional columns out of some rows.
            for cells in pd.read_csv(
                watched,
                sep=separator,
                names=range(len(names)),
                usecols=list(places),
                index_col=False,
                dtype=str,
                na_filter=False,
                quoting=csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL,
                encoding_errors="replace",
                chunksize=_ROWS_AT_ONCE,
            ):
                cells = cells.rename(columns=places)
                cells = cells[~cells.chrom.str.fullmatch(r"\s*(#.*|CHROM)?\s*")]  # files may be joined
                if len(cells):
                    batches.append(_parse(Table(str(path), pa.Table.from_pandas(cells), separator, rows)))
                    rows += len(cells)
        except InputError:
            raise
        except ValueError as error:
            raise unreadable(path, error) from None
    if not rows:
        raise InputError(f"{path} has no rows")
    variants, numbers = (pd.concat(parts, ignore_index=True) for parts in zip(*batches, strict=True))
    positions = numbers.pop("pos").to_numpy()
    return ScoreFile(path, header, variants, positions, numbers, watched.last not in b"\r\n")


class _LastByte:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.last = stream, b""

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self.last = data[-1:] or self.last
        return data


def _read_header(stream: IO[bytes], path: Path) -> tuple[Header, list[str], str]:
    """The ## lines, the columns' plain names and the separator."""
    lines = []
    for _, raw in zip(range(_MOST_HEADER_LINES), stream, strict=False):
        line = raw.decode("utf-8-sig", "replace").replace('"', "").strip()
        if line.startswith("##"):
            lines.append(line)
        elif "U_STAT" in line.upper():
            separator = next((mark for mark in "\t,;|" if mark in line), None)
            return Header.of(lines), list(map(plain_name, line.split(separator))), separator or r"\s+"
    raise InputError(f"{path} is not a score file: no header names the column U_STAT")


def _parse(table: Table) -> tuple[pd.DataFrame, pd.DataFrame]:
    if (row := pc.index(table.columns["sqrt_v_stat"], "").as_py()) >= 0:
        raise InputError(f"{table.label} is truncated or damaged: {table.place(row)} has no SQRT_V_STAT")
    numbers = {"pos": _numbers(table, "pos", table.columns["pos"], whole=True).astype(np.int64)}
    for column, name in (_NUMBERS | dict.fromkeys(_FREQUENCIES, "frequency")).items():
        if column in table.names:
            cells = table.columns[column]
            if pc.any(pc.match_substring(cells, ":")).as_py():
                parts = pc.split_pattern(pc.replace_substring_regex(cells, "^([^:]*)$", r"\1:NA"), ":")
                numbers[f"case_{name}"] = _numbers(table, column, pc.list_element(parts, 1))
                cells = pc.list_element(parts, 0)
            numbers[name] = _numbers(table, column, cells)
            if name != "u" and (negative := numbers[name] < 0).any():
                place = table.place(int(negative.argmax()))
                raise InputError(f"{table.label}: {column.upper()} is negative in {place}")
    ref, alt = (table.columns[name].to_pandas().str.strip().replace("", ".") for name in ("ref", "alt"))
    return variant_table(table.text("chrom"), numbers["pos"], ref, alt), pd.DataFrame(numbers)


def _numbers(table: Table, column: str, cells: pa.ChunkedArray, whole: bool = False) -> np.ndarray:
    with suppress(pa.ArrowInvalid):  # the table reads other spellings, or names the cell
        cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells).cast(pa.float64())
    name = column.upper()
    return Table(table.label, pa.table({name: cells}), table.separator, table.rows_before).numbers(
        name, whole
    )
