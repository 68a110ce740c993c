"""The group files of SAIGE, RAREMETAL, EPACTS, GMMAT and SKAT."""

import numpy as np
import pandas as pd

from fst.io.lines import Lines
from fst.io.sets.listing import Listing, left_out
from fst.io.variants import variant_keys


def read_saige(lines: Lines) -> Listing:
    """A `var` line for each set, with `anno` and `weight` lines of the same length."""
    lines.require(lines.counts >= 2, "a set's name, then var, anno or weight")
    names, kinds, counts = lines.column(0), lines.column(1).str.lower(), lines.counts
    lines.require(kinds.isin(["var", "anno", "weight"]), "var, anno or weight after the set's name")
    is_var = (kinds == "var").to_numpy()
    owner = np.maximum.accumulate(np.where(is_var, np.arange(len(lines)), -1))
    lines.require((owner >= 0) & (names.array == names.array.take(owner)), "the set's var line before this")
    lines.require(counts == counts[owner], "as many entries as the set's var line has")
    rows, variants = lines.only(is_var).rest(2)
    members = pd.DataFrame({"set": names[is_var].array.take(rows), "variant": variants})
    for kind in ("anno", "weight"):
        if (chosen := (kinds == kind).to_numpy()).any():
            followers = np.bincount(owner[chosen], minlength=len(lines))
            lines.require(followers == is_var, f"one {kind} line after this one, as other sets have")
            rows, entries = (own := lines.only(chosen)).rest(2)
            if kind == "anno":
                members["label"] = entries
            else:
                members["weight"] = own.table(rows, weight=entries).numbers("weight")
    return _with_empty_sets(members, names[is_var & (counts == 2)])


def read_one_line_groups(lines: Lines, first: int = 1) -> Listing:
    """A name, then variants from field `first` on. SAIGE's older files add ;weight to each."""
    lines.require(lines.counts >= first, "a set's name, its place and its variants")
    is_last = lines.numbers == lines.numbers[-1]  # where a name alone means that the file is cut
    lines.require(~is_last | (lines.counts > first), "a set and a variant, or several")
    names, (rows, items) = lines.column(0), lines.rest(first)
    members = pd.DataFrame({"set": names.array.take(rows), "variant": items})
    if items.str.contains(r"[:_].*;[-+.\deE]+$").any():  # a ; also joins IDs, as in 1_5_A_C;1_5_A_T
        weighted = items.str.contains(";", regex=False)
        lines.require(np.bincount(rows[~weighted], minlength=len(lines)) == 0, "a ;weight after each variant")
        members["variant"] = items.str.replace(";[^;]*$", "", regex=True)
        weights = items.str.replace("^.*;", "", regex=True)
        members["weight"] = lines.table(rows, weight=weights).numbers("weight")
    return _with_empty_sets(members, names[lines.counts == first])


def read_placed_groups(lines: Lines) -> Listing:
    """EPACTS groups with the chromosome, start and end that tabix needs."""
    return read_one_line_groups(lines, first=4)


def read_gmmat(lines: Lines) -> Listing:
    """Its weights multiply the frequency weights, as in SMMAT, so a column of ones changes nothing."""
    lines.require(lines.counts == 6, "set, chromosome, position, REF, ALT and weight")
    numbers = lines.table(position=lines.column(2), weight=lines.column(5))
    keys = pd.DataFrame({"chrom": lines.column(1), "pos": numbers.integers("position")})
    variants = variant_keys(keys.assign(ref=lines.column(3), alt=lines.column(4)))
    members = pd.DataFrame({"set": lines.column(0), "variant": variants, "weight": numbers.numbers("weight")})
    return Listing(members, multiply_weights=True)


def read_set_ids(lines: Lines) -> Listing:
    """SKAT's pairs of a set and a variant."""
    lines.require(lines.counts == 2, "a set and a variant")
    return Listing(pd.DataFrame({"set": lines.column(0), "variant": lines.column(1)}))


def _with_empty_sets(members: pd.DataFrame, empty: pd.Series) -> Listing:
    return Listing(members, dropped=[left_out("set", empty, empty, "lists_no_variants")])
