"""regenie's annotation file and set list. Commas separate their fields, as tabs and spaces do."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.lines import Lines
from fst.io.sets.groups import read_one_line_groups
from fst.io.sets.listing import Listing, left_out, one_row_each

_UNANNOTATED = "NULL"


def read_set_list(lines: Lines) -> Listing:
    lines = lines.replacing(",", " ")
    expected = "a set, its chromosome and position, and its variants"
    lines.require(lines.counts >= 4, expected)
    lines.require(lines.column(2).str.fullmatch(r"\d[\d.e+]*"), expected)
    return read_one_line_groups(lines, first=3)


def read_annotations(lines: Lines, weights_col: str | int | None) -> Listing:
    """Variant, set and label; with a domain before the label, or with weights after it."""
    lines = lines.replacing(",", " ")
    width = max(int(lines.counts[0]), 3)
    lines.require(
        lines.counts == width, f"{width} fields: a variant, its set and its label" + "..." * (width > 3)
    )
    members = pd.DataFrame({"set": lines.column(1), "variant": lines.column(0), "label": lines.column(2)})
    if weights_col is None and width > 3:
        fourth = lines.column(3)
        if width > 4 or lines.table(weight=fourth).is_numeric("weight"):
            raise InputError(
                f"{lines.path} has {width} columns; give the number of the one with the weights, as in "
                "--weights-col 4, or use no weights with --weights-col none"
            )
        members = members.assign(label=fourth, domain=members.label)
    elif weights_col is not None and str(weights_col) != "none":
        if not (str(weights_col).isdecimal() and 4 <= int(weights_col) <= width):
            raise InputError(
                f"--weights-col must be a column's number from 4 on, and {lines.path} has {width} columns"
            )
        members["weight"] = lines.table(weight=lines.column(int(weights_col) - 1)).numbers("weight")
    return Listing(members)


def annotated(set_list: Listing | None, annotations: Listing) -> Listing:
    """The set list says which variants a set has. Each domain is also a set, named SET.DOMAIN."""
    rows = annotations.members
    listing = annotations = replace(annotations, members=rows.drop(columns="domain", errors="ignore"))
    if set_list:
        listing = _labelled(set_list, one_row_each(annotations.members))
    if "domain" in rows:
        parts = one_row_each(rows).merge(listing.members[["set", "variant"]].drop_duplicates())
        parts["set"] += "." + parts.pop("domain")
        listing = replace(listing, members=pd.concat([listing.members, parts], ignore_index=True))
    return listing


def _labelled(set_list: Listing, annotations: pd.DataFrame) -> Listing:
    members = set_list.members.merge(annotations.assign(row=np.arange(len(annotations))), how="left")
    used = members.pop("row").dropna().to_numpy(int)
    if not len(used):
        raise InputError(
            f"no variant has the same name and set in the set list ({examples(members.iloc[0, :2])}) "
            f"and in the annotation file ({examples(annotations.iloc[0, :2])})"
        )
    others = annotations[np.bincount(used, minlength=len(annotations)) == 0]
    in_listed_set = others.set.isin(members.set.unique())
    variants, sets = others[in_listed_set], others.set[~in_listed_set].drop_duplicates()
    dropped = [
        left_out("variant", variants.variant, variants.set, "not_in_set_list"),
        left_out("set", sets, sets, "not_in_set_list"),
    ]
    members["label"] = members.label.fillna(_UNANNOTATED)
    return replace(set_list, members=members, dropped=set_list.dropped + dropped)
