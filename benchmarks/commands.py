"""Time every command and its Python twin on a simulated consortium. See docs/performance.md.

python benchmarks/commands.py DIR --genes 266 --seed 31
"""

import argparse
import os
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scan import measure

SPEC = '[classes]\nconserved = ["phyloP", "GERP"]\nregulatory = ["DNase_group1", "H3K27ac_group1"]\n'
STUDIES = [f"study{k}.h5" for k in range(1, 8)]
TRACKS = 8


def cohort(prefix: str) -> tuple[str, str]:
    return (
        f"--genotypes {prefix}.pgen --pheno {prefix}.pheno.tsv --trait LDL,T2D --covariates age,sex "
        "--sets sets.tsv",
        f"'{prefix}.pgen', '{prefix}.pheno.tsv', 'LDL,T2D', 'sets.tsv', covariates='age,sex'",
    )


def steps(genes: int, seed: int) -> dict[str, tuple[str, str]]:
    """Each command's arguments, and its twin."""
    (flags, arguments), (study_flags, study_arguments) = cohort("cohort"), cohort("study1")
    own = "genotypes='cohort.pgen', pheno='cohort.pheno.tsv', sets='sets.tsv', tests='skato'"
    own_flags = "--genotypes cohort.pgen --pheno cohort.pheno.tsv --sets sets.tsv --tests skato"
    return {
        "simulate cohort": (
            f"--genes {genes} --tissues 10 --seed {seed} --out .",
            f"simulations.simulate_cohort(genes={genes}, tissues=10, seed={seed}, out='.')",
        ),
        "annotate": (
            "--manifest manifest.tsv --genotypes cohort.pgen --out features.h5",
            "scoring.annotate('manifest.tsv', genotypes='cohort.pgen', out='features.h5')",
        ),
        "macie train": (
            "annotations.tsv --spec spec.toml --out macie.h5",
            "scoring.fit_macie('annotations.tsv', spec='spec.toml').save('macie.h5')",
        ),
        "macie score": (
            "annotations.tsv --model macie.h5 --out macie.tsv",
            "scoring.Macie.load('macie.h5').write_scores('annotations.tsv', 'macie.tsv')",
        ),
        "genonet train": (
            "--background annotations.tsv --prior scores.tsv --out genonet.h5",
            "scoring.fit_genonet('annotations.tsv', 'scores.tsv').save('genonet.h5')",
        ),
        "genonet score": (
            "annotations.tsv --model genonet.h5 --out genonet.tsv",
            "scoring.GenoNet.load('genonet.h5').write_scores('annotations.tsv', 'genonet.tsv')",
        ),
        "evaluate": ("labelled.tsv --out check", "scoring.evaluate('labelled.tsv', 'label', out='check')"),
        "test": (
            f"{flags} --scores scores.tsv --no-report --out test",
            f"fst.scan({arguments}, scores='scores.tsv', report=False, out='test')",
        ),
        "summarize": (f"{study_flags} --out study1", f"fst.summarize({study_arguments}, out='study1')"),
        "meta": (
            f"{' '.join(STUDIES)} --sets sets.tsv --scores scores.tsv --no-report --out meta",
            f"fst.meta_analyze({STUDIES}, 'sets.tsv', scores='scores.tsv', report=False, out='meta')",
        ),
        "export": ("study1.h5 --out exported", "fst.export_raremetal('study1.h5', out='exported')"),
        "merge": ("parts", "fst.merge('parts')"),
        "report": ("meta", "fst.make_report('meta')"),
        "prioritize": (
            "gwas.tsv --scores scores.tsv --out loci",
            "fst.prioritize('gwas.tsv', 'scores.tsv', out='loci')",
        ),
        "simulate null": (
            f"{own_flags} --replicates {genes * 100} --out null1",
            f"simulations.simulate_null({own}, replicates={genes * 100}, out='null2')",
        ),
        "simulate power": (
            f"{own_flags} --replicates {genes} --out power1",
            f"simulations.simulate_power({own}, replicates={genes}, out='power2')",
        ),
    }


def prepare(seed: int) -> None:
    """The inputs that `fst simulate cohort` does not write."""
    import fst

    rng, scores = np.random.default_rng(seed), pd.read_csv("scores.tsv", sep="\t")
    Path("spec.toml").write_text(SPEC)
    scores.assign(label=(rng.random(len(scores)) < scores.E001).astype(int)).to_csv(
        "labelled.tsv", sep="\t", index=False
    )
    scores.iloc[:, :4].assign(p=rng.random(len(scores)) * 1e-9 ** (rng.random(len(scores)) < 2e-3)).to_csv(
        "gwas.tsv", sep="\t", index=False
    )
    for name in scores.columns[4 : 4 + TRACKS]:
        track = scores.assign(start=scores.pos - 1)[["chrom", "start", "pos", name]]
        track.to_csv(f"{name}.bedgraph", sep="\t", index=False, header=False)
    rows = "".join(f"{name}\tmark\t{name}.bedgraph\n" for name in scores.columns[4 : 4 + TRACKS])
    Path("manifest.tsv").write_text(f"tissue\tmark\tpath\n{rows}")
    for name in STUDIES[1:]:
        study = name.removesuffix(".h5")
        fst.summarize(
            f"{study}.pgen", f"{study}.pheno.tsv", "LDL,T2D", "sets.tsv", covariates="age,sex", out=study
        )
    for chunk in ("1/2", "2/2"):
        fst.scan(
            "cohort.pgen", "cohort.pheno.tsv", "LDL,T2D", "sets.tsv", tests="burden", chunk=chunk, out="parts"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new one")
    parser.add_argument("--genes", type=int, default=266)
    parser.add_argument("--seed", type=int, default=31)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True)
    os.chdir(arguments.folder)
    for name, (flags, twin) in steps(arguments.genes, arguments.seed).items():
        seconds, megabytes = measure([sys.executable, "-m", "fst", *shlex.split(f"{name} {flags}")])
        in_python, _ = measure([sys.executable, "-c", f"import {twin.partition('.')[0]}; {twin}"])
        print(f"{name:16}{seconds:7.1f} s{megabytes:6.0f} MB; in Python {in_python:.1f} s", flush=True)
        if name == "simulate cohort":
            prepare(arguments.seed)


if __name__ == "__main__":
    main()
