"""A feature table: the value of each track of a manifest at each variant."""

from collections.abc import Iterator, Sequence
from os import PathLike
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from fst.errors import InputError, examples
from fst.io.bigwig import Positions, is_bigwig
from fst.io.delimited import plain_name
from fst.io.scores.keys import CHROM, KEY_COLUMNS, POS
from fst.io.table import Table
from fst.io.variants import KEY_PATTERN, chromosomes, variant_table
from fst.options.group import Source
from scoring.outputs import check_output, write_blocks
from scoring.tables import Block, logger
from scoring.tracks import Track, look_up_bed, read_manifest

_BLOCK_VALUES = 1 << 24


def annotate(
    manifest: Source,
    *,
    variants: Source | None = None,
    genotypes: str | PathLike[str] | None = None,
    gap: float = 0.0,
    keep: Sequence[str] = (),
    out: str | PathLike[str] | None = None,
) -> pd.DataFrame | None:
    """For a table of `variants`, such as `sample_background` gives, or for those of a genotype file.

    `gap` is the value where a track has none; it may be NaN. `keep` names columns of `variants` to copy.
    With `out` the table goes to that file in bounded memory, and nothing is returned.
    """
    if np.isinf(gap):
        raise InputError("the value for gaps must be finite, or NaN for missing")
    tracks, inputs = read_manifest(manifest, gap), [manifest, variants]
    if variants is not None and genotypes is None:
        sites = _read_variants(variants, keep)
    elif genotypes is not None and variants is None and not keep:
        from fst.io.genotypes import open_genotypes

        opened = open_genotypes(genotypes)
        sites, inputs = (
            opened.variants[["chrom", "pos", "ref", "alt"]].drop_duplicates(),
            [manifest, *opened.paths],
        )
    else:
        raise InputError("give either a table of variants, with any columns to keep, or a genotype file")
    sites, names = sites.reset_index(drop=True), [track.name for track in tracks]
    if clash := [name for name in sites if plain_name(name) in map(plain_name, names)]:
        raise InputError(f"{examples(clash)} cannot be kept, since a track has that name")
    if out is None:
        return sites.join(pd.DataFrame(dict(zip(names, _look_up(tracks, sites), strict=True))))

    path = check_output(out, *inputs, *(track.path for track in tracks))
    # Tracks are read one at a time and the table is written by rows, so the columns wait on disk.
    with TemporaryFile(dir=path.parent) as columns:
        for values in _look_up(tracks, sites):
            columns.write(values.data)
        write_blocks(path, names, _by_rows(columns, len(tracks), pa.Table.from_pandas(sites)))
    return None


def _read_variants(source: Source, keep: Sequence[str]) -> pd.DataFrame:
    def has_positions(names: set[str]) -> bool:
        return not names.isdisjoint(CHROM) and not names.isdisjoint(POS)

    table = Table.read(
        source,
        lambda names: has_positions(names) or "variant" in names,
        {*KEY_COLUMNS, *map(plain_name, keep)} - {*POS},
        "the columns chrom and pos (and ref and alt), or variant as chrom:pos:ref:alt",
        lambda count: ["variant"] if count == 1 else None,
    )
    if not has_positions(set(map(plain_name, table.names))):
        parts = table.text("variant").str.extract(KEY_PATTERN)
        if (unplaced := parts.chrom.isna()).any():
            name = examples(table.text("variant")[unplaced], 1)
            raise InputError(f"{table.label}: the variant {name} is not written as chrom:pos:ref:alt")
        sites = variant_table(parts.chrom, parts.pos.to_numpy(np.int64), parts.ref, parts.alt)
    elif table.find("ref") and table.find("alt"):
        sites = variant_table(table.text(*CHROM), table.integers(*POS), table.text("ref"), table.text("alt"))
    else:
        sites = pd.DataFrame({"chrom": chromosomes(table.text(*CHROM)), "pos": table.integers(*POS)})
    if (early := sites.pos.to_numpy() < 1).any():
        raise InputError(
            f"{table.label}: positions start at 1, but not in {table.place(int(early.argmax()))}"
        )
    kept = [name for name in map(table.require, keep) if plain_name(name) not in sites]
    return sites.assign(**{name: table.labels(name) for name in kept})


def _look_up(tracks: list[Track], sites: pd.DataFrame) -> Iterator[np.ndarray]:
    positions, gaps, absent = Positions(sites), 0, []
    for track in tracks:
        values = positions.look_up(track.path) if is_bigwig(track.path) else look_up_bed(track, sites)
        uncovered = np.isnan(values)
        gaps += uncovered.sum()
        absent += [track.name] * bool(uncovered.all())
        values[uncovered] = track.gap
        yield values
    share = gaps / (len(sites) * len(tracks))
    logger.info(f"{len(sites):,} variants x {len(tracks):,} tracks; {share:.1%} of the values are in gaps.")
    if absent:
        logger.warning(
            f"These tracks cover none of the variants; check the genome build: {examples(absent, 10)}"
        )


def _by_rows(columns: IO[bytes], count: int, sites: pa.Table) -> Iterator[Block]:
    step = _BLOCK_VALUES // max(count, 64)
    for start in range(0, len(sites), step):
        rows = sites.slice(start, step)
        values = np.empty((count, len(rows)), np.float32)
        for number, column in enumerate(values):
            columns.seek(values.itemsize * (number * len(sites) + start))
            column[:] = np.frombuffer(columns.read(column.nbytes), np.float32)
        yield Block(values, dict(zip(rows.column_names, rows.columns, strict=True)))
