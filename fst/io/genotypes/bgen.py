"""BGEN genotypes, with their .sample file and .bgi index."""

import logging
import sqlite3
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import bgen
import numpy as np
import pandas as pd

from fst.carriers import Carriers
from fst.errors import InputError, examples
from fst.io.genotypes.bgen_blocks import BlockScanner
from fst.io.genotypes.sites import HAPLOID_CHROMOSOMES, Selection, Sites
from fst.io.genotypes.sparse import Sifter, expected_copies
from fst.io.reopened import Reopened
from fst.io.samples import Samples, plink_sexes, read_sample_list
from fst.io.table import Table
from fst.io.variants import plain_contig
from fst.options.genotype_files import GenotypeFiles

_PADDING = 1000  # bases by which a record may start before the variant that it holds
_FIXED_BYTES = 16  # before a record's block, beside its texts and the length of each allele

Place = tuple[int, int, int]  # where a record starts, where its block does, and where both end


class _File:
    def __init__(self, path: Path) -> None:
        # The library logs to the root logger, which then starts to print everything unless it has a handler.
        logging.root.addHandler(silent := logging.NullHandler())
        try:
            self.reader = bgen.BgenReader(str(path.absolute()), delay_parsing=True)
        finally:
            logging.root.removeHandler(silent)
        self.header = self.reader.header
        if not self.header.nvariants:
            raise InputError(f"{path} has no variants")
        self.first = next(self.reader)
        # The library seeks only by a list of all variants, but a variant tells how to make another.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "pickling BgenVar")
            self._stream, _, *self._layout = self.first.__reduce__()[1]

    def at(self, offset: int) -> bgen.BgenVar:
        return bgen.BgenVar(self._stream, offset, *self._layout)


class BgenReader(Reopened):
    def __init__(self, path: Path, variants: pd.DataFrame, places: list[Place], ref_last: bool) -> None:
        super().__init__()
        records = variants.record.to_numpy()
        self._path, self._ref_last, self._places = path.absolute(), ref_last, np.array(places)[records]
        # Which of a record's alleles is counted, or 0 where it has two.
        self._alleles = np.where(np.bincount(records)[records] > 1, variants.allele, 0).astype(np.uint16)

    def _open(self) -> tuple[_File, BlockScanner, Sifter]:
        file = _File(self._path)
        return file, BlockScanner(file.header.nsamples, file.header.compression), Sifter(file.header.nsamples)

    def read(self, variants: np.ndarray) -> Carriers:
        entries, ploidies = [], []
        wanted = zip(self._places[variants].tolist(), self._alleles[variants].tolist(), strict=True)
        with _faults_named(self._path), self._handle() as (file, scan, sift), self._path.open("rb") as raw:
            has_blocks = file.header.layout == 2
            for (offset, start, end), allele in wanted:
                raw.seek(start)
                found, ploidy = scan(raw.read(end - start)) if has_blocks else None, None
                if found is None:
                    record = file.at(offset)
                    dosages = _copies(record, allele - self._ref_last) if allele else record.alt_dosage
                    if (ploidy := record.ploidy).min() >= 2:
                        ploidy = None
                    elif plain_contig(record.chrom) in HAPLOID_CHROMOSOMES:
                        dosages *= np.array([np.nan, 2, 1], np.float32)[ploidy]
                    else:
                        dosages[ploidy < 2], ploidy = np.nan, None
                    found = sift(dosages)
                entries.append((found[0], found[1], found[2] != (self._ref_last and not allele)))
                ploidies.append(ploidy)
        return Carriers.join(entries, ploidies)


def read_bgen(
    files: GenotypeFiles, selection: Selection | None, ref_last: bool, warn: Callable[[str], None]
) -> tuple[Samples, pd.DataFrame, BgenReader]:
    """The first record is kept, for messages to quote."""
    path, sites, places = files.genotypes, Sites(), list[Place]()
    with _faults_named(path):
        file = _File(path)
        samples = _samples(files, file)
        indexed = _indexed(files, file, selection) if files.index and selection else None
        if files.index and selection and indexed is None:
            warn(f"{files.index} is damaged or belongs to another file, so all of {path} is read.")
        for record in _every_record(path, file) if indexed is None else map(file.at, indexed):
            contig, pos, name, alleles = record.chrom, record.pos, _name(record), record.alleles
            ref = alleles.pop(-ref_last)
            if not (selection and places) or selection.has(contig, pos, len(ref), name):
                sites.add(contig, pos, name, ref, alleles, "")
                texts = "".join([record.varid, record.rsid, contig, ref, *alleles]).encode()
                start = record.fileoffset + len(texts) + _FIXED_BYTES + 4 * (1 + len(alleles))
                places.append((record.fileoffset, start, record.next_variant_offset))
    variants = sites.table().assign(ref_known=ref_last, dosage=False)  # BGEN does not say which is REF
    return samples, variants, BgenReader(path, variants, places, ref_last)


@contextmanager
def _faults_named(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, IndexError, RuntimeError, OverflowError, MemoryError, OSError) as error:
        raise InputError(f"{path} is truncated, damaged or not a BGEN file that fst reads: {error}") from None


def _name(record: bgen.BgenVar) -> str:
    return name if (name := record.rsid).strip(".") else record.varid or "."


def _every_record(path: Path, file: _File) -> Iterator[bgen.BgenVar]:
    offset, size = file.first.fileoffset, path.stat().st_size
    for _ in range(file.header.nvariants):
        yield (record := file.at(offset))
        offset = record.next_variant_offset
    if offset != size:
        raise ValueError(
            f"it has {size:,} bytes, where its {file.header.nvariants:,} variants take {offset:,}"
        )


def _indexed(files: GenotypeFiles, file: _File, selection: Selection) -> list[int] | None:
    """The offsets of the records that may be wanted, or None if the index does not fit the file."""
    assert files.index
    select, first = "SELECT file_start_position, position FROM Variant WHERE", file.first
    try:
        with closing(
            sqlite3.connect(f"{files.index.absolute().as_uri()}?mode=ro&immutable=1", uri=True)
        ) as db:
            contigs = db.execute(
                "SELECT chromosome, COUNT(*), MAX(file_start_position + size_in_bytes) "
                "FROM Variant GROUP BY chromosome"
            ).fetchall()
            count, end = sum(row[1] for row in contigs), max((row[2] for row in contigs), default=0)
            if (count, end) != (file.header.nvariants, files.genotypes.stat().st_size):
                return None
            found = {(first.fileoffset, first.pos)}
            for contig, _, _ in contigs:
                for start, stop in selection.regions(contig, _PADDING):
                    query = f"{select} chromosome = ? AND position BETWEEN ? AND ?"
                    found.update(db.execute(query, (contig, start - _PADDING, stop)))
            if _name(first) != first.rsid:  # the index lacks the names
                return [record.fileoffset for record in _every_record(files.genotypes, file)]
            if not selection.is_by_position(first.rsid, first.pos):
                db.execute("CREATE TEMP TABLE wanted (name TEXT)")
                db.executemany("INSERT INTO wanted VALUES (?)", zip(selection.names.tolist()))
                found.update(db.execute(f"{select} rsid IN wanted OR instr(rsid, ';')"))
        fits = all(file.at(offset).pos == pos for offset, pos in found)
    except (sqlite3.Error, ValueError, IndexError, TypeError):
        return None
    return sorted(offset for offset, _ in found) if fits else None


def _copies(record: bgen.BgenVar, allele: int) -> np.ndarray:
    """Everyone's expected copies of one allele of several."""
    chances, ploidy, count = record.probabilities, record.ploidy, len(record.alleles)
    if ploidy.max() > 2:
        raise ValueError(f"the ploidy at {record.chrom}:{record.pos} is above 2")
    if not record.is_phased:
        return expected_copies(chances, ploidy == 1, allele)
    return (
        np.where(ploidy == 1, chances[:, allele], chances[:, allele::count].sum(axis=1)).round(6).clip(0, 2)
    )


def _samples(files: GenotypeFiles, file: _File) -> Samples:
    path, count = files.genotypes, file.header.nsamples
    stored = pd.Index(file.reader.samples, dtype=str) if file.header.has_sample_ids else None
    if not files.samples:
        if stored is None:
            raise InputError(
                f"{path} holds no sample IDs; put {path.stem}.sample beside it, or give --bgen-samples"
            )
        return Samples(str(path), stored)
    samples = _read_sample_file(files.samples)
    if len(samples) != count:
        raise InputError(
            f"{files.samples} does not belong with {path}: it has {len(samples):,} samples, not {count:,}"
        )
    if stored is None or stored.equals(samples.ids) or stored.equals(samples.pairs):
        return samples
    for names in (samples.ids, samples.pairs):
        if stored.sort_values().equals(names.sort_values()):
            raise InputError(
                f"{files.samples} lists the samples of {path} in another order: it has "
                f"{examples(names[names != stored])} for {examples(stored[names != stored])}"
            )
    return samples


def _read_sample_file(path: Path) -> Samples:
    """Oxford's layout, whose second line gives the columns' types, or SAIGE's plain list."""
    text_columns = {"id", "id_1", "id_2", "sex"}

    def is_header(names: set[str]) -> bool:
        return not names.isdisjoint({"id", "id_1"})

    table = Table.read(path, is_header, text_columns, "the columns ID_1 and ID_2", lambda n: ["x"] * n)
    if not is_header({name.lower() for name in table.names}):
        return read_sample_list(path) or Samples(str(path), pd.Index([]))
    ids = table.text("id_2", "id_1", "id")
    people = slice(int(ids.iloc[0] == "0"), None)
    families = pd.Index(table.text("id_1")[people]) if table.find("id_2") else None
    sexes = plink_sexes(table.labels(sex)[people]) if (sex := table.find("sex")) else None
    return Samples(str(path), pd.Index(ids[people]), families, sexes)
