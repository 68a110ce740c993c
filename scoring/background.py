"""GenoNet's background: random 500 bp segments of the genome, with 20 positions in each."""

import numpy as np
import pandas as pd

from fst.errors import InputError, examples
from fst.io.scores.keys import CHROM
from fst.io.table import Table
from fst.io.variants import chromosomes
from fst.options.group import Source
from scoring.tables import logger

_LENGTH, _SPACING = 500, 25
_MOST_SEGMENTS = 5_000_000
_SIZE = ("size", "length")


def sample_background(chrom_sizes: Source, *, segments: int = 100_000, seed: int = 0) -> pd.DataFrame:
    """The columns chrom and pos. `chrom_sizes` is a UCSC .chrom.sizes file, a .fai index, or a table.

    Segments do not overlap. Contigs with "_" in their names, such as alternative haplotypes, are left out.
    """
    table = Table.read(
        chrom_sizes,
        lambda names: not names.isdisjoint(CHROM) and not names.isdisjoint(_SIZE),
        CHROM,
        "the columns chrom and size, or none as in a .chrom.sizes file",
        lambda count: ["chrom", "size", *map(str, range(count - 2))] if count > 1 else None,
    )
    names, sizes = chromosomes(table.text(*CHROM)), table.integers(*_SIZE)
    if names.duplicated().any() or (sizes < 0).any():
        raise InputError(f"{table.label} must list each chromosome once, with a size of 0 or more")
    if (minor := names.str.contains("_|^TOTAL$").to_numpy()).any() and not minor.all():
        logger.warning(
            f"{table.label}: {minor.sum()} contigs are left out: {examples(table.text(*CHROM)[minor])}"
        )
        sizes = np.where(minor, 0, sizes)
    firsts = np.r_[0, np.cumsum(sizes // _LENGTH)]
    if not 1 <= segments <= (most := min(firsts[-1], _MOST_SEGMENTS)):
        raise InputError(
            f"the number of segments must be from 1 to {most:,} for {table.label}, not {segments:,}"
        )
    chosen = np.sort(np.random.default_rng(seed).choice(firsts[-1], segments, replace=False))
    chrom = np.searchsorted(firsts, chosen, side="right") - 1
    pos = (chosen - firsts[chrom])[:, None] * _LENGTH + np.arange(1, _LENGTH, _SPACING)
    return pd.DataFrame({"chrom": names.array.take(chrom.repeat(pos.shape[1])), "pos": pos.ravel()})
