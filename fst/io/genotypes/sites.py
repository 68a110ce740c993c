"""Choosing the wanted records of a VCF or BGEN, and making a variant table of them."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fst.io.variants import Wanted, chromosomes, merged, plain_contig, variant_table

PAR_CODES = ("25", "XY", "PAR1", "PAR2")  # PLINK's names for the pseudoautosomal parts of X
HAPLOID_CHROMOSOMES = ("X", "Y", "MT")
_NO_FAILURES = {"", ".", "PASS", "GENOTYPED", "GENOTYPED_ONLY", "TYPED", "TYPED_ONLY", "IMPUTED"}
_PLACE = r"^(?P<chrom>.+?)[:_-](?P<pos>\d{1,12})[:_-](?P<ref>[^:_/>-]+|-)[:_/>-]"


class Selection:
    """The records that may hold a wanted variant, by their ID or by the bases that they cover."""

    def __init__(self, wanted: Wanted) -> None:
        self.names = wanted.names
        places = pc.extract_regex(pa.chunked_array([pa.array(self.names, pa.large_string())]), _PLACE)
        self._all_placed = not places.null_count
        chrom, pos, ref = (part.to_pandas() for part in places.drop_null().flatten())
        first, spans = pos.to_numpy(np.int64), wanted.spans
        starts = np.concatenate([first, spans.start.to_numpy(np.int64) + 1])
        ends = np.concatenate([first + ref.str.len().to_numpy(np.int64) - 1, spans.end.to_numpy(np.int64)])
        contigs = chromosomes(pd.concat([chrom.astype(str), spans.chrom.astype(str)]))
        self._intervals = {
            contig: merged(starts[rows], ends[rows], 1)
            for contig, rows in contigs.groupby(contigs).indices.items()
        }

    @cached_property
    def _ids(self) -> set[str]:
        return set(self.names.tolist())

    def has(self, contig: str, pos: int, length: int, name: str) -> bool:
        starts, ends = self._intervals.get(plain_contig(contig), ((), ()))
        before = bisect_right(starts, pos + length - 1)
        if before > 0 and ends[before - 1] >= pos:
            return True
        return name in self._ids or (";" in name and not self._ids.isdisjoint(name.split(";")))

    def regions(self, contig: str, gap: int) -> list[tuple[int, int]]:
        starts, ends = self._intervals.get(plain_contig(contig), ((), ()))
        return list(zip(*merged(np.array(starts, np.int64), np.array(ends, np.int64), gap), strict=True))

    def is_by_position(self, name: str, pos: int) -> bool:
        """Whether regions find everything, in a file that has a record with this ID at this position.

        They do not if some names are not positions, or if the file's IDs are those of another build.
        """
        place = re.match(_PLACE, name)
        return self._all_placed and not (place and int(place["pos"]) != pos)


class Sites:
    """Collects records. Their table has a row per ALT allele, like that of a .pvar."""

    def __init__(self) -> None:
        self._rows: list[tuple[str, int, str, str, str, str, int, int]] = []
        self.count = 0

    def add(self, contig: str, pos: int, name: str, ref: str, alts: Sequence[str], filters: str) -> None:
        for allele, alt in enumerate(alts or ["."], 1):
            self._rows.append((contig, pos, name, ref, alt, filters, self.count, allele))
        self.count += 1

    def table(self) -> pd.DataFrame:
        columns = ["contig", "pos", "id", "ref", "alt", "filters", "record", "allele"]
        rows = pd.DataFrame(self._rows, columns=columns)
        variants = variant_table(rows.contig, rows.pos.to_numpy(), rows.ref, rows.alt)
        variants = variants.join(rows[["id", "record", "allele"]])
        return variants.assign(failed=has_failed(rows.filters), par=in_par(rows.contig))


def has_failed(filters: pd.Series) -> np.ndarray:
    """By a FILTER column, in which Minimac also says where a variant came from."""
    failures = [cell for cell in filters.unique() if not _NO_FAILURES.issuperset(cell.upper().split(";"))]
    return filters.isin(failures).to_numpy()


def in_par(contigs: pd.Series) -> np.ndarray:
    marked = [name for name in contigs.unique() if name.upper().removeprefix("CHR") in PAR_CODES]
    return contigs.isin(marked).to_numpy() if marked else np.zeros(len(contigs), bool)
