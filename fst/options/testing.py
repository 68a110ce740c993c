"""Which tests are run, and where."""

from dataclasses import dataclass

from fst.errors import InputError
from fst.options.group import Group, names, value


def require_max_maf(max_maf: float) -> None:
    if not 0 < max_maf <= 0.5:
        raise InputError(f"the largest MAF must be above 0 and at most 0.5 (0.01 is 1%), not {max_maf}")


@dataclass(frozen=True)
class TestingOptions(Group):
    tests: list[str] = names(
        "Of burden, skat, skato, fst, fst_fisher, fst_cauchy, acatv, staar. "
        "Default: the first three, and fst and fst_cauchy with scores."
    )
    max_maf: float = value(float, 0.05, "MAF", "Variants above this frequency are dropped.")
    pvalue: str = value(str, "contour", "NAME", "Method for SKAT's p-value: contour, davies or liu.")
    seed: int = value(int, 0, "N", "Seeds the random draws.")

    def check(self) -> None:
        require_max_maf(self.max_maf)
        if self.seed < 0:
            raise InputError(f"the seed must not be negative, as {self.seed} is")


@dataclass(frozen=True)
class WorkOptions(Group):
    threads: int | None = value(int, None, "N", "Default: all available cores.")
