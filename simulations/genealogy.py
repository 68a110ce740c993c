"""Rare variants from a coalescent with recent growth, so that they have a real spectrum and real LD."""

import numpy as np
from scipy import sparse

from fst.errors import InputError
from fst.scanning.pool import with_progress

try:
    import msprime
    import tskit
except ModuleNotFoundError:
    raise InputError(
        "simulating genotypes needs msprime, unlike a simulation on your own --genotypes. Install it with "
        "pip install msprime, which on Linux aarch64 needs a C compiler and the GSL library"
    ) from None

_GROWTH, _GROWTH_GENERATIONS, _ANCESTRAL_SIZE = 0.019, 250, 10_000
_SPLIT_GENERATIONS = 200
_EXODUS_GENERATIONS, _BOTTLENECK_SIZE = 2000, 2500
_REGION_LENGTH, _GENES_PER_REGION = 150_000, 40
# Far above the true rate: genes take a thinned sample of the sites, and overlapping ones must differ.
_MUTATION_RATE = 2e-7
_TRUE_RATE = 1.3e-8


class Region:
    """One stretch of genome. Genes are windows on it, each with the people shuffled anew."""

    def __init__(self, population_sizes: np.ndarray, max_maf: float, rng: np.random.Generator) -> None:
        seeds = rng.integers(1, 2**31, 2)
        ancestry = msprime.sim_ancestry(
            {f"P{i}": int(size) for i, size in enumerate(population_sizes)},
            demography=_demography(len(population_sizes)),
            sequence_length=_REGION_LENGTH,
            recombination_rate=1e-8,
            random_seed=seeds[0],
        )
        trees = msprime.sim_mutations(ancestry, _MUTATION_RATE, discrete_genome=False, random_seed=seeds[1])
        nodes, counts = trees.mutations_node, np.empty(trees.num_mutations, int)
        ends = np.searchsorted(trees.sites_position, trees.breakpoints(as_array=True))
        for tree, first, last in zip(trees.trees(), ends, ends[1:], strict=False):
            counts[first:last] = [tree.num_samples(node) for node in nodes[first:last].tolist()]
        self._sites = np.flatnonzero(counts <= max(max_maf * trees.num_samples, 1))
        self._counts, self._variant = counts[self._sites], tskit.Variant(trees)
        self._population_sizes = population_sizes

    def gene(self, size: int, singleton_share: float, rng: np.random.Generator) -> sparse.csc_array:
        """People x variants. `singleton_share` of the singletons are kept, and more of commoner variants."""
        chances = np.minimum(singleton_share * np.sqrt(self._counts), 1) * _TRUE_RATE / _MUTATION_RATE
        chances *= max(1, 1.5 * size / chances.sum())  # a large gene needs a denser sample
        sites = self._sites[rng.random(len(chances)) < chances]
        start = rng.integers(max(len(sites) - size, 0) + 1)
        ends = np.cumsum(self._population_sizes)
        people = np.concatenate(
            [end - 1 - rng.permutation(n) for end, n in zip(ends, self._population_sizes, strict=True)]
        )
        carriers = []
        for site in sites[start : start + size]:
            self._variant.decode(site)
            carriers.append(people[np.flatnonzero(self._variant.genotypes != 0) // 2])
        rows, columns = (
            np.concatenate(carriers),
            np.repeat(np.arange(len(carriers)), list(map(len, carriers))),
        )
        return sparse.csc_array((np.ones(len(rows), np.int8), (rows, columns)), (len(people), len(carriers)))


def simulate_genes(
    population_sizes: np.ndarray,
    sizes: np.ndarray,
    max_maf: float,
    singleton_share: float,
    rng: np.random.Generator,
) -> list[sparse.csc_array]:
    genes, starts = [], range(0, len(sizes), _GENES_PER_REGION)
    for start in with_progress(starts, "Simulating genes", len(starts)):
        region = Region(population_sizes, max_maf, rng)
        genes += [
            region.gene(size, singleton_share, rng) for size in sizes[start : start + _GENES_PER_REGION]
        ]
    return genes


def _demography(populations: int) -> msprime.Demography:
    demography, names = msprime.Demography(), [f"P{i}" for i in range(populations)]
    today = _ANCESTRAL_SIZE * np.exp(_GROWTH * _GROWTH_GENERATIONS)
    for name in names:
        demography.add_population(name=name, initial_size=today, growth_rate=_GROWTH)
    for name in names[1:-1]:
        demography.add_mass_migration(_SPLIT_GENERATIONS, source=name, dest=names[0], proportion=1)
    demography.add_population_parameters_change(
        _GROWTH_GENERATIONS, initial_size=_ANCESTRAL_SIZE, growth_rate=0
    )
    if populations > 1:  # all but the last went through a bottleneck, as outside Africa, and lost variants
        demography.add_population_parameters_change(
            _EXODUS_GENERATIONS / 2, initial_size=_BOTTLENECK_SIZE, population=names[0]
        )
        demography.add_mass_migration(_EXODUS_GENERATIONS, source=names[0], dest=names[-1], proportion=1)
    return demography
