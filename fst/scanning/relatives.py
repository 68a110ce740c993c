"""Matching a kinship file, or polygenic predictions, to the cohort's samples."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fst.errors import InputError, examples
from fst.io.kinship import Relationships, read_kinship
from fst.io.offsets import read_predictions
from fst.io.samples import Samples
from fst.models.kinship import Kinship
from fst.scanning.record import Record
from fst.scanning.sample_places import places_among

# The lower edge of the fourth degree. Below it, KING's estimates are noise and differences in ancestry.
_LEAST_OF_PAIRS = 2**-4.5


def match_kinship(
    source: Any, least: float | None, people: Samples, usable: np.ndarray, record: Record
) -> tuple[Kinship, np.ndarray]:
    """The matrix of all `people`, and which of the usable ones it covers.

    `source` is a file, a DataFrame, or a matrix in the order of `people`. Entries below `least` are dropped.
    """
    samples = people.names
    if isinstance(source, str | PathLike | pd.DataFrame):
        found = _one_name_each(read_kinship(source), people, record)
    elif np.shape(source) == (len(samples), len(samples)):
        found = Relationships(
            replace(people, label="the kinship matrix"), sparse.coo_array(source, dtype=float)
        )
    else:
        raise InputError(f"kinship has shape {np.shape(source)}, but {len(samples)} samples are genotyped")
    label, places = found.people.label, _places(people, found.people)
    shared = np.count_nonzero(places >= 0)
    report = record.warn if shared < min(len(places), len(samples)) / 2 else record.info
    report(f"Kinship: {label} names {len(places):,} people, of whom {shared:,} are genotyped.")
    if people.ids.is_unique and len(others := found.people.ids[places < 0].intersection(people.ids)):
        record.warn(
            f"Kinship: {len(others):,} IIDs ({examples(others)}) have another FID in {label} than in the "
            "genotypes, and are taken as other people there."
        )
    places = np.where(usable[places], places, -1)
    listed = np.zeros(len(samples), bool)
    listed[places[places >= 0]] = True
    covered = usable if found.pairs_only else listed
    if not covered.any():
        raise InputError(f"no sample of {label} has phenotypes")
    record.drop("sample", samples[usable & ~covered], "not_in_kinship")
    if 10 * np.count_nonzero(usable & ~covered) > np.count_nonzero(usable):
        record.warn(f"{label} lacks {np.count_nonzero(usable & ~covered):,} samples, which are left out.")

    rows, columns, values = places[found.matrix.row], places[found.matrix.col], found.matrix.data
    kept = (rows >= 0) & (columns >= 0)
    least = _LEAST_OF_PAIRS if least is None and found.pairs_only else least
    if least is not None and (weak := kept & (rows != columns) & (values < least)).any():
        pairs = max(np.count_nonzero(weak & side) for side in _triangles(found.matrix))
        record.info(f"Kinship: {pairs:,} pairs with relatedness below {least:.3g} are taken as unrelated.")
        kept &= ~weak
    # A triangle in the file's order is none in the cohort's.
    if not all(side.any() for side in _triangles(found.matrix)):
        rows, columns = np.maximum(rows, columns), np.minimum(rows, columns)
    matrix = sparse.coo_array((values[kept], (rows[kept], columns[kept])), (len(samples),) * 2)
    ones = np.ones(len(samples)) if found.pairs_only else (~listed).astype(float)
    kinship = Kinship.of(matrix + sparse.diags_array(ones), samples, record.warn)
    (record.info if kinship.links.nnz else record.warn)(f"Kinship: {kinship.describe()}.")
    return kinship, covered


def match_predictions(path: Path, people: Samples) -> tuple[list[str], np.ndarray]:
    """The chromosomes of a .loco file, and their predictions for `people`; NaN where there is none."""
    found = read_predictions(path)
    places = _places(people, _split_names(str(path), found.ids, people))
    rows = np.full(len(people), -1)
    rows[places[places >= 0]] = np.flatnonzero(places >= 0)
    return found.chroms, np.where(rows >= 0, found.values[:, rows], np.float32("nan"))


def _split_names(label: str, names: pd.Index, people: Samples) -> Samples:
    """Either part of FID_IID may have underscores of its own."""
    exact = people.pairs.get_indexer(names) if people.families is not None else np.full(len(names), -1)
    families, ids = np.empty((2, len(names)), object)
    if people.families is not None:
        families[:], ids[:] = people.families[exact], people.ids[exact]
    for k, name in zip(np.flatnonzero(exact < 0), names[exact < 0].tolist(), strict=True):
        half = name[: len(name) // 2]
        families[k], ids[k] = (half, half) if name == f"{half}_{half}" else name.partition("_")[::2]
    return Samples(label, pd.Index(ids, dtype="str"), pd.Index(families, dtype="str"))


def _one_name_each(found: Relationships, people: Samples, record: Record) -> Relationships:
    """Where FIDs cannot tell who in a list of pairs is genotyped, an IID is one person."""
    listed = found.people
    if not found.pairs_only or listed.ids.is_unique or not people.ids.is_unique:
        return found
    if not len(repeated := listed.ids[listed.ids.duplicated()].intersection(people.ids)):
        return found
    ours = people.families
    if ours is not None and people.pairs[(ours != "0") & (ours != people.ids)].isin(listed.pairs).any():
        return found
    merged = found.without_families()
    record.warn(
        f"Kinship: {len(repeated):,} IIDs ({examples(repeated)}) have several FIDs in {listed.label}, which "
        "the genotypes do not tell apart. Each is taken as one person."
    )
    return merged


def _places(people: Samples, listed: Samples) -> np.ndarray:
    places = places_among(people, listed)
    if (places < 0).all():
        raise InputError(
            f"no sample of {listed.label} ({examples(listed.names)}) is genotyped "
            f"({examples(people.names)}); IDs are compared as text"
        )
    if (repeated := (places >= 0) & pd.Index(places).duplicated()).any():
        raise InputError(
            f"{listed.label} repeats sample IDs, and the genotypes have no FIDs that tell them apart: "
            f"{examples(listed.ids[repeated])}"
        )
    return places


def _triangles(matrix: sparse.coo_array) -> tuple[np.ndarray, np.ndarray]:
    return matrix.row > matrix.col, matrix.row < matrix.col
