"""Time mixed null models and scans beside those of unrelated people, and scans of many traits.

    python benchmarks/relatives.py cohort DIR          writes 500,000 people, 30% of them with a relative
    python benchmarks/relatives.py scan DIR            times them, with and without their kinship
    python benchmarks/relatives.py traits --genotypes ... --pheno ... --covariates ... --sets ...

See docs/relatives.md.
"""

import argparse
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pgenlib
from scan import measure
from scipy import sparse, special
from threadpoolctl import threadpool_limits

import fst
from fst.io.kinship import read_kinship

COVARIATES = [f"x{k}" for k in range(12)]
TANGLE = 5000  # people whom third-degree links tie into one group


def biobank_pairs(people: int, rng: np.random.Generator) -> pd.DataFrame:
    """Sibships, third-degree pairs and chains, and one large group with cycles, as KING finds them."""
    related, pairs = rng.permutation(people)[: int(0.3 * people)], []
    tangle, rest = related[:TANGLE], related[TANGLE:]
    pairs += [(tangle[i], tangle[rng.integers(i)], 0.0625) for i in range(1, len(tangle))]
    pairs += [(*rng.choice(tangle, 2, replace=False), 0.0625) for _ in range(len(tangle) // 5)]
    ends = np.cumsum(1 + rng.geometric(0.7, len(rest)))
    for group in np.split(rest, ends[ends < len(rest) - 1]):
        if rng.random() < 0.3:
            pairs += [(a, b, 0.25) for i, a in enumerate(group) for b in group[:i]]
        else:
            pairs += [(a, b, 0.0625) for a, b in zip(group, group[1:], strict=False)]
    return pd.DataFrame(pairs, columns=["ID1", "ID2", "Kinship"])


def write_cohort(folder: Path, people: int, sets: int) -> None:
    """Rare variants have a power law of counts, up to a frequency of 1%."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(7)
    pairs = biobank_pairs(people, rng)
    pairs.to_csv(folder / "cohort.kin0", sep="\t", index=False)
    # A term for each pair, which its two people share, gives them that covariance.
    shared = np.sqrt(pairs.Kinship.to_numpy()) * rng.standard_normal(len(pairs))
    genetic = sum(np.bincount(pairs[side], shared, people) for side in ("ID1", "ID2"))
    own = 1 - sum(np.bincount(pairs[side], pairs.Kinship, people) for side in ("ID1", "ID2"))
    table = pd.DataFrame(rng.standard_normal((people, len(COVARIATES))), columns=COVARIATES)
    table["amount"] = 0.3 * table.x0 + genetic + np.sqrt(own.clip(0)) * rng.standard_normal(people)
    table["status"] = (rng.random(people) < special.expit(2 * table.amount - 5.7)).astype(int)
    table.round(4).rename_axis("IID").to_csv(folder / "pheno.tsv", sep="\t")
    table.index.to_frame(name="#IID").to_csv(folder / "cohort.psam", index=False)

    genes = np.repeat(np.arange(sets), rng.lognormal(np.log(400), 0.7, sets).astype(int) + 1)
    names = [f"v{j}" for j in range(len(genes))]
    pd.DataFrame({"set": genes, "variant": names}).to_csv(folder / "sets.tsv", sep="\t", index=False)
    sites = {"#CHROM": 1, "POS": 1 + np.arange(len(genes)), "ID": names, "REF": "A", "ALT": "G"}
    pd.DataFrame(sites).to_csv(folder / "cohort.pvar", sep="\t", index=False)
    calls = np.zeros(people, np.int8)
    with pgenlib.PgenWriter(os.fsencode(folder / "cohort.pgen"), people, len(genes), False) as writer:
        for count in np.minimum(rng.zipf(1.6, len(genes)), people // 53):
            calls[carriers := rng.integers(people, size=count)] = 1
            writer.append_biallelic(calls)
            calls[carriers] = 0


def time_scans(folder: Path, threads: int) -> None:
    table, found = pd.read_csv(folder / "pheno.tsv", sep="\t"), read_kinship(folder / "cohort.kin0")
    ids, pairs = found.people.ids.astype(int).to_numpy(), found.matrix
    links = sparse.coo_array((pairs.data, (ids[pairs.row], ids[pairs.col])), (len(table),) * 2)
    kinship = links + links.T + sparse.eye_array(len(table))
    files = {"genotypes": "cohort.pgen", "pheno": "pheno.tsv", "sets": "sets.tsv", "out": "results"}
    options = {name: folder / file for name, file in files.items()} | {"covariates": ",".join(COVARIATES)}
    for trait in ("amount", "status"):
        start = time.perf_counter()
        with threadpool_limits(1):
            model = fst.fit_null(table[trait], table[COVARIATES], kinship=kinship)
        print(f"{trait}: null model {time.perf_counter() - start:.1f} s; {model.variance_components}")
        plain = scan(**options, trait=trait, threads=threads)
        mixed = scan(**options, trait=trait, threads=threads, kinship=folder / "cohort.kin0")
        print("  unrelated {:.1f} s {:.0f} MB; related {:.1f} s {:.0f} MB".format(*plain, *mixed))


def time_traits(pheno: Path, count: int, **options: object) -> None:
    """Each trait lacks its own tenth of the samples. Every fifth is binary."""
    table, rng = pd.read_csv(pheno, sep="\t", dtype={"IID": str}), np.random.default_rng(7)
    traits = pd.DataFrame(rng.standard_normal((len(table), count)).round(4)).add_prefix("trait")
    traits.iloc[:, 4::5] = (traits.iloc[:, 4::5] > 1.5).astype(float)
    with TemporaryDirectory() as folder:
        options |= {"pheno": Path(folder, "pheno.tsv"), "out": Path(folder, "results"), "tests": "skato"}
        table.join(traits.mask(rng.random(traits.shape) < 0.1)).to_csv(
            options["pheno"], sep="\t", index=False
        )
        one, every = (scan(**options, trait=",".join(traits.columns[:k])) for k in (1, count))
    seconds, megabytes = (np.subtract(every, one) / (count - 1)).tolist()
    print("1 trait {:.1f} s {:.0f} MB; {} traits {:.1f} s {:.0f} MB".format(*one, count, *every))
    print(f"Each added trait: {seconds:.2f} s, {megabytes:.1f} MB")


def scan(**options: object) -> tuple[float, float]:
    flags = [word for name, value in options.items() if value for word in (f"--{name}", value)]
    return measure([sys.executable, "-m", "fst", "test", "--max-maf", 0.01, *flags])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    jobs = parser.add_subparsers(required=True)
    cohort, scans, traits = (jobs.add_parser(name) for name in ("cohort", "scan", "traits"))
    for job, function in ((cohort, write_cohort), (scans, time_scans), (traits, time_traits)):
        job.set_defaults(function=function)
    for job in (cohort, scans):
        job.add_argument("folder", type=Path)
    for job in (scans, traits):
        job.add_argument("--threads", type=int, default=2)
    cohort.add_argument("--people", type=int, default=500_000)
    cohort.add_argument("--sets", type=int, default=2000)
    for name in ("genotypes", "pheno", "covariates", "sets", "kinship"):
        traits.add_argument(f"--{name}", required=name != "kinship")
    traits.add_argument("--count", type=int, default=50)
    arguments = vars(parser.parse_args())
    arguments.pop("function")(**arguments)


if __name__ == "__main__":
    main()
