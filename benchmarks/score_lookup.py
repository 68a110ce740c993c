"""Times the look-up of variants in a CADD-shaped score file, as tabix-indexed text and as Parquet.

python benchmarks/score_lookup.py DIR [--rows 50000000] [--variants 80000] [--threads 2] [--unindexed]

The files are made in DIR on the first run. Every value that is looked up is checked.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pysam
from pyarrow import csv, parquet

from fst.cohort.scores import look_up_scores, read_score_table
from fst.io.variants import variant_table

CHROMOSOMES, ROWS_AT_ONCE, VARIANTS_PER_EXON, EXON_ROWS = 4, 1_000_000, 25, 450


def rows_of(numbers: np.ndarray, total: int) -> pa.Table:
    """Three substitutions at every base. A row's content follows from its number."""
    chrom, within = np.divmod(numbers, -(-total // CHROMOSOMES))
    pos, bases = 10_001 + within // 3, pa.array(list("ACGT"))
    ref, noise = pd.util.hash_array(pos) % 4, pd.util.hash_array(numbers)
    columns = {
        "Chrom": pa.array(chrom + 1).cast(pa.string()),
        "Pos": pos,
        "Ref": bases.take(ref),
        "Alt": bases.take((ref.astype(int) + 1 + within % 3) % 4),
        "RawScore": (noise % 4_000_000).astype(float) / 1e6,
        "PHRED": (noise % 4_000_000 // 100).astype(float) / 1e3,
    }
    return pa.table(columns)


def write_files(text: Path, columnar: Path, total: int) -> None:
    schema = rows_of(np.arange(1), total).schema
    options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    with pysam.BGZFile(str(text), "wb") as packed, parquet.ParquetWriter(columnar, schema) as writer:
        packed.write(("## Simulated scores\n#" + "\t".join(schema.names) + "\n").encode())
        for first in range(0, total, ROWS_AT_ONCE):
            table = rows_of(np.arange(first, min(first + ROWS_AT_ONCE, total)), total)
            writer.write_table(table)
            csv.write_csv(table, lines := pa.BufferOutputStream(), options)
            packed.write(lines.getvalue().to_pybytes())
    pysam.tabix_index(str(text), seq_col=0, start_col=1, end_col=1)


def layouts(count: int, total: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(7)
    exons = rng.choice(total // EXON_ROWS, count // VARIANTS_PER_EXON, replace=False) * EXON_ROWS
    clustered = [first + rng.choice(EXON_ROWS, VARIANTS_PER_EXON, replace=False) for first in exons]
    return {"clustered": np.concatenate(clustered), "scattered": rng.choice(total, count, replace=False)}


def time_lookup(path: Path, layout: str, wanted: pd.DataFrame, threads: int) -> None:
    variants = variant_table(wanted.Chrom, wanted.Pos.to_numpy(), wanted.Ref, wanted.Alt).assign(id=".")
    started = time.perf_counter()
    scores = look_up_scores(read_score_table(path), variants, print, threads=threads)
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    np.testing.assert_array_equal(scores.values, wanted[["RawScore", "PHRED"]].T)
    print(f"{path.name:32} {layout:10} {seconds:6.2f} s; peak so far {peak:,} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--variants", type=int, default=80_000)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--unindexed", action="store_true", help="also stream the text without its index")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    paths = [given.folder / f"scores{given.rows}{suffix}" for suffix in (".tsv.gz", ".parquet")]
    if not Path(f"{paths[0]}.tbi").exists():
        write_files(*paths, given.rows)
    if given.unindexed:
        paths.append(given.folder / f"unindexed{given.rows}.tsv.gz")
        if not paths[-1].exists():
            paths[-1].hardlink_to(paths[0])
    for layout, numbers in layouts(given.variants, given.rows).items():
        for path in paths:
            time_lookup(path, layout, rows_of(np.sort(numbers), given.rows).to_pandas(), given.threads)


if __name__ == "__main__":
    main()
