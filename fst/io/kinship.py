"""The relatedness files of SAIGE, GCTA, KING and PLINK 2, on the scale of a relationship matrix."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from fst.errors import InputError, examples
from fst.io.delimited import unreadable
from fst.io.table import Source, Table
from fst.io.wide import as_numbers, text_lines, wide_rows

MOST_DENSE = 10_000  # people in a file that holds every pair
_FIRST, _SECOND = ("iid1", "id1"), ("iid2", "id2")
_SCALES = {"propibd": 1, "kinship": 2, "pi_hat": 1, "relatedness": 1}  # the most accurate first
_PAIR_COLUMNS = "the columns ID1, ID2 and Kinship, PropIBD, PI_HAT or relatedness"
_PACKED = r"\.(gz|bz2|zst)$"


@dataclass(frozen=True)
class Relationships:
    label: str
    ids: pd.Index
    matrix: sparse.coo_array  # whole, or one triangle
    pairs_only: bool = False  # it has no diagonal, and lists nobody who has no relative


def read_kinship(source: Source) -> Relationships:
    if isinstance(source, pd.DataFrame):
        ids = source.index.astype(str)
        if not ids.equals(source.columns.astype(str)):
            return _read_pairs([source])
        return _labelled("the kinship DataFrame", ids, sparse.coo_array(source.to_numpy(float)))
    path = Path(source)
    plain = path.with_name(re.sub(_PACKED, "", path.name))
    match plain.suffix.lower():
        case ".mtx":
            return _read_saige(path, _read_ids(f"{plain}.sampleIDs.txt"))
        case ".sp":
            return _read_gcta_sparse(path, _read_ids(plain.with_suffix(".id")))
        case ".bin" if plain.name.lower().endswith(".grm.bin"):
            return _read_gcta_dense(path, _read_ids(plain.with_suffix(".id")))
        case ".rel" | ".king":
            return _read_plink_matrix(path, _read_ids(f"{plain}.id"), plain.suffix.lower() == ".king")
        case ".kin" | ".kin0":
            # KING puts the pairs within families in one file, and those between families in the other.
            other = plain.with_suffix(".kin" if plain.suffix.lower() == ".kin0" else ".kin0")
            both = [path, *filter(Path.exists, dict.fromkeys([other, Path(f"{other}{path.suffix}")]))]
            return _read_pairs(
                [file for file in both if len(list(islice(text_lines(file), 2))) > 1] or [path]
            )
        case ".parquet" | ".pq" | ".xz" | ".zip":
            return _read_pairs([path])
    for line in islice(text_lines(path), 20):
        if _is_pair_header(set(re.split(r'[\s,;|"#]+', line[:1000].casefold()))):
            return _read_pairs([path])
    return _read_square(path)


def _read_ids(path: str | Path) -> pd.Index:
    """An ID to a line, after a family ID or not. PLINK 2's header says which column it is."""
    lines = [line.split() for line in text_lines(Path(path))]
    header = lines.pop(0) if lines and lines[0][0] in ("#FID", "#IID") else []
    if len(widths := set(map(len, lines))) != 1 or not (header or widths <= {1, 2}):
        raise InputError(f"{path} must have a sample ID, or a family ID and a sample ID, on every line")
    column = 0 if header[:1] == ["#IID"] else min(widths.pop() - 1, 1)
    return pd.Index([fields[column] for fields in lines])


def _labelled(label: object, ids: pd.Index, matrix: sparse.coo_array) -> Relationships:
    if matrix.shape != (len(ids), len(ids)):
        raise InputError(f"{label} is {matrix.shape[0]:,} by {matrix.shape[1]:,}, but has {len(ids):,} IDs")
    if ids.has_duplicates:
        raise InputError(f"{label} repeats sample IDs: {examples(ids[ids.duplicated()])}")
    if not np.isfinite(matrix.data).all():
        raise InputError(f"{label} has a missing or infinite value")
    return Relationships(str(label), ids, matrix)


def _read_saige(path: Path, ids: pd.Index) -> Relationships:
    from scipy.io import mmread

    try:
        return _labelled(path, ids, sparse.coo_array(mmread(path), dtype=float))
    except InputError:
        raise
    except (OSError, EOFError, ValueError, OverflowError) as error:
        raise unreadable(path, error) from None


def _read_gcta_sparse(path: Path, ids: pd.Index) -> Relationships:
    names = ("row", "column", "value")
    table = Table.read(path, lambda _: False, (), "none", lambda _: names)
    rows, columns = table.integers("row"), table.integers("column")
    if min(rows.min(), columns.min()) < 0 or max(rows.max(), columns.max()) >= len(ids):
        raise InputError(f"{path} must number its {len(ids):,} samples from 0 to {len(ids) - 1:,}")
    return _labelled(path, ids, sparse.coo_array((table.numbers("value"), (rows, columns)), (len(ids),) * 2))


def _read_gcta_dense(path: Path, ids: pd.Index) -> Relationships:
    _require_small(path, len(ids))
    try:
        values = np.fromfile(path, "<f4")
    except OSError as error:
        raise unreadable(path, error) from None
    if len(values) != len(ids) * (len(ids) + 1) // 2:
        raise InputError(f"{path} has {len(values):,} values, which is no triangle of {len(ids):,} samples")
    return _labelled(path, ids, _stacked(np.split(values, np.cumsum(np.arange(1, len(ids)))), len(ids)))


def _read_plink_matrix(path: Path, ids: pd.Index, kinship: bool) -> Relationships:
    """Square or triangular. KING's triangle has no diagonal, and so no first row."""
    _require_small(path, len(ids))
    rows = [as_numbers(row, f"{path}, row {i}") for i, row in enumerate(wide_rows(path), 1)]
    lengths = list(map(len, rows))
    if kinship and lengths == list(range(1, len(ids))):
        rows = [np.empty(0), *rows]
    elif lengths not in (list(range(1, len(ids) + 1)), [len(ids)] * len(ids)):
        raise InputError(f"{path} is neither a square nor a triangle of {len(ids):,} samples")
    if not kinship:
        return _labelled(path, ids, _stacked(rows, len(ids)))
    matrix = _labelled(path, ids, _stacked((2 * row[:i] for i, row in enumerate(rows)), len(ids))).matrix
    return Relationships(str(path), ids, matrix, pairs_only=True)


def _read_square(path: Path) -> Relationships:
    """With the IDs above the columns and before the rows, as R and pandas write it."""
    lines = wide_rows(path)
    header, ids, rows = next(lines).to_pylist(), list[str](), []
    _require_small(path, len(header) - 1)
    for line in lines:
        if len(line) - len(header) not in (0, 1) or len(ids) == len(line) - 1:
            break
        ids.append(line[0].as_py())
        rows.append(line[1:])
    else:
        columns = header[-len(ids) :]
        if ids and sorted(ids) == sorted(columns) and {len(row) for row in rows} == {len(ids)}:
            by_id = dict(zip(ids, rows, strict=True))
            values = (as_numbers(by_id[name], f"{path}, row {name!r}") for name in columns)
            return _labelled(path, pd.Index(columns), _stacked(values, len(ids)))
    raise InputError(
        f"{path} needs {_PAIR_COLUMNS}, or a square matrix with the same IDs above and beside it, or to be "
        f"a .mtx, .grm.sp, .grm.bin, .rel or .king file; it starts {examples(header, 6)}"
    )


def _require_small(path: Path, people: int) -> None:
    if people > MOST_DENSE:
        raise InputError(
            f"{path} holds every pair of {people:,} people, and the limit is {MOST_DENSE:,}; give a sparse "
            "matrix or a table of related pairs"
        )


def _stacked(rows: Iterable[np.ndarray], size: int) -> sparse.coo_array:
    matrix = np.zeros((size, size))
    for i, row in enumerate(rows):
        matrix[i, : len(row)] = row
    return sparse.coo_array(matrix)


def _is_pair_header(names: set[str]) -> bool:
    return all(not names.isdisjoint(wanted) for wanted in (_FIRST, _SECOND, _SCALES))


def _read_pairs(sources: list[Source]) -> Relationships:
    labels, parts = [], []
    for source in sources:
        table = Table.read(source, _is_pair_header, _FIRST + _SECOND, _PAIR_COLUMNS)
        key = next(name for name in _SCALES if table.find(name))
        values = table.numbers(name := table.require(key)) * _SCALES[key]
        if (wrong := ~(values < 1.25)).any():
            row = int(np.argmax(wrong))
            found = "missing" if np.isnan(values[row]) else f"{values[row] / _SCALES[key]:g}"
            raise InputError(
                f"{table.label}: {name} is {found} in {table.place(row)}; identical twins have "
                f"{1 / _SCALES[key]:g}, and nobody more"
            )
        labels.append(f"{table.label} ({name})")
        parts.append(pd.DataFrame({"a": table.text(*_FIRST), "b": table.text(*_SECOND), "value": values}))
    label, pairs = " and ".join(labels), pd.concat(parts)
    codes, ids = pd.factorize(pd.concat([pairs.a, pairs.b]))
    low, high = np.sort(codes.reshape(2, -1), axis=0)
    # A pair may be listed both ways round, or in both of KING's files.
    ranges = pairs.value[low < high].groupby((high * len(ids) + low)[low < high]).agg(["min", "max"])
    places = np.divmod(ranges.index.to_numpy(), len(ids))
    if (clashes := (ranges["max"] - ranges["min"] > 0.02).to_numpy()).any():
        pair = ids[[side[np.argmax(clashes)] for side in places]]
        raise InputError(f"{label} lists the pair {examples(pair)} twice, with different values")
    matrix = sparse.coo_array((ranges.mean(axis=1).to_numpy(), places), (len(ids),) * 2)
    return Relationships(label, pd.Index(ids), matrix, pairs_only=True)
