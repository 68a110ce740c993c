"""How each trait's null model is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

from fst.errors import InputError, require_choice
from fst.options.group import Group, file, name_list, value

FAMILIES = ("auto", "linear", "logistic")
TRANSFORMS = ("rank-normal", "none")
VARIANCES = ("model", "constant")
IMPUTATIONS = ("covariates", "mean")


@dataclass(frozen=True)
class ModelOptions(Group):
    transform: str = value(str, "rank-normal", "NAME", "Of quantitative traits: rank-normal or none.")
    family: Any = value(
        str, "auto", "[TRAIT=]NAME,...", "linear, logistic, or auto: logistic for two values."
    )
    case: str | None = value(str, None, "VALUE", "The value of a case, where that is not plain.")
    variance: str = value(
        str,
        "model",
        "NAME",
        "Of quantitative traits: model, which lets it depend on the covariates, or constant.",
    )
    impute: str = value(str, "covariates", "NAME", "Missing calls: what the covariates predict, or the mean.")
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
        require_choice("kind of variance", self.variance, VARIANCES)
        require_choice("rule for missing calls", self.impute, IMPUTATIONS)
        self.families()
        if self.kinship is not None and self.offsets is not None:
            raise InputError("--kinship and --offsets both stand for the polygenic background; give one")
        if self.min_relatedness is not None and (self.kinship is None or not 0 <= self.min_relatedness <= 1):
            raise InputError("--min-relatedness needs --kinship, and must be from 0 to 1")

    def families(self) -> tuple[str, dict[str, str]]:
        """That of the whole run, and those of single traits by their names in lower case."""
        given: Any = self.family
        pairs = (
            given.items()
            if isinstance(given, Mapping)
            else (part.rpartition("=")[::2] for part in name_list(given))
        )
        named = {str(trait).strip().casefold(): family.strip() for trait, family in pairs}
        for family in named.values():
            require_choice("family", family, FAMILIES)
        return named.pop("", "auto"), named
