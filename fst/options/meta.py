"""What a summary holds, and how summaries are combined."""

from dataclasses import dataclass

from fst.errors import InputError, require_choice
from fst.options.group import Group, flag, names, value


@dataclass(frozen=True)
class SummaryOptions(Group):
    neighbours: bool = flag("Also keep covariances between sets within 500 kb, for tests of pathways.")


@dataclass(frozen=True)
class MetaOptions(Group):
    trait: list[str] = names("Default: every trait that a study has.")
    effects: str = value(str, "common", "NAME", "common, or study: a variant's effect may differ by study.")
    groups: list[str] = names("A label for each study, in order. Effects may differ between the groups.")

    def check(self) -> None:
        require_choice("kind of effects", self.effects, ("common", "study"))
        if self.groups and self.effects == "study":
            raise InputError("give either --groups or --effects study")
