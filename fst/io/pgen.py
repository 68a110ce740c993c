"""PLINK 2 .pgen genotypes and dosages, read sparsely wherever the file stores them so."""

import os
from pathlib import Path
from threading import Lock

import numpy as np
import pandas as pd
import pgenlib

from fst.carriers import Carriers, entries_of
from fst.errors import InputError


class PgenReader:
    def __init__(self, path: Path, sample_count: int, variants: pd.DataFrame) -> None:
        self._path, self._records, self._alleles = (
            path,
            variants.record.to_numpy(),
            variants.allele.to_numpy(),
        )
        alt_counts = np.bincount(self._records)
        self._biallelic = alt_counts[self._records] == 1
        offsets = None if self._biallelic.all() else np.cumsum([0, *(alt_counts + 1)]).astype(np.uintp)
        self._dosages = np.empty(sample_count, np.float32)
        # One reader and a lock: threads that took turns with the GIL at every variant would be slower.
        self._lock = Lock()
        try:
            self._reader = pgenlib.PgenReader(os.fsencode(path), sample_count, len(alt_counts), None, offsets)
        except RuntimeError as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
            raise InputError(
                f"{path} is truncated, damaged, or does not belong with its .pvar and .psam: {cause}".strip()
            ) from None
        self.read(np.array([len(variants) - 1]))  # fails now if the file's end is missing

    def read(self, variants: np.ndarray) -> Carriers:
        reader = self._reader
        entries: list[tuple[np.ndarray, np.ndarray, bool]] = []
        wanted = zip(
            *(x[variants].tolist() for x in (self._records, self._alleles, self._biallelic)), strict=True
        )
        with self._lock:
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
                        reader.read_dosages(record, self._dosages, allele)
                        entries.append(entries_of(self._dosages))
                except RuntimeError:
                    raise InputError(
                        f"{self._path} is truncated or damaged at variant {record + 1:,}"
                    ) from None
        return Carriers.join(entries)
