"""Functional scores, looked up in the files where they lie."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.bgzf import require_whole
from fst.io.bigwig import is_bigwig
from fst.io.scores.tables import ScoreTable
from fst.io.scores.tracks import InfoScores, Track
from fst.io.scores.values import Values
from fst.io.variants import Places
from fst.io.vcf_info import is_sites_file
from fst.options.group import Source
from fst.options.patterns import matching_files

_Reader: TypeAlias = ScoreTable | InfoScores | Track
_MOST_BYTES_HELD = 1 << 27
_PACKED_SUFFIXES, _PACKING = (".gz", ".bgz", ".bz2", ".xz", ".zst", ".zip"), 4


@dataclass(frozen=True)
class ScoreFiles:
    """One file, or those of one pattern, in which columns of the same name are one score."""

    label: str
    readers: list[_Reader]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for reader in self.readers for name in reader.names))


@dataclass(frozen=True)
class Scores:
    names: list[str]
    values: np.ndarray  # scores x variants, NaN where missing
    matched: np.ndarray  # whether the files have a row for each variant
    reduced: list[str]  # the scores of which some variant has several values, and takes the largest


def named(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The names that fit a pattern, in any letter case. Only * and ? are special."""
    plain = [pattern.casefold().replace("[", "[[]") for pattern in patterns]
    return [name for name in names if any(fnmatchcase(name.casefold(), pattern) for pattern in plain)]


def read_score_table(source: Source, columns: Sequence[str] = ()) -> ScoreFiles:
    """Reads headers and indexes, and the whole of a small table."""
    readers: list[_Reader]
    if isinstance(source, pd.DataFrame):
        readers = [ScoreTable(source, is_small=True)]
    else:
        paths = matching_files(source)
        is_small = sum(map(_unpacked_size, paths)) <= _MOST_BYTES_HELD
        readers = [_open(path, is_small) for path in paths]
    for reader in readers:
        offered = f"it has {examples(reader.names, 30)}"
        if isinstance(reader, InfoScores) and not columns and len(reader.names) > 1:
            raise InputError(f"choose the fields of {reader.label} with --score-columns; {offered}")
        if columns and not isinstance(reader, Track):
            reader.names = named(reader.names, columns)
            if not reader.names:
                raise InputError(f"{reader.label} has none of the --score-columns; {offered}")
    return ScoreFiles(readers[0].label if len(readers) == 1 else str(source), readers)


def look_up_scores(
    files: ScoreFiles, variants: pd.DataFrame, warn: Callable[[str], None], *, threads: int = 1
) -> Scores:
    """Every numeric column that is not a key is a score."""
    values, places = Values(files.names, variants), Places.of(variants)
    for reader in files.readers:
        reader.look_up(values, places, threads)
    values.finish()
    text = list(dict.fromkeys(name for reader in files.readers for name in reader.text))
    for warning in (warning for reader in files.readers for warning in reader.warnings):
        warn(warning)
    if len(text) == len(files.names):
        raise InputError(f"{files.label} has no numeric column to use as a score")
    if text:
        warn(f"{files.label}: columns of text are not used as scores: {examples(text, 10)}")
    names = [name for name in files.names if name not in text]
    table = values.table[np.isin(files.names, names)] if text else values.table
    return Scores(names, table, values.matched, list(values.reduced))


def _open(path: Path, is_small: bool) -> _Reader:
    require_whole(path)
    if is_bigwig(path):
        return Track(path)
    return InfoScores(path) if is_sites_file(path) else ScoreTable(path, is_small)


def _unpacked_size(path: Path) -> int:
    """A guess."""
    size = path.stat().st_size if path.is_file() else 0
    return size * (_PACKING if path.suffix.lower() in _PACKED_SUFFIXES else 1)
