"""Checking that every study can be conditioned on the named variants, and how."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.study import Study
from fst.io.variants import match_names
from fst.meta.absence import REFERENCE
from fst.meta.alignment import Alignment, Link
from fst.meta.consortium import SharedTrait
from fst.meta.editing import conditioned, variances
from fst.scanning.record import Record

_MOST_UNSEEN = 5  # copies that a sequencing study is expected to have, and may lack by chance
_LARGEST_LEAK = 1.0  # the chi-square that a variant's missing calls leave for its proxies to find


def settle_lacking(
    studies: Sequence[Study], absent: Sequence[str], alignment: Alignment, named: pd.Series, record: Record
) -> None:
    """A study that may carry a variant which its file lacks is left out on that variant's chromosome."""
    variants, rows = alignment.variants, named.index.to_numpy()
    chroms = pd.factorize(variants.chrom)[0]
    for k, study in enumerate(studies if len(named) else []):
        link = alignment.links[k]
        lacking = np.delete(rows, link.find(rows)[0])
        if not len(lacking := lacking[np.isin(chroms[lacking], chroms[link.variants])]):
            continue
        asked = match_names(pd.Series(study.origin.lacks, dtype="str"), variants.iloc[lacking])[1]
        if len(unasked := np.delete(lacking, asked)):
            raise InputError(
                f"{study.paths[0]} lacks {examples(named[unasked])}; to condition, summarise it with the "
                "same --condition"
            )
        frequencies = variants.frequency.to_numpy()[lacking]
        expected = np.minimum(frequencies, 1 - frequencies) * alignment.alleles[k]
        if len(unknown := lacking[(absent[k] != REFERENCE) | (expected > _MOST_UNSEEN)]):
            record.warn(
                f"{study.paths[0]} has no genotypes of {examples(named[unknown])}, so it cannot be "
                "conditioned, and is left out on that chromosome."
            )
            alignment.leave_out(k, np.isin(chroms[link.variants], chroms[unknown]), "not_conditioned")
        else:
            record.warn(
                f"{study.paths[0]} lacks {examples(named[lacking])}: nobody in it is taken to carry that."
            )


def conditional_fits(
    studies: Sequence[Study],
    traits: Sequence[SharedTrait],
    links: Sequence[Link],
    chroms: np.ndarray,
    named: pd.Series,
    record: Record,
) -> dict[tuple[int, int], int]:
    """By study and number of a trait: the number of its fit with the variants as covariates, if it has one.

    `chroms` has a code for each variant of the catalog, and `named` is indexed by their rows.
    """
    fits = {}
    for k, (study, link) in enumerate(zip(studies, links, strict=True)):
        places, found = link.find(named.index.to_numpy(int))
        if not len(found):
            continue
        names, given = named.iloc[places], link.rows[found]
        near = link.rows[np.isin(chroms[link.variants], chroms[names.index])]
        for plain, described in (trait.members[k] for trait in traits if k in trait.members):
            _report_failures(study, plain, given, names, record)
            own = (
                number
                for number, fit in enumerate(study.traits)
                if fit.name == described.name and set(near[near < fit.conditioned]) == set(given)
            )
            if (number := next(own, None)) is not None:
                fits[k, plain] = number
            elif described.needs_own_fit:
                raise InputError(
                    f"{study.paths[0]} has no fit of the {'binary' if described.cases else 'tied'} trait "
                    f"{described.name} on exactly {examples(names, 10)} among that chromosome's variants; "
                    "summarise the study with the same --condition"
                )
            else:
                for _, own_rows in pd.Series(given, names.index).groupby(chroms[names.index]):
                    _check_projection(study, plain, own_rows.to_numpy(), names[own_rows.index], record)
    return fits


def _report_failures(study: Study, trait: int, given: np.ndarray, names: pd.Series, record: Record) -> None:
    for name, row in zip(names, given, strict=True):
        if failure := study.read(trait, row[None]).figures["failure"][0].decode():
            record.warn(
                f"{study.paths[0]}, trait {study.traits[trait].name}: {name}, which is conditioned on, "
                f"failed that study's checks ({failure})."
            )


def _check_projection(study: Study, trait: int, given: np.ndarray, names: pd.Series, record: Record) -> None:
    rows, described = np.sort(given), study.traits[trait]
    part, places = study.read(trait, rows), rows.searchsorted(given)
    figures, own = part.figures[places], variances(part)[places]
    if (failed := (figures["failure"] != b"") & (figures["mac"] > 0) & (own <= 0)).any():
        raise InputError(
            f"{study.paths[0]} has no statistics for {examples(names[failed])} "
            f"({figures['failure'][failed][0].decode()}), to be conditioned on"
        )
    uncalled = described.n / np.maximum(figures["called"], 1) - 1
    if (leaks := (own > 0) & (figures["u"] ** 2 * uncalled > _LARGEST_LEAK * own)).any():
        raise InputError(
            f"{study.paths[0]} lacks calls of {examples(names[leaks])}, whose effect on {described.name} "
            "would show in its neighbours; summarise the study with exactly this --condition, without "
            "--impute mean, which leaves those samples out"
        )
    if (redundant := conditioned(part, places)[1]).any():
        record.warn(
            f"{study.paths[0]}, trait {described.name}: not conditioned on "
            f"{', '.join(names[redundant])}, which do not vary or follow from the others."
        )
