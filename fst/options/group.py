"""A group of options is a dataclass whose fields know how they are typed on the command line."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, Union

if TYPE_CHECKING:
    import pandas as pd

Names: TypeAlias = str | Sequence[str] | None
Source: TypeAlias = Union[str, PathLike[str], "pd.DataFrame"]


@dataclass(frozen=True)
class Spelling:
    kind: Any  # the type that typer parses
    metavar: str | None
    help: str
    required: bool = False

    @property
    def names_files(self) -> bool:
        return self.kind in (Path | None, list[Path] | None)


def name_list(names: Names) -> list[str]:
    """From a list, or from text with commas."""
    parts = str(names).split(",") if isinstance(names, str | Real) else [] if names is None else names
    return [name for part in parts if (name := str(part).strip())]


def source_list(sources: Source | Sequence[Source] | None) -> list[Source]:
    return list(sources) if isinstance(sources, list | tuple) else [] if sources is None else [sources]


def names(description: str, metavar: str = "A[,B]", *, required: bool = False) -> Any:
    return _field(None, Spelling(list[str] | None, metavar, description, required), name_list)


def file(description: str, metavar: str = "FILE", *, required: bool = False) -> Any:
    return _field(None, Spelling(Path | None, metavar, description, required))


def files(description: str, metavar: str = "FILE", *, required: bool = False) -> Any:
    return _field(None, Spelling(list[Path] | None, metavar, description, required), source_list)


def value(kind: type, default: Any, metavar: str, description: str) -> Any:
    return _field(default, Spelling(kind if default is not None else kind | None, metavar, description))


def flag(description: str, default: bool = False) -> Any:
    return _field(default, Spelling(bool, None, description))


def like(group: "type[Group]", name: str) -> Any:
    """The same option as in another group."""
    other = group.__dataclass_fields__[name]
    return field(default=other.default, metadata=other.metadata)


def _field(default: Any, spelling: Spelling, tidy: Any = None) -> Any:
    return field(default=default, metadata={"spelling": spelling, "tidy": tidy})


@dataclass(frozen=True)
class Group:
    def __post_init__(self) -> None:
        for option in fields(self):
            if tidy := option.metadata["tidy"]:
                object.__setattr__(self, option.name, tidy(getattr(self, option.name)))
        self.check()

    def check(self) -> None:
        """Raises InputError for a value that makes no sense."""

    @classmethod
    def taken_from(cls, keywords: dict[str, Any]) -> Self:
        """Removes the group's own keywords."""
        return cls(**{f.name: keywords.pop(f.name) for f in fields(cls) if f.name in keywords})

    def paths(self) -> list[Path]:
        """The files that these options name."""
        given = (getattr(self, f.name) for f in fields(self) if f.metadata["spelling"].names_files)
        return [Path(s) for sources in given for s in source_list(sources) if isinstance(s, str | PathLike)]


def refuse_unknown(keywords: dict[str, Any]) -> None:
    if keywords:
        raise TypeError(f"unexpected keyword argument {next(iter(keywords))!r}")
