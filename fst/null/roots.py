"""Roots R of a trait's inverse variance, R'R = inv(V), as they act on genotypes and covariates."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from fst.association.factored import Compressed
from fst.jit import kernel

if TYPE_CHECKING:
    from fst.null.kinship import Kinship


class Root(Protocol):
    """It has a row for each of the model's samples. `row_of` gives that row, or -1, for everyone."""

    def times(self, genotypes: Compressed, row_of: np.ndarray) -> tuple[Compressed, np.ndarray, np.ndarray]:
        """RG, its products with R times the covariates, and its sums of squares. G, by sample, is used up."""

    def covariates(self, samples: np.ndarray, row_of: np.ndarray) -> np.ndarray:
        """These samples' rows of R times the covariates."""


@dataclass(frozen=True)
class DiagonalRoot:
    values: np.ndarray  # one for each row, or one for all
    columns: np.ndarray  # everyone's covariates

    def times(self, genotypes: Compressed, row_of: np.ndarray) -> tuple[Compressed, np.ndarray, np.ndarray]:
        return genotypes, *_scale(*genotypes, row_of, self.values, self.columns)

    def covariates(self, samples: np.ndarray, row_of: np.ndarray) -> np.ndarray:
        return self.columns[samples] * self.values.take(row_of[samples], mode="clip")[:, None]


@dataclass(frozen=True)
class FamilyRoot:
    kinship: "Kinship"
    values: np.ndarray  # laid out on the kinship's forest; zero for samples that the model leaves out
    columns: np.ndarray
    table: np.ndarray  # the rows of R times the covariates for which the kinship has slots

    def times(self, genotypes: Compressed, row_of: np.ndarray) -> tuple[Compressed, np.ndarray, np.ndarray]:
        forest = self.kinship.forest
        starts, samples, values = _spread(*genotypes, forest.starts, forest.places, self.values)
        sums, squares = self._sums(Compressed(starts, samples, values))
        # Transposing twice sorts each variant's rows.
        by_row = Compressed(starts, row_of[samples].view(np.uint32), values).transposed(len(row_of))
        return by_row.transposed(len(sums)), sums, squares

    def covariates(self, samples: np.ndarray, row_of: np.ndarray) -> np.ndarray:
        count = len(samples)
        return self._sums(Compressed(np.arange(count + 1), samples.astype(np.uint32), np.ones(count)))[0]

    def _sums(self, lines: Compressed) -> tuple[np.ndarray, np.ndarray]:
        kinship = self.kinship
        rows = kinship.descendant_starts, kinship.descendants, kinship.slots
        return _family_sums(*lines, kinship.forest.starts, *rows, self.values, self.columns, self.table)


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
def _family_sums(
    starts: np.ndarray,
    samples: np.ndarray,
    values: np.ndarray,
    root_starts: np.ndarray,
    descendant_starts: np.ndarray,
    descendants: np.ndarray,
    slots: np.ndarray,
    root: np.ndarray,
    columns: np.ndarray,
    table: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    sums, squares = np.zeros((len(starts) - 1, columns.shape[1])), np.zeros(len(starts) - 1)
    for j in range(len(squares)):
        total = sums[j]
        for entry in range(starts[j], starts[j + 1]):
            sample, value = np.int64(samples[entry]), values[entry]
            squares[j] += value * value
            first, end = descendant_starts[sample], descendant_starts[sample + 1]
            if first == end:
                stored = table[slots[sample]]
                for p in range(len(total)):
                    total[p] += value * stored[p]
            length = root_starts[sample + 1] - root_starts[sample]
            for k in range(first, end):
                covariates = columns[descendants[k]]
                share = value * root[root_starts[descendants[k] + 1] - length]
                for p in range(len(total)):
                    total[p] += share * covariates[p]
    return sums, squares
