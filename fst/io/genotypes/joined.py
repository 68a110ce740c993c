"""Several genotype files, such as one per chromosome, read as one."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from fst.carriers import Carriers
from fst.errors import InputError, examples
from fst.io.samples import UNKNOWN, Samples


class Reader(Protocol):
    def read(self, variants: np.ndarray) -> Carriers:
        """The genotypes at these rows of the variant table. Safe to call from several threads."""


class JoinedReader:
    """A sample that a file lacks has missing calls at that file's variants."""

    def __init__(
        self, readers: Sequence[Reader], sizes: Sequence[int], places: Sequence[np.ndarray], sample_count: int
    ) -> None:
        self._readers, self._starts, self._sample_count = readers, np.cumsum([0, *sizes]), sample_count
        in_order = np.arange(sample_count)
        self._places = [None if np.array_equal(p, in_order) else p.astype(np.uint32) for p in places]

    def read(self, variants: np.ndarray) -> Carriers:
        files, parts = np.searchsorted(self._starts, variants, "right") - 1, []
        for file in np.unique(files):
            part = self._readers[file].read(variants[files == file] - self._starts[file])
            parts.append(part if (places := self._places[file]) is None else self._moved(part, places))
        carriers = Carriers.concatenate(parts)
        if (np.diff(files) >= 0).all():
            return carriers
        return carriers.take(np.argsort(np.argsort(files, kind="stable")))

    def _moved(self, carriers: Carriers, places: np.ndarray) -> Carriers:
        lacking = np.ones(self._sample_count, bool)
        lacking[places] = False
        absent = np.flatnonzero(lacking).astype(np.uint32)
        missing, entries, ploidies = np.full(len(absent), -1, np.float32), [], []
        for j, ploidy in enumerate(carriers.ploidies):
            samples, copies, counts_alt = carriers.variant(j)
            samples, copies = np.concatenate([places[samples], absent]), np.concatenate([copies, missing])
            order = np.argsort(samples, kind="stable")
            entries.append((samples[order], copies[order], counts_alt))
            moved = None
            if ploidy is not None:
                moved = np.full(self._sample_count, 2, np.uint8)
                moved[places] = ploidy
            ploidies.append(moved)
        return Carriers.join(entries, ploidies)


def join_samples(parts: Sequence[Samples], warn: Callable[[str], None]) -> tuple[Samples, list[np.ndarray]]:
    """Everyone whom any file has, and where each file's samples are among them."""
    everyone, places = parts[0], []
    for part in parts:
        found = everyone.find(part)
        if (new := found < 0).all():
            raise InputError(
                f"no sample is in both {parts[0].label} ({examples(parts[0].names)}) and {part.label} "
                f"({examples(part.names)}); genotype files must hold other variants of the same people"
            )
        if new.any():
            found[new] = len(everyone) + np.arange(new.sum())
            families = everyone.families
            if families is not None:
                families = families.append((part.ids if part.families is None else part.families)[new])
            everyone = Samples(
                everyone.label, everyone.ids.append(part.ids[new]), families
            ).require_distinct()
        if pd.Index(found).has_duplicates:
            raise InputError(f"{part.label} tells its samples apart by FID, which {parts[0].label} does not")
        places.append(found)
    sexes = np.full(len(everyone), UNKNOWN, np.int8)
    for part, found in zip(parts, places, strict=True):
        if part.sexes is not None:
            sexes[found] = np.where(sexes[found] == UNKNOWN, part.sexes, sexes[found])
        if len(part) < len(everyone):
            warn(f"{part.label} lacks {len(everyone) - len(part):,} samples, whose calls there are missing.")
    return Samples(everyone.label, everyone.ids, everyone.families, sexes), places
