"""The covariance of groups of variants that are independent of each other."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fst.association.covariance import DenseCovariance, Structured


@dataclass(frozen=True)
class BlockCovariance(Structured):
    blocks: list[tuple[np.ndarray, DenseCovariance | Structured]]  # each with its variants' places

    def diagonal(self) -> np.ndarray:
        return self._joined(lambda _, cov: cov.diagonal())

    def times(self, rows: np.ndarray) -> np.ndarray:
        return self._joined(lambda places, cov: cov.times(rows.take(places, axis=1)))

    def squared_times(self, rows: np.ndarray) -> np.ndarray:
        return self._joined(lambda places, cov: cov.squared_times(rows.take(places, axis=1)))

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self._joined(lambda _, cov: cov.draw(rng, count))

    def select(self, index: np.ndarray, scale: np.ndarray) -> "BlockCovariance":
        new_place, blocks = np.full(self._size, -1), []
        new_place[index] = np.arange(len(index))
        for places, cov in self.blocks:
            moved = new_place[places]
            kept = np.argsort(moved)[np.count_nonzero(moved < 0) :]
            if len(kept):
                blocks.append((moved[kept], cov.select(kept, scale[moved[kept]])))
        return BlockCovariance(blocks)

    def toarray(self) -> np.ndarray:
        out = np.zeros((self._size, self._size))
        for places, cov in self.blocks:
            out[np.ix_(places, places)] = cov.toarray()
        return out

    @property
    def _size(self) -> int:
        return sum(len(places) for places, _ in self.blocks)

    def _joined(
        self, compute: Callable[[np.ndarray, DenseCovariance | Structured], np.ndarray]
    ) -> np.ndarray:
        if not self.blocks:
            return np.empty(0)
        joined = np.concatenate([compute(*block) for block in self.blocks], axis=-1)
        order = np.empty(joined.shape[-1], np.int64)
        order[np.concatenate([places for places, _ in self.blocks])] = np.arange(len(order))
        return joined.take(order, axis=-1)
