"""Deciding, trait by trait, which values are missing and which family of models fits."""

from collections.abc import Callable

import pandas as pd

from fst.cohort.phenotypes import without_stray_codes
from fst.errors import InputError, examples
from fst.options.model import ModelOptions
from fst.scanning.record import Record


def with_families(
    traits: pd.DataFrame, options: ModelOptions, record: Record
) -> dict[str, tuple[pd.Series, str]]:
    """Each trait's values and family. One given for the whole run is for the traits whose values leave their
    family open, if there are any: it must not turn every other disease into an amount."""
    general, named = options.families()
    if unknown := named.keys() - {name.casefold() for name in traits}:
        raise InputError(
            f"--family names {examples(sorted(unknown))}, but the traits are {examples(list(traits), 10)}"
        )
    others = [name for name in traits if name.casefold() not in named]
    problems = {name: problem for name in others if (problem := _problem(traits[name]))}
    unclear = list(problems)
    if problems and general == "auto":
        first, *more = unclear
        also = f". The values of {examples(more, 10)} are unclear too, so give --family TRAIT=NAME for each"
        raise InputError(problems[first] + also * bool(more))
    if problems and len(others) > 1:
        report = record.warn if len(unclear) > 1 else record.info
        report(f"--family {general} is for {examples(unclear, 10)} alone, whose values leave that open.")
    families = dict.fromkeys(others, "auto") | dict.fromkeys(unclear or others, general)
    families |= {name: named[name.casefold()] for name in traits if name not in families}
    return {name: (_coded(traits[name], families[name], record.warn), families[name]) for name in traits}


def _problem(values: pd.Series) -> str:
    """Why the values leave the family open, if they do."""
    try:
        _coded(values, "auto", lambda _: None)
    except InputError as error:
        return str(error)
    return ""


def _coded(values: pd.Series, family: str, warn: Callable[[str], None]) -> pd.Series:
    """PLINK writes a missing status as 0 beside 1 and 2, which looks just like a count."""
    if family == "linear":
        return values
    values = without_stray_codes(values, warn)
    if values.dtype != float or values.max() != 2 or set(values.dropna()) != {0, 1, 2}:
        return values
    if family == "auto":
        raise InputError(
            f"trait {values.name!r} has the values 0, 1 and 2: give --family logistic if they are PLINK's "
            f"missing, control and case, or --family linear if they are amounts ({values.name}=linear is for "
            "this trait alone)"
        )
    return values.mask(values == 0)
