"""The relatedness files of SAIGE, GCTA, KING and PLINK 2, on the scale of a relationship matrix."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from fst.errors import InputError, examples
from fst.io.layout import find_layout
from fst.io.lines import row_numbers, text_lines, wide_rows
from fst.io.samples import Samples, read_sample_list
from fst.io.table import Table
from fst.io.text import unreadable
from fst.options.group import Source

MOST_DENSE = 10_000  # people in a file that holds every pair
_FIRST, _SECOND = ("iid1", "id1"), ("iid2", "id2")
_SCALES = {"propibd": 1, "kinship": 2, "pi_hat": 1, "relatedness": 1}  # the most accurate first
_PAIR_COLUMNS = "the columns ID1, ID2 and Kinship, PropIBD, PI_HAT or relatedness"
_PACKED = (".gz", ".bz2", ".zst", ".xz", ".zip")


@dataclass(frozen=True)
class Relationships:
    people: Samples
    matrix: sparse.coo_array  # whole, or one triangle
    pairs_only: bool = False  # it has no diagonal, and lists nobody who has no relative

    def without_families(self) -> "Relationships":
        """Of a list of pairs in which one person has several FIDs."""
        codes, ids = pd.factorize(self.people.ids)
        first, second, label = codes[self.matrix.row], codes[self.matrix.col], self.people.label
        if (alike := first == second).any():
            raise InputError(
                f"{label} repeats sample IDs, and the genotypes have no FIDs that tell them apart: "
                f"{examples(ids[first[alike]])}"
            )
        return _paired(Samples(label, ids), first, second, self.matrix.data)


def companion_files(path: Path) -> list[Path]:
    """What is read with a file: its IDs, or the other of KING's pairs within and between families."""
    plain = _unpacked(path)
    match kind := _kind(path):
        case ".mtx":
            return [Path(f"{plain}.sampleIDs.txt")]
        case ".sp" | ".grm.bin" | ".rel.bin" | ".king.bin":
            return [plain.with_suffix(".id")]
        case ".rel" | ".king":
            return [Path(f"{plain}.id")]
        case ".kin" | ".kin0":
            other = plain.with_suffix(".kin" if kind == ".kin0" else ".kin0")
            return [file for file in (Path(f"{other}{end}") for end in ("", *_PACKED)) if file.exists()][:1]
    return []


def read_kinship(source: Source) -> Relationships:
    if isinstance(source, pd.DataFrame):
        ids = source.index.astype(str)
        if set(ids) != set(columns := source.columns.astype(str)):
            return _read_pairs([source])
        people = Samples("the kinship DataFrame", columns).require_distinct()
        rows = np.argsort(columns.get_indexer(ids))
        return _labelled(people.label, people, sparse.coo_array(source.to_numpy(float)[rows]))
    path = Path(source)
    companions = companion_files(path)
    match kind := _kind(path):
        case ".mtx":
            return _folded(_read_saige(path, _read_ids(*companions)))
        case ".sp":
            return _folded(_read_gcta_sparse(path, _read_ids(*companions)))
        case ".grm.bin" | ".rel.bin" | ".king.bin" | ".rel" | ".king":
            return _read_dense(path, _read_ids(*companions), kind)
        case ".kin" | ".kin0":
            filled = [file for file in (path, *companions) if len(list(islice(text_lines(file), 2))) > 1]
            return _read_pairs([*filled] or [path])
        case ".parquet" | ".pq":
            return _read_pairs([path])
    starts = [line[:1000] for line in islice(text_lines(path), 20)]
    return _read_square(path) if find_layout(starts, _is_pair_header)[1] is None else _read_pairs([path])


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix in _PACKED else path


def _kind(path: Path) -> str:
    plain = _unpacked(path)
    return "".join(plain.suffixes[-2:] if plain.suffix.lower() == ".bin" else [plain.suffix]).lower()


def _read_ids(path: Path) -> Samples:
    if (ids := read_sample_list(path)) is None:
        raise InputError(f"{path} is empty")
    return ids


def _labelled(label: object, ids: Samples, matrix: sparse.coo_array) -> Relationships:
    if matrix.shape != (len(ids), len(ids)):
        raise InputError(f"{label} is {matrix.shape[0]:,} by {matrix.shape[1]:,}, but has {len(ids):,} IDs")
    if not np.isfinite(matrix.data).all():
        raise InputError(f"{label} has a missing or infinite value")
    return Relationships(replace(ids.require_distinct(), label=str(label)), matrix)


def _read_saige(path: Path, ids: Samples) -> Relationships:
    from scipy.io import mmread

    try:
        return _labelled(path, ids, sparse.coo_array(mmread(path), dtype=float))
    except InputError:
        raise
    except (OSError, EOFError, ValueError, OverflowError) as error:
        raise unreadable(path, error) from None


def _read_gcta_sparse(path: Path, ids: Samples) -> Relationships:
    names = ("row", "column", "value")
    table = Table.read(path, lambda _: False, (), "none", lambda _: names)
    rows, columns = table.integers("row"), table.integers("column")
    if min(rows.min(), columns.min()) < 0 or max(rows.max(), columns.max()) >= len(ids):
        raise InputError(f"{path} must number its {len(ids):,} samples from 0 to {len(ids) - 1:,}")
    return _labelled(path, ids, sparse.coo_array((table.numbers("value"), (rows, columns)), (len(ids),) * 2))


def _read_dense(path: Path, ids: Samples, kind: str) -> Relationships:
    """GCTA's or PLINK's square or triangle. KING's triangle has no diagonal, and so no first row."""
    _require_small(path, count := len(ids))
    kinship = kind.startswith(".king")
    shapes = [[count] * count, list(range(1, count + 1 - kinship))]  # the rows' lengths
    if kind.endswith(".bin"):
        rows = _binary_rows(path, shapes)
    else:
        lines = (pc.replace_substring(row, "-inf", "-1") if kinship else row for row in wide_rows(path))
        rows = [row_numbers(row, f"{path}, row {i}") for i, row in enumerate(lines, 1)]
    if list(map(len, rows)) not in shapes:
        raise InputError(f"{path} is neither a square nor a triangle of {count:,} samples")
    if not kinship:
        return _labelled(path, ids, _stacked(rows, count))
    rows = [np.empty(0)] * (count - len(rows)) + rows
    doubled = _stacked((2 * np.maximum(row[:i], -1) for i, row in enumerate(rows)), count)
    return replace(_labelled(path, ids, doubled), pairs_only=True)


def _binary_rows(path: Path, shapes: list[list[int]]) -> list[np.ndarray]:
    """The size tells the shape, and whether values have 4 bytes or 8. None if it fits no shape."""
    try:
        for lengths, width in product(shapes, (4, 8)):
            if path.stat().st_size == width * sum(lengths):
                return np.split(np.fromfile(path, f"<f{width}"), np.cumsum(lengths[:-1]))
    except OSError as error:
        raise unreadable(path, error) from None
    return []


def _read_square(path: Path) -> Relationships:
    """With the IDs above the columns, and before the rows or not, as R and pandas write it."""
    lines = wide_rows(path, lambda names: len(names) > 1)
    header = next(lines).to_pylist()
    _require_small(path, len(header) - 1)
    rows = list(islice(lines, len(header) + 1))
    shape, columns = {(len(rows), len(row)) for row in rows}, header[-len(rows) :]
    if shape == {(len(header), len(header))}:
        by_id = dict(zip(header, rows, strict=True))
    elif shape == {(len(columns), len(columns) + 1)} and len(header) - len(columns) <= 1:
        by_id = {row[0].as_py(): row[1:] for row in rows}
    else:
        by_id = {}
    if by_id.keys() == set(columns):
        values = (row_numbers(by_id[name], f"{path}, row {name!r}") for name in columns)
        return _labelled(path, Samples(str(path), pd.Index(columns)), _stacked(values, len(rows)))
    raise InputError(
        f"{path} needs {_PAIR_COLUMNS}, or a square matrix with the IDs above it, or to be "
        f"a .mtx, .grm.sp, .grm.bin, .rel(.bin) or .king(.bin) file; it starts {examples(header, 6)}"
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
    labels, firsts, seconds, parts = [], list[pd.DataFrame](), list[pd.DataFrame](), []
    for source in sources:
        table = Table.read(source, _is_pair_header, (*_FIRST, *_SECOND, "fid", "fid1", "fid2"), _PAIR_COLUMNS)
        key = next(name for name in _SCALES if table.find(name))
        values = _numbers(table, name := table.require(key)) * _SCALES[key]
        if (wrong := ~(values < 1.25)).any():
            row = int(np.argmax(wrong))
            found = "missing" if np.isnan(values[row]) else f"{values[row] / _SCALES[key]:g}"
            raise InputError(
                f"{table.label}: {name} is {found} in {table.place(row)}; identical twins have "
                f"{1 / _SCALES[key]:g}, and nobody more"
            )
        labels.append(f"{table.label} ({name})")
        parts.append(values)
        for side, ids, family in ((firsts, _FIRST, "fid1"), (seconds, _SECOND, "fid2")):
            column = table.find(family) or table.find("fid")
            families = table.labels(column).array if column else "0"
            side.append(pd.DataFrame({"family": families, "id": table.text(*ids).array}))
    named = pd.concat(firsts + seconds).fillna("0")
    codes, distinct = named.groupby(["family", "id"], sort=False).ngroup().to_numpy(), named.drop_duplicates()
    families, ids = pd.Index(distinct.family), pd.Index(distinct.id)
    people = Samples(" and ".join(labels), ids, None if (families == "0").all() else families)
    first, second = codes.reshape(2, -1)
    return _paired(people, first, second, np.concatenate(parts))


def _numbers(table: Table, name: str) -> np.ndarray:
    """PLINK 2 writes -inf for a sample without a heterozygous call."""
    if pa.types.is_floating((stated := table.columns[name]).type):
        table = replace(table, columns=pa.table({name: pc.if_else(pc.less(stated, -1), -1.0, stated)}))
    return table.numbers(name)


def _folded(found: Relationships) -> Relationships:
    """As one triangle. A pair may be listed both ways round, or in both of KING's files."""
    people, (first, second), count = found.people, found.matrix.coords, len(found.people)
    keys = np.maximum(first, second).astype(np.int64) * count + np.minimum(first, second)
    ranges = pd.Series(found.matrix.data).groupby(keys).agg(["min", "max"])
    places = np.divmod(ranges.index.to_numpy(), count)
    if (clashes := (ranges["max"] - ranges["min"] > 0.02).to_numpy()).any():
        pair = people.names[[side[np.argmax(clashes)] for side in places]]
        raise InputError(f"{people.label} lists the pair {examples(pair)} twice, with different values")
    return replace(found, matrix=sparse.coo_array((ranges.mean(axis=1).to_numpy(), places), (count, count)))


def _paired(people: Samples, first: np.ndarray, second: np.ndarray, values: np.ndarray) -> Relationships:
    apart = first != second
    matrix = sparse.coo_array((values[apart], (first[apart], second[apart])), (len(people),) * 2)
    return _folded(Relationships(people, matrix, pairs_only=True))
