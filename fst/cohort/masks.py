"""Masks, which are unions of labels."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.lines import Lines
from fst.io.sets.listing import Listing
from fst.options.patterns import matching_files
from fst.options.sets import SetOptions

EVERY_LABEL = "all"
MOST_MASKS = 200


def read_masks(options: SetOptions, listing: Listing) -> dict[str, list[str]]:
    masks: dict[str, list[str]] = {}
    for name, labels in _definitions(
        options, _labels_in(row_labels(listing).unique()) if options.masks else []
    ):
        if not (name and labels):
            raise InputError(f"the mask {name!r} needs a name and labels, as in damaging=lof+missense")
        if masks.setdefault(name, labels) != labels:
            raise InputError(f"the mask {name!r} is defined twice")
    if len(masks) > MOST_MASKS:
        raise InputError(f"there are {len(masks):,} masks; the limit is {MOST_MASKS}")
    return masks


def row_labels(listing: Listing) -> pd.Series:
    """Of the members, and then of the regions."""
    tables = listing.members, listing.regions
    columns = (table.get("label", pd.Series("", table.index, "str")) for table in tables)
    return pd.concat(columns, ignore_index=True).fillna("")


def _definitions(options: SetOptions, known: list[str]) -> Iterator[tuple[str, list[str]]]:
    for path in (path for name in options.mask_def for path in matching_files(name)):
        lines = Lines.read(path).replacing(",", " ").replacing(";", " ")
        lines.require(lines.counts >= 2, "a mask's name, then its labels")
        yield from ((name, labels) for name, *labels in lines.fields.to_pylist())
    for text in options.masks:
        name, is_named, union = text.partition("=")
        whole = _split(text, known)
        # A label may have an equals sign of its own, as missense(>=1/5) and impact=HIGH do.
        first = next((label for label in whole if "=" in label), None)
        if is_named and first not in known and not re.search(r"[<>!]$|\([^)]*$", name):
            yield name.strip(), _split(union, known)
        else:
            yield text.strip(), whole


def _split(union: str, known: list[str]) -> list[str]:
    """At each +, ; or : that is not part of a known label, as in splice+5."""
    marked = sorted((label for label in known if re.search("[+:]", label)), key=len, reverse=True)
    pattern = "|".join([*(rf"\s*{re.escape(label)}\s*(?![^+;:])" for label in marked), "[^+;:]+"])
    return [label for part in re.findall(pattern, union) if (label := part.strip())]


def _labels_in(cells: Iterable[str]) -> list[str]:
    return sorted({label for cell in cells for part in re.split("[&,;]", cell) if (label := part.strip())})


def mask_members(masks: dict[str, list[str]], labels: pd.Series, warnings: list[str]) -> np.ndarray:
    """Masks x rows: whether one of the row's labels is in the mask."""
    codes, cells = pd.factorize(labels)
    carried = [{cell, *map(str.strip, re.split("[&,;]", cell))} for cell in cells]
    known = _labels_in(cells)
    table = np.zeros((len(masks), len(cells)), bool)
    for row, (name, union) in zip(table, masks.items(), strict=True):
        everything = EVERY_LABEL in union and EVERY_LABEL not in known
        row[:] = [everything or not parts.isdisjoint(union) for parts in carried]
        if unknown := [label for label in union if label not in (*known, EVERY_LABEL, "NULL")]:
            warnings.append(
                f"Mask {name}: no variant has {examples(unknown)}; the labels are {examples(known, 20)}."
            )
    asked = {label for union in masks.values() for label in union}
    folded = {label.casefold() for label in asked}
    if others := [label for label in known if label not in asked and label.casefold() in folded]:
        warnings.append(f"Labels that differ from a mask's only in case are not in it: {examples(others)}.")
    if not table.any():
        has = f"their labels are {examples(known, 20)}" if known else "these sets have no labels"
        raise InputError(f"no variant is in any of the masks {examples(masks)}; {has}")
    return table[:, codes]
