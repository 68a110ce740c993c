"""Opening the studies of a meta-analysis, and checking that they can be added."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

from fst.errors import InputError, examples
from fst.io.study import Study, StudyTrait
from fst.io.summary import CACHE_BYTES, SummaryFile
from fst.meta.alignment import Alignment

MOST_STUDIES = 1000
_ALL_CACHES = 1 << 28
_ALIKE = 0.02  # two files of one study may differ by this share of their samples and alleles
_SCALE_RATIO = 10  # of residual variances; more suggests different units


@dataclass(frozen=True)
class SharedTrait:
    name: str
    binary: bool
    members: dict[int, tuple[int, StudyTrait]]  # by study: the trait's number there, and its description


def open_studies(paths: Sequence[Path]) -> list[Study]:
    if not 1 <= len(paths) <= MOST_STUDIES:
        raise InputError(f"a meta-analysis takes from 1 to {MOST_STUDIES:,} files, not {len(paths):,}")
    paths = [_located(path) for path in paths]
    resolved = [path.resolve() for path in paths]
    if repeated := [path for i, path in enumerate(paths) if resolved[i] in resolved[:i]]:
        raise InputError(f"the same study is given twice: {repeated[0]}")
    cache_bytes = CACHE_BYTES if len(paths) * 12 * CACHE_BYTES < _ALL_CACHES else 0
    return [SummaryFile(path, cache_bytes) for path in paths]


def _located(path: Path) -> Path:
    """A summary may be named by the prefix under which it was written."""
    summary = Path(f"{path}.h5")
    return summary if not path.is_file() and summary.is_file() else path


def study_names(studies: Sequence[Study]) -> list[str]:
    """Their files' names, or the paths where those are alike."""
    names = [study.paths[0].name.removesuffix(".h5") for study in studies]
    return names if len(set(names)) == len(names) else [str(study.paths[0]) for study in studies]


def shared_traits(
    studies: Sequence[Study], wanted: Sequence[str], warn: Callable[[str], None]
) -> list[SharedTrait]:
    """Traits are matched by name, in any letter case. The default is every trait that a study has."""
    known = list(dict.fromkeys(trait.name for study in studies for trait in study.traits))
    traits: list[SharedTrait] = []
    for name in wanted or known:
        members = {}
        for k, study in enumerate(studies):
            alike = [(i, t) for i, t in enumerate(study.traits) if t.name.casefold() == name.casefold()]
            if alike:
                members[k] = next((pair for pair in alike if pair[1].name == name), alike[0])
        if not members:
            raise InputError(f"no study has the trait {name!r}; they have {examples(known, 20)}")
        if all(members != other.members for other in traits):
            _check_alike(name, {str(studies[k].paths[0]): t for k, (_, t) in members.items()}, warn)
            if absent := [study.paths[0] for k, study in enumerate(studies) if k not in members]:
                warn(f"Trait {name} is not in {examples(absent)}.")
            traits.append(SharedTrait(name, next(iter(members.values()))[1].family == "logistic", members))
    return traits


def _check_alike(name: str, by_file: dict[str, StudyTrait], warn: Callable[[str], None]) -> None:
    families = {{"linear": "quantitative", "logistic": "binary"}[t.family]: f for f, t in by_file.items()}
    transforms = {f"under the transform {t.transform}": f for f, t in by_file.items() if t.transform}
    for kinds in (families, transforms):
        if len(kinds) > 1:
            found = " but ".join(f"{kind} in {file}" for kind, file in kinds.items())
            raise InputError(f"trait {name!r} is {found}; such effects cannot be added")
    variances = {file: trait.residual_variance for file, trait in by_file.items()}
    low, high = min(variances, key=variances.__getitem__), max(variances, key=variances.__getitem__)
    if variances[high] > _SCALE_RATIO * variances[low]:
        warn(
            f"Trait {name} has a residual variance of {variances[high]:.3g} in {high} and "
            f"{variances[low]:.3g} in {low}, which therefore weighs far more. Are the units the same?"
        )


def refuse_repeated_studies(
    studies: Sequence[Study], traits: Sequence[SharedTrait], alignment: Alignment
) -> None:
    """Judged by the data, as a copy may have another name or format. One study may span several files."""
    links = alignment.links

    @cache
    def overlap(a: int, b: int) -> tuple[np.ndarray, np.ndarray] | None:
        """The shared variants' entries in each link, if their frequencies are all but equal."""
        ours, theirs = links[b].find(links[a].variants)
        first, second = links[a].frequencies[ours], links[b].frequencies[theirs]
        varying = (first > 0) & (first < 1) & (second > 0) & (second < 1)
        first, second = first[varying], second[varying]
        if np.abs(first - second).sum() >= 2 * _ALIKE * np.minimum(first, 1 - first).sum():
            return None
        return ours[varying].astype(np.int32), theirs[varying].astype(np.int32)

    for trait in traits:

        @cache
        def scores(k: int, trait: SharedTrait = trait) -> np.ndarray:
            """Of the ALT alleles, each over the root of its count."""
            figures = studies[k].figures(trait.members[k][0])[links[k].rows]
            signs = np.where(figures["minor_is_alt"] != links[k].swapped, 1, -1)
            return (signs * figures["u"] / np.sqrt(np.maximum(figures["mac"], 1))).astype(np.float32)

        for (a, (_, first)), (b, (_, second)) in combinations(trait.members.items(), 2):
            if abs(first.n - second.n) <= _ALIKE * first.n and (shared := overlap(a, b)):
                ours, theirs = scores(a)[shared[0]], scores(b)[shared[1]]
                # A few scores may be close by chance, so they must be equal.
                limit = 0.1 if len(ours) >= 20 else 1e-8
                if np.square(ours - theirs).sum() < limit * (ours @ ours + theirs @ theirs):
                    raise InputError(
                        f"the same study is given twice: {studies[a].paths[0]} and {studies[b].paths[0]} "
                        f"have the same frequencies and scores for {trait.name} at {len(ours):,} variants"
                    )
