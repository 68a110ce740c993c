"""On whom the simulations of type-I error and power draw their traits."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

from fst.errors import InputError
from fst.options.group import Group, Source, file, files, flag, names, value
from fst.options.model import ModelOptions
from fst.options.testing import require_max_maf

PRESET = "The simulated cohort: metabochip, exome or small."
POPULATIONS = "Diverged populations in the simulated cohort."
TISSUES = "Scores in the simulated cohort. Default: the preset's."


@dataclass(frozen=True)
class OriginOptions(Group):
    """Either a preset with some of its sizes changed, or files as for `fst.scan`."""

    preset: str = value(str, "metabochip", "NAME", PRESET)
    populations: int = value(int, 1, "N", POPULATIONS)
    tissues: int | None = value(int, None, "N", TISSUES)
    families: float = value(float, 0.0, "SHARE", "Share of a preset's people who are in families.")
    children: int = value(int, 4, "N", "In each family, beside the two parents.")
    heritability: float | None = value(float, None, "SHARE", "Of traits among relatives. Default: 0.5.")
    ignore_kinship: bool = flag("Fit heritable traits as if nobody were related.")
    genotypes: str | PathLike[str] | None = file("Your own genotypes, in place of a preset.", "PATH")
    pheno: Source | None = file("Your own table of sample IDs and covariates.")
    covariates: list[str] = names("Covariates. Text columns are categories.")
    categorical: list[str] = names("Covariates whose numbers are categories.")
    id_column: str | None = value(str, None, "NAME", "The sample column, if not IID, id or sample.")
    kinship: Any = file("Your own people's relationships, as for fst test.")
    min_relatedness: float | None = value(float, None, "R", "As for fst test.")
    sets: Source | None = file("Table with the columns set and variant.")
    scores: list[Source] = files("Table of functional scores. May be repeated.")
    phred: bool = flag("The scores are PHRED-scaled.")
    max_maf: float | None = value(float, None, "MAF", "Default: the preset's, or 0.05.")
    max_sets: int = value(int, 300, "N", "Of more sets than this, a random choice is used.")

    def check(self) -> None:
        if self.max_maf is not None:
            require_max_maf(self.max_maf)
        if self.max_sets < 1:
            raise InputError("at least one set is needed")
        ModelOptions(kinship=self.kinship, min_relatedness=self.min_relatedness)
        if self.kinship is None and not self.families and (self.heritability or self.ignore_kinship):
            raise InputError(
                "--heritability and --ignore-kinship need relatives: give --families or --kinship"
            )
        if not 0 <= (self.heritability or 0) < 1:
            raise InputError(f"the heritability must be at least 0 and below 1, not {self.heritability}")
        if self.genotypes is None:
            if (
                self.scores
                or self.covariates
                or any(v is not None for v in (self.pheno, self.sets, self.kinship))
            ):
                raise InputError(
                    "phenotypes, covariates, kinship, sets and scores need the genotypes that go with them"
                )
        elif self.pheno is None or self.sets is None:
            raise InputError(
                "your own genotypes need a phenotype table, for the samples and covariates, and sets"
            )
        elif self.families:
            raise InputError("--families is for presets; give your own people's relationships with --kinship")
