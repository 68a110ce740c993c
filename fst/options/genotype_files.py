"""Finding genotype files, and those that go with them, from names, prefixes and patterns."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import TypeAlias

from fst.errors import InputError

Name: TypeAlias = str | PathLike[str]

_FORMATS = {
    ".pgen": "pgen",
    ".bed": "bed",
    ".vcf": "vcf",
    ".vcf.gz": "vcf",
    ".vcf.bgz": "vcf",
    ".bcf": "vcf",
    ".bgen": "bgen",
}
# The extensions that PLINK's sample table and its variant table may have.
_TABLES = {
    "pgen": ((".psam", ".fam"), (".pvar", ".pvar.zst", ".pvar.gz", ".bim")),
    "bed": ((".fam", ".fam.gz"), (".bim", ".bim.gz", ".bim.zst")),
}
_CHROMOSOMES = [*map(str, range(1, 27)), "X", "Y", "XY", "PAR1", "PAR2", "M", "MT"]
_BRACES = re.compile(r"\{([^{}]+)\}")
_RANGE = re.compile(r"(\d{1,4})(?:\.\.|:)(\d{1,4})")


@dataclass(frozen=True)
class GenotypeFiles:
    format: str
    genotypes: Path
    samples: Path | None = None
    variants: Path | None = None
    index: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.genotypes, self.samples, self.variants, self.index) if path]


def find_genotypes(names: Sequence[Name], bgen_samples: Name | None = None) -> list[GenotypeFiles]:
    """A name is a file, a prefix that only one format has, or a pattern with {1..22}, # or *."""
    if not names or not all(isinstance(name, str | PathLike) for name in names):
        raise InputError("name at least one genotype file")
    paths = {path.resolve(): path for name in names for path in _expanded(fspath(name))}
    return [_with_companions(path, bgen_samples) for path in paths.values()]


def _expanded(name: str) -> list[Path]:
    if found := _located(name):
        return found
    if braces := _BRACES.search(name):
        before, after = name[: braces.start()], name[braces.end() :]
        return [path for choice in _choices(braces[1]) for path in _expanded(before + choice + after)]
    if "#" in name:
        head, mark, tail = name.rpartition("/")
        pattern = (head + mark, tail) if "#" in tail else ("", name)
        found = [p for c in _CHROMOSOMES for p in _matches(pattern[0] + pattern[1].replace("#", c))]
    else:
        found = _matches(name)
    if found:
        return found
    if Path(name).is_file():
        raise InputError(f"{name} is not a genotype file that fst reads: {', '.join(_FORMATS)}")
    raise InputError(
        f"there is no genotype file {name}" + ("" if _extension(name) else ".pgen, .bed or the like")
    )


def _choices(braced: str) -> list[str]:
    choices = []
    for part in braced.split(","):
        if bounds := _RANGE.fullmatch(part):
            first, last = sorted(map(int, bounds.groups()))
            choices += [str(number).zfill(len(bounds[1])) for number in range(first, last + 1)]
        else:
            choices.append(part)
    return choices


def _matches(pattern: str) -> list[Path]:
    """In the order of the numbers in their names."""
    names = [*glob.glob(pattern), *(n for e in _FORMATS for n in glob.glob(pattern + e))]  # noqa: PTH207
    by_prefix: dict[str, str] = {}
    for name in sorted(set(names), key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(12), name)):
        extension = _extension(name)
        if extension and (other := by_prefix.setdefault(name[: -len(extension)], name)) != name:
            raise _both_exist(other, name)
    return list(map(Path, by_prefix.values()))


def _located(name: str) -> list[Path]:
    if _extension(name) and Path(name).is_file():
        return [Path(name)]
    found = [path for extension in _FORMATS if (path := Path(name + extension)).is_file()]
    if len(found) > 1:
        raise _both_exist(*found[:2])
    return found


def _both_exist(first: Name, second: Name) -> InputError:
    return InputError(f"{first} and {second} both exist; name one with its extension")


def _extension(name: str) -> str | None:
    return next((extension for extension in _FORMATS if name.lower().endswith(extension)), None)


def _with_companions(path: Path, bgen_samples: Name | None) -> GenotypeFiles:
    def beside(start: str, *extensions: str) -> Path | None:
        return next(filter(Path.is_file, (path.with_name(start + e) for e in extensions)), None)

    kind = _FORMATS[_extension(path.name) or ""]
    if kind == "vcf":
        return GenotypeFiles(kind, path, index=beside(path.name, ".csi", ".tbi"))
    if kind == "bgen":
        samples = Path(bgen_samples) if bgen_samples else beside(path.stem, ".sample", ".bgen.sample")
        return GenotypeFiles(kind, path, samples, index=beside(path.name, ".bgi"))
    tables = [beside(path.stem, *extensions) for extensions in _TABLES[kind]]
    for table, extensions in zip(tables, _TABLES[kind], strict=True):
        if not table:
            raise InputError(f"{path} needs {path.with_suffix(extensions[0])} beside it")
    return GenotypeFiles(kind, path, *tables)
