"""What the ## lines of a score file say about its trait and null model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

_NORMAL_SUMMARY = [-0.6745, 0, 0.6745, 0, 1]  # quartiles, mean and variance
_FIRST_SOUND_RVTESTS = 20151201
_UNNAMED = "Trait"  # what rvtests calls every trait


@dataclass(frozen=True)
class Header:
    settings: dict[str, str]  # from ##Key=value
    rows: dict[str, np.ndarray]  # from ##Name and its numbers; of two with one name, the later
    trait_row: str  # the name of the trait's summary, or ""

    @classmethod
    def of(cls, lines: Sequence[str]) -> "Header":
        settings, rows, trait_row, previous = {}, {}, "", ""
        for line in lines:
            key, is_setting, value = line.lstrip("# -").partition("=")
            name, *cells = line.lstrip("# -").replace(",", " ").replace(";", " ").split() or [""]
            if previous.startswith("TraitSummar"):
                trait_row, name = name, ""  # a covariate or an estimate may have the trait's name
            if is_setting and name:
                settings[key] = value.strip(" \t,;")
            else:
                rows[name] = pd.to_numeric(np.array(cells, object), errors="coerce").astype(float)
            previous = name
        return cls(settings, rows, trait_row)

    def of_analysed(self, n: int) -> "Header":
        """rvtests counts and summarises a binary trait before it leaves out those coded -9 or 0."""
        if n == self.count("AnalyzedSamples"):
            return self
        summary = {"": self.rows.get("AnalyzedTrait", np.empty(0))}
        return replace(self, settings=self.settings | {"AnalyzedSamples": str(n)}, rows=self.rows | summary)

    def count(self, key: str) -> int:
        """Zero if it is not given."""
        return int(value) if (value := self.settings.get(key, "")).isdecimal() else 0

    @property
    def trait(self) -> str:
        return self.settings.get("TraitName", "" if self.trait_row == _UNNAMED else self.trait_row)

    @property
    def summary(self) -> np.ndarray:
        """Of the trait before any transform: minimum, quartiles, maximum, mean and variance."""
        values = self.rows.get("", np.empty(0))
        return values if len(values) == 7 else np.full(7, math.nan)

    @property
    def transform(self) -> str:
        """Unknown, too, for a trait that looks as if it was normalised beforehand."""
        if np.allclose(self.summary[[1, 2, 3, 5, 6]], _NORMAL_SUMMARY, rtol=0, atol=0.05):
            return "rank-normal" if self.settings.get("InverseNormal") == "ON" else ""
        return {"ON": "rank-normal", "OFF": "none"}.get(self.settings.get("InverseNormal", ""), "")

    @property
    def case_share(self) -> float | None:
        """Only a trait with two values reaches the largest variance that its range and mean allow."""
        low, high, mean, variance = self.summary[[0, 4, 5, 6]]
        n = max(self.count("AnalyzedSamples"), 2)
        if variance * (n - 1) / n >= 0.98 * (mean - low) * (high - mean) > 0:
            return float((mean - low) / (high - low))
        return None

    @property
    def residual_variance(self) -> float:
        """NaN if it is not given."""
        for names in (("Sigma_g2_Hat", "Sigma_e2_Hat"), ("SigmaG2", "SigmaE2"), ("Sigma2",)):
            if (total := sum(self.rows[name][:1].sum() for name in names if name in self.rows)) > 0:
                return float(total)
        return math.nan

    @property
    def related(self) -> bool:
        return "Sigma_g2_Hat" in self.rows or "SigmaG2" in self.rows

    @property
    def has_covariates(self) -> bool:
        return bool(self.settings.get("Covariates"))

    @property
    def has_doubtful_covariances(self) -> bool:
        """Early releases of rvtests got them wrong with covariates, and for binary traits."""
        return 2e7 < self.count("Version") < _FIRST_SOUND_RVTESTS
