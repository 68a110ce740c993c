"""A model's specification: its classes, and its annotations' types, directions and transforms."""

import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from fst.errors import InputError, examples, require_choice
from fst.io.delimited import plain_name
from fst.io.scores.keys import KEY_COLUMNS
from fst.io.text import text_chunks
from scoring.macie.annotations import Annotation

PAPER_SPECS = {path.stem: path for path in sorted((Path(__file__).parent / "specs").glob("*.toml"))}
_MOST_CLASSES = 12  # there is an output column for each of the 2^classes joint states
_TRANSFORMS = ("log", "negative_log", "log1p")
_FLAGS = ("missing_as_zero", "zero_as_half_minimum", "standardize")


@dataclass(frozen=True)
class Spec:
    classes: dict[str, list[Annotation]]
    factors: dict[str, int]


def read_settings(source: str | PathLike[str]) -> dict[str, Any]:
    """From the name of one of the paper's specifications, a TOML file, or the authors' class file."""
    path = PAPER_SPECS.get(str(source), Path(source))
    if not path.is_file():
        raise InputError(f"there is no file {path}; the built-in specifications are {examples(PAPER_SPECS)}")
    text = b"".join(text_chunks(path, None)).decode()
    try:
        return tomllib.loads(text) if "=" in text or path.suffix == ".toml" else _class_file(text, path)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _class_file(text: str, path: Path) -> dict[str, Any]:
    """Three lines: the columns' names, their types, and their classes' numbers."""
    lines = [line.split() for line in text.splitlines() if line.strip()]
    if (
        len(lines) != 3
        or len(set(map(len, lines))) != 1
        or not set(lines[1]) <= set("ICD")
        or not all(map(str.isdecimal, lines[2]))
    ):
        raise InputError(
            f"{path} is neither TOML nor a class file, whose three lines hold the columns' names, "
            "their types (I, C or D) and their classes' numbers"
        )
    known = {
        column: name
        for spec in PAPER_SPECS
        for name, columns in read_settings(spec)["classes"].items()
        for column in columns
    }
    classes: dict[str, list[str]] = {}
    for number in sorted(set(map(int, lines[2])) - {0}):
        columns = [name for name, own in zip(lines[0], lines[2], strict=True) if int(own) == number]
        names = {known.get(column) for column in columns}
        name = names.pop() if len(names) == 1 else None
        classes[name if name and name not in classes else f"class{number}"] = columns
    bernoulli = [name for name, kind in zip(lines[0], lines[1], strict=True) if kind == "D"]
    return {"classes": classes, "bernoulli": bernoulli}


def make_spec(settings: Mapping[str, Any]) -> Spec:
    for key in settings:
        require_choice("setting", key, ("classes", "bernoulli", "decreasing", "factors", "transforms"))
    classes = _classes(settings)
    members = [column for columns in classes.values() for column in columns]
    transforms = _table(settings, "transforms")
    for key in transforms:
        require_choice("transform", key, (*_TRANSFORMS, "log_odds", *_FLAGS))
    odds = _table(transforms, "log_odds")

    lists = {key: _names(settings.get(key, ()), key) for key in ("bernoulli", "decreasing")}
    lists |= {key: _names(transforms.get(key, ()), key) for key in (*_TRANSFORMS, *_FLAGS)}
    lists["log_odds"] = tuple(odds)
    for key, names in lists.items():
        if strays := [name for name in names if name not in members]:
            raise InputError(f"{key} names {examples(strays)}, which no class has")

    def annotation(name: str) -> Annotation:
        chosen = [key for key in (*_TRANSFORMS, "log_odds") if name in lists[key]]
        changes = chosen + ["standardize"] * (name in lists["standardize"])
        if len(clash := ["bernoulli", *changes] if name in lists["bernoulli"] else chosen) > 1:
            raise InputError(f"{name!r} cannot be both {clash[0]} and {clash[1]}")
        fields: dict[str, Any] = {key: name in lists[key] for key in ("bernoulli", "decreasing", *_FLAGS)}
        if name not in odds:
            return Annotation(name, transform=chosen[0] if chosen else "none", **fields)
        if set(parts := _table(odds, name)) != {"of", "against"} or not all(parts.values()):
            raise InputError(f"the log odds {name!r} need two lists of columns, 'of' and 'against'")
        summed, against = (_names(parts[key], key) for key in ("of", "against"))
        return Annotation(name, transform="log", summed=summed, against=against, **fields)

    annotations = {name: list(map(annotation, columns)) for name, columns in classes.items()}
    return Spec(annotations, _factors(settings.get("factors", 0), classes))


def _classes(settings: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    classes = {
        str(name): _names(own, f"the class {name!r}") for name, own in _table(settings, "classes").items()
    }
    if not 1 <= len(classes) <= _MOST_CLASSES:
        raise InputError(f"MACIE needs from 1 to {_MOST_CLASSES} classes, not {len(classes)}")
    for name, columns in classes.items():
        if not columns:
            raise InputError(f"the class {name!r} has no annotation")
        if plain_name(name) in ("", "anyclass", *KEY_COLUMNS) or name.startswith("joint_"):
            raise InputError(f"{name!r} cannot name a class, since the output uses that name")
    counts = Counter(column for columns in classes.values() for column in columns)
    if repeated := [column for column, count in counts.items() if count > 1]:
        raise InputError(f"an annotation can be listed only once: {examples(repeated)}")
    return classes


def _factors(factors: Any, classes: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
    """One number serves every class, as far as it has annotations for them."""
    each = factors if isinstance(factors, Mapping) else dict.fromkeys(classes, factors)
    for name, count in each.items():
        require_choice("class", name, classes)
        if not hasattr(count, "__index__") or count < 0:
            raise InputError(f"the number of factors must be a whole number, 0 or more, not {count!r}")
        if each is factors and count >= len(classes[name]):
            raise InputError(f"the class {name!r} needs more annotations than its {count} factors")
    return {name: min(int(each.get(name, 0)), len(columns) - 1) for name, columns in classes.items()}


def _table(settings: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    if not isinstance(table := settings.get(key, {}), Mapping):
        raise InputError(f"{key} must be a table of names and values, not {examples([table])}")
    return table


def _names(value: Any, what: str) -> tuple[str, ...]:
    if isinstance(value, str):
        return (value,)
    if isinstance(value, Mapping) or not hasattr(value, "__iter__"):
        raise InputError(f"{what} must be a list of column names, not {examples([value])}")
    return tuple(map(str, value))
