"""Telling whether two runs had the same inputs and options."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path

import pandas as pd

from fst import __version__
from fst.options.group import Group, source_list
from fst.scanning.cohort import Cohort

_END_BYTES = 1 << 22  # a longer file is known by its ends, its size and its time


@dataclass(frozen=True)
class Fingerprint:
    """Each part is keyed by what a message calls it."""

    parts: dict[str, str]  # the same for copies of the files on another machine
    stamps: dict[str, str]

    @classmethod
    def of(cls, groups: Iterable[Group], paths: Iterable[Path], phenotypes: str) -> "Fingerprint":
        """`paths` are the files that were read."""
        parts, stamps = {"the version of fst": __version__}, {}
        for group in groups:
            for option in fields(group):
                given = source_list(getattr(group, option.name))
                is_file = option.metadata["spelling"].names_files
                parts[f"--{option.name.replace('_', '-')}"] = repr([_value(v, is_file) for v in given])
        for number, path in enumerate(path for path in paths if path.is_file()):
            status, name = path.stat(), f"input {number + 1} ({path.name})"
            with path.open("rb") as file:
                digest = hashlib.sha256(file.read(_END_BYTES))
                file.seek(max(status.st_size - _END_BYTES, _END_BYTES))
                digest.update(file.read())
            parts[name] = f"{status.st_size} {digest.hexdigest()}"
            if status.st_size > 2 * _END_BYTES:
                stamps[f"the time of {name}"] = str(status.st_mtime_ns)
        return cls(parts | {"the phenotypes": phenotypes}, stamps)

    def digest(self) -> str:
        return hashlib.sha256(repr(list(self.parts.values())).encode()).hexdigest()[:16]


def phenotypes_digest(cohort: Cohort, purpose: str = "") -> str:
    """Of every value that the models see, which a large file's ends would not show."""
    digest = hashlib.sha256(purpose.encode() + cohort.usable.tobytes())
    for _, column in (*cohort.traits.items(), *cohort.covariates.items()):
        values = column if column.dtype == float else pd.util.hash_pandas_object(column, index=False)
        digest.update(values.to_numpy().tobytes())
    return digest.hexdigest()


def _value(value: object, is_file: bool) -> object:
    if isinstance(value, pd.DataFrame):
        return list(value), hashlib.sha256(pd.util.hash_pandas_object(value).to_numpy().tobytes()).hexdigest()
    if is_file and isinstance(value, str | PathLike):
        return Path(value).name
    return float(value) if isinstance(value, int) else value
