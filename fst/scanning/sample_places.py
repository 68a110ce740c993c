"""Finding a file's samples among the genotyped ones, or saying why they are not there."""

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.samples import Samples

_NUMBER = r"[0-9]{1,15}(\.0*)?|[0-9](\.[0-9]+)?[eE]\+?[0-9]{1,2}"
_RENUMBERED = "A spreadsheet or R drops leading zeros, or writes 1e+05, unless it reads IDs as text"
_RECASED = "Write them in the same letter case"


def places_among(people: Samples, listed: Samples) -> np.ndarray:
    """Each listed sample's place, or -1. Refuses IDs that a program has written in another way."""
    places = people.find(listed)
    unlisted = np.ones(len(people), bool)
    unlisted[places[places >= 0]] = False
    if (places >= 0).all() or not unlisted.any():
        return places
    has_families = people.families is not None and listed.families is not None
    families_differ = has_families and listed.ids[places < 0].isin(people.ids).any()
    keys = ["ids", "families"] if families_differ else ["ids"]
    twins = _plainly(listed, places < 0, keys).merge(_plainly(people, unlisted, keys), on=keys)
    if len(twins):
        loss = "some samples are lost" if (places >= 0).any() else none_shared(listed, people)
        is_recased = (twins.name_x.str.lower() == twins.name_y.str.lower()).all()
        raise InputError(
            f"{loss}: {listed.label} has {examples(twins.name_x)} where {people.label} has "
            f"{examples(twins.name_y)} ({len(twins):,} in all). {_RECASED if is_recased else _RENUMBERED}"
        )
    return places


def none_shared(listed: Samples, people: Samples) -> str:
    return (
        f"no sample is in both {listed.label} ({examples(listed.names)}) and {people.label} "
        f"({examples(people.names)}); IDs are compared as text"
    )


def _plainly(samples: Samples, chosen: np.ndarray, parts: list[str]) -> pd.DataFrame:
    """Each part of the names, in lower case and with one spelling for each number."""
    table = pd.DataFrame({"name": (samples.pairs if "families" in parts else samples.ids)[chosen]})
    for part in parts:
        text = pd.Series(getattr(samples, part)[chosen], dtype="str").str.lower()
        numbers = text[text.str.fullmatch(_NUMBER)]
        table[part] = text.mask(
            text.index.isin(numbers.index), numbers.astype("float64[pyarrow]").astype("str")
        )
    return table
