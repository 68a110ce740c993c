"""How each trait's null model is fitted."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

from fst.errors import InputError, require_choice
from fst.options.group import Group, file, value

FAMILIES = ("auto", "linear", "logistic")
TRANSFORMS = ("rank-normal", "none")


@dataclass(frozen=True)
class ModelOptions(Group):
    transform: str = value(str, "rank-normal", "NAME", "Of quantitative traits: rank-normal or none.")
    family: str = value(str, "auto", "NAME", "linear, logistic, or auto: logistic for two values.")
    case: str | None = value(str, None, "VALUE", "The value of a case, where that is not plain.")
    kinship: Any = file("Relatedness from KING, PLINK 2, SAIGE or GCTA, for a mixed model.")
    min_relatedness: float | None = value(
        float,
        None,
        "R",
        "Pairs below this are unrelated; siblings have 0.5. Default: 0.044 for lists of pairs.",
    )
    offsets: str | PathLike[str] | None = file("The _pred.list of regenie's step 1.")

    def check(self) -> None:
        require_choice("transform", self.transform, TRANSFORMS)
        require_choice("family", self.family, FAMILIES)
        if self.kinship is not None and self.offsets is not None:
            raise InputError("--kinship and --offsets both stand for the polygenic background; give one")
        if self.min_relatedness is not None and (self.kinship is None or not 0 <= self.min_relatedness <= 1):
            raise InputError("--min-relatedness needs --kinship, and must be from 0 to 1")
