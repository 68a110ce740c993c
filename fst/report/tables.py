"""A run's tables, from its files or from memory, in pieces so that none need fit in memory."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Protocol

import pandas as pd

from fst.errors import InputError
from fst.io.delimited import plain_name
from fst.io.table import Table

KEYS = ["set", "trait", "mask"]
_NAMES = {*KEYS, "variant", "score", "study", "kind", "reason", "status"}  # here NA is a name
_TEXT = {*_NAMES, "chrom", "best_score", "note", "minor_allele", "major_allele"}
_PROTECTED = r"^'([=+\-@\t\r])"
_NEEDED = {
    "table": [*KEYS, "status", "p"],
    "dropped": ["kind", "trait", "reason"],
    "hit_variants": [*KEYS, "variant", "pos", "maf", "mac", "beta", "se", "mlog10p", "share"],
    "hit_scores": [*KEYS, "score", "mlog10p_skat", "mlog10p_burden"],
    "studies": [*KEYS, "study", "n", "mac", "beta", "se"],
}


class InMemory(Protocol):
    """As `fst.Results`, whose other tables are taken by name."""

    @property
    def table(self) -> pd.DataFrame: ...
    @property
    def log(self) -> str: ...


@dataclass(frozen=True)
class RunTables:
    sources: dict[str, Path | pd.DataFrame]  # those that have rows
    log: str
    prefix: str | None = None
    absent: Collection[str] = ()

    @classmethod
    def of(cls, run: str | PathLike[str] | InMemory) -> "RunTables":
        if isinstance(run, pd.DataFrame):
            return cls({"table": run}, "", absent=set(_NEEDED) - {"table"})
        if not isinstance(run, str | PathLike):
            frames = {name: getattr(run, name) for name in _NEEDED}
            return cls({name: f for name, f in frames.items() if f is not None and len(f)}, run.log)
        prefix = str(run) if Path(f"{run}.tsv").exists() else str(run).removesuffix(".tsv")
        paths = {name: Path(f"{prefix}.{name}.tsv") for name in _NEEDED} | {"table": Path(f"{prefix}.tsv")}
        if not paths["table"].is_file():
            raise InputError(f"there is no {paths['table']}; give the --out prefix of a finished run")
        absent, log = {name for name, path in paths.items() if not path.exists()}, Path(f"{prefix}.log")
        return cls(
            {n: path for n, path in paths.items() if n == "table" or (n not in absent and _has_rows(path))},
            log.read_text(errors="replace") if log.exists() else "",
            prefix,
            absent,
        )

    def pieces(self, name: str, columns: Collection[str] | None = None) -> Iterator[pd.DataFrame]:
        """With the table's essential columns, and those of `columns` that it has. By default, all."""
        source, needed = self.sources.get(name), _NEEDED[name]
        wanted = None if columns is None else {*needed, *columns}
        if source is None:
            yield pd.DataFrame({c: pd.Series(dtype="str" if c in _TEXT else float) for c in needed})
        elif isinstance(source, pd.DataFrame):
            if lacking := [column for column in needed if column not in source]:
                raise InputError(f"the results have no column {lacking[0]!r}")
            yield source[[column for column in source if wanted is None or column in wanted]]
        else:
            expected = f"the columns {' '.join(needed)}"
            for piece in Table.batches(source, set(needed).issubset, _TEXT, expected, columns=wanted):
                yield pd.DataFrame({plain_name(c): _column(piece, c) for c in piece.names if c})

    def rows_of(self, name: str, keys: pd.DataFrame, columns: Collection[str] | None = None) -> pd.DataFrame:
        """The rows that have the values of a row of `keys`."""
        if not len(keys) and name in self.sources:
            return RunTables({}, "").rows_of(name, keys)
        found = [piece[piece.set.isin(keys.set)].merge(keys) for piece in self.pieces(name, columns)]
        return pd.concat(found, ignore_index=True)


def _has_rows(path: Path) -> bool:
    with path.open("rb") as file:
        return any(line.strip() for line in islice(file, 1, None))


def _column(table: Table, name: str) -> object:
    if plain_name(name) not in _TEXT:
        return table.numbers(name) if table.is_numeric(name) else table.labels(name)
    values = table.columns[name].to_pandas()
    if plain_name(name) not in _NAMES:
        values = values.mask(values.isin(["NA", ""]))
    return values.str.replace(_PROTECTED, r"\1", regex=True) if values.str.startswith("'").any() else values
