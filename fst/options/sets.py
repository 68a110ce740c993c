"""Which variants form each set, and which scores weight them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fst.errors import InputError
from fst.options.group import Group, Source, files, flag, name_list, names, value
from fst.options.patterns import matching_files

_UNITS = {"": 1, "bp": 1, "k": 1000, "kb": 1000, "m": 1_000_000, "mb": 1_000_000}
_MOST_WINDOWS_PER_BASE = 20


def base_counts(option: str, given: list[str]) -> list[int]:
    """One or two lengths, such as 500 or 2kb."""
    parts = [re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(bp|[km]b?|)", text.lower()) for text in given]
    counts = [round(float(part[1]) * _UNITS[part[2]]) for part in parts if part]
    grouped = any(re.fullmatch(r"0\d\d", text) for text in given)  # as in 2,000
    if len(counts) != len(given) or len(counts) > 2 or grouped or max(counts, default=0) > 1e9:
        raise InputError(f"{option} takes one or two lengths, such as 2000 or 2kb,500; not {','.join(given)}")
    return counts


@dataclass(frozen=True)
class _Patterns(Group):
    def paths(self) -> list[Path]:
        return [path for name in super().paths() for path in matching_files(name)]


@dataclass(frozen=True)
class SetOptions(_Patterns):
    sets: list[Source] = files(
        "A table with the columns set and variant; a SAIGE, RAREMETAL, EPACTS, GMMAT, SKAT or rvtests group "
        "file; BED regions; GTF, GFF3 or refFlat genes; or VEP's, SnpEff's or ANNOVAR's output. Repeatable."
    )
    anno_file: list[Path] = files("regenie's annotation file: variant, set, label.")
    set_list: list[Path] = files("regenie's set list.")
    mask_def: list[Path] = files("A mask on each line: its name, then its labels.")
    masks: list[str] = names("Unions of labels, such as lof,damaging=lof+missense.", "[NAME=]A[+B],...")
    aaf_file: list[Source] = files("External ALT frequencies, for the frequency limits: a table or a VCF.")
    weights_col: str | int | None = value(
        str, None, "COLUMN", "The weights: a column's name in --sets, its number in --anno-file, or none."
    )
    weight_file: list[Source] = files("Variants and their weights, as for SKAT.")
    multiply_weights: bool = flag("The weights multiply the frequency weights, instead of replacing them.")
    features: list[str] = names("The parts of each gene, such as exon or CDS. Default: the whole gene.")
    gene_types: list[str] = names("Only genes, or consequences for transcripts, of these types, as lncRNA.")
    canonical: bool = flag("Only VEP's consequences for canonical transcripts.")
    flank: list[str] = names("Widens regions and genes by this many bases.", "UP[,DOWN]")
    promoter: list[str] = names("The bases around each gene's start, alone or with --features.", "UP[,DOWN]")
    window: list[str] = names("Sliding windows, in the sets or genome-wide. Step: half.", "SIZE[,STEP]")
    pathways: list[Path] = files("A GMT file. Tests each pathway, as the union of its genes' sets.")

    def __post_init__(self) -> None:
        given: object = self.masks
        if isinstance(given, Mapping):
            spelled = [f"{name}={'+'.join(name_list(labels))}" for name, labels in given.items()]
            object.__setattr__(self, "masks", spelled)
        super().__post_init__()

    def check(self) -> None:
        regenie = self.anno_file or self.set_list
        if not self.sets and not regenie and (self.pathways or not self.window):
            raise InputError("give the sets with --sets, or --anno-file and --set-list, or --window")
        if self.sets and regenie:
            raise InputError("give either --sets, or regenie's --anno-file and --set-list")
        if self.window and self.pathways:
            raise InputError("give either --window or --pathways")
        base_counts("--flank", self.flank)
        base_counts("--promoter", self.promoter)
        self.window_and_step()

    def window_and_step(self) -> tuple[int, int] | None:
        if not (counts := base_counts("--window", self.window)):
            return None
        size, step = counts[0], counts[1] if len(counts) == 2 else -(-counts[0] // 2)
        if not 0 < step <= size <= _MOST_WINDOWS_PER_BASE * step:
            raise InputError(
                f"the step of --window must be between 1/{_MOST_WINDOWS_PER_BASE} of its size and its size, "
                f"not {step} for a size of {size}"
            )
        return size, step


@dataclass(frozen=True)
class ScoreOptions(_Patterns):
    scores: list[Source] = files(
        "Functional scores: a table (indexed or not), Parquet, bigWig or VCF. Repeat it, or give a pattern."
    )
    score_columns: list[str] = names("The columns or INFO fields to use; * fits any text. Default: all.")
    phred: bool = flag("The scores are PHRED-scaled.")
    phred_columns: list[str] = names("Only these scores are PHRED-scaled.")
    min_score_coverage: float = value(float, 0.05, "SHARE", "Score files that match less are refused.")

    def check(self) -> None:
        if not 0 <= self.min_score_coverage <= 1:
            raise InputError(f"--min-score-coverage must be from 0 to 1, not {self.min_score_coverage}")
        if (self.score_columns or self.phred_columns) and not self.scores:
            raise InputError("--score-columns and --phred-columns need --scores")
        if self.phred and self.phred_columns:
            raise InputError("give either --phred, for all scores, or --phred-columns")
