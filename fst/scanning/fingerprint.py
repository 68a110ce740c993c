"""Telling whether two runs had the same inputs and options."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from os import SEEK_END, PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from zlib_ng import zlib_ng

from fst import __version__
from fst.options.group import Group, source_list

if TYPE_CHECKING:
    from fst.scanning.cohort import Cohort

_END_BYTES = 1 << 22  # a file that is not read whole is known by its ends, its size and its time
_CHUNK_READS_BYTES = 1 << 30  # chunks may have copies with other times, so they read this much more whole
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Fingerprint:
    """Each part is keyed by what a message calls it."""

    parts: dict[str, str]  # the same for copies of the files on another machine
    stamps: dict[str, str]

    @classmethod
    def of(
        cls, groups: Iterable[Group], paths: Iterable[Path], phenotypes: str, is_chunk: bool
    ) -> "Fingerprint":
        """`paths` are the files that were read."""
        parts, stamps = {"the version of fst": __version__}, {}
        for group in groups:
            for option in fields(group):
                given = source_list(getattr(group, option.name))
                is_file = option.metadata["spelling"].names_files
                parts[f"--{option.name.replace('_', '-')}"] = repr([_value(v, is_file) for v in given])
        files = [path for path in paths if path.is_file()]
        whole = _read_whole(files, _CHUNK_READS_BYTES if is_chunk else 0)
        for number, path in enumerate(files, 1):
            name = f"input {number} ({path.name})"
            if path in whole:
                parts[name] = checksum(path)
            else:
                parts[name] = _checksum_of_ends(path)
                stamps[f"the time of {name}"] = str(path.stat().st_mtime_ns)
        return cls(parts | {"the phenotypes": phenotypes}, stamps)

    def digest(self) -> str:
        return hashlib.sha256(repr(list(self.parts.values())).encode()).hexdigest()[:16]


def differences(before: Mapping[str, str], now: Mapping[str, str]) -> str:
    """The names of the first few parts that differ, for a message."""
    return ", ".join([name for name in {**now, **before} if before.get(name) != now.get(name)][:3])


def checksum(path: Path) -> str:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            crc = zlib_ng.crc32(block, crc)
        return f"{file.tell()} {crc:08x}"


def phenotypes_digest(cohort: "Cohort", purpose: str = "") -> str:
    """Of every value that the models see, which a large file's ends would not show."""
    digest = hashlib.sha256(purpose.encode() + cohort.usable.tobytes())
    for _, column in (*cohort.traits.items(), *cohort.covariates.items()):
        values = column if column.dtype == float else pd.util.hash_pandas_object(column, index=False)
        digest.update(values.to_numpy().tobytes())
    return digest.hexdigest()


def _read_whole(files: Sequence[Path], allowance: int) -> set[Path]:
    """The small files, and as many others as the allowance of bytes has room for."""
    whole = set()
    for size, path in sorted(((path.stat().st_size, path) for path in files), key=lambda pair: pair[0]):
        allowance -= max(size - 2 * _END_BYTES, 0)
        if allowance >= 0:
            whole.add(path)
    return whole


def _checksum_of_ends(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(_END_BYTES)
        file.seek(-_END_BYTES, SEEK_END)
        crc = zlib_ng.crc32(start + file.read())
        return f"{file.tell()} {crc:08x}"


def _value(value: object, is_file: bool) -> object:
    if isinstance(value, pd.DataFrame):
        return list(value), hashlib.sha256(pd.util.hash_pandas_object(value).to_numpy().tobytes()).hexdigest()
    if is_file and isinstance(value, str | PathLike):
        return Path(value).name
    return float(value) if isinstance(value, int) else value
