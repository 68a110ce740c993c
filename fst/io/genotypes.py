"""Opening a genotype file, whatever its format."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from fst.carriers import Carriers
from fst.errors import InputError, examples
from fst.io.bed import BedReader
from fst.io.pgen import PgenReader
from fst.io.plink_tables import read_samples, read_variants
from fst.io.variants import Catalog

# The reader, and the extensions that its sample table and its variant table may have.
_FORMATS: dict[str, tuple[type[PgenReader | BedReader], tuple[str, ...], tuple[str, ...]]] = {
    ".pgen": (PgenReader, (".psam", ".fam"), (".pvar", ".pvar.zst", ".pvar.gz", ".bim")),
    ".bed": (BedReader, (".fam", ".fam.gz"), (".bim", ".bim.gz", ".bim.zst")),
}


class Reader(Protocol):
    def read(self, variants: np.ndarray) -> Carriers:
        """The genotypes at these rows of the variant table. Safe to call from several threads."""


@dataclass(frozen=True)
class Genotypes(Catalog):
    paths: list[Path]  # the genotypes, then the files that go with them
    samples: pd.Index
    reader: Reader
    families: pd.Index | None = None  # each sample's FID, if the file has them


def open_genotypes(name: str | PathLike[str]) -> Genotypes:
    """`name` is a file with its extension, or a prefix that only one format has."""
    path = _locate(Path(name))
    reader, sample_suffixes, variant_suffixes = _FORMATS[path.suffix]
    sample_path, variant_path = _companion(path, sample_suffixes), _companion(path, variant_suffixes)
    (samples, families), variants = read_samples(sample_path), read_variants(variant_path)
    if samples.has_duplicates:
        raise InputError(f"{sample_path} repeats sample IDs: {examples(samples[samples.duplicated()])}")
    return Genotypes(
        str(variant_path),
        variants,
        [path, sample_path, variant_path],
        samples,
        reader(path, len(samples), variants),
        families,
    )


def _locate(path: Path) -> Path:
    if path.suffix in _FORMATS and path.is_file():
        return path
    found = [Path(f"{path}{suffix}") for suffix in _FORMATS if Path(f"{path}{suffix}").is_file()]
    if len(found) > 1:
        raise InputError(f"{found[0]} and {found[1]} both exist; name one with its extension")
    if found:
        return found[0]
    if path.is_file():
        raise InputError(f"{path} is not a genotype file that fst reads; give a .pgen or a .bed file")
    raise InputError(
        f"there is no genotype file {path}" + ("" if path.suffix in _FORMATS else ".pgen or .bed")
    )


def _companion(path: Path, suffixes: tuple[str, ...]) -> Path:
    for suffix in suffixes:
        if (companion := path.with_name(path.stem + suffix)).is_file():
            return companion
    raise InputError(f"{path} needs {path.with_suffix(suffixes[0])} beside it")
