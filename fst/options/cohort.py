"""Which genotypes, samples, traits and covariates are read."""

from dataclasses import dataclass
from os import PathLike

from fst.options.group import Group, Source, file, names, value


@dataclass(frozen=True)
class CohortOptions(Group):
    genotypes: str | PathLike[str] = file("A .pgen or .bed file, or its prefix.", "PATH", required=True)
    pheno: Source = file("Table of sample IDs, traits and covariates.", required=True)
    trait: list[str] = names("Quantitative or binary traits.", required=True)
    covariates: list[str] = names("Covariates. Text columns are categories.")
    categorical: list[str] = names("Covariates whose numbers are categories.")
    id_column: str | None = value(str, None, "NAME", "The sample column, if not IID, id or sample.")
