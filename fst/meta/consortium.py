"""Opening the studies of a meta-analysis, and checking that they can be added."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from fst.errors import InputError, examples
from fst.io.raremetal.files import score_files, short_name
from fst.io.study import Study, StudyTrait
from fst.io.summary import SummaryFile
from fst.options.meta import MetaOptions

MOST_STUDIES = 1000
_ALL_CACHES = 1 << 27
_KINDS = {"linear": "quantitative", "logistic": "binary"}
_SCALE_RATIO = 10  # of residual variances; more suggests different units


@dataclass(frozen=True)
class SharedTrait:
    name: str
    family: str
    has_cases: bool
    members: dict[int, tuple[int, StudyTrait]]  # by study: the trait's number there, and its description

    @classmethod
    def of(cls, name: str, members: dict[int, tuple[int, StudyTrait]]) -> "SharedTrait":
        first = next(iter(members.values()))[1]
        return cls(name, first.family, bool(first.cases), members)


def open_studies(paths: Sequence[Path], options: MetaOptions, warn: Callable[[str], None]) -> list[Study]:
    """A name is that of a summary, of a score file, of a list of score files, or the prefix of either."""
    files: list[tuple[Path, Path | None]] = []  # with the name that led to it, if it is a score file
    for path in map(located, paths[: MOST_STUDIES + 1]):
        files += [(scores, path) for scores in score_files(path)] or [(path, None)]
    if not 1 <= (count := max(len(files), len(paths))) <= MOST_STUDIES:
        raise InputError(f"a meta-analysis takes from 1 to {MOST_STUDIES:,} files, not {count:,}")
    resolved = [path.resolve() for path, _ in files]
    if repeated := [path for i, (path, _) in enumerate(files) if resolved[i] in resolved[:i]]:
        raise InputError(f"the same study is given twice: {repeated[0]}")
    summaries = {path: SummaryFile(path, _ALL_CACHES // len(files)) for path, name in files if name is None}
    others = _open_score_files({path: name for path, name in files if name}, bool(summaries), options, warn)
    return [summaries.get(path) or others[path] for path, _ in files]


def located(path: Path) -> Path:
    """A summary may be named by the prefix under which it was written."""
    summary = Path(f"{path}.h5")
    return summary if not path.is_file() and summary.is_file() else path


def _open_score_files(
    named_by: dict[Path, Path], beside_summaries: bool, options: MetaOptions, warn: Callable[[str], None]
) -> dict[Path, Study]:
    if not named_by:
        if given := options.changed_for_score_files():
            raise InputError(f"{given[0]} is for RAREMETAL score files, and none of the studies is one")
        return {}
    from fst.meta.raremetal.study import open_score_files  # pysam is slow to import

    studies = open_score_files(list(named_by), beside_summaries, options, warn)
    for study, name in zip(studies, named_by.values(), strict=True):
        study.paths += [name] if name.is_file() and name not in study.paths else []
    return dict(zip(named_by, studies, strict=True))


def study_names(studies: Sequence[Study]) -> list[str]:
    """Their files' names, or the paths where those are alike."""
    names = [short_name(study.paths[0]).removesuffix(".h5") for study in studies]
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
            alike = [
                (i, t)
                for i, t in enumerate(study.traits)
                if t.name.casefold() == name.casefold() and not t.conditioned
            ]
            if alike:
                members[k] = next((pair for pair in alike if pair[1].name == name), alike[0])
        if not members:
            raise InputError(f"no study has the trait {name!r}; they have {examples(known, 20)}")
        if all(members != other.members for other in traits):
            _check_alike(name, {str(studies[k].paths[0]): t for k, (_, t) in members.items()}, warn)
            if absent := [study.paths[0] for k, study in enumerate(studies) if k not in members]:
                warn(f"Trait {name} is not in {examples(absent)}.")
            traits.append(SharedTrait.of(name, members))
    return traits


def _check_alike(name: str, by_file: dict[str, StudyTrait], warn: Callable[[str], None]) -> None:
    for file, trait in by_file.items():
        if trait.family not in _KINDS or trait.coding != "additive":
            raise InputError(f"{file} has a {trait.family} model with {trait.coding} coding; upgrade fst")
    families = {_KINDS[t.family]: f for f, t in by_file.items()}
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
