"""Pairs of a set and a variant, and the ways of regrouping them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.sets.listing import conflicting_weights
from fst.io.sets.regions import span_names
from fst.io.variants import equal_pairs

LARGEST_SET = 100_000


@dataclass(frozen=True)
class Members:
    set_names: pd.Index
    labels: pd.api.extensions.ExtensionArray  # what variants are called
    sets: np.ndarray  # each member's place in `set_names`
    variants: np.ndarray  # its row in the variant table
    names: np.ndarray  # its place in `labels`
    masks: np.ndarray  # masks x members
    weights: np.ndarray | None

    def joined(self, other: "Members") -> "Members":
        """Those of two parts of one listing."""
        return replace(
            self,
            labels=pd.concat([pd.Series(self.labels), pd.Series(other.labels)]).array,
            sets=np.append(self.sets, other.sets),
            variants=np.append(self.variants, other.variants),
            names=np.append(self.names, other.names + len(self.labels)),
            masks=np.hstack([self.masks, other.masks]),
            weights=None
            if self.weights is None or other.weights is None
            else np.append(self.weights, other.weights),
        )

    def take(self, chosen: np.ndarray) -> "Members":
        return replace(
            self,
            sets=self.sets[chosen],
            variants=self.variants[chosen],
            names=self.names[chosen],
            masks=self.masks[:, chosen],
            weights=None if self.weights is None else self.weights[chosen],
        )

    def once_each(self, ranks: np.ndarray) -> tuple["Members", "Members"]:
        """By set and then in the order of `ranks`, each with the masks of its repeats; and those repeats."""
        keys = self.sets * len(ranks) + ranks[self.variants]
        order = np.argsort(keys, kind="stable")
        is_first = np.diff(keys[order], prepend=-1) != 0
        kept, repeats = self.take(order[is_first]), self.take(order[~is_first])
        owners = (np.cumsum(is_first) - 1)[~is_first]
        for mask, more in zip(kept.masks, repeats.masks, strict=True):
            mask[owners[more]] = True
        if kept.weights is not None and repeats.weights is not None:
            lowest = kept.weights.copy()
            np.fmin.at(lowest, owners, repeats.weights)
            np.fmax.at(kept.weights, owners, repeats.weights)
            if (clash := lowest < kept.weights).any():
                at = np.argmax(clash)
                name, set_name = self.labels[kept.names[at]], self.set_names[kept.sets[at]]
                raise conflicting_weights(name, set_name, lowest[at], kept.weights[at])
        return kept, repeats

    def in_pathways(self, pathways: pd.DataFrame) -> "Members":
        codes, names = pd.factorize(pathways.pathway)
        rows, members = equal_pairs(self.set_names.get_indexer(pathways.gene), self.sets)
        return replace(self.take(members), set_names=names, sets=codes[rows].astype(np.int64))

    def in_windows(self, variants: pd.DataFrame, size: int, step: int) -> "Members":
        """Windows start at multiples of the step, so that every study has the same ones."""
        before = variants.pos.to_numpy()[self.variants] - 1
        first, last = np.maximum((before - size) // step + 1, 0), np.maximum(before // step, 0)
        counts = last - first + 1
        members = np.repeat(np.arange(len(counts)), counts)
        windows = np.arange(len(members)) + (first - np.cumsum(counts) + counts)[members]
        chrom_codes, chroms = pd.factorize(variants.chrom)
        places = self.sets * len(chroms) + chrom_codes[self.variants]
        per_place = int(last.max(initial=0)) + 1
        codes, keys = pd.factorize(places[members] * per_place + windows)
        (sets, chrom), start = np.divmod(keys // per_place, len(chroms)), keys % per_place * step
        names = span_names(pd.Series(chroms.take(chrom)), start, start + size)
        owners = pd.Series(self.set_names.take(sets))
        names = names.where(owners == "", owners + ":" + names)
        return replace(self.take(members), set_names=pd.Index(names), sets=codes.astype(np.int64))

    def check_sizes(self) -> None:
        sizes = np.bincount(self.sets, minlength=len(self.set_names))
        if (too_large := sizes > LARGEST_SET).any():
            raise InputError(
                f"a set may have {LARGEST_SET:,} variants, but {examples(self.set_names[too_large])} "
                f"has up to {sizes.max():,}; narrow it with --masks or --features, or split it with --window"
            )
