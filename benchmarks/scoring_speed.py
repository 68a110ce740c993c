"""Time and peak memory of MACIE and GenoNet at the papers' sizes, on simulated tables.

    python benchmarks/scoring_speed.py DIR noncoding coding genonet

Inputs are written to DIR once and used again. GenoNet's take 9 GB at the full 2 million rows.
"""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scan import measure
from scipy.linalg.blas import dsyrk
from scipy.special import expit
from threadpoolctl import threadpool_limits

import scoring
from scoring.outputs import write_blocks
from scoring.tables import Block, open_columns
from simulations.latent_classes import CODING, NONCODING, draw_annotations, random_macie

MACIE = {"noncoding": (NONCODING, 36_431), "coding": (CODING, 2_200_000)}
TISSUES, MARKS, BLOCK = 127, 8, 10_000
LABELLED = {"T0": 3465, "T1": 1976, "T2": 1710}  # as in the paper's three assays


def timed(label: str, *arguments: object) -> None:
    seconds, megabytes = measure([sys.executable, "-m", "fst", *arguments])
    print(f"{label}: {seconds:.1f} s, {megabytes:,.0f} MB", flush=True)


def macie(name: str, folder: Path, seed: int, time_it: bool) -> None:
    (shape, variants), rng = MACIE[name], np.random.default_rng(seed)
    truth, table, spec = random_macie(shape, rng), folder / f"{name}{seed}.parquet", folder / f"{name}.toml"
    if not table.exists():
        draw_annotations(truth, variants, rng)[0].assign(pos=range(variants)).to_parquet(table)
    classes = "".join(f"{own} = {[a.name for a in columns]}\n" for own, columns in truth.classes.items())
    spec.write_text(f"[classes]\n{classes}[factors]\n" + "".join(f"{c} = {s[2]}\n" for c, s in shape.items()))
    frame = draw_annotations(truth, 1_000_000, rng)[0]
    truth.score(frame[:10])  # compiles the kernel, if need be
    if not time_it:
        return
    timed(f"macie train, {name}", "macie", "train", table, "--spec", spec, "--out", folder / "macie.h5")
    model = scoring.Macie.load(folder / "macie.h5")
    error = (model.parameters.slope - truth.parameters.slope).abs().max()
    print(f"  converged: {model.converged}; largest error of a slope: {error:.3f}")
    timed("  macie score, to text", "macie", "score", table, "--model", model.path, "--out", folder / "s.tsv")
    for threads in (1, None):
        start = time.perf_counter()
        model.score(frame, threads=threads)
        rate = len(frame) / (time.perf_counter() - start)
        print(f"  in memory, threads={threads}: {rate:,.0f} variants a second")


def signals(rows: int, seed: int, prior: bool = False) -> Iterator[Block]:
    """Marks that are strongly correlated across tissues, or each tissue's prior from its own."""
    rng = np.random.default_rng(seed)
    for start in range(0, rows, BLOCK):
        draw = partial(rng.standard_normal, dtype=np.float32)
        count = min(BLOCK, rows - start)
        logs = 0.6 * draw((count, 1, 1)) + 0.5 * draw((count, 1, MARKS)) + 0.3 * draw((count, TISSUES, MARKS))
        yield Block(
            (expit(logs[:, :, :5].sum(axis=2) - 5) if prior else np.exp(logs).reshape(count, -1)).T, {}
        )


def genonet(folder: Path, seed: int, rows: int, suffix: str, time_it: bool) -> None:
    tissues = [f"T{k}" for k in range(TISSUES)]
    names = [f"M{mark}-{tissue}" for tissue in tissues for mark in range(MARKS)]
    background, prior = (folder / f"{name}{seed}-{rows}.{suffix}" for name in ("background", "prior"))
    if not prior.exists():
        write_blocks(background, names, signals(rows, seed))
        write_blocks(prior, tissues, signals(rows, seed, prior=True))
    command, rng = (
        ["genonet", "train", "--background", background, "--prior", prior],
        np.random.default_rng(seed),
    )
    for tissue, count in LABELLED.items():
        table = pd.DataFrame(next(signals(count, seed + count)).values.T, columns=names)
        table["label"] = rng.random(count) < expit(np.log(table[f"M0-{tissue}"]) - 1.5)
        table.to_parquet(folder / f"{tissue}.parquet")
        command += ["--labelled", f"{tissue}={folder / tissue}.parquet"]
    if not time_it:
        return
    for _ in range(2):  # the first pass fills the page cache
        start = time.perf_counter()
        for source in map(open_columns, (background, prior)):
            for _ in source.blocks(source.numeric()):
                pass
    print(f"reading both files: {time.perf_counter() - start:.1f} s")
    block = np.asfortranarray(rng.standard_normal((len(names), 50_000)))
    with threadpool_limits(len(os.sched_getaffinity(0))):
        dsyrk(1.0, block)
        start = time.perf_counter()
        for _ in range(10):
            dsyrk(1.0, block)
    print(f"bare dsyrk, scaled from 500,000 rows: {(time.perf_counter() - start) * rows / 500_000:.1f} s")
    timed(f"genonet train, {rows:,} rows", *command, "--out", folder / "genonet.h5")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="+", choices=[*MACIE, "genonet"])
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--rows", type=int, default=2_000_000, help="of GenoNet's background")
    parser.add_argument("--format", default="h5", choices=["h5", "parquet", "tsv"], help="of that background")
    parser.add_argument("--prepare", action="store_true", help="only write the inputs")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for job in options.jobs:
        if job == "genonet":
            genonet(options.folder, options.seed, options.rows, options.format, not options.prepare)
        else:
            macie(job, options.folder, options.seed, not options.prepare)
