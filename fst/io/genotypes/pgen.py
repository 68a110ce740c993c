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


class PgenReader(Reopened):
    def __init__(self, path: Path, sample_count: int, variants: pd.DataFrame) -> None:
        self._path, self._sample_count = path.absolute(), sample_count
        self._records = variants.record.to_numpy(np.uint32)
        self._alleles = variants.allele.to_numpy(np.uint8)
        self._biallelic = np.bincount(self._records)[self._records] == 1
        super().__init__()
        self.read(np.array([len(variants) - 1]))  # fails now if the file's end is missing

    def _open(self) -> pgenlib.PgenReader:
        alt_counts = np.bincount(self._records)
        offsets = None if self._biallelic.all() else np.cumsum([0, *(alt_counts + 1)]).astype(np.uintp)
        try:
            return pgenlib.PgenReader(
                os.fsencode(self._path), self._sample_count, len(alt_counts), None, offsets
            )
        except RuntimeError as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
            raise InputError(
                f"{self._path} is truncated, damaged, or does not belong with its .pvar and .psam: "
                f"{cause}".strip()
            ) from None

    def read(self, variants: np.ndarray) -> Carriers:
        dosages, sift = np.empty(self._sample_count, np.float32), Sifter(self._sample_count)
        entries: list[tuple[np.ndarray, np.ndarray, bool]] = []
        wanted = zip(
            *(x[variants].tolist() for x in (self._records, self._alleles, self._biallelic)), strict=True
        )
        with self._handle() as reader:
            for record, allele, biallelic in wanted:
                try:
                    if biallelic and reader.has_sparse_dosages(record, 1):
                        samples, copies = reader.read_sparse_dosages32(record, 1)
                        entries.append((samples, copies, True))
                    elif biallelic and reader.has_sparse_dosages(record, 0):
                        samples, copies = reader.read_sparse_dosages32(record, 0)
                        copies[copies > 2] = -1  # for REF, pgenlib 0.95 gives a missing call as 2.00006
                        entries.append((samples, copies, False))
                    else:
                        reader.read_dosages(record, dosages, allele)
                        entries.append(sift(dosages))
                except RuntimeError:
                    raise InputError(
                        f"{self._path} is truncated or damaged at variant {record + 1:,}"
                    ) from None
        return Carriers.join(entries)
