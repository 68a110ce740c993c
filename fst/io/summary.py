"""The summary file of one study. docs/meta-analysis.md describes the format."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.recfunctions import require_fields

from fst.carriers import CELL, Cells
from fst.io.hdf5 import create_hdf5, open_hdf5, refusing_damage
from fst.io.study import FIGURES, Origin, Part, StudyTrait

KIND, CHUNK_KIND, VERSION = "summary", "summary chunk", 2
PAIR = np.dtype([("back", "<u4"), ("value", "<f4")])
ROW = np.dtype([*FIGURES.descr, ("pairs", "<u4"), ("cells", "u1")])
_CELL = np.dtype([("shape", "u1"), ("copies", "u1"), ("count", "<u4"), ("tilt", "<f4"), ("sd", "<f4")])
SEGMENT_TYPES = (ROW, np.float32, PAIR, _CELL, np.float32)  # of the fields of a TraitSegment
_TEXT_COLUMNS = ("chrom", "ref", "alt", "id")
_RAGGED = ("pairs", "cells", "shapes")  # the datasets without a row for each variant
_CHUNK_BYTES = 1 << 15
_FLUSH_BYTES = 1 << 24
_AHEAD_BYTES = 8 * _CHUNK_BYTES  # per dataset


class TraitSegment(NamedTuple):
    """One trait's share of a run of variants. Each one's pairs and cells follow those of the one before."""

    variants: np.ndarray  # of dtype ROW
    low_rank: np.ndarray
    pairs: np.ndarray  # of dtype PAIR: the entry of S with the variant `back` rows earlier
    cells: np.ndarray
    shapes: np.ndarray  # their number of atoms, and then their values, flattened

    @classmethod
    def of(cls, part: Part, rows: np.ndarray, first: int) -> "TraitSegment":
        """`rows` are the part's in the summary, and the segment's own start at `first`."""
        table, pairs = _converted(part.figures, ROW), np.empty(len(part.values), PAIR)
        table["pairs"], table["cells"] = (
            np.bincount(part.first, minlength=len(rows)),
            np.diff(part.cells.starts),
        )
        pairs["back"], pairs["value"] = rows[part.first] - rows[part.second], part.values
        starts, cells, shapes = part.cells
        return cls(
            table[first:],
            part.low_rank[first:].astype(np.float32),
            pairs,
            cells[starts[first] :].astype(_CELL),
            np.append(shapes.shape[2], shapes).astype(np.float32),
        )


class SummaryWriter:
    """Every dataset only grows at its end, so the chunks of a job array join by appending."""

    def __init__(self, file: h5py.File) -> None:
        self._file, self._waiting_bytes = file, 0
        self._waiting: dict[str, list[np.ndarray]] = {}

    def describe(self, traits: Sequence[StudyTrait], origin: Origin) -> None:
        self._file.attrs.update(absent=origin.absent, lacks="\n".join(origin.lacks))
        for number, trait in enumerate(traits):
            self._file.create_group(f"traits/{number}").attrs.update(asdict(trait))

    def add_variants(self, variants: pd.DataFrame) -> None:
        for column in _TEXT_COLUMNS:
            text = "".join((variants[column] + "\n").tolist())
            self.append(f"variants/{column}", np.frombuffer(text.encode(), np.uint8))
        self.append("variants/pos", variants.pos.to_numpy(np.int64))
        self.append("variants/ref_known", variants.ref_known.to_numpy(bool))

    def add_segment(
        self,
        partners: np.ndarray,
        alt_frequency: np.ndarray,
        copies: np.ndarray,
        traits: Sequence[TraitSegment],
    ) -> None:
        self.append("variants/alt_frequency", alt_frequency.astype(np.float64))
        self.append("copies", copies)
        self.append("segments/variants", np.array([len(alt_frequency)], np.int64))
        self.append("segments/partners", np.array([len(partners)], np.int64))
        self.append("partners", partners.astype(np.uint32))
        for number, trait in enumerate(traits):
            for name, values in trait._asdict().items():
                self.append(f"traits/{number}/{name}", values)
                if name in _RAGGED:
                    self.append(f"traits/{number}/segment_{name}", np.array([len(values)], np.int64))

    def append(self, name: str, values: np.ndarray) -> None:
        self._waiting.setdefault(name, []).append(values)
        self._waiting_bytes += values.nbytes
        if self._waiting_bytes > _FLUSH_BYTES:
            self.flush()

    def flush(self) -> None:
        for name, parts in self._waiting.items():
            values = np.concatenate(parts)
            if name not in self._file:
                shape = values.shape[1:]
                rows = max(_CHUNK_BYTES // (values.itemsize * int(np.prod(shape))), 1)
                self._file.create_dataset(
                    name,
                    (0, *shape),
                    values.dtype,
                    maxshape=(None, *shape),
                    chunks=(rows, *shape),
                    shuffle=True,
                    compression=1,  # deflate, whose checksum also reveals damage
                    track_times=False,
                )
            dataset = self._file[name]
            dataset.resize(len(dataset) + len(values), 0)
            dataset[len(dataset) - len(values) :] = values
        self._waiting, self._waiting_bytes = {}, 0


@contextmanager
def write_summary(path: Path, kind: str = KIND) -> Iterator[SummaryWriter]:
    with create_hdf5(path, kind, VERSION) as file:
        writer = SummaryWriter(file)
        yield writer
        writer.flush()


def join_summaries(chunks: Sequence[Path], path: Path) -> None:
    with write_summary(path) as writer:
        for chunk in chunks:
            with open_hdf5(chunk, CHUNK_KIND, VERSION) as file:
                if chunk == chunks[0]:
                    writer.describe(_traits(file), _origin(file))
                names: list[str] = []
                file.visit(names.append)
                for name in names:
                    if isinstance(dataset := file[name], h5py.Dataset):
                        step = dataset.chunks[0] * (_FLUSH_BYTES // _CHUNK_BYTES)
                        for start in range(0, max(len(dataset), 1), step):
                            with refusing_damage(chunk, CHUNK_KIND):
                                values = dataset[start : start + step]
                            writer.append(name, values)


def _traits(file: h5py.File) -> list[StudyTrait]:
    """An attribute that an earlier release did not write takes its default, and a later one's is ignored."""
    traits = []
    for number in range(len(file["traits"])):
        stored = file[f"traits/{number}"].attrs
        known = {
            name: np.asarray(stored[name]).item() for name in StudyTrait.__annotations__ if name in stored
        }
        traits.append(StudyTrait(**{"needs_own_fit": known["family"] != "linear"} | known))
    return traits


def _origin(file: h5py.File) -> Origin:
    absent, lacks = (str(file.attrs.get(name, "")) for name in ("absent", "lacks"))
    return Origin(absent, lacks.splitlines(), bool(file.attrs["format_version"] < 2))


def _starts(counts: h5py.Dataset) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(counts[:])])


class _Slices:
    """Runs of a dataset's rows. It reads ahead, since a call to HDF5 costs more than a small set's rows."""

    def __init__(self, dataset: h5py.Dataset, ahead_bytes: int) -> None:
        self._dataset, self._chunk = dataset, dataset.chunks[0]
        self._ahead, self._held = ahead_bytes // _CHUNK_BYTES * self._chunk, (0, dataset[:0])

    def __call__(self, start: int, stop: int) -> np.ndarray:
        first, rows = self._held
        if start < first or stop > first + len(rows):
            first = start - start % self._chunk
            if stop > first + self._ahead:
                return self._dataset[start:stop]
            rows = self._dataset[first : first + self._ahead]
            self._held = first, rows
        return rows[start - first : stop - first]


class SummaryFile:
    """A `Study`."""

    def __init__(self, path: Path, cache_bytes: int = 1 << 28) -> None:
        """`cache_bytes` is the most that it may keep of what it has unpacked."""
        self.paths, self._cache_bytes = [path], cache_bytes
        self._file = open_hdf5(path, KIND, VERSION, rdcc_nbytes=0, rdcc_nslots=1)
        self._opened: dict[int, dict[str, tuple[_Slices, np.ndarray]]] = {}
        with self._reading():
            self.traits, self.origin = _traits(self._file), _origin(self._file)
            self._ahead = min(cache_bytes // (5 * len(self.traits) + 1), _AHEAD_BYTES)
            self._starts = _starts(self._file["segments/variants"])
            self._partner_starts = _starts(self._file["segments/partners"])
            self._partners = _Slices(self._file["partners"], self._ahead)

    def __reduce__(self) -> tuple[type, tuple[Path, int]]:
        return SummaryFile, (self.paths[0].absolute(), self._cache_bytes)

    def variants(self) -> pd.DataFrame:
        with self._reading():
            columns = {name: self._file[f"variants/{name}"][:] for name in self._file["variants"]}
        for name in _TEXT_COLUMNS:
            lines = pc.split_pattern(pa.array([columns[name].tobytes().decode()], pa.large_string()), "\n")
            columns[name] = lines.values[:-1].to_pandas()
        return pd.DataFrame({"ref_known": False} | columns)

    def minor_copies(self) -> np.ndarray:
        with self._reading():
            return self._file["copies"][:] if "copies" in self._file else self.figures(0)["mac"]

    def figures(self, trait: int) -> np.ndarray:
        with self._reading():
            return _converted(self._file[f"traits/{trait}/variants"][:], FIGURES)

    def read(self, trait: int, rows: np.ndarray) -> Part:
        pieces = []
        for segment, wanted in self._runs(rows):
            whole, start = self._segment(trait, segment), self._starts[segment]
            local = rows[wanted] - start
            if (
                len(rows) == len(local) == len(whole.figures)
                and whole.second.min(initial=0) >= 0
                and (local[1:] > local[:-1]).all()
            ):
                return whole  # the set as it was summarised
            pairs = whole.first + start, whole.second + start, whole.values
            pieces.append((whole.figures[local], whole.low_rank[local], *pairs, whole.cells.take(local)))
        *arrays, cells = zip(*pieces, strict=True)
        figures, loadings, first, second, values = map(np.concatenate, arrays)
        first, second = _places(rows, first), _places(rows, second)
        kept = np.flatnonzero((first >= 0) & (second >= 0))
        return Part(figures, loadings, first[kept], second[kept], values[kept], Cells.concatenate(cells))

    def unstored(self, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        gaps = []
        for segment, wanted in self._runs(rows)[1:]:
            with self._reading():
                partners = self._partners(*self._partner_starts[segment : segment + 2].tolist())
            if len(earlier := np.flatnonzero(~np.isin(rows[: wanted.start], partners))):
                gaps.append((np.arange(wanted.start, wanted.stop), earlier))
        return gaps

    def _runs(self, rows: np.ndarray) -> list[tuple[int, slice]]:
        """The segments that hold these rows, and which of the rows each has."""
        segments = self._starts.searchsorted(rows, "right") - 1
        if segments[0] == segments[-1]:
            return [(segments[0], slice(0, len(rows)))]
        distinct, firsts = np.unique(segments, return_index=True)
        return list(zip(distinct, map(slice, firsts, [*firsts[1:], len(rows)]), strict=True))

    def _segment(self, trait: int, segment: int) -> Part:
        """Its partners have negative places."""
        with self._reading():
            if trait not in self._opened:
                group = self._file[f"traits/{trait}"]
                self._opened[trait] = {
                    name: (
                        _Slices(group[name], self._ahead),
                        _starts(group[f"segment_{name}"]) if name in _RAGGED else self._starts,
                    )
                    for name in TraitSegment._fields
                    if name in ("variants", "low_rank", "pairs") or len(group.get("cells", ()))
                }
            found = {
                name: read(*starts[segment : segment + 2].tolist())
                for name, (read, starts) in self._opened[trait].items()
            }
        table, pairs, cells = found["variants"], found["pairs"], Cells.none(len(found["variants"]))
        if len(found.get("cells", ())):
            shapes = found["shapes"][1:].astype(float).reshape(-1, 2, int(found["shapes"][0]))
            cells = Cells(
                np.append(0, np.cumsum(table["cells"], dtype=np.int64)), found["cells"].astype(CELL), shapes
            )
        elif self.traits[trait].cases and "risks" in (table.dtype.names or ()):  # version 1 has no classes
            cells = Cells.of_mean_risks(table["carriers"], table["risks"])
        first = np.arange(len(table)).repeat(table["pairs"])
        return Part(
            _converted(table, FIGURES), found["low_rank"], first, first - pairs["back"], pairs["value"], cells
        )

    def _reading(self) -> AbstractContextManager[None]:
        return refusing_damage(self.paths[0], KIND)


def _converted(table: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Fields are matched by name, and those that the table lacks are zero."""
    if table.dtype == ROW:
        return np.ndarray(len(table), dtype, table, strides=table.strides)
    return require_fields(table, dtype)


def _places(rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each is in `rows`, or -1."""
    if (span := rows[-1] - rows[0] + 1) < 4 * len(wanted):
        lookup = np.full(span + 2, -1)
        lookup[rows - (rows[0] - 1)] = np.arange(len(rows))
        return lookup.take(wanted - (rows[0] - 1), mode="clip")
    places = rows.searchsorted(wanted)
    return np.where(rows.take(places, mode="clip") == wanted, places, -1)
