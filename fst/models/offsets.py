"""A trait's null models with a polygenic prediction that leaves out the tested chromosome."""

from dataclasses import dataclass, field

import numpy as np

from fst.errors import UnfitTrait
from fst.models.model import NullModel

_WITH_X = {"Y": "X", "XY": "X", "PAR1": "X", "PAR2": "X"}  # regenie has one row for the sex chromosomes


@dataclass(frozen=True)
class OffsetModels:
    """A chromosome's model is fitted when it is first needed, since many runs test one chromosome."""

    plain: NullModel
    chroms: list[str]
    predictions: np.ndarray  # chromosomes x the model's samples
    _fitted: dict[tuple[int, ...], NullModel | str] = field(default_factory=dict)

    def on(self, chroms: list[str]) -> NullModel:
        """With the prediction that leaves out all of these."""
        names = {name if name in self.chroms else _WITH_X.get(name, name) for name in chroms}
        rows = tuple(k for k, name in enumerate(self.chroms) if name in names)
        fitted = self._fitted.get(rows) or self._fit(rows)
        if len(rows) < 2:  # there are too many combinations to keep
            self._fitted[rows] = fitted
        if isinstance(fitted, str):
            raise UnfitTrait(fitted)
        return fitted

    def _fit(self, rows: tuple[int, ...]) -> NullModel | str:
        """Or why there is no fit."""
        offset = self.predictions[list(rows)].sum(axis=0, dtype=float)
        if len(rows) != 1:  # each row is the whole prediction less its own chromosome's part
            offset -= (len(rows) - 1) * self.predictions.sum(axis=0, dtype=float) / (len(self.chroms) - 1)
        try:
            return self.plain.with_offset(offset)
        except UnfitTrait as problem:
            return str(problem)
