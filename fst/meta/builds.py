"""Finding a study that is on another genome build than the others."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.variants import site_numbers
from fst.meta.alignment import Alignment

_MOVED_SHARE = 0.05  # of the IDs; more at two sites means two genome builds
_FEWEST_COPIES = 5  # a variant with as many is mostly seen in other studies too
_NEAR = 100_000  # bases; further from the others' variants, it may be in a gene that they did not summarise
_FEW_SHARED, _MANY_SHARED = 0.03, 0.2
_TO_WARN, _TO_REFUSE = 20, 100  # such variants


def check_builds(alignment: Alignment, names: Sequence[str], warn: Callable[[str], None]) -> None:
    variants = alignment.variants
    named = variants[variants.id.duplicated(keep=False) & (variants.id != ".")]
    moved = named.drop_duplicates(["id", "chrom", "pos"]).id
    moved, (shares, counts) = moved[moved.duplicated()], _shared_positions(alignment)
    if len(moved) > max(_MOVED_SHARE * len(variants), 2):
        rows = np.flatnonzero(variants.id.isin(moved))
        held = np.array([np.isin(rows, link.variants) for link in alignment.links])
        company = np.where(
            held.any(axis=1), held @ held.sum(axis=0) / np.maximum(held.sum(axis=1), 1), np.inf
        )
        odd = [name for name, others in zip(names, company, strict=True) if others < 1.2 * company.min()]
        raise InputError(
            f"{examples(odd, 10)} put {len(moved):,} variants ({examples(moved)}) at other positions than "
            "another study does; are the genome builds the same?"
        )
    for k in np.flatnonzero((shares < _FEW_SHARED) & (counts >= _TO_WARN)).tolist():
        message = (
            f"study {names[k]} shares the positions of only {shares[k]:.1%} of {counts[k]:,} variants that "
            "the others should have seen too; is it on another genome build?"
        )
        if counts[k] >= _TO_REFUSE and shares.max() > _MANY_SHARED:
            raise InputError(f"{message} Lift it over, or leave it out")
        warn(message[0].upper() + message[1:])


def _shared_positions(alignment: Alignment) -> tuple[np.ndarray, np.ndarray]:
    """For each study, how many of its commoner variants lie among the others', and what share on one."""
    variants = alignment.variants
    sites, site_of = np.unique(
        site_numbers(pd.factorize(variants.chrom)[0], variants.pos.to_numpy()), return_inverse=True
    )
    holders = np.zeros(len(sites), np.int32)
    for link in alignment.links:
        holders[site_of[link.variants]] += 1
    shares, counts = np.zeros(len(alignment.links)), np.zeros(len(alignment.links), int)
    for k, (link, alleles) in enumerate(zip(alignment.links, alignment.alleles, strict=True)):
        others = holders.copy()
        others[site_of[link.variants]] -= 1
        copies = np.minimum(link.frequencies, 1 - link.frequencies) * alleles
        own, theirs = site_of[link.variants[copies >= _FEWEST_COPIES]], sites[others > 0]
        own = own[theirs.searchsorted(sites[own] + _NEAR) > theirs.searchsorted(sites[own] - _NEAR)]
        shares[k], counts[k] = np.count_nonzero(others[own]) / max(len(own), 1), len(own)
    return shares, counts
