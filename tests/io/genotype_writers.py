"""Writers of VCF, BCF and BGEN, with the arguments of `write_pgen`, and the way back to a matrix."""

from functools import partial
from pathlib import Path

import numpy as np
import pysam
import pytest
from pysam import bcftools

from tests.helpers import write_bed, write_pgen

HEADER = """##fileformat=VCFv4.2
##FILTER=<ID=low,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="">
"""


def write_records(path, ids, lines, index=None, header=HEADER):
    """`lines` have spaces between CHROM, POS, ID, REF, ALT, FILTER, FORMAT and the calls."""
    path, rows = Path(path), [line.split() for line in lines]
    if "##contig" not in header:
        header += "".join(f"##contig=<ID={contig}>\n" for contig in dict.fromkeys(row[0] for row in rows))
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *map(str, ids)]
    rows = [columns, *([*row[:5], ".", row[5], ".", *row[6:]] for row in rows)]
    plain = path if path.suffix == ".vcf" else path.with_name("plain.txt")
    plain.write_text(header + "".join("\t".join(row) + "\n" for row in rows))
    if path.suffix == ".bcf":
        bcftools.view("-Ob", "-o", str(path), str(plain), catch_stdout=False)
    elif path.suffix == ".gz":
        pysam.tabix_compress(str(plain), str(path), force=True)
    if index:
        bcftools.index("--force", f"--{index}", str(path))
    return path


def write_vcf(prefix, g, ids, variants, extension=".vcf", index=None, field="GT"):
    calls = np.array(["0/0", "0|1", "1/1", "./."])[np.nan_to_num(g, nan=3).astype(int)]
    cells = calls if field == "GT" else np.where(np.isnan(g), ".", g.astype(str))
    lines = [
        f"{v.chrom} {v.pos} {v.id} {v.ref} {v.alt} . {field} {' '.join(column)}"
        for v, column in zip(variants.itertuples(), cells.T.tolist(), strict=True)
    ]
    return write_records(f"{prefix}{extension}", ids, lines, index)


def write_bgen(prefix, g, ids, variants, index=True, compression="zlib", sample_file=False, bits=8, ploidy=2):
    path, ids = Path(f"{prefix}.bgen"), list(map(str, ids))
    with pytest.importorskip("bgen").BgenWriter(
        path, len(ids), [] if sample_file else ids, compression
    ) as out:
        for v, copies in zip(variants.itertuples(), g.T, strict=True):
            chances = np.maximum(1 - np.abs(copies[:, None] - np.arange(3)), 0)
            here = ploidy if v.chrom == "X" else 2
            if np.ndim(here):
                chances[here == 1] = np.column_stack([1 - copies / 2, copies / 2, copies * np.nan])[here == 1]
            out.add_variant(v.id, v.id, v.chrom, v.pos, [v.ref, v.alt], chances, here, bit_depth=bits)
    if sample_file:
        path.with_suffix(".sample").write_text(
            "ID_1 ID_2 missing\n0 0 0\n" + "".join(f"0 {i} 0\n" for i in ids)
        )
    if not index:
        Path(f"{path}.bgi").unlink()
    return path


WRITERS = {
    "pgen": write_pgen,
    "bed": write_bed,
    "vcf": write_vcf,
    "vcf.gz": partial(write_vcf, extension=".vcf.gz"),
    "vcf.gz+tbi": partial(write_vcf, extension=".vcf.gz", index="tbi"),
    "dosages+csi": partial(write_vcf, extension=".vcf.gz", index="csi", field="DS"),
    "bcf": partial(write_vcf, extension=".bcf"),
    "bcf+csi": partial(write_vcf, extension=".bcf", index="csi"),
    "bgen1.2+bgi": write_bgen,
    "bgen1.3+sample": partial(write_bgen, index=False, compression="zstd", sample_file=True, bits=16),
}


def alt_copies(genotypes, rows=None):
    """Samples x variants, NaN where missing."""
    rows = np.arange(len(genotypes.variants)) if rows is None else np.array(rows, int)
    carriers, g = genotypes.reader.read(rows), np.zeros((len(genotypes.samples), len(rows)))
    for j in range(len(rows)):
        samples, copies, counts_alt = carriers.variant(j)
        assert (np.diff(samples.astype(int)) > 0).all()
        g[samples, j] = np.where(copies < 0, np.nan, copies)
        g[:, j] = g[:, j] if counts_alt else 2 - g[:, j]
    return g
