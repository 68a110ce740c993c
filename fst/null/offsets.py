"""A trait's null models with a polygenic prediction that leaves out the tested chromosome."""

from dataclasses import dataclass, field

import numpy as np

from fst.errors import InputError
from fst.null.linear import refit_linear
from fst.null.logistic import Separation, fit_logistic
from fst.null.model import NullModel

_WITH_X = {"Y": "X", "XY": "X", "PAR1": "X", "PAR2": "X"}  # regenie has one row for the sex chromosomes


@dataclass(frozen=True)
class OffsetModels:
    """A chromosome's model is fitted when it is first needed, since many runs test one chromosome."""

    plain: NullModel
    chroms: list[str]
    predictions: np.ndarray  # chromosomes x the model's samples
    _fitted: dict[tuple[int, ...], NullModel] = field(default_factory=dict)

    def on(self, chroms: list[str]) -> NullModel:
        """With the prediction that leaves out all of these."""
        names = {name if name in self.chroms else _WITH_X.get(name, name) for name in chroms}
        rows = tuple(k for k, name in enumerate(self.chroms) if name in names)
        if len(rows) > 1:  # too many combinations to keep
            return self._fit(rows)
        if rows not in self._fitted:
            self._fitted[rows] = self._fit(rows)
        return self._fitted[rows]

    def _fit(self, rows: tuple[int, ...]) -> NullModel:
        offset = self.predictions[list(rows)].sum(axis=0, dtype=float)
        if len(rows) != 1:  # each row is the whole prediction less its own chromosome's part
            offset -= (len(rows) - 1) * self.predictions.sum(axis=0, dtype=float) / (len(self.chroms) - 1)
        if self.plain.risks is None:
            return refit_linear(self.plain, offset)
        try:
            return fit_logistic(self.plain.cases, self.plain.design, offset=offset)
        except Separation:
            raise InputError("the predictions separate the cases from the controls") from None
