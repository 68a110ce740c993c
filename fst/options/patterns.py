"""Names that stand for several files: with {1..22,X}, with # for any chromosome, or with *."""

import glob
import re
from collections.abc import Callable
from os import PathLike, fspath
from pathlib import Path

from fst.errors import InputError

_CHROMOSOMES = [*map(str, range(1, 27)), "X", "Y", "XY", "PAR1", "PAR2", "M", "MT"]
_BRACES = re.compile(r"\{([^{}]+)\}")
_RANGE = re.compile(r"(\d{1,4})(?:\.\.|:)(\d{1,4})")

Finder = Callable[[str], list[Path]]


def expanded(name: str, named: Finder, fitting: Finder, absent: Finder) -> list[Path]:
    """`named` takes a name as it is, `fitting` as a glob, and `absent` decides if neither finds one."""
    if found := named(name):
        return found
    if braces := _BRACES.search(name):
        names = (name[: braces.start()] + choice + name[braces.end() :] for choice in _choices(braces[1]))
        return [path for each in names for path in expanded(each, named, fitting, absent)]
    globs = [name]
    if "#" in name:
        head, mark, tail = name.rpartition("/")
        fixed, varied = (head + mark, tail) if "#" in tail else ("", name)
        globs = [fixed + varied.replace("#", chromosome) for chromosome in _CHROMOSOMES]
    return [path for pattern in globs for path in fitting(pattern)] or absent(name)


def globbed(*patterns: str) -> list[str]:
    """In the order of the numbers in their names."""
    names = {name for pattern in patterns for name in glob.glob(pattern)}  # noqa: PTH207
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda number: number[0].zfill(12), name), name))


def matching_files(name: str | PathLike[str]) -> list[Path]:
    """The files that a pattern stands for, less their indexes. Any other name stands for itself."""

    def named(name: str) -> list[Path]:
        return [Path(name)] if Path(name).exists() or not re.search(r"[*#{]", name) else []

    def fitting(pattern: str) -> list[Path]:
        return [Path(name) for name in globbed(pattern) if not name.endswith((".tbi", ".csi", ".gzi"))]

    def absent(name: str) -> list[Path]:
        raise InputError(f"no file matches {name}")

    return list(dict.fromkeys(expanded(fspath(name), named, fitting, absent)))


def _choices(braced: str) -> list[str]:
    choices = []
    for part in braced.split(","):
        if bounds := _RANGE.fullmatch(part):
            first, last = sorted(map(int, bounds.groups()))
            choices += [str(number).zfill(len(bounds[1])) for number in range(first, last + 1)]
        else:
            choices.append(part)
    return choices
