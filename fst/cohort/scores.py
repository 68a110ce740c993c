"""Functional scores, looked up in the files where they lie."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.bgzf import require_whole
from fst.io.bigwig import is_bigwig
from fst.io.scores.reader import ScoreReader
from fst.io.scores.tables import ScoreTable
from fst.io.scores.tracks import InfoScores, Track
from fst.io.scores.values import Values
from fst.io.variants import Places
from fst.io.vcf_info import is_sites_file
from fst.options.group import Source
from fst.options.patterns import matching_files

_MOST_BYTES_HELD = 1 << 27
_PACKED_SUFFIXES, _PACKING = (".gz", ".bgz", ".bz2", ".xz", ".zst", ".zip"), 4


@dataclass(frozen=True)
class ScoreFiles:
    """One file, or those of one pattern, in which columns of the same name are one score."""

    label: str
    readers: list[ScoreReader]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for reader in self.readers for name in reader.names))


@dataclass(frozen=True)
class Scores:
    names: list[str]
    values: np.ndarray  # scores x variants, NaN where missing
    matched: np.ndarray  # whether the files have a row for each variant
    reduced: list[str]  # the scores of which some variant has several values, and takes the largest
    positions: str = ""  # the column that was used, of those for several genome builds


def named(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The names that fit a pattern, in any letter case. Only * and ? are special."""
    plain = [pattern.casefold().replace("[", "[[]") for pattern in patterns]
    return [name for name in names if any(fnmatchcase(name.casefold(), pattern) for pattern in plain)]


def read_score_table(source: Source, columns: Sequence[str] = ()) -> ScoreFiles:
    """Reads headers and indexes, and the whole of a small table."""
    readers: list[ScoreReader]
    if isinstance(source, pd.DataFrame):
        readers = [ScoreTable(source, is_small=True)]
    else:
        paths = matching_files(source)
        is_small = sum(map(_unpacked_size, paths)) <= _MOST_BYTES_HELD
        readers = [_open(path, is_small) for path in paths]
    for reader in readers:
        offered = f"it has {examples(reader.names, 30)}"
        if isinstance(reader, InfoScores) and not columns:
            if len(reader.whole) != 1 or reader.file.consequences:
                raise InputError(f"choose the fields of {reader.label} with --score-columns; {offered}")
            reader.names = reader.whole
        if columns and not isinstance(reader, Track):
            reader.names = named(reader.names, columns)
            reader.chosen = named(reader.names, [name for name in columns if {*"*?"}.isdisjoint(name)])
            if not reader.names:
                raise InputError(f"{reader.label} has none of the --score-columns; {offered}")
    return ScoreFiles(readers[0].label if len(readers) == 1 else str(source), readers)


def look_up_scores(
    files: ScoreFiles, variants: pd.DataFrame, warn: Callable[[str], None], *, threads: int = 1
) -> Scores:
    """Every numeric column that is not a key, a position or an ID is a score."""
    by_build, places = defaultdict[str, Values](lambda: Values(files.names, variants)), Places.of(variants)
    for reader in files.readers:
        reader.look_up(by_build, places, threads)
    build = _best_build(by_build, files.label)
    values = by_build[build]
    unused = list(dict.fromkeys(name for reader in files.readers for name in reader.unused))
    for warning in (warning for reader in files.readers for warning in reader.warnings):
        warn(warning)
    if len(unused) == len(files.names):
        raise InputError(f"{files.label} has no numeric column to use as a score")
    if unused:
        warn(f"{files.label}: text, positions and IDs are not used as scores: {examples(unused, 10)}")
    names = [name for name in files.names if name not in unused]
    table = values.table[np.isin(files.names, names)] if unused else values.table
    reduced = {*values.reduced, *(name for reader in files.readers for name in reader.reduced)}
    return Scores(names, table, values.matched, [name for name in names if name in reduced], build)


def _best_build(by_build: dict[str, Values], label: str) -> str:
    """The one that matches the most variants."""
    for values in by_build.values():
        values.finish()
    counts = {build: np.count_nonzero(values.matched) for build, values in by_build.items()}
    best, *rivals = [build for build in counts if counts[build] == max(counts.values())] or [""]
    if any(not np.array_equal(by_build[best].table, by_build[b].table, equal_nan=True) for b in rivals):
        raise InputError(
            f"{label} matches as many variants by {best!r} as by {examples(rivals)}; "
            "remove the column that is of another genome build than the genotypes"
        )
    return best


def _open(path: Path, is_small: bool) -> ScoreReader:
    require_whole(path)
    if is_bigwig(path):
        return Track(path)
    return InfoScores(path) if is_sites_file(path) else ScoreTable(path, is_small)


def _unpacked_size(path: Path) -> int:
    """A guess."""
    size = path.stat().st_size if path.is_file() else 0
    return size * (_PACKING if path.suffix.lower() in _PACKED_SUFFIXES else 1)
