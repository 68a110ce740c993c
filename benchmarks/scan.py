"""Time a scan through the command line and Python, beside the peers that are installed.

regenie is looked for on PATH, and R packages through the Rscript on PATH. See docs/performance.md.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from fst.options.group import name_list
from fst.scanning.inputs import Inputs, Sources
from fst.scanning.record import Record

R_SETS = 12  # R's packages are timed on this many sets, spread over the sizes, and scaled up
SCAN_OPTIONS = ("genotypes", "pheno", "trait", "covariates", "sets", "scores", "max_maf", "threads")
# A child starts from its parent's peak memory, so a small interpreter starts the command and reports on it.
MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter(); "
    "subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)


def measure(command: list[object], repeats: int = 1) -> tuple[float, float]:
    """The median seconds and the peak megabytes of a whole process."""
    words = [sys.executable, "-c", MEASURE, *map(str, command)]
    seconds, megabytes = zip(
        *(map(float, subprocess.check_output(words).split()) for _ in range(repeats)), strict=True
    )
    return statistics.median(seconds), max(megabytes)


def time_fst(arguments: argparse.Namespace, scratch: Path) -> dict[str, tuple[float, float]]:
    options = {name: value for name in SCAN_OPTIONS if (value := getattr(arguments, name)) is not None}
    options["out"] = str(scratch / "fst")
    flags = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]
    command = [sys.executable, "-m", "fst", "test", *flags]
    measure(command)  # fills the kernel cache and the file cache
    twin = [sys.executable, "-c", f"import fst; fst.scan(**{options!r})"]
    return {"fst test": measure(command, 5), "fst.scan": measure(twin, 3)}


def time_regenie(arguments: argparse.Namespace, inputs: Inputs, scratch: Path) -> tuple[float, float]:
    """Burden, SKAT and SKAT-O, without scores."""
    genotypes, cohort = inputs.genotypes, inputs.cohort
    path, samples = genotypes.paths[0], genotypes.paths[1]
    people = pd.read_csv(samples, sep=r"\s+", dtype=str, header=0 if samples.suffix == ".psam" else None)
    table = cohort.traits.join(cohort.covariates).rename_axis("IID").reset_index()
    table.insert(0, "FID", people.iloc[:, 0])
    table.to_csv(scratch / "pheno", sep="\t", index=False, na_rep="NA")
    with (scratch / "anno").open("w") as annotations, (scratch / "sets").open("w") as sets:
        for variant_set in inputs.plan.sets:
            ids = genotypes.variants.id.iloc[inputs.plan.variants[variant_set.members]].tolist()
            annotations.writelines(f"{name} {variant_set.name} all\n" for name in ids)
            sets.write(f"{variant_set.name} {variant_set.chrom} {variant_set.start} {','.join(ids)}\n")
    (scratch / "masks").write_text("M1 all\n")
    options = {
        path.suffix[1:]: path.with_suffix(""),
        "step": 2,
        "phenoFile": scratch / "pheno",
        "phenoColList": arguments.trait,
        "covarFile": scratch / "pheno",
        "covarColList": arguments.covariates,
        "anno-file": scratch / "anno",
        "set-list": scratch / "sets",
        "mask-def": scratch / "masks",
        "aaf-bins": arguments.max_maf,
        "vc-maxAAF": arguments.max_maf,
        "minMAC": 1,
        "vc-tests": "skato",
        "bsize": 400,
        "threads": arguments.threads,
        "out": scratch / "regenie",
    }
    binary = ["--bt", "--spa"] if cohort.traits.iloc[:, 0].nunique() == 2 else []
    return measure(
        ["regenie", "--ignore-pred", *binary, *(w for name, v in options.items() for w in (f"--{name}", v))]
    )


def time_r_packages(packages: list[str], inputs: Inputs, scratch: Path) -> dict[str, tuple[float, float]]:
    """CPU seconds of the test calls alone, for the first trait."""
    cohort, by_size = inputs.cohort, sorted(inputs.plan.sets, key=lambda s: s.members.stop - s.members.start)
    cohort.traits.iloc[:, :1].join(cohort.covariates).to_csv(scratch / "cohort.csv", index=False)
    for i in range(R_SETS):
        members = np.arange(len(inputs.plan.variants))[
            by_size[int((i + 0.5) * len(by_size) / R_SETS)].members
        ]
        starts, samples, copies = inputs.genotypes.reader.read(inputs.plan.variants[members]).entries
        entries = np.column_stack(
            [samples + 1, np.repeat(np.arange(len(members)), np.diff(starts)) + 1, copies]
        )
        np.savetxt(scratch / f"{i}.entries", entries[copies > 0], "%.7g")
        np.savetxt(
            scratch / f"{i}.scores", inputs.scores.of(members) if inputs.scores else np.ones(len(members))
        )
    script = Path(__file__).with_name("r_packages.R")
    lines = subprocess.check_output(["Rscript", script, scratch, *packages], text=True).splitlines()
    return {name: (float(seconds) * len(by_size), np.nan) for name, seconds in map(str.split, lines)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("genotypes", "pheno", "trait", "covariates", "sets"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--scores")
    parser.add_argument("--max-maf", type=float, default=0.05)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--peers", default="regenie", help="any of regenie, SKAT, FSTpackage, STAAR")
    arguments = parser.parse_args()
    peers, inputs = name_list(arguments.peers), Sources.taken_from(dict(vars(arguments))).read(Record())

    with TemporaryDirectory() as folder:
        timings = time_fst(arguments, Path(folder))
        if "regenie" in peers and shutil.which("regenie"):
            timings["regenie"] = time_regenie(arguments, inputs, Path(folder))
        if (packages := [peer for peer in peers if peer != "regenie"]) and shutil.which("Rscript"):
            timings |= time_r_packages(packages, inputs, Path(folder))
    for name, (seconds, megabytes) in timings.items():
        print(f"{name:12}{seconds:9.2f} s{megabytes:8.0f} MB{seconds / timings['fst test'][0]:9.1f}x")
    for peer in peers:
        if peer not in timings:
            print(f"{peer:12}not installed")


if __name__ == "__main__":
    main()
