"""Roots R of a trait's inverse variance, R'R = inv(V), as they act on genotypes and covariates."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from fst.association.factored import Compressed
from fst.jit import kernel

if TYPE_CHECKING:
    from fst.models.kinship import Kinship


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
    table: np.ndarray  # inv(V) times the covariates, in the slots of people with relatives; float32

    def times(self, genotypes: Compressed, row_of: np.ndarray, rows: int) -> Product:
        forest, slots, size = self.kinship.forest, self.kinship.slots, len(genotypes.starts) - 1
        root, sums = (forest.starts, forest.places, self.values), np.zeros((size, self.columns.shape[1]))
        *unsorted, squares = _spread(*genotypes, *root, row_of, slots, self.columns, self.table, sums)
        by_row = Compressed(*unsorted).transposed(rows)
        return Product(by_row.transposed(size), by_row, sums, squares)

    def covariates(self, samples: np.ndarray, row_of: np.ndarray) -> np.ndarray:
        forest, out = self.kinship.forest, np.zeros((len(samples), self.columns.shape[1]))
        targets = np.full(len(row_of), -1, np.int32)
        targets[samples] = np.arange(len(samples))
        _add_rows(forest.starts, forest.places, self.values, self.columns, targets, out)
        return out[targets[samples]]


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
    row_of: np.ndarray,
    slots: np.ndarray,
    columns: np.ndarray,
    table: np.ndarray,
    sums: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """RG with its rows in no order, and its squares. Simple loops let the fetches from memory overlap."""
    room, people, longest = 1, len(row_of), 0
    for j in range(len(sums)):
        reach, longest = 0, max(longest, starts[j + 1] - starts[j])
        for entry in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            reach += root_starts[samples[entry] + np.uint32(1)] - root_starts[samples[entry]]
        room += min(reach, people)
    out_starts, out_rows, out = np.zeros_like(starts), np.empty(room, np.uint32), np.empty(room)
    squares, scales = np.zeros(len(sums)), np.empty(longest)
    lone, related = np.empty(longest, np.uint32), np.empty(longest, np.uint32)
    place_of = np.empty(len(table), np.uint32)  # never cleared: a stale place does not point back
    place = 0
    for j in range(len(sums)):
        carriers, calls, total = (
            samples[starts[j] : starts[j + 1]],
            copies[starts[j] : starts[j + 1]],
            sums[j],
        )
        lone_count = related_count = 0
        for i in range(len(carriers)):
            lone[lone_count] = related[related_count] = i
            scales[i], alone = root[np.uint32(root_starts[carriers[i]])], slots[carriers[i]] < 0
            lone_count, related_count = lone_count + alone, related_count + 1 - alone
        for i in lone[:lone_count]:
            covariates, value = columns[carriers[i]], calls[i] * scales[i]
            out_rows[place], out[place] = row_of[carriers[i]], value
            place += 1
            for p in range(len(total)):
                total[p] += value * scales[i] * covariates[p]
        first = place
        for i in related[:related_count]:
            stored = table[np.uint32(slots[carriers[i]])]
            for p in range(len(total)):
                total[p] += calls[i] * stored[p]
        for i in related[:related_count]:
            for k in range(np.uint64(root_starts[carriers[i]]), np.uint64(root_starts[carriers[i] + 1])):
                slot, value = np.uint32(slots[root_places[k]]), root[k] * calls[i]
                row, known = row_of[root_places[k]], place_of[slot]
                if first <= known < place and out_rows[known] == row:
                    out[known] += value
                elif value != 0:
                    place_of[slot], out_rows[place], out[place] = place, row, value
                    place += 1
        for value in out[out_starts[j] : place]:
            squares[j] += value * value
        out_starts[j + 1] = place
    return out_starts, out_rows[:place], out[:place], squares


@kernel
def _add_rows(
    starts: np.ndarray,
    places: np.ndarray,
    root: np.ndarray,
    columns: np.ndarray,
    targets: np.ndarray,
    out: np.ndarray,
) -> None:
    """Of R times the columns, the rows that have a target."""
    for sample in range(len(targets)):
        for entry in range(starts[sample], starts[sample + 1]):
            if targets[places[entry]] >= 0:
                for p in range(columns.shape[1]):
                    out[targets[places[entry]], p] += root[entry] * columns[sample, p]
