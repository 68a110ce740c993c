"""Reading chosen records of a VCF or BCF: through its index, or from what one pass over it found."""

import uuid
import weakref
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from cyvcf2 import VCF, Variant

from fst.carriers import Carriers
from fst.errors import InputError
from fst.io.genotypes.vcf_calls import Call, Decoder, Rules
from fst.io.genotypes.vcf_files import checked, every_record, open_vcf
from fst.io.variants import merged

_QUERY_GAP = 1000  # bases; past it, a new query costs less than parsing the records in between
_LAST_POSITION = (1 << 31) - 2
_MOST_IDLE = 8
_MOST_SPOOLS = 64

Mark = tuple[str, int, int]  # a record's contig, its position, and what tells it from others there


def marked(records: Iterable[Variant]) -> Iterator[tuple[Mark, Variant]]:
    place, seen = None, dict[int, int]()
    for record in records:
        if place != (place := (record.CHROM, record.POS)):
            seen.clear()
        digest = zlib.crc32(f"{record.ID} {record.REF} {record.ALT}".encode())
        seen[digest] = seen.get(digest, 0) + 1
        yield (*place, seen[digest] << 32 | digest), record


def in_regions(
    query: Callable[[str], Iterable[Variant]], contig: str, regions: Iterable[tuple[int, int]]
) -> Iterator[Variant]:
    """The records that overlap these rising, closed intervals; each once."""
    done = -1
    for start, end in regions:
        records = query(f"{contig}:{max(start, 1)}-{min(max(end, 1), _LAST_POSITION)}")
        yield from (record for record in records if done < record.POS)
        done = max(end, 1)


class IndexedVcfReader:
    """Each thread takes a handle of its own, since htslib parses without the GIL."""

    # Of all readers: a handle holds every sample's name, and a run may have hundreds of files.
    _idle: deque[tuple[str, VCF, Decoder]] = deque(maxlen=_MOST_IDLE)
    _lock = Lock()

    def __init__(
        self, path: Path, index: Path, rules: Rules, variants: pd.DataFrame, marks: list[Mark]
    ) -> None:
        self._token = uuid.uuid4().hex
        self._path, self._index, self._rules = path, index, rules
        self._records, self._alleles = variants.record.to_numpy(), variants.allele.to_numpy()
        codes: dict[str, int] = {}
        self._marks = np.array([(codes.setdefault(contig, len(codes)), *rest) for contig, *rest in marks])
        self._contigs = list(codes)

    @contextmanager
    def _handle(self) -> Iterator[tuple[VCF, Decoder]]:
        with self._lock:
            if handle := next((idle for idle in self._idle if idle[0] == self._token), None):
                self._idle.remove(handle)
        if not handle:
            vcf = open_vcf(self._path, index=self._index)
            handle = self._token, vcf, Decoder(self._path, vcf, self._rules)
        yield handle[1:]
        with self._lock:
            self._idle.append(handle)

    def read(self, variants: np.ndarray) -> Carriers:
        records, alleles = self._records[variants].tolist(), self._alleles[variants].tolist()
        marks = [(self._contigs[code], pos, key) for code, pos, key in self._marks[records].tolist()]
        wanted, found = set(marks), {}
        with self._handle() as (vcf, decode):
            for contig, here in groupby(sorted(wanted), lambda mark: mark[0]):
                positions = np.array([mark[1] for mark in here])
                regions = zip(*merged(positions, positions, _QUERY_GAP), strict=True)
                for mark, record in marked(checked(in_regions(vcf, contig, regions), self._path)):
                    if mark in wanted:
                        found[mark] = decode(record)
        if lost := wanted - found.keys():
            contig, pos, _ = min(lost)
            raise InputError(f"{self._path} is damaged, or does not match its index, at {contig}:{pos}")
        return _carriers([found[mark][allele - 1] for mark, allele in zip(marks, alleles, strict=True)])


class Spool:
    """The entries of a file's wanted variants, in a nameless temporary file."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, Lock()
        self._file = TemporaryFile()  # noqa: SIM115 (closed with the spool)
        weakref.finalize(self, self._file.raw.close)
        self._rows: list[tuple[int, int, bool, int]] = []  # offset, entries, counts_alt, ploidy's length
        self._size = 0

    def add(self, calls: list[Call]) -> None:
        for (samples, copies, counts_alt), ploidy in calls:
            haploid = b"" if ploidy is None else np.packbits(ploidy == 1).tobytes()
            self._rows.append((self._size, len(samples), counts_alt, 0 if ploidy is None else len(ploidy)))
            try:
                self._size += self._file.write(samples.tobytes() + copies.tobytes() + haploid)
            except OSError as error:
                raise InputError(
                    f"cannot keep the genotypes of {self._path} in {gettempdir()}: {error.strerror}; "
                    "index the file, or set TMPDIR"
                ) from None

    def __getitem__(self, row: int) -> Call:
        offset, count, counts_alt, people = self._rows[row]
        with self._lock:
            self._file.seek(offset)
            data = np.frombuffer(self._file.read(8 * count + -(-people // 8)), np.uint8)
        samples, copies = data[: 4 * count].view(np.uint32), data[4 * count : 8 * count].view(np.float32)
        ploidy = 2 - np.unpackbits(data[8 * count :], count=people) if people else None
        return Call((samples, copies, counts_alt), ploidy)


class SpooledVcfReader:
    """A process that unpickles this makes its own pass, once however many copies it is sent."""

    _spools: dict[str, Spool] = {}
    _spooling = Lock()

    def __init__(self, path: Path, rules: Rules, numbers: list[int], spool: Spool) -> None:
        """`numbers` are those of the wanted records in the file."""
        self._path, self._rules, self._numbers = path, rules, np.array(numbers)
        self._spool: Spool | None = spool
        self._token = uuid.uuid4().hex

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_spool": None}

    def read(self, variants: np.ndarray) -> Carriers:
        if self._spool is None:
            with self._spooling:
                if self._token not in self._spools:
                    if len(self._spools) == _MOST_SPOOLS:
                        del self._spools[next(iter(self._spools))]
                    self._spools[self._token] = self._pass_again()
                self._spool = self._spools[self._token]
        return _carriers([self._spool[row] for row in variants.tolist()])

    def _pass_again(self) -> Spool:
        vcf, spool, wanted = open_vcf(self._path), Spool(self._path), set(self._numbers.tolist())
        decode = Decoder(self._path, vcf, self._rules)
        for number, record in enumerate(every_record(vcf, self._path)):
            if number in wanted:
                spool.add(decode(record))
            if number == self._numbers[-1]:
                return spool
        raise InputError(f"{self._path} was cut short while it was being read")


def _carriers(calls: list[Call]) -> Carriers:
    return Carriers.join([call.entries for call in calls], [call.ploidy for call in calls])
