"""Telling which files are of the same people. A copy may have another name or format, so the data decide."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np

from fst.errors import InputError
from fst.io.study import Study
from fst.io.summary import SummaryFile
from fst.meta.alignment import Link
from fst.meta.consortium import SharedTrait

_SHARED_NOISE = 0.15  # about the share of two samples that is not in both
_ENOUGH = 20  # variants


def first_files(trait: SharedTrait, links: Sequence[Link]) -> dict[int, int]:
    """For each file, its study's first. Files with the same fit and no variant in common are one study."""
    pieces: list[list[int]] = []
    for k, (_, described) in trait.members.items():
        for files in pieces:
            alike = trait.members[files[0]][1] == described
            if alike and not any(len(links[other].find(links[k].variants)[0]) for other in files):
                files.append(k)
                break
        else:
            pieces.append([k])
    return {k: files[0] for files in pieces for k in files}


def refuse_repeated_studies(
    studies: Sequence[Study], traits: Sequence[SharedTrait], links: Sequence[Link]
) -> None:
    apart: set[tuple[int, int]] = set()  # pairs that an earlier trait showed to be different people
    for trait in traits:

        @cache
        def scores(k: int, trait: SharedTrait = trait) -> np.ndarray:
            """Of the ALT alleles, each over the root of its count."""
            figures = studies[k].figures(trait.members[k][0])[links[k].rows]
            signs = np.where(figures["minor_is_alt"] != links[k].swapped, 1, -1)
            return (signs * figures["u"] / np.sqrt(np.maximum(figures["mac"], 1))).astype(np.float32)

        for (a, (_, first)), (b, (_, second)) in combinations(trait.members.items(), 2):
            if (a, b) in apart or abs(first.n - second.n) > _SHARED_NOISE * first.n:
                continue
            ours, theirs, gaps, common = _frequency_gaps(links[a], links[b], first.n, second.n)
            files = f"{studies[a].paths[0]} and {studies[b].paths[0]}"
            if (
                len(gaps)
                and gaps.mean() < _SHARED_NOISE
                and _alike(scores(a)[ours], scores(b)[theirs], trait.has_cases)
            ):
                raise InputError(
                    f"the same study is given twice: {files} have nearly the same frequencies and scores "
                    f"for {trait.name} at {len(ours):,} variants"
                )
            if not len(gaps) or gaps.mean() > 3 * _SHARED_NOISE:
                apart.add((a, b))
            unnamed = not all(isinstance(studies[k], SummaryFile) for k in (a, b))
            if unnamed and np.count_nonzero(common) >= _ENOUGH and gaps[common].mean() < _SHARED_NOISE:
                raise InputError(
                    f"{files} have the same people, going by their frequencies, so cannot both be "
                    f"{trait.name}; if their traits differ, use --file-traits"
                )


def _frequency_gaps(a: Link, b: Link, n: int, other_n: int) -> tuple[np.ndarray, ...]:
    """The shared variants' places in each link; their squared gaps, which average one between two samples
    of a population; and which of them have over ten copies."""
    ours, theirs = b.find(a.variants)
    first, second = a.frequencies[ours], b.frequencies[theirs]
    spread = (first + second) * (2 - first - second) / 4
    varying = np.flatnonzero(spread > 0)
    gaps = (first - second)[varying] ** 2 / (spread[varying] * (0.5 / n + 0.5 / other_n))
    return ours[varying], theirs[varying], gaps, spread[varying] * 2 * (n + other_n) > 10


def _alike(ours: np.ndarray, theirs: np.ndarray, discrete: bool) -> bool:
    """A few scores must be equal, and a binary trait's can be that by chance. Many need only go together."""
    if len(ours) < _ENOUGH:
        return len(ours) > 4 * discrete and bool(ours.any()) and np.allclose(ours, theirs, 1e-4, 0)
    ours, theirs = ours - ours.mean(), theirs - theirs.mean()
    return bool(ours @ theirs > max(4 / np.sqrt(len(ours)), 0.4) * np.sqrt((ours @ ours) * (theirs @ theirs)))
