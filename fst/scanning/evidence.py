"""What the scan loop needs from a cohort or from several studies."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from fst.association.stats import ScoreStats
from fst.scanning.plan import VariantSet

Block = dict[str, Any]  # rows of a table: each column is a list, or one value for all rows


@dataclass(frozen=True)
class Tally:
    """Per variant."""

    mac: np.ndarray
    maf: np.ndarray
    called: np.ndarray
    minor_is_alt: np.ndarray
    case_mac: np.ndarray | None
    failures: dict[str, np.ndarray]  # for each reason, the variants that it rules out
    least_maf: np.ndarray | None = None  # for the limits, where studies that lack a site may have looked


class Evidence(Protocol):
    """One set's data for one trait. Variants are given by their places in the set."""

    @property
    def n(self) -> int: ...

    @property
    def tally(self) -> Tally: ...

    def scored(self, kept: np.ndarray, *, once: bool = False) -> tuple[ScoreStats, np.ndarray]:
        """The statistics to test, and the variant behind each. Unless `once`, a variant may have several."""

    def collapsed(self, kept: np.ndarray, merged: np.ndarray) -> "Evidence":
        """The variants `kept`, and then one marker for all those in `merged`."""

    def describe(self, used: np.ndarray, weights: np.ndarray, p: float) -> tuple[Block, Block | None]:
        """More or better columns for the row of results, and rows for the table of studies."""

    def variant_effects(self, stats: ScoreStats, origin: np.ndarray) -> np.ndarray:
        """Rows of effects and of standard errors, for what `scored` gave once."""

    def missingness_follows_trait(self, used: np.ndarray) -> bool: ...

    def left_out(self) -> Block | None:
        """Variants that only some studies contribute to: their `place`, `study` and `reason`."""


@dataclass(frozen=True)
class TraitLabel:
    name: str
    n: int
    has_cases: bool
    problem: str = ""  # why it cannot be tested


class SetSource(Protocol):
    """Must be safe on threads, and must pickle."""

    @property
    def labels(self) -> list[TraitLabel]: ...

    @property
    def columns(self) -> list[str]:
        """Those that `Evidence.describe` adds."""

    def read(self, variant_set: VariantSet, variants: np.ndarray) -> Iterator[Evidence | str]:
        """For each trait without a problem, or why it has none here. `variants` are rows of the catalog."""
