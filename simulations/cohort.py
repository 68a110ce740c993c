"""Synthetic cohorts in which some genes' effects follow one tissue's functional score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fst.errors import InputError, require_choice
from fst.full_disk import naming_full_disk
from fst.models.matrix import carriers_of
from simulations.annotations import simulate_annotations
from simulations.options import StrataOptions, relative_sizes
from simulations.strata import Strata, with_missing_calls
from simulations.traits import TraitKind

_LIMITS = {"samples": (50, 2_000_000), "genes": (1, 30_000), "tissues": (1, 1000)}
_MOST_POPULATIONS = 20
_COMPONENTS = 4


@dataclass(frozen=True)
class Shape:
    studies: tuple[int, ...]
    genes: int
    median_variants: int
    tissues: int
    max_maf: float
    singleton_share: float  # arrays hold few of the rarest variants


PRESETS = {
    # The Metabochip study of He et al. (2018): 12,281 people, 266 genes, 127 tissues.
    "metabochip": Shape((2741, 2108, 429, 1439, 1242, 2793, 1529), 266, 60, 127, 0.05, 0.05),
    "exome": Shape((20_000,), 300, 100, 10, 0.01, 1.0),
    "small": Shape((1200, 800), 24, 25, 10, 0.05, 0.3),
}


@dataclass(frozen=True)
class Cohort:
    shape: Shape
    genotypes: sparse.csc_array  # people x variants, NaN where a call is missing
    variants: pd.DataFrame  # set, variant, chrom, pos, ref, alt
    scores: pd.DataFrame  # a row per variant
    annotations: pd.DataFrame
    covariates: pd.DataFrame  # indexed by IID
    traits: pd.DataFrame
    truth: pd.DataFrame  # set, trait, and the score that the set's effects follow
    ancestries: np.ndarray  # each person's population


def simulate_cohort(
    preset: str = "metabochip",
    *,
    samples: int | None = None,
    studies: int | None = None,
    genes: int | None = None,
    tissues: int | None = None,
    populations: float | str | Sequence[float | str] = 1,
    case_share: float = 0.1,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    **strata: Any,
) -> Cohort:
    """A preset's cohort, with any of its sizes changed. With `out`, also write its files in that folder.

    The traits are LDL, HDL, CHOL, the skewed TG, and the binary T2D. Each has its own causal genes. `strata`
    are the fields of `StrataOptions`; calls are missing by T2D.
    """
    from simulations.genealogy import simulate_genes  # msprime is not installed everywhere

    shape = _shape(preset, samples, studies, genes, tissues)
    options, shares = StrataOptions(**strata), relative_sizes("--populations", populations, _MOST_POPULATIONS)
    kinds = dict.fromkeys(["LDL", "HDL", "CHOL"], "normal") | {"TG": "skewed", "T2D": f"binary:{case_share}"}
    trait_kinds = {name: TraitKind.parse(kind) for name, kind in kinds.items()}
    rng, count = np.random.default_rng(seed), sum(shape.studies)
    population_sizes = np.diff((np.cumsum([0, *shares]) / sum(shares) * count + 1e-6).astype(int))
    if not population_sizes.all():
        raise InputError("one of the populations would have nobody in it")
    sizes = np.maximum(rng.lognormal(np.log(shape.median_variants), 0.7, shape.genes), 3).astype(int)
    blocks = simulate_genes(population_sizes, sizes, shape.max_maf, shape.singleton_share, rng)
    order = rng.permutation(count)  # so that every study has every population
    genotypes = sparse.hstack(blocks, format="csr")[order].tocsc()
    population = np.repeat(np.arange(len(shares)), population_sizes)[order]

    variants = _variants([block.shape[1] for block in blocks], rng)
    scores, annotations = simulate_annotations(len(variants), shape.tissues, rng)
    uneven = Strata.of(population, options, seed)
    covariates = uneven.added_to(_covariates(population, rng))
    background = 0.02 * (covariates.age - 55) + 0.3 * covariates.sex + 0.15 * covariates.PC1
    members, traits, truth = variants.groupby("set", sort=False).indices, {}, []
    for name, kind in trait_kinds.items():
        predictor = background.to_numpy() + uneven.shift
        information = count * (kind.case_share * (1 - kind.case_share) if kind.case_share else 1)
        for gene in rng.choice(list(members), max(shape.genes // 50, min(shape.genes, 2)), replace=False):
            tissue = rng.choice(scores.columns)
            burden = genotypes[:, members[gene]] @ scores[tissue].to_numpy()[members[gene]]
            predictor += burden * rng.uniform(5.5, 8.5) / (burden.std() * np.sqrt(information))
            truth.append((gene, name, tissue))
        traits[name] = kind.draw(kind.means(predictor, uneven.batch), uneven.sd, rng).round(4)
    if rates := options.missing_rates():
        holed = with_missing_calls(carriers_of(genotypes, count), traits["T2D"] > 0, rates, rng)
        copies = np.where(holed.copies < 0, np.nan, holed.copies).astype(np.float32)
        genotypes = sparse.csc_array((copies, holed.samples, holed.starts), genotypes.shape)
    truths = pd.DataFrame(truth, columns=["set", "trait", "score"])
    cohort = Cohort(
        shape,
        genotypes,
        variants,
        scores,
        annotations,
        covariates,
        pd.DataFrame(traits, covariates.index),
        truths,
        population,
    )
    if out is not None:
        from simulations.files import write_cohort

        with naming_full_disk(Path(out)):
            write_cohort(cohort, Path(out))
    return cohort


def _shape(
    preset: str,
    samples: int | None,
    studies: int | None,
    genes: int | None,
    tissues: int | None,
) -> Shape:
    require_choice("preset", preset, PRESETS)
    asked = {"samples": samples, "genes": genes, "tissues": tissues}
    for name, (least, most) in _LIMITS.items():
        if (value := asked[name]) is not None and not least <= value <= most:
            raise InputError(f"the number of {name} must be from {least} to {most:,}, not {value:,}")
    shape = PRESETS[preset]
    total = samples or sum(shape.studies)
    if studies is not None and not 1 <= studies <= total // 10:
        raise InputError(f"the number of studies must be from 1 to {total // 10:,}, not {studies:,}")
    ends = np.cumsum([0, *([1] * studies if studies else shape.studies)])
    sizes = tuple(np.diff(ends * total // ends[-1]).tolist())
    return replace(
        shape,
        studies=sizes,
        genes=genes or shape.genes,
        tissues=tissues or shape.tissues,
    )


def _variants(sizes: Sequence[int], rng: np.random.Generator) -> pd.DataFrame:
    gene = np.repeat(np.arange(len(sizes)), sizes)
    chrom = 1 + 22 * gene // len(sizes)
    steps = np.cumsum(rng.integers(1, 60, len(gene)) + 100_000 * np.diff(gene, prepend=gene[0]))
    table = pd.DataFrame({"chrom": chrom, "pos": 1_000_000 + steps - steps[np.searchsorted(chrom, chrom)]})
    table["ref"], table["alt"] = rng.permuted(np.tile(list("ACGT"), (len(gene), 1)), axis=1).T[:2]
    names = table.chrom.astype(str) + ":" + table.pos.astype(str) + ":" + table.ref + ":" + table.alt
    return table.assign(set=[f"GENE{number + 1}" for number in gene], variant=names)


def _covariates(population: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """The first components tell the populations apart; any others are noise."""
    count, axes = len(population), population.max()
    table = pd.DataFrame(index=pd.Index([f"S{i + 1:07}" for i in range(count)], name="IID"))
    table["age"], table["sex"] = rng.normal(55, 9, count).round(1), rng.integers(0, 2, count)
    for axis in range(max(_COMPONENTS, axes)):
        noise = rng.standard_normal(count)
        table[f"PC{axis + 1}"] = (2 * (population == axis) + 0.02 * noise if axis < axes else noise).round(4)
    return table
