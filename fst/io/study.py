"""What a meta-analysis needs of a study, whatever its files' format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from fst.carriers import Cells

UNKNOWN_ALLELES = (".", "0")  # what some files give as the absent allele of a monomorphic site
# Of one variant and trait. All but `minor_is_alt` describe the allele that is minor in this study.
FIGURES = np.dtype(
    [
        ("u", "<f8"),
        ("mac", "<f8"),
        ("alleles", "<u4"),  # called, of either kind
        ("called", "<u4"),  # samples
        ("minor_is_alt", "u1"),
        ("failure", "S27"),  # the quality check that rules the variant out, if any
        ("carriers", "<u4", 2),  # heterozygotes, and homozygotes with haploid carriers; zero if not known
        ("case_mac", "<f8"),  # this and the rest are zero unless the trait has cases
        ("case_alleles", "<u4"),
        ("case_carriers", "<u4", 2),
    ]
)


@dataclass(frozen=True)
class StudyTrait:
    name: str
    family: str  # linear or logistic
    transform: str  # "" for a binary trait, or if the file does not say
    n: int
    cases: int = 0
    residual_variance: float = 1.0
    conditioned: int = 0  # how many of the first variants are covariates; the plain fit comes earlier
    needs_own_fit: bool = False  # whether conditioning takes such a fit, and cannot be done by projection
    coding: str = "additive"
    dropped_samples: int = -1  # of those genotyped; -1 if the file does not say


class Origin(NamedTuple):
    absent: str = ""  # what a site that the file lacks means, if its maker said
    lacks: Sequence[str] = ()  # conditioning variants that were asked for, and not genotyped
    outdated: bool = False  # whether its null models are those of release 0.2.0


class Part(NamedTuple):
    """Some variants of one study and trait. Their covariance is S - low_rank @ low_rank.T.

    S is symmetric, and zero but for S[first, second] = values. Each pair is listed in one order only.
    """

    figures: np.ndarray
    low_rank: np.ndarray
    first: np.ndarray
    second: np.ndarray
    values: np.ndarray
    cells: Cells  # a variant without any has a normal score


class Study(Protocol):
    """Safe on threads, and to pickle. `rows` rise, though those of monomorphic variants may repeat."""

    paths: list[Path]
    traits: list[StudyTrait]
    origin: Origin

    def variants(self) -> pd.DataFrame:
        """A variant table with `id`, `ref_known` and `alt_frequency` (NaN if nobody was called)."""

    def minor_copies(self) -> np.ndarray:
        """Of every variant, among all of the study's people. Only 0 and 1 need be exact."""

    def figures(self, trait: int) -> np.ndarray:
        """Of every variant."""

    def read(self, trait: int, rows: np.ndarray) -> Part: ...

    def unstored(self, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Runs of places in `rows`, rising, each with the earlier places that it has no covariance with."""
