"""Giving each sample's calls on X, Y and MT the ploidy that its sex implies."""

import numpy as np
import pandas as pd

from fst.carriers import Carriers
from fst.io.genotypes.joined import Reader

PSEUDOAUTOSOMAL = {
    "GRCh37": ((60_001, 2_699_520), (154_931_044, 155_260_560)),
    "GRCh38": ((10_001, 2_781_479), (155_701_383, 156_030_895)),
}
X_LENGTHS = {"GRCh37": 155_270_560, "GRCh38": 156_040_895}
_AUTOSOME, _PAR, _X, _Y, _MT = range(5)
_BATCH = 64  # variants; a file may give each one its own array of ploidies


def is_pseudoautosomal(variants: pd.DataFrame, build: str) -> np.ndarray:
    """Of variants on X."""
    first, second = (variants.pos.between(*region) for region in PSEUDOAUTOSOMAL[build])
    return (first | second | variants.par).to_numpy()


class PloidyReader:
    """A call with one allele where two are due is missing, and so is any call on a Y that is not there."""

    def __init__(self, reader: Reader, variants: pd.DataFrame, males: np.ndarray, build: str) -> None:
        self._reader, self._males = reader, males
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
