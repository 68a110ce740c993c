"""Settling who is male and where X is pseudoautosomal, from the files and from the calls themselves."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fst.cohort.ploidy import (
    ONE_COPY,
    PSEUDOAUTOSOMAL,
    X_LENGTHS,
    PloidyReader,
    is_pseudoautosomal,
    unmarked_dosages,
)
from fst.io.genotypes import Genotypes
from fst.io.genotypes.sites import HAPLOID_CHROMOSOMES
from fst.io.samples import FEMALE, MALE, UNKNOWN
from fst.options.cohort import CohortOptions
from fst.scanning.record import Record

_PROBES = 48  # variants whose calls are looked at
_CLEAR = 20  # heterozygous calls that it takes to doubt the stated sexes
_LEAST_CARRIERS, _MOST_PROBES = 3, 2000  # to tell the scale of haploid dosages
_NEAR_ONE = 0.7
_DEFAULT_BUILD = "GRCh38"


@dataclass(frozen=True)
class _Tally:
    """Each sample's calls, over some variants."""

    called: np.ndarray
    haploid: np.ndarray
    heterozygous: np.ndarray
    homozygous: np.ndarray  # for the rarer allele

    @classmethod
    def of(cls, genotypes: Genotypes, rows: np.ndarray) -> "_Tally":
        rows = rows[:: len(rows) // _PROBES + 1]
        carriers, count = genotypes.reader.read(rows), len(genotypes.people)
        missing, heterozygous, homozygous = (
            np.bincount(carriers.samples[chosen], minlength=count)
            for chosen in (carriers.copies < 0, np.abs(carriers.copies - 1) < 0.1, carriers.copies > 1.9)
        )
        haploid = sum((p == 1 for p in carriers.ploidies if p is not None), np.zeros(count, int))
        return cls(len(rows) - missing, haploid, heterozygous, homozygous)

    def rules_out(self, males: np.ndarray) -> bool:
        """Whether these samples are heterozygous too often to have one X."""
        return self.heterozygous[males].sum() >= _CLEAR + 2 * self.homozygous[males].sum()


def with_ploidy(
    genotypes: Genotypes, listed: np.ndarray | None, options: CohortOptions, record: Record
) -> Genotypes:
    """`listed` has the sexes in the table's column, which comes first only if the options name it."""
    variants = genotypes.variants
    if not variants.chrom.isin(HAPLOID_CHROMOSOMES).any():
        return genotypes
    on_x, on_y, on_mt = (
        variants[(variants.chrom == c) & (variants.excluded == "")] for c in ("X", "Y", "MT")
    )
    in_either = np.any([is_pseudoautosomal(on_x, build) for build in PSEUDOAUTOSOMAL], axis=0)
    tally = _Tally.of(genotypes, (on_x if in_either.all() else on_x[~in_either]).index.to_numpy())
    if in_either.all():  # where males may rightly be heterozygous
        tally = replace(tally, heterozygous=0 * tally.heterozygous)
    sexes = _sexes(genotypes, listed, tally, options, record)
    males, build = sexes == MALE, options.build or _DEFAULT_BUILD
    haploid = {"X": (on_x[~in_either], males), "Y": (on_y, males), "MT": (on_mt, np.ones_like(males))}
    halved = []
    for name, (sites, people) in haploid.items():
        if (count := _carriers_of_one(genotypes, sites, people)) >= _LEAST_CARRIERS:
            halved.append(name)
            record.info(f"{name}: the dosages of those who have one copy run from 0 to 1, and are doubled.")
        elif count:
            record.warn(
                f"{name}: too few carriers to tell if haploid dosages run to 1; they are taken to run to 2."
            )
    if len(on_x) and males.any():
        build = options.build or _build(genotypes, on_x, males, "X" in halved)
        record.info(
            f"X: males are coded 0 or 2 and count as one allele, outside {build}'s pseudoautosomal regions."
        )
    if "X" not in halved and tally.rules_out(males):
        record.warn(
            "Most of the males' minor alleles on X are in heterozygous calls, which count as half an allele. "
            "Check the sexes, and that males are not coded 0 or 1 in a diploid file."
        )
    return replace(genotypes, reader=PloidyReader(genotypes.reader, variants, males, build, halved))


def _carriers_of_one(genotypes: Genotypes, variants: pd.DataFrame, haploid: np.ndarray) -> int:
    """The evidence that haploid dosages run from 0 to 1: how many are near 1, unless any run to 2."""
    rows = variants.index.to_numpy()[:: len(variants) // _MOST_PROBES + 1]
    count, highest, highest_diploid, are_dosages = 0, 0.0, 0.0, bool(variants.dosage.any())
    batches = -(-len(rows) // _PROBES) if haploid.any() else 0
    for first in range(batches):
        carriers, any_unmarked = genotypes.reader.read(rows[first::batches]), False
        are_dosages |= bool((carriers.copies % 1).any())
        if not are_dosages:
            return 0
        for j in range(len(carriers.counts_alt)):
            dosages, unmarked = unmarked_dosages(carriers, j, haploid)
            count += int(np.count_nonzero(dosages[unmarked] > _NEAR_ONE))
            highest = max(highest, dosages[unmarked].max(initial=0))
            highest_diploid = max(highest_diploid, dosages[~haploid].max(initial=0))
            any_unmarked |= bool(unmarked.any())
        if highest > ONE_COPY or count >= _CLEAR or not any_unmarked:
            break
    # Where imputation is poor, males who run to 2 stay below 1 too, but have twice the females' dosages.
    is_doubled = highest > ONE_COPY or 0.1 < highest_diploid < highest / 1.5
    return 0 if is_doubled else count


def _sexes(
    genotypes: Genotypes, listed: np.ndarray | None, tally: _Tally, options: CohortOptions, record: Record
) -> np.ndarray:
    haploid = 2 * tally.haploid > tally.called
    sources = {
        genotypes.people.label: genotypes.people.sexes,
        "haploid calls on X": np.where(haploid, MALE, UNKNOWN),
    }
    if listed is not None:
        column = f"the column {options.sex_column or 'sex'!r}"
        listed = _oriented(listed, column, tally, haploid, record)
        sources = {column: listed} | sources if options.sex_column else sources | {column: listed}
    sexes, used = np.full(len(haploid), UNKNOWN), []
    for name, stated in sources.items():
        if stated is not None and (new := (sexes == UNKNOWN) & (stated != UNKNOWN)).any():
            sexes[new] = stated[new]
            used.append(name)
    if haploid.any():
        sexes[(sexes == UNKNOWN) & (tally.called > 0)] = FEMALE
    if not used:
        if genotypes.variants.chrom.isin(["X", "Y"]).any():
            record.warn(
                "No file gives sex, so nobody counts as male on X or Y. Name a column with --sex-column."
            )
        return sexes
    unknown, males, females = np.bincount(sexes, minlength=3)
    record.info(
        f"Sex: {males:,} males, {females:,} females and {unknown:,} unknown, from {' and '.join(used)}."
    )
    if doubtful := np.count_nonzero(haploid & (sexes == FEMALE)):
        record.warn(f"{doubtful:,} females have haploid calls on X, which are taken as missing.")
    return sexes


def _oriented(
    listed: np.ndarray, column: str, tally: _Tally, haploid: np.ndarray, record: Record
) -> np.ndarray:
    """Studies disagree on whether 1 is male, so clear evidence from the calls decides."""
    males, females = listed == MALE, listed == FEMALE
    by_ploidy = np.count_nonzero(haploid & females) > max(
        np.count_nonzero(haploid & males), females.sum() / 2
    )
    by_calls = tally.rules_out(males) and 5 * tally.heterozygous[females].sum() * males.sum() < (
        tally.heterozygous[males].sum() * females.sum()
    )
    # Males whose dosages run from 0 to 1 look heterozygous too, but then the females do not look haploid.
    by_calls = by_calls and tally.homozygous[females].sum() > tally.heterozygous[females].sum()
    if not (by_ploidy or by_calls):
        return listed
    record.warn(f"The calls on X show that {column} codes the sexes the other way round, and it is read so.")
    return np.select([males, females], [FEMALE, MALE], UNKNOWN)


def _build(genotypes: Genotypes, on_x: pd.DataFrame, males: np.ndarray, is_halved: bool) -> str:
    """By the length of X, or else by the males' calls where the builds disagree."""
    for build, length in X_LENGTHS.items():
        if genotypes.x_length == length:
            return build
    if on_x.pos.max() > X_LENGTHS["GRCh37"]:
        return "GRCh38"
    inside = {build: is_pseudoautosomal(on_x.assign(par=False), build) for build in PSEUDOAUTOSOMAL}
    support = {}
    for build, here in inside.items():
        disputed = on_x[here & ~np.all(list(inside.values()), axis=0)]
        tally = _Tally.of(genotypes, disputed.index.to_numpy())
        diploid = tally.heterozygous - tally.homozygous - tally.haploid
        by_calls = -_carriers_of_one(genotypes, disputed, males) if is_halved else diploid[males].sum()
        support[build] = by_calls + disputed.par.sum()
    return max(support, key=lambda build: (support[build], build == _DEFAULT_BUILD))
