"""Times the reading of a large set file and its matching to a catalog of variants.

python benchmarks/set_planning.py DIR FORMAT [--sets 20000] [--variants 4000000]

The first run makes the files in DIR; run it again for the peak memory.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import pandas as pd

from fst.cohort.sets import read_sets
from fst.io.variants import Catalog, variant_keys, variant_table
from fst.options.sets import SetOptions
from fst.scanning.plan import plan_sets
from fst.scanning.record import Record

MASKS = "lof,lof+missense,all"
FORMATS = {
    "table": {"sets": "sets.tsv", "masks": MASKS},
    "regenie": {"anno_file": "anno.txt", "set_list": "list.txt", "masks": MASKS},
    "saige": {"sets": "saige.txt", "masks": MASKS},
    "bed": {"sets": "genes.bed"},
    "windows": {"window": "20000"},
    "pathways": {"sets": "sets.tsv", "masks": MASKS, "pathways": "pathways.gmt"},
}


def make_catalog(count: int) -> Catalog:
    chrom, place = np.divmod(np.arange(count), -(-count // 22))
    ref, alt = (pd.Series(base, range(count), "str") for base in "AG")
    variants = variant_table(pd.Series(chrom + 1).astype("str"), 1 + 50 * place, ref, alt)
    return Catalog("the catalog", variants.assign(id=variant_keys(variants)))


def write_files(folder: Path, variants: pd.DataFrame, set_count: int) -> None:
    """The SAIGE file's names are not the catalog's IDs, and so are matched by their alleles."""
    rng = np.random.default_rng(7)
    genes = pd.Series(np.arange(len(variants)) * set_count // len(variants)).astype("str")
    labels = rng.choice(["lof", "missense", "synonymous"], len(variants))
    table = variants.assign(set="GENE" + genes, variant=variants.id, label=labels)
    table[["set", "variant", "label"]].to_csv(folder / "sets.tsv", sep="\t", index=False)
    table[["variant", "set", "label"]].to_csv(folder / "anno.txt", sep=" ", index=False, header=False)
    lines: dict[str, list[str]] = {"list.txt": [], "saige.txt": [], "genes.bed": [], "pathways.gmt": []}
    for name, rows in table.groupby("set", sort=False):
        chrom, ids = rows.chrom.iloc[0], rows.id.tolist()
        lines["list.txt"].append(f"{name} {chrom} 1 {','.join(ids)}")
        lines["saige.txt"] += [
            f"{name} var chr{' chr'.join(ids)}",
            f"{name} anno {' '.join(rows.label.tolist())}",
        ]
        lines["genes.bed"].append(
            f"{chrom}\t{rows.pos.iloc[0] - 1}\t{rows.pos.iloc[0] + 50 * len(ids) - 1}\t{name}"
        )
    for number in range(set_count // 40):
        lines["pathways.gmt"].append(
            f"P{number}\tna\t" + "\t".join(f"GENE{g}" for g in rng.choice(set_count, 80))
        )
    for name, content in lines.items():
        (folder / name).write_text("\n".join(content) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("format", choices=FORMATS)
    parser.add_argument("--sets", type=int, default=20_000)
    parser.add_argument("--variants", type=int, default=4_000_000)
    given = parser.parse_args()
    catalog, folder = make_catalog(given.variants), given.folder / f"{given.sets}x{given.variants}"
    if not (folder / "pathways.gmt").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_files(folder, catalog.variants, given.sets)
    options = {name: folder / text if "." in text else text for name, text in FORMATS[given.format].items()}
    before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    plan = plan_sets(read_sets(SetOptions(**options)), catalog, Record())
    seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        f"{given.format:9} {len(plan.sets):7,} sets {len(plan.variants):10,} members {seconds:5.1f} s; "
        f"peak {peak >> 10:,} MB, after {before >> 10:,} MB for the catalog"
    )


if __name__ == "__main__":
    main()
