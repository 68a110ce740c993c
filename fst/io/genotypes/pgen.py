"""PLINK 2 .pgen genotypes and dosages, read sparsely wherever the file stores them so."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pgenlib

from fst.carriers import Carriers
from fst.errors import InputError
from fst.io.genotypes.sparse import Sifter
from fst.io.reopened import Reopened

_MODES_WITH_HEADER = (0x02, 0x03, 0x04, 0x10, 0x11)


class PgenReader(Reopened):
    def __init__(self, path: Path, sample_count: int, variants: pd.DataFrame) -> None:
        self._path, self._sample_count = path.absolute(), sample_count
        self._records = variants.record.to_numpy(np.uint32)
        self._alleles = variants.allele.to_numpy(np.uint8)
        self._alt_counts = np.bincount(self._records)
        super().__init__()
        self.read(np.array([len(variants) - 1]))  # fails now if the file's end is missing

    def _open(self) -> pgenlib.PgenReader:
        counts = self._alt_counts
        offsets = None if counts.max() == 1 else np.cumsum([0, *(counts + 1)]).astype(np.uintp)
        try:
            return pgenlib.PgenReader(os.fsencode(self._path), self._sample_count, len(counts), None, offsets)
        except RuntimeError as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
            raise InputError(
                f"{self._path} is truncated, damaged, or does not belong with its .pvar and .psam: "
                f"{cause}".strip()
            ) from None

    def read(self, variants: np.ndarray) -> Carriers:
        dosages, sift = np.empty(self._sample_count, np.float32), Sifter(self._sample_count)
        entries: list[tuple[np.ndarray, np.ndarray, bool]] = []
        records, alleles = self._records[variants].tolist(), self._alleles[variants].tolist()
        biallelic = (self._alt_counts[self._records[variants]] == 1).tolist()
        with self._handle() as reader:
            listed = _listed_alleles(reader, records)
            for record, allele, rare, is_biallelic in zip(records, alleles, listed, biallelic, strict=True):
                try:
                    if rare is not None and is_biallelic:
                        samples, copies = reader.read_sparse_dosages32(record, rare)
                        if not rare:
                            copies[copies > 2] = -1  # for REF, pgenlib 0.95 gives a missing call as 2.00006
                        entries.append((samples, copies, rare == 1))
                        continue
                except RuntimeError:  # it refuses long lists of dosages
                    pass
                try:
                    reader.read_dosages(record, dosages, allele)
                except RuntimeError:
                    raise InputError(
                        f"{self._path} is truncated or damaged at variant {record + 1:,}"
                    ) from None
                entries.append(sift(dosages))
        return Carriers.join(entries)


def _listed_alleles(reader: pgenlib.PgenReader, records: list[int]) -> list[int | None]:
    """For each record, the allele whose carriers can be read as a list, if any.

    pgenlib 0.95 misreads a list that has both phases and dosages. It owns up to those only for a subset.
    """
    if is_phased := reader.hardcall_phase_present():
        reader.change_sample_subset(np.zeros(1, np.uint32))
    has_list = reader.has_sparse_dosages
    alleles = [1 if has_list(record, 1) else 0 if has_list(record, 0) else None for record in records]
    if is_phased:
        reader.change_sample_subset(None)
    return alleles


def knows_ref(path: Path) -> bool:
    """A .pgen's header says whether any REF is provisional, as those from a .bed are."""
    with path.open("rb") as file:
        header = file.read(12)
    return header[2] in _MODES_WITH_HEADER and header[11] >> 6 < 2
