"""Roots R of a trait's inverse variance, R'R = inv(V), as they act on genotypes and covariates."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from fst.association.factored import Compressed
from fst.jit import kernel

if TYPE_CHECKING:
    from fst.null.kinship import Kinship


class Product(NamedTuple):
    """RG, and for each variant its products with R times the covariates and with itself."""

    by_variant: Compressed
    by_row: Compressed
    sums: np.ndarray
    squares: np.ndarray


class Root(Protocol):
    """It has a row for each of the model's samples. `row_of` gives that row, or -1, for everyone."""

    def times(self, genotypes: Compressed, row_of: np.ndarray, rows: int) -> Product:
        """`genotypes`, whose places are samples, may be overwritten."""

    def covariates(self, samples: np.ndarray, row_of: np.ndarray) -> np.ndarray:
        """These samples' rows of R times the covariates."""


@dataclass(frozen=True)
class DiagonalRoot:
    values: np.ndarray  # one for each row, or one for all
    columns: np.ndarray  # everyone's covariates

    def times(self, genotypes: Compressed, row_of: np.ndarray, rows: int) -> Product:
        sums, squares = _scale(*genotypes, row_of, self.values, self.columns)
        return Product(genotypes, genotypes.transposed(rows), sums, squares)

    def covariates(self, samples: np.ndarray, row_of: np.ndarray) -> np.ndarray:
        return self.columns[samples] * self.values.take(row_of[samples], mode="clip")[:, None]


@dataclass(frozen=True)
class FamilyRoot:
    kinship: "Kinship"
    values: np.ndarray  # laid out on the kinship's forest; zero for samples that the model leaves out
    columns: np.ndarray
    table: np.ndarray  # the rows of R times the covariates for which the kinship has slots

    def times(self, genotypes: Compressed, row_of: np.ndarray, rows: int) -> Product:
        forest, size = self.kinship.forest, len(genotypes.starts) - 1
        unsorted = Compressed(*_spread(*genotypes, forest.starts, forest.places, self.values))
        by_sample = unsorted.transposed(len(row_of))
        samples = np.flatnonzero(by_sample.starts[1:] != by_sample.starts[:-1])
        lines = by_sample._replace(starts=np.append(by_sample.starts[samples], by_sample.starts[-1]))
        sums, squares = _line_sums(*lines, self.covariates(samples, row_of), size)
        by_variant, all_rows = lines.transposed(size), rows == len(row_of)
        by_variant = by_variant._replace(places=row_of[samples].view(np.uint32).take(by_variant.places))
        starts = by_sample.starts if all_rows else by_sample.starts.compress(np.append(row_of >= 0, True))
        return Product(by_variant, by_sample._replace(starts=starts), sums, squares)

    def covariates(self, samples: np.ndarray, row_of: np.ndarray) -> np.ndarray:
        kinship = self.kinship
        layout = kinship.row_starts, kinship.row_samples, kinship.row_entries
        rows = _short_rows(samples, *layout, self.values, self.columns)
        stored = np.flatnonzero(kinship.slots[samples] >= 0)
        rows[stored] = self.table[kinship.slots[samples[stored]]]
        return rows


@dataclass(frozen=True)
class Basis:
    """An orthonormal basis of R times the covariates, whose rows are made when they are asked for.

    Stored, it would be most of a model's memory.
    """

    root: Root
    row_of: np.ndarray
    whitener: np.ndarray
    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        return self.root.covariates(np.flatnonzero(self.row_of >= 0)[rows], self.row_of) @ self.whitener

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


@kernel
def _scale(
    starts: np.ndarray,
    places: np.ndarray,
    values: np.ndarray,
    row_of: np.ndarray,
    root: np.ndarray,
    columns: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """In place, and from samples to rows."""
    sums, squares = np.zeros((len(starts) - 1, columns.shape[1])), np.zeros(len(starts) - 1)
    for j in range(len(squares)):
        total, square = sums[j], 0.0
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            covariates = columns[places[entry]]
            places[entry] = row_of[places[entry]]
            scale = root[places[entry]] if len(root) > 1 else root[0]
            values[entry] = value = values[entry] * scale
            square += value * value
            for p in range(len(total)):
                total[p] += value * scale * covariates[p]
        squares[j] = square
    return sums, squares


@kernel
def _spread(
    starts: np.ndarray,
    samples: np.ndarray,
    copies: np.ndarray,
    root_starts: np.ndarray,
    root_places: np.ndarray,
    root: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """RG by sample, in no order."""
    room, people = 0, len(root_starts) - 1
    for j in range(len(starts) - 1):
        reach = 0
        for entry in range(starts[j], starts[j + 1]):
            reach += root_starts[samples[entry] + 1] - root_starts[samples[entry]]
        room += min(reach, people)
    out_starts, out_samples, out = np.zeros_like(starts), np.empty(room, np.uint32), np.empty(room)
    place, place_of = 0, np.empty(people, np.uint32)  # never cleared: a stale place does not point back
    for j in range(len(starts) - 1):
        first = place
        for entry in range(starts[j], starts[j + 1]):
            for k in range(root_starts[samples[entry]], root_starts[samples[entry] + 1]):
                relative, value = np.uint32(root_places[k]), root[k] * copies[entry]
                known = place_of[relative]
                if first <= known < place and out_samples[known] == relative:
                    out[known] += value
                elif value != 0:
                    place_of[relative], out_samples[place], out[place] = place, relative, value
                    place += 1
        out_starts[j + 1] = place
    return out_starts, out_samples[:place], out[:place]


@kernel
def _short_rows(
    samples: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    entries: np.ndarray,
    root: np.ndarray,
    columns: np.ndarray,
) -> np.ndarray:
    count = 0
    for sample in samples:
        count += starts[sample + 1] - starts[sample]
    owners, people, weights = np.empty(count, np.uint32), np.empty(count, np.uint32), np.empty(count)
    count = 0
    for i in range(len(samples)):
        for k in range(np.uint64(starts[samples[i]]), np.uint64(starts[samples[i] + 1])):
            owners[count], people[count], weights[count] = i, places[k], root[entries[k]]
            count += 1
    rows = np.zeros((len(samples), columns.shape[1]))
    for k in range(count):  # with no branch to wait for, these fetches from memory overlap
        row, covariates, weight = rows[owners[k]], columns[people[k]], weights[k]
        for p in range(len(row)):
            row[p] += weight * covariates[p]
    return rows


@kernel
def _line_sums(
    starts: np.ndarray, variants: np.ndarray, values: np.ndarray, rows: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    sums, squares = np.zeros((size, rows.shape[1])), np.zeros(size)
    for i in range(len(rows)):
        row = rows[i]
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            total, value = sums[variants[entry]], values[entry]
            squares[variants[entry]] += value * value
            for p in range(len(total)):
                total[p] += value * row[p]
    return sums, squares
