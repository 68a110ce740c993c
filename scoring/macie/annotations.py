"""How an annotation is made from a table's columns, with the constants that training fixes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fst.errors import InputError

Columns = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Annotation:
    name: str
    bernoulli: bool = False
    decreasing: bool = False
    transform: str = "none"  # or log, negative_log, log1p
    summed: tuple[str, ...] = ()  # the columns that it adds up, if it is not a column itself
    against: tuple[str, ...] = ()  # the columns by whose sum it is divided
    missing_as_zero: bool = False
    zero_as_half_minimum: bool = False
    standardize: bool = False
    zero: float = 0.0  # what a zero is replaced with
    zero_against: float = 0.0
    mean: float = 0.0
    sd: float = 1.0

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.summed or (self.name,)) + self.against

    def trained(self, columns: Columns) -> "Annotation":
        """With the constants of this table."""
        new = self
        if self.zero_as_half_minimum or self.transform in ("log", "negative_log"):
            new = replace(new, zero=_half_minimum(self._sum(columns, self.summed or (self.name,))))
        if self.against:
            new = replace(new, zero_against=_half_minimum(self._sum(columns, self.against)))
        values = new.values(columns)
        values = values[~np.isnan(values)]
        if ((values == 0) | (values == 1)).all():
            return replace(new, bernoulli=True)
        if self.standardize:
            return replace(new, mean=float(values.mean()), sd=float(values.std(ddof=len(values) > 1)) or 1.0)
        return new

    def values(self, columns: Columns) -> np.ndarray:
        values = self._sum(columns, self.summed or (self.name,), self.zero)
        if self.against:
            values = values / self._sum(columns, self.against, self.zero_against)
        if self.transform != "none":
            self._require(values, values < 0, f"its transform, {self.transform}, needs values of 0 or more")
            values = np.log1p(values) if self.transform == "log1p" else np.log(values)
            values = -values if self.transform == "negative_log" else values
        if self.bernoulli:
            self._require(values, (values < 0) | (values > 1), "a Bernoulli annotation must be from 0 to 1")
        return values if (self.mean, self.sd) == (0, 1) else (values - self.mean) / self.sd

    def _sum(self, columns: Columns, names: tuple[str, ...], zero: float = 0.0) -> np.ndarray:
        parts = [columns[name] for name in names]
        if self.missing_as_zero:
            parts = [np.where(np.isnan(part), 0, part) for part in parts]
        total = sum(parts[1:], parts[0])
        return np.where(total == 0, zero, total) if zero else total

    def _require(self, values: np.ndarray, wrong: np.ndarray, rule: str) -> None:
        if wrong.any():
            raise InputError(f"the annotation {self.name!r} has the value {values[wrong][0]:g}, but {rule}")


def _half_minimum(values: np.ndarray) -> float:
    positive = values[values > 0]
    return float(positive.min() / 2) if len(positive) else 0.5
