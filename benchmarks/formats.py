"""Time the reading of genotype files beside their library's bare decoding of the same records.

See docs/genotypes.md.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import bgen
import cyvcf2
import numpy as np

from fst.io.genotypes import open_genotypes

SET_SIZE = 250


def decode_bare(path: Path) -> int:
    """Everyone's dosages or alleles at every record, and the count of records."""
    if path.suffix == ".bgen":
        return sum(record.alt_dosage is not None for record in bgen.BgenReader(path))
    return sum(
        (record.format("DS") if "DS" in record.FORMAT else record.genotype.array()) is not None
        for record in cyvcf2.VCF(path)
    )


def read_all(path: Path) -> None:
    """The samples, the variant table and every variant's carriers."""
    genotypes = open_genotypes(path)
    rows = np.arange(len(genotypes.variants))
    for start in range(0, len(rows), SET_SIZE):
        genotypes.reader.read(rows[start : start + SET_SIZE])


def seconds(function: Callable[[Path], object], path: Path) -> float:
    start = time.perf_counter()
    function(path)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="VCF, BCF or BGEN files")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest is reported")
    arguments = parser.parse_args()
    for path in arguments.paths:
        count = decode_bare(path)  # also fills the file cache
        pairs = [(seconds(decode_bare, path), seconds(read_all, path)) for _ in range(arguments.repeats)]
        bare, ours = 1e6 * np.min(pairs, axis=0) / count
        print(f"{path.name:24}{count:8,} records{bare:9.1f} us bare{ours:9.1f} us fst{ours / bare:7.2f}x")


if __name__ == "__main__":
    main()
