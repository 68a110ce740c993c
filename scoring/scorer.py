"""What every fitted model does with a table: match its columns by name, and score it block by block."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from os import PathLike

import numpy as np
import pandas as pd

from fst.errors import InputError, examples, require_choice
from fst.io.delimited import plain_name
from fst.io.scores.keys import has_keys
from scoring.outputs import check_output, write_blocks
from scoring.tables import Block, Columns, Source, logger, open_columns
from scoring.threads import workers


class Scorer(ABC):
    path: str | PathLike[str] | None = None  # the file that it was loaded from

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """The columns that a table must have."""

    @property
    @abstractmethod
    def outputs(self) -> list[str]:
        """The names of the scores."""

    @property
    def array_columns(self) -> list[str] | None:
        """What an array's columns stand for, unless that is in doubt."""
        return self.columns

    @abstractmethod
    def predict(self, values: np.ndarray) -> np.ndarray:
        """From `columns` x variants, NaN where missing, to `outputs` x variants."""

    def score(self, table: Source, *, threads: int | None = None) -> pd.DataFrame:
        """A row of scores for each row. A DataFrame keeps its index, and a file's keys become the index."""
        source = open_columns(table, self.columns, every_row=True)
        keys = source.keys if isinstance(table, str | PathLike) else []
        blocks = list(self._scored(source, keys, threads))
        values = np.concatenate([block.values for block in blocks], axis=1)
        index = table.index if isinstance(table, pd.DataFrame | pd.Series) else None
        scores = pd.DataFrame(values.T, index, self.outputs, copy=False)
        if not keys:
            return scores
        return scores.set_index(
            [pd.concat([b.text[key].to_pandas() for b in blocks]).rename(key) for key in keys]
        )

    def write_scores(
        self,
        table: Source,
        out: str | PathLike[str],
        *,
        keep: Sequence[str] = (),
        only: Sequence[str] | None = None,
        threads: int | None = None,
    ) -> None:
        """Stream to a file for `fst test --scores`: the keys, the columns in `keep`, then the scores."""
        path, names = check_output(out, table, self.path), list(dict.fromkeys(only or self.outputs))
        for name in names:
            require_choice("score", name, self.outputs)
        source = open_columns(table, self.columns, every_row=True)
        kept = list(dict.fromkeys(source.find([*source.keys, *keep]))) if source.named else []
        if not has_keys(set(map(plain_name, kept))):
            logger.warning(
                f"{source.label} has neither chrom and pos nor variant, which `fst test` needs to find the "
                "scores. They are in its row order."
            )
        if clash := [name for name in kept if plain_name(name) in map(plain_name, names)]:
            raise InputError(f"{examples(clash)} cannot be kept, since a score has that name")
        rows = [self.outputs.index(name) for name in names]
        write_blocks(
            path, names, (Block(b.values[rows], b.text) for b in self._scored(source, kept, threads))
        )

    def _find(self, source: Columns) -> list[str]:
        if source.named or set(self.columns) <= set(source.head.names):
            return source.find(self.columns)
        if (order := self.array_columns) is None:
            raise InputError(f"{source.label} needs names for its columns: {examples(self.columns, 12)}")
        place = dict(zip(order, source.find(order), strict=True))
        return [place[name] for name in self.columns]

    def _scored(self, source: Columns, kept: Sequence[str], threads: int | None) -> Iterator[Block]:
        def work(block: Block) -> tuple[Block, np.ndarray]:
            return Block(self.predict(block.values), block.text), np.isnan(block.values).all(axis=0)

        empty, step = 0, max(256, (1 << 22) // max(len(self.outputs), 128))
        pieces = (p for block in source.blocks(self._find(source), kept) for p in block.split(step))
        with workers(threads) as pool:
            for block, is_empty in pool.map(work, pieces):
                empty += is_empty.sum()
                yield block
        if empty:
            logger.warning(
                f"{source.label}: {empty:,} variants have no annotation at all, and get average scores."
            )
