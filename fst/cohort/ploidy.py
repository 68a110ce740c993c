"""Giving each sample's calls on X, Y and MT the ploidy that its sex implies."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from fst.carriers import Carriers, entries_of
from fst.io.genotypes import Reader

PSEUDOAUTOSOMAL = {
    "GRCh37": ((60_001, 2_699_520), (154_931_044, 155_260_560)),
    "GRCh38": ((10_001, 2_781_479), (155_701_383, 156_030_895)),
}
X_LENGTHS = {"GRCh37": 155_270_560, "GRCh38": 156_040_895}
_AUTOSOME, _PAR, _X, _Y, _MT = range(5)
ONE_COPY = 1.011  # with room for rounding
_BATCH = 64  # variants; a file may give each one its own array of ploidies


def is_pseudoautosomal(variants: pd.DataFrame, build: str) -> np.ndarray:
    """Of variants on X."""
    first, second = (variants.pos.between(*region) for region in PSEUDOAUTOSOMAL[build])
    return (first | second | variants.par).to_numpy()


def unmarked_dosages(carriers: Carriers, j: int, haploid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Everyone's copies of ALT, and the `haploid` samples whose call the file does not mark as such."""
    samples, copies, counts_alt = carriers.variant(j)
    dosages, stated = np.full(len(haploid), 0 if counts_alt else 2, copies.dtype), carriers.ploidies[j]
    dosages[samples] = np.where(counts_alt | (copies < 0), copies, 2 - copies)
    return dosages, haploid & (dosages >= 0) & (stated is None or stated == 2)


class PloidyReader:
    """A call with one allele where two are due is missing, and so is any call on a Y that is not there."""

    def __init__(
        self, reader: Reader, variants: pd.DataFrame, males: np.ndarray, build: str, halved: Collection[str]
    ) -> None:
        """On the `halved` chromosomes, the dosages of those who have one copy run from 0 to 1."""
        self._reader, self._males = reader, males
        self._halved = [kind for name, kind in (("X", _X), ("Y", _Y), ("MT", _MT)) if name in halved]
        on_x, on_y, on_mt = (variants.chrom.eq(name).to_numpy() for name in ("X", "Y", "MT"))
        in_par = on_x & is_pseudoautosomal(variants, build)
        self._kinds = np.select([in_par, on_x, on_y, on_mt], [_PAR, _X, _Y, _MT], _AUTOSOME).astype(np.int8)
        everyone = np.ones(len(males), np.uint8)
        self._ploidies = {_MT: everyone, _Y: everyone}
        if males.any():
            self._ploidies |= {_X: 2 * everyone - males, _Y: everyone * males}

    def read(self, variants: np.ndarray) -> Carriers:
        if not self._kinds[variants].any():
            return self._reader.read(variants)
        batches = np.split(variants, range(_BATCH, len(variants), _BATCH))
        return Carriers.concatenate(list(map(self._read_batch, batches)))

    def _read_batch(self, variants: np.ndarray) -> Carriers:
        carriers, entries, ploidies = self._reader.read(variants), [], []
        for j, (kind, stated) in enumerate(
            zip(self._kinds[variants].tolist(), carriers.ploidies, strict=True)
        ):
            samples, copies, counts_alt = carriers.variant(j)
            if kind == _PAR and stated is not None and self._mostly_haploid(stated):
                kind = _X  # the file knows better than the position
            ploidy = self._ploidies.get(kind)
            if kind in self._halved and ploidy is not None:
                dosages, unmarked = unmarked_dosages(carriers, j, ploidy == 1)
                if dosages[unmarked].max(initial=0) <= ONE_COPY:
                    dosages[unmarked] = np.minimum(2 * dosages[unmarked], 2)
                    samples, copies, counts_alt = entries_of(dosages)
            void = None
            if kind == _Y and ploidy is not None:
                void = ploidy == 0
            elif stated is not None:
                void = stated < (2 if ploidy is None else ploidy)
            if void is not None and void.any():
                dense = np.zeros(len(void), copies.dtype)
                dense[samples], dense[void] = copies, -1
                samples = np.flatnonzero(dense != 0).astype(np.uint32)
                copies = dense[samples]
            entries.append((samples, copies, counts_alt))
            ploidies.append(ploidy)
        return Carriers.join(entries, ploidies)

    def _mostly_haploid(self, stated: np.ndarray) -> bool:
        return bool(2 * np.count_nonzero(self._males & (stated == 1)) > np.count_nonzero(self._males))
