"""How each trait's null model is fitted."""

from dataclasses import dataclass

from fst.errors import require_choice
from fst.options.group import Group, value

FAMILIES = ("auto", "linear", "logistic")
TRANSFORMS = ("rank-normal", "none")


@dataclass(frozen=True)
class ModelOptions(Group):
    transform: str = value(str, "rank-normal", "NAME", "Of quantitative traits: rank-normal or none.")
    family: str = value(str, "auto", "NAME", "linear, logistic, or auto: logistic for two values.")
    case: str | None = value(str, None, "VALUE", "The value of a case, where that is not plain.")

    def check(self) -> None:
        require_choice("transform", self.transform, TRANSFORMS)
        require_choice("family", self.family, FAMILIES)
