"""Adding the studies' statistics for one set and trait."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fst.association.blocks import BlockCovariance
from fst.association.covariance import DENSE_LIMIT, DenseCovariance, Structured
from fst.association.distributions import ScoreDistributions
from fst.association.stats import ScoreStats
from fst.carriers import BINARY_SHAPE, CELL, Cells
from fst.io.study import FIGURES, Part
from fst.jit import kernel

_TOSSES = 1000  # of a coin, whose sum stands for a normal score
_SMALLEST_BLOCK = 256  # smaller ones cost more in calls than they save in arithmetic


@dataclass(frozen=True)
class Share:
    """What one study knows of a set."""

    part: Part
    places: np.ndarray  # of its variants in the set
    swapped: np.ndarray  # whether its ALT is the set's REF
    study: int
    block: int = 0  # shares in different blocks are not added, but tested side by side


@dataclass(frozen=True)
class Stack:
    """The shares of a set, one after the other. An entry is one variant in one study.

    `mac`, `alleles`, `called`, `case_mac` and `minor_is_alt` are per variant of the set, over all studies.
    """

    figures: np.ndarray
    low_rank: np.ndarray
    first: np.ndarray
    second: np.ndarray
    values: np.ndarray  # halved on the diagonal, so that S is this matrix plus its transpose
    cells: Cells
    places: np.ndarray
    signs: np.ndarray  # -1 where the study's minor allele is the pooled major one
    variances: np.ndarray  # zero for an entry that adds nothing to a test
    shares: np.ndarray
    studies: np.ndarray
    blocks: np.ndarray
    mac: np.ndarray
    alleles: np.ndarray
    called: np.ndarray
    case_mac: np.ndarray
    minor_is_alt: np.ndarray
    collapsed: bool = False  # whether the last variant is a sum of several

    @classmethod
    def of(
        cls, shares: Sequence[Share], size: int, unlisted: tuple[np.ndarray, np.ndarray] | None = None
    ) -> "Stack":
        """`size` is the set's number of variants. `unlisted` has the alleles and the samples of studies in
        which each is monomorphic without an entry."""
        parts, lengths = [share.part for share in shares], [len(share.places) for share in shares]
        starts = np.cumsum([0, *lengths]).tolist()
        figures = np.empty(starts[-1], FIGURES)
        low_rank = np.zeros((starts[-1], max(part.low_rank.shape[1] for part in parts)))
        for part, (start, stop) in zip(parts, pairwise(starts), strict=True):
            figures[start:stop], low_rank[start:stop, : part.low_rank.shape[1]] = part.figures, part.low_rank
        first = np.concatenate([part.first + start for part, start in zip(parts, starts, strict=False)])
        second = np.concatenate([part.second + start for part, start in zip(parts, starts, strict=False)])
        values, diagonal = np.concatenate([part.values for part in parts], dtype=float), first == second
        variances = np.bincount(first[diagonal], values[diagonal], len(figures)) - np.vecdot(
            low_rank, low_rank
        )
        values[diagonal] /= 2

        places, passed = np.concatenate([share.places for share in shares]), figures["failure"] == b""
        counts_alt = figures["minor_is_alt"] != np.concatenate([share.swapped for share in shares])
        mac, alleles = figures["mac"], figures["alleles"]

        def total(of_entries: np.ndarray) -> np.ndarray:
            return np.bincount(places, of_entries * passed, size)

        all_alleles = total(alleles)
        minor_is_alt = 2 * total(np.where(counts_alt, mac, alleles - mac)) <= all_alleles
        more_alleles, more_samples = unlisted or (0, 0)
        agrees = counts_alt == minor_is_alt[places]
        return cls(
            figures,
            low_rank,
            first,
            second,
            values,
            Cells.concatenate([part.cells for part in parts]),
            places,
            np.where(agrees, 1.0, -1.0),
            np.where(passed & (mac > 0), np.maximum(variances, 0), 0),
            np.repeat(np.arange(len(shares)), lengths),
            np.repeat([share.study for share in shares], lengths),
            np.repeat([share.block for share in shares], lengths),
            total(np.where(agrees, mac, alleles - mac)),
            all_alleles + more_alleles * (all_alleles > 0),
            total(figures["called"]) + more_samples * (all_alleles > 0),
            total(np.where(agrees, figures["case_mac"], figures["case_alleles"] - figures["case_mac"])),
            minor_is_alt,
        )

    @property
    def maf(self) -> np.ndarray:
        return self.mac / np.maximum(self.alleles, 1)

    def merged(self, kept: np.ndarray, merged: np.ndarray) -> "Stack":
        """The variants `kept`, and then the sum of those in `merged`."""
        new_place = np.full(len(self.mac), -1)
        new_place[kept], new_place[merged] = np.arange(len(kept)), len(kept)
        places = new_place[self.places]
        return replace(
            self,
            places=np.maximum(places, 0),
            variances=self.variances * (places >= 0),
            mac=np.append(self.mac[kept], self.mac[merged].sum()),
            alleles=np.append(self.alleles[kept], self.mac[merged].sum() / self.maf[merged].sum()),
            called=np.append(self.called[kept], self.called[merged].max()),
            case_mac=np.append(self.case_mac[kept], self.case_mac[merged].sum()),
            minor_is_alt=np.append(self.minor_is_alt[kept], True),
            collapsed=True,
        )

    def pooled(self, kept: np.ndarray, groups: np.ndarray | None = None) -> tuple[ScoreStats, np.ndarray]:
        """The statistics of those of the variants `kept` that have any, and the place of each in the set.

        With `groups`, which has a number for each study, a variant comes once for each group.
        """
        size = len(self.mac)
        wanted = np.zeros(size, bool)
        wanted[kept] = True
        entries = np.flatnonzero(wanted[self.places] & (self.variances > 0))
        blocks = self.blocks[entries]
        if groups is not None:
            blocks = blocks + groups[self.studies[entries]] * (self.blocks.max() + 1)
        keys, targets = np.unique(blocks * size + self.places[entries], return_inverse=True)
        origin, signs = keys % size, self.signs[entries]
        u = np.bincount(targets, self.figures["u"][entries] * signs, len(keys))
        mac = self.figures["mac"][entries]
        stats = ScoreStats(
            u,
            self._covariance(entries, targets, keys // size),
            self.maf[origin],
            mac=self.mac[origin] if groups is None else np.bincount(targets, mac, len(keys)),
            distributions=self._summed(entries, targets, len(keys)),
        )
        return stats, origin

    def distributions(self, entries: np.ndarray) -> ScoreDistributions | None:
        """Of each entry's own score, or None if all are normal."""
        if not len(self.cells.table) or not len((cells := self.cells.take(entries)).table):
            return None
        if (normal := np.diff(cells.starts) == 0).any():
            table, atoms = np.zeros(np.count_nonzero(normal), CELL), np.arange(cells.shapes.shape[2])
            table["copies"], table["count"] = 1, _TOSSES
            table["sd"] = np.sqrt(self.variances[entries[normal]] / _TOSSES)
            coin = BINARY_SHAPE.take(atoms, axis=1, mode="clip")
            coin[1, 2:] = 0
            both = Cells.concatenate([cells, Cells(np.arange(len(table) + 1), table, coin[None])])
            cells = both.take(np.where(normal, len(entries) + np.cumsum(normal) - 1, np.arange(len(entries))))
        return ScoreDistributions.of(cells)

    def _summed(self, entries: np.ndarray, targets: np.ndarray, size: int) -> ScoreDistributions | None:
        """Each study's carriers keep their own distributions: case shares may differ a hundredfold."""
        if not (own := self.distributions(entries)):
            return None
        if not self.collapsed:
            return own.summed(targets, self.signs[entries], size)
        # Someone who carries several of a marker's variants is one large step, not several small ones.
        carried = self._carried(entries, targets)[own.owners]
        own = own._replace(counts=own.counts / carried, steps=own.steps * carried)
        return own.summed(targets, self.signs[entries], size).thinned(1.0)

    def _carried(self, entries: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """How many of the variants with its target a carrier of each entry typically has."""
        size, target_of = len(self.places), np.full(len(self.places), -1)
        target_of[entries] = targets
        inside = (target_of[self.first] == target_of[self.second]) & (target_of[self.first] >= 0)
        first, second, values = self.first[inside], self.second[inside], self.values[inside]
        signed = values * self.signs[first] * self.signs[second]
        own = np.bincount(first, 2 * values * (first == second), size)[entries]
        shared = np.bincount(first, signed, size) + np.bincount(second, signed, size)
        return np.maximum(np.floor(shared[entries] / own + 0.6), 1)

    def _covariance(
        self, entries: np.ndarray, targets: np.ndarray, blocks: np.ndarray
    ) -> np.ndarray | Structured:
        cuts = [0]
        for boundary in np.flatnonzero(np.diff(blocks)) + 1:
            if boundary - cuts[-1] >= _SMALLEST_BLOCK:
                cuts.append(int(boundary))
        if len(cuts) == 1:
            return self._block(entries, targets, len(blocks))
        pieces = []
        for start, stop in pairwise([*cuts, len(blocks)]):
            inside = (targets >= start) & (targets < stop)
            cov = self._block(entries[inside], targets[inside] - start, stop - start)
            pieces.append(
                (np.arange(start, stop), DenseCovariance(cov) if isinstance(cov, np.ndarray) else cov)
            )
        return BlockCovariance(pieces)

    def _block(self, entries: np.ndarray, targets: np.ndarray, size: int) -> np.ndarray | Structured:
        target_of = np.full(len(self.places), -1)
        target_of[entries] = targets
        slots = (
            np.cumsum(np.diff(self.shares[entries], prepend=-1) != 0) - 1
        )  # each share has its own columns
        low_rank = np.zeros((size, (slots.max(initial=0) + 1) * self.low_rank.shape[1]))
        _add_loadings(self.low_rank, self.signs, entries, targets, slots, low_rank)
        if size <= DENSE_LIMIT:
            out = low_rank @ low_rank.T
            _subtract_from_pairs(self.first, self.second, self.values, self.signs, target_of, out)
            return out
        from fst.association.sparse import SparseCovariance  # scipy.sparse is slow to import

        inside = (target_of[self.first] >= 0) & (target_of[self.second] >= 0)
        first, second = self.first[inside], self.second[inside]
        values = self.values[inside] * self.signs[first] * self.signs[second]
        return SparseCovariance.of(target_of[first], target_of[second], values, low_rank)


@kernel
def _add_loadings(
    loadings: np.ndarray,
    signs: np.ndarray,
    entries: np.ndarray,
    targets: np.ndarray,
    slots: np.ndarray,
    out: np.ndarray,
) -> None:
    width = loadings.shape[1]
    for i in range(len(entries)):
        for p in range(width):
            out[targets[i], slots[i] * width + p] += signs[entries[i]] * loadings[entries[i], p]


@kernel
def _subtract_from_pairs(
    first: np.ndarray,
    second: np.ndarray,
    values: np.ndarray,
    signs: np.ndarray,
    target_of: np.ndarray,
    out: np.ndarray,
) -> None:
    """Turns LL' into S - LL'."""
    for i in range(len(out)):
        for j in range(len(out)):
            out[i, j] = -out[i, j]
    for pair in range(len(values)):
        i, j = target_of[first[pair]], target_of[second[pair]]
        if i >= 0 and j >= 0:
            value = values[pair] * signs[first[pair]] * signs[second[pair]]
            out[i, j] += value
            out[j, i] += value
