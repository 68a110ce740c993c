"""What a summary holds, and how summaries are combined."""

from dataclasses import dataclass
from os import PathLike

from fst.errors import InputError, require_choice
from fst.options.group import Group, file, flag, names, value

_ABSENT = ("reference", "unassayed")


@dataclass(frozen=True)
class SummaryOptions(Group):
    neighbours: bool = flag("Also keep covariances between sets within 500 kb, for tests of pathways.")
    absent: str | None = value(
        str,
        None,
        "NAME",
        "A site that the genotypes lack: reference, or unassayed. Default: told from the data.",
    )

    def check(self) -> None:
        if self.absent is not None:
            require_choice("meaning of absent sites", self.absent, _ABSENT)


@dataclass(frozen=True)
class MetaOptions(Group):
    trait: list[str] = names("Default: every trait that a study has.")
    effects: str = value(str, "common", "NAME", "common, or study: a variant's effect may differ by study.")
    groups: list[str] = names("A label for each study, in order. Effects may differ between the groups.")
    file_traits: list[str] = names("The trait of each RAREMETAL score file, in order, or one name for all.")
    cov_files: str | PathLike[str] | None = file("Lists their covariance files, if not beside them.")
    min_call_rate: float = value(float, 0.95, "RATE", "A score file is left out at a lower call rate.")
    min_hwe_p: float = value(float, 1e-5, "P", "Likewise at a lower Hardy-Weinberg p-value.")
    absent: list[str] = names("A site that a file lacks: reference or unassayed, for all files or for each.")
    assume_independent: bool = flag("Fill in the covariances over 500 kb apart that a study lacks.")

    def check(self) -> None:
        require_choice("kind of effects", self.effects, ("common", "study"))
        for absent in self.absent:
            require_choice("meaning of absent sites", absent, _ABSENT)
        if self.groups and self.effects == "study":
            raise InputError("give either --groups or --effects study")
        if not (0 <= self.min_call_rate <= 1 and 0 <= self.min_hwe_p <= 1):
            raise InputError("--min-call-rate and --min-hwe-p must be from 0 to 1")

    def changed_for_score_files(self) -> list[str]:
        """The options that summaries have no use for, if they are given."""
        default = MetaOptions()
        options = ("file_traits", "cov_files", "min_call_rate", "min_hwe_p")
        return [f"--{o.replace('_', '-')}" for o in options if getattr(self, o) != getattr(default, o)]
