"""Finding genotype files, and those that go with them, from names, prefixes and patterns."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import TypeAlias

from fst.errors import InputError
from fst.options.patterns import expanded, globbed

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
    found = (path for name in names for path in expanded(fspath(name), _located, _matches, _absent))
    paths = {path.resolve(): path for path in found}
    return [_with_companions(path, bgen_samples) for path in paths.values()]


def _absent(name: str) -> list[Path]:
    if Path(name).is_file():
        raise InputError(f"{name} is not a genotype file that fst reads: {', '.join(_FORMATS)}")
    raise InputError(
        f"there is no genotype file {name}" + ("" if _extension(name) else ".pgen, .bed or the like")
    )


def _matches(pattern: str) -> list[Path]:
    by_prefix: dict[str, str] = {}
    for name in globbed(pattern, *(pattern + extension for extension in _FORMATS)):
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
