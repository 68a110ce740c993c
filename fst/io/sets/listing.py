"""Sets as their files give them, before they meet any genotypes."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.errors import InputError
from fst.io.variants import Wanted


def _no_members() -> pd.DataFrame:
    return pd.DataFrame(columns=["set", "variant"], dtype="str")


def _no_regions() -> pd.DataFrame:
    return pd.DataFrame(columns=["set", "chrom"], dtype="str").assign(start=0, end=0)


@dataclass(frozen=True)
class Listing:
    # set and variant; optionally ref, alt, weight, and label, in which & joins several labels
    members: pd.DataFrame = field(default_factory=_no_members)
    # set, and chrom, start and end as `match_spans` takes them; optionally label
    regions: pd.DataFrame = field(default_factory=_no_regions)
    masks: dict[str, list[str]] = field(default_factory=dict)  # each one's labels
    multiply_weights: bool = False
    weights: pd.DataFrame | None = None  # variant, value and optionally ref and alt, for all sets alike
    frequencies: list[pd.DataFrame | Path] = field(default_factory=list)  # such tables, or VCFs
    window: tuple[int, int] | None = None  # size and step
    pathways: pd.DataFrame | None = None  # pathway and gene
    dropped: list[pd.DataFrame] = field(default_factory=list)  # kind, id, set and reason
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def is_genome_wide(self) -> bool:
        """Windows that lie in no sets."""
        return self.members.empty and self.regions.empty

    def wanted(self) -> Wanted | None:
        if self.is_genome_wide:
            return None
        return Wanted(self.members.variant, self.regions[["chrom", "start", "end"]])


def one_row_each(members: pd.DataFrame) -> pd.DataFrame:
    """Rows that differ only in label become one with all of the labels. Their weights must agree."""
    keys = [name for name in members if name not in ("label", "weight")]
    repeated = members.duplicated(keys, keep=False).to_numpy()
    if not repeated.any():
        return members
    weights = [("weight", "min"), ("weight", "max")] if "weight" in members else []
    groups = pa.table(members[repeated]).group_by(keys, use_threads=False)
    joined = groups.aggregate([("label", "distinct"), *weights])
    labels = joined["label_distinct"].cast(pa.list_(pa.string()))
    merged = joined.select(keys).to_pandas().assign(label=pc.binary_join(labels, "&").to_pandas())
    if weights:
        low, high = joined["weight_min"].to_numpy(), joined["weight_max"].to_numpy()
        if (clash := low < high).any():
            row = int(np.argmax(clash))
            raise conflicting_weights(merged.variant[row], merged.set[row], low[row], high[row])
        merged["weight"] = low
    return pd.concat([members[~repeated], merged], ignore_index=True)


def conflicting_weights(variant: str, set_name: str, low: float, high: float) -> InputError:
    return InputError(
        f"variant {variant!r} has two weights in {set_name!r}, {low:g} and {high:g}; "
        "give it one, or use no weights with --weights-col none"
    )


def left_out(kind: str, ids: pd.Series, sets: pd.Series | None, reason: str) -> pd.DataFrame:
    return pd.DataFrame({"kind": kind, "id": ids, "set": sets, "reason": reason})
