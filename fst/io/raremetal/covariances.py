"""A covariance file: one pass finds its rows, and then each set reads its own."""

import shutil
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pysam

from fst.errors import InputError, examples
from fst.io.raremetal.files import packing
from fst.io.reopened import Reopened
from fst.io.text import unpacked
from fst.io.variants import POSITION_BITS, chromosomes

_CELLS_AT_ONCE = 1 << 20


class CovarianceFile(Reopened):
    """A row is known by its site, and by how many variants it lists there, itself included.

    Counting from the end keeps a site's variants apart even if a cut-down file has lost a row.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path, self._absolute = path, path.absolute()
        chroms: dict[bytes, int] = {}
        (codes, positions, ends, offsets, remaining), diagonal = (array("q") for _ in range(5)), array("d")
        with self._reading() as file:
            for offset, line in self._rows(file):
                try:
                    chrom, position, listed, values = _fields(line)
                    if listed.count(b",") != values.count(b",") or _first(listed) != position:
                        raise ValueError
                    positions.append(int(position))
                    ends.append(int(listed[listed.rfind(b",") + 1 :]))
                    diagonal.append(float(_first(values).replace(b"NA", b"nan")))
                except (ValueError, OverflowError):
                    raise self._damaged(f"data row {len(codes) + 1} is incomplete or malformed") from None
                codes.append(chroms.setdefault(chrom, len(chroms)))
                offsets.append(offset)
                remaining.append(_leading(listed, position))
        names = chromosomes(pd.Series([name.decode(errors="replace") for name in chroms], dtype="str"))
        merged, self.chroms = pd.factorize(names)
        self._offsets, self.diagonal = np.array(offsets), np.array(diagonal)
        self.sites = (merged[np.array(codes)] << POSITION_BITS) + np.array(positions)
        self.last_sites = self.sites + np.array(ends) - np.array(positions)  # that each row lists
        if (falling := np.diff(self.sites) < 0).any():
            raise InputError(f"{path} is not sorted by position, at data row {falling.argmax() + 2}")
        self._remaining = np.array(remaining)

    def sites_of(self, chrom: pd.Series, positions: np.ndarray) -> np.ndarray:
        """As in `sites`. Negative on a chromosome that the file lacks."""
        return (self.chroms.get_indexer(chrom).astype(np.int64) << POSITION_BITS) + positions

    def pairs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For rising rows of one chromosome, each pair of places and its entry. NaN if there is none."""
        first, second = (side.astype(np.int32) for side in np.triu_indices(len(rows)))
        values, sites, remaining = np.full(len(first), np.nan), self.sites[rows], self._remaining[rows]
        positions = sites & ((1 << POSITION_BITS) - 1)
        step = max(_CELLS_AT_ONCE // int(rows[-1] - rows[0] + 1), 1)
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            listed, cells = self._lists(rows[some], int(positions[-1]))
            keys = (pc.list_parent_indices(listed).to_numpy() << POSITION_BITS) + self._cast(
                listed.flatten(), pa.int64()
            )
            wanted = slice(*first.searchsorted(np.array([start, start + step], np.int32)))
            i, j = first[wanted], second[wanted]
            sought = ((i - start).astype(np.int64) << POSITION_BITS) + positions[j]
            found = keys.searchsorted(sought, "right") - remaining[j]
            stored = (found >= 0) & (keys.take(found, mode="clip") == sought)
            shifts = (cells.offsets.to_numpy() - listed.offsets.to_numpy())[i - start]
            text = cells.flatten().take((found + shifts)[stored])
            values[wanted][stored] = self._cast(pc.if_else(pc.equal(text, "NA"), "nan", text), pa.float64())
        return first, second, values

    def _lists(self, rows: np.ndarray, last: int) -> tuple[pa.ListArray, pa.ListArray]:
        """Each row's positions and values as text, at least as far as the position `last`."""
        listed, values = [], []
        with self._reading() as file:
            for offset in self._offsets[rows].tolist():
                while (here := file.tell()) < offset and here >> 16 == offset >> 16:
                    if not file.readline() and file.tell() == here:  # cheaper than unpacking the block again
                        break
                if file.tell() != offset:
                    file.seek(offset)
                try:
                    *_, positions, cells = _fields(file.readline())
                except ValueError:
                    raise self._damaged("it changed while it was being read") from None
                place = (positions := positions + b",").rfind(b"%d," % last)
                listed.append(positions[: positions.index(b",", place)])  # all of them if it is absent
                values.append(cells)
        ends = pc.split_pattern(pa.array(listed, pa.binary()), ",")
        most = pc.max(pc.list_value_length(ends)).as_py()
        return ends, pc.split_pattern(pa.array(values, pa.large_binary()), ",", max_splits=most)

    def _cast(self, cells: pa.Array, kind: pa.DataType) -> np.ndarray:
        try:
            numbers = cells.cast(pa.string()).cast(kind).to_numpy()
        except pa.ArrowInvalid as error:
            raise self._damaged(str(error)[:200]) from None
        if np.isinf(numbers).any():
            raise self._damaged("a covariance is infinite")
        return numbers

    def _rows(self, file: Any) -> Iterator[tuple[int, bytes]]:
        """Each data row and its offset."""
        has_header = False
        while True:
            offset, line = file.tell(), file.readline()
            if file.tell() == offset:
                break
            start = line[:80].removeprefix(b"\xef\xbb\xbf").upper()
            if start.lstrip(b"#").startswith(b"CHROM"):
                has_header = self._check_header(start.decode(errors="replace").split())
            elif has_header and start.strip() and not start.startswith(b"#"):
                yield offset, line
        if not has_header:
            raise InputError(f"{self.path} is not a covariance file: no header starts with CHROM")

    def _check_header(self, names: list[str]) -> bool:
        if "EXP" in names:
            raise InputError(
                f"{self.path} was written with --newFormat, which rounds covariances to three decimals and "
                "drops the small ones; run RAREMETALWORKER without that option"
            )
        if names[2:] not in (
            ["MARKERS_IN_WINDOW", "COV_MATRICES"],
            ["END_POS", "NUM_MARKER", "MARKER_POS", "COV"],
        ):
            raise InputError(f"{self.path} is not a covariance file: its columns are {examples(names, 6)}")
        return True

    def _open(self) -> Any:
        if packing(self._absolute) != "gzip":
            return pysam.BGZFile(str(self._absolute), "rb", None)
        with unpacked(self._absolute) as stream, NamedTemporaryFile() as copy:  # gzip cannot seek
            shutil.copyfileobj(stream, copy)
            copy.flush()
            return pysam.BGZFile(copy.name, "rb", None)

    @contextmanager
    def _reading(self) -> Iterator[Any]:
        with self._handle() as file:
            try:
                yield file
            except OSError:
                with suppress(OSError):
                    file.close()
                raise self._damaged("it cannot be unpacked") from None

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"{self.path} is truncated or damaged: {cause}")


def _fields(line: bytes) -> tuple[bytes, bytes, bytes, bytes]:
    """Chromosome, position and the two lists. Of rvtests' XX:XZ:ZZ, XX is already free of the covariates."""
    chrom, position, *_, listed, values = line.rstrip().split(b"\t" if b"\t" in line else None)
    return chrom, position, listed.removesuffix(b","), values.partition(b":")[0].removesuffix(b",")


def _first(cells: bytes) -> bytes:
    return cells[:64].partition(b",")[0]


def _leading(listed: bytes, position: bytes) -> int:
    """How many times a list starts with this position."""
    count, step = 1, len(position) + 1
    while listed[count * step : (count + 1) * step].rstrip(b",") == position:
        count += 1
    return count
