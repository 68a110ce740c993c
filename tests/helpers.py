"""Seeded inputs, and plain slow twins of what the product computes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pgenlib
from scipy import stats

TEXTBOOK = {"transform": "none", "variance": "constant", "impute": "mean"}  # the model of SKAT and regenie


def genotypes(n, m, seed, missing=0.0, max_maf=0.04):
    """Samples x variants, with LD. RandomState's stream never changes, so stored results stay valid."""
    random = np.random.RandomState(seed)
    maf = np.exp(random.uniform(np.log(1 / n), np.log(max_maf), m))
    latent = random.standard_normal((2, n, m))
    for j in range(1, m):
        latent[:, :, j] = 0.8 * latent[:, :, j - 1] + 0.6 * latent[:, :, j]
    g = (latent < stats.norm.ppf(maf)).sum(axis=0).astype(float)
    g[random.randint(n, size=m), np.arange(m)] = 1
    g[random.random_sample(g.shape) < missing] = np.nan
    return g


def minor_imputed(g):
    g = np.where(np.nanmean(g, axis=0) > 1, 2 - g, g)
    return np.where(np.isnan(g), np.nanmean(g, axis=0), g)


def dense_scores(y, x, g):
    """u, cov and MAF of the linear model, as the textbook has them."""
    x, g = np.column_stack([np.ones(len(y)), x]), minor_imputed(g)
    residuals = y - x @ np.linalg.lstsq(x, y)[0]
    variance = residuals @ residuals / (len(y) - np.linalg.matrix_rank(x))
    projected = g - x @ np.linalg.lstsq(x, g)[0]
    return g.T @ residuals / variance, projected.T @ projected / variance, g.mean(axis=0) / 2


def ld_covariance(m, seed):
    return np.cov(genotypes(1500, m, seed).T) * 1500


def matrix_root(cov):
    values, vectors = np.linalg.eigh(cov)
    return vectors * np.sqrt(np.maximum(values, 0))


def write_pgen(prefix, g, ids, variants):
    write_table(variants.rename(columns=str.upper).rename(columns={"CHROM": "#CHROM"}), f"{prefix}.pvar")
    write_table(pd.DataFrame({"#IID": ids}), f"{prefix}.psam")
    values = np.nan_to_num(g, nan=-9).T
    dosages = bool((values % 1).any())
    with pgenlib.PgenWriter(
        f"{prefix}.pgen".encode(), len(ids), len(values), False, dosage_present=dosages
    ) as out:
        if dosages:
            out.append_dosages_batch(np.ascontiguousarray(values))
        else:
            out.append_biallelic_batch(np.ascontiguousarray(values, np.int8))
    return Path(f"{prefix}.pgen")


def write_bed(prefix, g, ids, variants):
    write_table(
        variants.assign(cm=0)[["chrom", "id", "cm", "pos", "alt", "ref"]], f"{prefix}.bim", header=False
    )
    Path(f"{prefix}.fam").write_text("".join(f"0 {name} 0 0 0 -9\n" for name in ids))
    codes = np.zeros((g.shape[1], -(-len(ids) // 4) * 4), np.uint8)
    codes[:, : len(ids)] = np.array([3, 2, 0, 1])[np.nan_to_num(g, nan=3).astype(int).T]
    packed = sum(codes[:, i::4] << 2 * i for i in range(4))
    Path(f"{prefix}.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    return Path(f"{prefix}.bed")


def write_table(table, path, header=True):
    table.to_csv(path, sep="\t", index=False, header=header, na_rep="NA")
    return Path(path)


@dataclass
class Study:
    """Three genes of twelve variants each, in memory."""

    g: np.ndarray
    variants: pd.DataFrame
    pheno: pd.DataFrame
    sets: pd.DataFrame
    scores: pd.DataFrame

    @classmethod
    def make(cls, n=601, seed=0):
        rng, m = np.random.default_rng(seed), 36
        g = genotypes(n, m, seed, missing=0.004, max_maf=0.03)
        variants = pd.DataFrame(
            {
                "chrom": np.repeat(["1", "2", "X"], 12),
                "pos": 100 + 10 * np.arange(m),
                "id": [f"rs{j}" for j in range(m)],
            }
        ).assign(ref="A", alt="G")
        age = np.round(rng.normal(50, 8, n), 1)
        pheno = pd.DataFrame(
            {
                "IID": [f"{i:04}" for i in range(n)],
                "age": age,
                "site": rng.choice(["north", "south", "west"], n),
            }
        )
        pheno["LDL"] = np.round(0.03 * age + 0.6 * np.nansum(g[:, :6], axis=1) + rng.normal(size=n), 4)
        pheno["HDL"] = np.round(rng.exponential(size=n), 4)
        sets = pd.DataFrame({"set": np.repeat(["A", "B", "C"], 12), "variant": variants.id})
        scores = variants.drop(columns="id").assign(
            liver=np.round(rng.random(m), 3), brain=np.round(rng.normal(size=m), 3)
        )
        return cls(g, variants, pheno, sets, scores)

    def write(self, folder, writer=write_pgen):
        """The arguments of `fst.scan` for this study as it now is."""
        return {
            "genotypes": writer(
                folder / "study", self.g, [f"{i:04}" for i in range(len(self.g))], self.variants
            ),
            "pheno": write_table(self.pheno, folder / "pheno.tsv"),
            "sets": write_table(self.sets, folder / "sets.tsv"),
            "scores": write_table(self.scores, folder / "scores.tsv"),
            "trait": "LDL",
            "covariates": "age,site",
        }


def assert_same(left, right):
    pd.testing.assert_frame_equal(left, right, rtol=1e-6)
