"""On whom the simulations of type-I error and power draw their traits, and how those are analysed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from fst.errors import InputError
from fst.options.group import Group, Source, file, files, flag, like, name_list, names, value
from fst.options.model import ModelOptions
from fst.options.sets import SetOptions
from fst.options.testing import TestingOptions

PRESET = "The simulated cohort: metabochip, exome or small."
POPULATIONS = "Diverged populations in the simulated cohort: N equal ones, or their relative sizes."
TISSUES = "Scores in the simulated cohort. Default: the preset's."
_OF_OWN_FILES = ("pheno", "covariates", "ancestry", "kinship", "scores", "sets", "anno_file", "set_list")
_OF_OWN_SETS = ("mask_def", "masks", "aaf_file", "weights_col", "weight_file", "multiply_weights")


def numbers(option: str, given: Any) -> list[float]:
    """From a number, a list, or text with commas."""
    try:
        return [float(part) for part in name_list(given)]
    except ValueError:
        raise InputError(f"{option} takes numbers with commas between them, not {given!r}") from None


def relative_sizes(option: str, given: float | str | Sequence[float | str], most: int) -> list[float]:
    """From a number of equal parts, or from their relative sizes."""
    sizes = numbers(option, given)
    if len(sizes) == 1 and sizes[0] in range(1, most + 1):
        return [1.0] * int(sizes[0])
    if not 1 < len(sizes) <= most or not all(0 < size < math.inf for size in sizes):
        raise InputError(f"{option} takes a number from 1 to {most}, or the relative size of each")
    return sizes


@dataclass(frozen=True)
class StrataOptions(Group):
    variance_ratio: float = value(float, 1.0, "RATIO", "The smallest ancestry's variance over the others'.")
    ancestry_shift: float = value(
        float, 0.0, "SD", "Added to its traits, in standard deviations or log odds."
    )
    case_batch: float = value(float, 0.0, "SHARE", "Share of the people in a batch with 95% cases.")
    missing_calls: list[str] = names("Share of calls missing in all, or in controls and in cases.", "A[,B]")

    def check(self) -> None:
        if not (0.01 <= self.variance_ratio <= 100 and abs(self.ancestry_shift) <= 20):
            raise InputError("--variance-ratio must be from 0.01 to 100, and --ancestry-shift within 20 of 0")
        if not 0 <= self.case_batch <= 0.9:
            raise InputError(f"--case-batch must be from 0 to 0.9, not {self.case_batch}")
        self.missing_rates()

    def missing_rates(self) -> tuple[float, float] | None:
        rates = numbers("--missing-calls", self.missing_calls)
        if len(rates) > 2 or not all(0 <= rate < 1 for rate in rates):
            raise InputError("--missing-calls takes one or two shares, each at least 0 and below 1")
        return (rates[0], rates[-1]) if any(rates) else None


@dataclass(frozen=True)
class OriginOptions(StrataOptions):
    """Either a preset with some of its sizes changed, or files as for `fst.scan`."""

    preset: str = value(str, "metabochip", "NAME", PRESET)
    populations: list[str] = names(POPULATIONS, "N|A,B")
    tissues: int | None = value(int, None, "N", TISSUES)
    covariate_sd: float = value(
        float, 0.5, "SD", "Of the covariates' effect, in standard deviations or log odds."
    )
    families: float = value(float, 0.0, "SHARE", "Share of a preset's people who are in families.")
    children: int = value(int, 4, "N", "In each family, beside the two parents.")
    heritability: float | None = value(float, None, "SHARE", "Of traits among relatives. Default: 0.5.")
    ignore_kinship: bool = flag("Fit heritable traits as if nobody were related.")
    offset_share: float = value(
        float, 0.0, "SHARE", "Of the variance that is predicted, and used as an offset."
    )
    genotypes: str | PathLike[str] | None = file("Your own genotypes, in place of a preset.", "PATH")
    pheno: Source | None = file("Your own table of sample IDs and covariates.")
    covariates: list[str] = names("Covariates. Text columns are categories.")
    categorical: list[str] = names("Covariates whose numbers are categories.")
    ancestry: str | None = value(str, None, "NAME", "The covariate whose values are the ancestries.")
    id_column: str | None = value(str, None, "NAME", "The sample column, if not IID, id or sample.")
    kinship: Any = file("Your own people's relationships, as for fst test.")
    min_relatedness: float | None = value(float, None, "R", "As for fst test.")
    sets: Any = like(SetOptions, "sets")
    anno_file: Path | None = like(SetOptions, "anno_file")
    set_list: Path | None = like(SetOptions, "set_list")
    mask_def: Path | None = like(SetOptions, "mask_def")
    masks: Any = like(SetOptions, "masks")
    aaf_file: Any = like(SetOptions, "aaf_file")
    weights_col: str | int | None = like(SetOptions, "weights_col")
    weight_file: Any = like(SetOptions, "weight_file")
    multiply_weights: bool = like(SetOptions, "multiply_weights")
    scores: list[Source] = files("Table of functional scores. May be repeated.")
    phred: bool = flag("The scores are PHRED-scaled.")
    no_scores: bool = flag("Leave out a preset's scores.")
    max_maf: list[str] = names("As for fst test. Default: the preset's, or 0.05.", "MAF[,MAF]")
    max_sets: int = value(int, 300, "N", "Of more sets than this, a random choice is used.")
    transform: str = like(ModelOptions, "transform")
    variance: str = like(ModelOptions, "variance")
    impute: str = like(ModelOptions, "impute")

    def check(self) -> None:
        super().check()
        TestingOptions(max_maf=self.max_maf)
        ModelOptions.taken_from(dict(vars(self)))
        if self.max_sets < 1:
            raise InputError("at least one set is needed")
        if not 0 <= self.covariate_sd <= 10:
            raise InputError(f"--covariate-sd must be from 0 to 10, not {self.covariate_sd}")
        related = self.kinship is not None or self.families
        if not related and (self.heritability or self.ignore_kinship):
            raise InputError(
                "--heritability and --ignore-kinship need relatives: give --families or --kinship"
            )
        if related and self.offset_share:
            raise InputError("relatives and --offset-share both stand for the polygenic background; give one")
        for name, share in (("heritability", self.heritability or 0), ("offset's share", self.offset_share)):
            if not 0 <= share < 1:
                raise InputError(f"the {name} must be at least 0 and below 1, not {share}")
        if self.genotypes is None:
            if any(self._is_given(name) for name in (*_OF_OWN_FILES, *_OF_OWN_SETS)):
                raise InputError(
                    "phenotypes, covariates, kinship, sets and scores need the genotypes that go with them"
                )
        elif self.pheno is None or not any(map(self._is_given, ("sets", "anno_file", "set_list"))):
            raise InputError(
                "your own genotypes need a phenotype table, for the samples and covariates, and sets"
            )
        elif self.families:
            raise InputError("--families is for presets; give your own people's relationships with --kinship")
        elif self.populations not in ([], ["1"]):
            raise InputError("--populations is for presets; name your own people's column with --ancestry")

    def _is_given(self, name: str) -> bool:
        given = getattr(self, name)
        return bool(given) if isinstance(given, list | bool) else given is not None
