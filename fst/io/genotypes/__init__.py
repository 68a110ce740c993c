"""Opening genotype files, whatever their format."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fst.io.genotypes.bed import BedReader
from fst.io.genotypes.joined import JoinedReader, Reader, join_samples
from fst.io.genotypes.pgen import PgenReader, knows_ref
from fst.io.genotypes.plink_tables import read_samples, read_variants
from fst.io.genotypes.sites import Selection
from fst.io.libraries import require_library
from fst.io.samples import Samples
from fst.io.variants import Catalog, Wanted
from fst.options.genotype_files import GenotypeFiles, Name, find_genotypes

__all__ = ["Genotypes", "Reader", "open_genotypes"]

_logger = logging.getLogger("fst")
_PLACEHOLDERS = ("*", "<*>", "<NON_REF>", "<X>")  # for an allele of another record, or for any other allele


@dataclass(frozen=True)
class Genotypes(Catalog):
    """The variant table also has `ref_known`, `excluded` (a reason or ""), `par` (PLINK's mark for those
    regions) and `dosage` (whether a VCF declares dosages)."""

    paths: list[Path]  # each genotype file, then the files that go with it
    people: Samples
    reader: Reader
    x_length: int | None = None  # tells the genome build

    @property
    def samples(self) -> pd.Index:
        return self.people.names

    @property
    def families(self) -> pd.Index | None:
        return self.people.families


def open_genotypes(
    names: Name | Sequence[Name],
    wanted: Wanted | None = None,
    *,
    ignore_filter: bool = False,
    hard_calls: bool = False,
    bgen_samples: Name | None = None,
    ref_last: bool = False,
    warn: Callable[[str], None] = _logger.warning,
) -> Genotypes:
    """See `find_genotypes` for the names. The variant table has at least the `wanted` variants."""
    found = find_genotypes(names if isinstance(names, list | tuple) else [names], bgen_samples)  # type: ignore[list-item]
    selection = Selection(wanted) if wanted and any(not files.variants for files in found) else None

    def opened(files: GenotypeFiles) -> Genotypes:
        reader: Reader
        x_length, notes = None, list[str]()
        if files.samples and files.variants:
            people, variants = read_samples(files.samples), read_variants(files.variants)
            if files.format == "pgen":
                reader = PgenReader(files.genotypes, len(people), variants)
            else:
                reader = BedReader(files.genotypes, len(people), variants, warn)
            variants = variants.assign(ref_known=knows_ref(files.genotypes), dosage=False)
        elif files.format == "bgen":
            require_library("bgen", files.genotypes, "or convert the file to .pgen with PLINK 2")
            from fst.io.genotypes.bgen import read_bgen

            people, variants, reader = read_bgen(files, selection, ref_last, warn)
        else:
            from fst.io.genotypes.vcf import Rules, read_vcf

            rules = Rules(hard_calls, ignore_filter)
            people, variants, reader, x_length, notes = read_vcf(files, selection, rules, warn)
        label, variants = str(files.variants or files.genotypes), _with_reasons(variants, ignore_filter)
        people = people.require_distinct()
        return Genotypes(label, variants, files.paths, people, reader, x_length, notes=notes)

    parts = list(map(opened, found))
    if len(parts) == 1:
        return parts[0]
    people, places = join_samples([part.people for part in parts], warn)
    sizes = [len(part.variants) for part in parts]
    return Genotypes(
        f"{parts[0].label} and {len(parts) - 1} more",
        pd.concat([part.variants for part in parts], ignore_index=True),
        list(dict.fromkeys(path for part in parts for path in part.paths)),
        people,
        JoinedReader([part.reader for part in parts], sizes, places, len(people)),
        next((part.x_length for part in parts if part.x_length), None),
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _with_reasons(variants: pd.DataFrame, ignore_filter: bool) -> pd.DataFrame:
    failed = variants.failed.to_numpy() & (not ignore_filter)
    reasons = np.where(failed, 1, 2 * variants.alt.isin(_PLACEHOLDERS).to_numpy())
    excluded = pd.array(["", "failed_filter", "symbolic_allele"], "str").take(reasons)
    return variants.drop(columns="failed").assign(excluded=excluded)
