"""Checking that every study can be conditioned on the named variants."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.study import Study
from fst.meta.alignment import Link
from fst.meta.consortium import SharedTrait
from fst.meta.editing import conditioned, variances
from fst.scanning.record import Record


def conditional_fits(
    studies: Sequence[Study],
    traits: Sequence[SharedTrait],
    links: Sequence[Link],
    chroms: np.ndarray,
    named: pd.Series,
    record: Record,
) -> dict[tuple[int, int], int]:
    """By study and number of a binary trait: the number of its fit with the variants as covariates.

    `chroms` has a code for each variant of the catalog, and `named` is indexed by their rows.
    """
    fits = {}
    for chrom, names in named.groupby(chroms[named.index]) if len(named) else []:
        for k, (study, link) in enumerate(zip(studies, links, strict=True)):
            if not (here := chroms[link.variants] == chrom).any():
                continue
            places, found = link.find(names.index.to_numpy())
            if len(places) < len(names):
                raise InputError(
                    f"{study.paths[0]} lacks {examples(np.delete(names.array, places))}; to condition, "
                    "summarise it with the same --condition, or leave it out if it has no such genotypes"
                )
            for trait in (trait for trait in traits if k in trait.members):
                number = trait.members[k][0]
                if trait.binary:
                    fits[k, number] = _conditional_fit(
                        study, number, link.rows[here], link.rows[found], names
                    )
                else:
                    _check_projection(study, number, link.rows[found], names, record)
    return fits


def _conditional_fit(study: Study, plain: int, rows: np.ndarray, given: np.ndarray, names: pd.Series) -> int:
    """`rows` are the study's on the chromosome of those `given`."""
    name = study.traits[plain].name
    for number, trait in enumerate(study.traits):
        if trait.name == name and set(rows[rows < trait.conditioned]) == set(given):
            return number
    raise InputError(
        f"{study.paths[0]} has no fit of the binary trait {name} on exactly {examples(names, 10)} among that "
        "chromosome's variants; summarise the study with the same --condition"
    )


def _check_projection(study: Study, trait: int, given: np.ndarray, names: pd.Series, record: Record) -> None:
    rows = np.sort(given)
    part, places = study.read(trait, rows), rows.searchsorted(given)
    figures = part.figures[places]
    if (failed := (figures["failure"] != b"") & (figures["mac"] > 0) & (variances(part)[places] <= 0)).any():
        raise InputError(
            f"{study.paths[0]} has no statistics for {examples(names[failed])} "
            f"({figures['failure'][failed][0].decode()}), to be conditioned on"
        )
    if (redundant := conditioned(part, places)[1]).any():
        record.warn(
            f"{study.paths[0]}, trait {study.traits[trait].name}: not conditioned on "
            f"{', '.join(names[redundant])}, which do not vary or follow from the others."
        )
