"""Which tests are run, on which variants."""

from dataclasses import dataclass

from fst.errors import InputError
from fst.options.group import Group, Source, file, flag, names, value

SINGLETON = "singleton"
MOST_CONDITIONING = 500


def require_max_maf(max_maf: float) -> None:
    if not 0 < max_maf <= 0.5:
        raise InputError(f"the largest MAF must be above 0 and at most 0.5 (0.01 is 1%), not {max_maf}")


@dataclass(frozen=True)
class TestingOptions(Group):
    tests: list[str] = names(
        "Of burden, skat, skato, fst, fst_fisher, fst_cauchy, acatv, staar. "
        "Default: the first three, and fst and fst_cauchy with scores."
    )
    max_maf: list[str] = names(
        "Variants above this frequency are dropped. Several limits, among which may be 'singleton', "
        "give a row each and a combined row. Default: 0.05.",
        "MAF[,MAF]",
    )
    collapse_mac: float = value(float, 0, "N", "Test the variants with at most N copies as one marker.")
    pvalue: str = value(str, "contour", "NAME", "Method for SKAT's p-value: contour, davies or liu.")
    hits: float = value(float, 1e-4, "P", "Sets with p below this get a row per variant and per score.")
    leave_one_out: bool = flag("Test each hit again without each of its variants.")
    seed: int = value(int, 0, "N", "Seeds the random draws.")

    def check(self) -> None:
        self.limits()
        for name in ("seed", "collapse_mac", "hits"):
            if not (number := getattr(self, name)) >= 0:
                raise InputError(f"the {name.replace('_', '-')} must not be negative, as {number} is")

    def limits(self) -> dict[str, float]:
        """The frequency limits by name, rising. That of singletons is zero."""
        limits = {}
        for text in self.max_maf or ["0.05"]:
            if text.lower().removesuffix("s") == SINGLETON:
                limits[SINGLETON] = 0.0
                continue
            try:
                limit = float(text)
            except ValueError:
                raise InputError(f"--max-maf takes numbers or 'singleton', not {text!r}") from None
            require_max_maf(limit)
            limits[f"{limit:g}"] = limit
        return dict(sorted(limits.items(), key=lambda pair: pair[1]))


@dataclass(frozen=True)
class ConditionOptions(Group):
    condition: list[str] = names("Variants to condition on. A summary keeps its covariances with them.")
    condition_list: Source | None = file("The same, one variant per line.")
