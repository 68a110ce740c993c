"""Which genotypes, samples, traits and covariates are read."""

import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from fst.errors import InputError, require_choice
from fst.options.genotype_files import find_genotypes
from fst.options.group import Group, Source, file, files, flag, names, value

_BUILDS = {"GRCh37": ("grch37", "hg19", "b37", "37"), "GRCh38": ("grch38", "hg38", "b38", "38")}
_NUMBERED = re.compile(r"(.*)\{(\d{1,4})(?::|\.\.)(\d{1,4})\}(.*)")


@dataclass(frozen=True)
class CohortOptions(Group):
    genotypes: list[str | PathLike[str]] = files(
        "A .pgen, .bed, .vcf(.gz), .bcf or .bgen file, or its prefix. For a file per chromosome, "
        "repeat it or write 'chr#.pgen'.",
        "PATH",
        required=True,
    )
    pheno: Source = file("Table of sample IDs, traits and covariates.", required=True)
    trait: list[str] = names("Quantitative or binary traits.", required=True)
    covariates: list[str] = names("Covariates. Text columns are categories. 'PC{1:10}' stands for ten.")
    categorical: list[str] = names("Covariates whose numbers are categories.")
    covar: "Source | None" = file("A separate table of covariates: all its columns, unless some are named.")
    id_column: str | None = value(str, None, "NAME", "The sample column, if not IID, id or sample.")
    missing_codes: list[str] = names("More codes for a missing trait or covariate.")
    keep: list[Source] = files("Use only these samples: a line of IID, or FID and IID, for each.")
    remove: list[Source] = files("Leave out these samples.")
    min_call_rate: float = value(float, 0.95, "RATE", "Variants with a lower call rate are dropped.")
    min_hwe_p: float = value(float, 0.0, "P", "Variants with a lower Hardy-Weinberg p-value are dropped.")
    ignore_filter: bool = flag("Also use the variants that fail the FILTER column.")
    hard_calls: bool = flag("Use a VCF's GT calls even where it has DS dosages.")
    bgen_samples: str | PathLike[str] | None = file("The .sample file, if it is not beside the .bgen.")
    ref_last: bool = flag("A BGEN's last allele is REF, and not its first.")
    sex_column: str | None = value(str, None, "NAME", "The column that gives sex, for X and Y.")
    build: str | None = value(str, None, "NAME", "GRCh37 or GRCh38, for X's pseudoautosomal regions.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for option in ("trait", "covariates", "categorical"):
            expanded = [name for given in getattr(self, option) for name in _numbered(given)]
            object.__setattr__(self, option, expanded)
        if self.build is not None:
            known = (build for build, aliases in _BUILDS.items() if str(self.build).lower() in aliases)
            object.__setattr__(self, "build", build := next(known, self.build))
            require_choice("genome build", build, _BUILDS)

    def check(self) -> None:
        for option, limit in (("--min-call-rate", self.min_call_rate), ("--min-hwe-p", self.min_hwe_p)):
            if not 0 <= limit <= 1:
                raise InputError(f"{option} must be from 0 to 1, not {limit}")

    def paths(self) -> list[Path]:
        """With each genotype file, and those that go with it, in place of prefixes and patterns."""
        found = [path for files in find_genotypes(self.genotypes, self.bgen_samples) for path in files.paths]
        return list(dict.fromkeys([*found, *super().paths()[len(self.genotypes) :]]))


def _numbered(name: str) -> list[str]:
    if not (match := _NUMBERED.fullmatch(name)):
        return [name]
    numbers = sorted((int(match[2]), int(match[3])))
    return [f"{match[1]}{number}{match[4]}" for number in range(numbers[0], numbers[1] + 1)]
