"""Small consortia, and the plain dense meta-analysis that they are checked against."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

import fst
from tests.helpers import TEXTBOOK, dense_scores, genotypes, write_pgen

EXACT = ["burden", "skat", "skato"]


@dataclass
class Member:
    g: np.ndarray
    variants: pd.DataFrame
    pheno: pd.DataFrame
    writer: object = write_pgen

    def swap(self, columns):
        self.g[:, columns] = 2 - self.g[:, columns]
        self.variants.loc[columns, ["ref", "alt"]] = self.variants.loc[columns, ["alt", "ref"]].to_numpy()

    def keep(self, columns):
        self.g, self.variants = self.g[:, columns], self.variants.iloc[columns].reset_index(drop=True)

    def files(self, prefix):
        return {
            "genotypes": self.writer(prefix, self.g, self.pheno.IID, self.variants),
            "pheno": self.pheno,
            "trait": "LDL,T2D",
            "covariates": "age",
            **TEXTBOOK,
        }


class Consortium:
    """Sets of equal size on chromosome 1. The first has an effect."""

    def __init__(self, folder, sizes=(500, 300, 400), sets=2, width=12, seed=0, missing=0.004):
        rng, m = np.random.default_rng(seed), sets * width
        self.folder, self.members = folder, []
        self.variants = pd.DataFrame(
            {"chrom": "1", "pos": 100 + 10 * np.arange(m), "id": [f"rs{j}" for j in range(m)]}
        ).assign(ref="A", alt="G")
        self.sets = pd.DataFrame({"set": [f"S{j // width}" for j in range(m)], "variant": self.variants.id})
        self.scores = pd.DataFrame(
            {"variant": self.variants.id, "liver": rng.random(m), "gut": rng.random(m)}
        )
        everyone = genotypes(sum(sizes), m, seed, missing=missing, max_maf=0.03)
        for k, g in enumerate(np.split(everyone, np.cumsum(sizes)[:-1])):
            age, burden = rng.normal(50, 8, len(g)), np.nansum(g[:, :6], axis=1)
            pheno = pd.DataFrame({"IID": [f"person{k}x{i}" for i in range(len(g))], "age": age})
            pheno["LDL"] = 0.03 * age + 0.6 * burden + rng.normal(size=len(g))
            pheno["T2D"] = (0.03 * age + burden + rng.logistic(size=len(g)) > 3 + k).astype(int)
            self.members.append(Member(g.copy(), self.variants.copy(), pheno))

    def summarize(self, **options):
        for k, member in enumerate(self.members):
            prefix = self.folder / f"study{k}"
            fst.summarize(**member.files(prefix) | {"sets": self.sets, "out": prefix} | options)
        return [self.folder / f"study{k}.h5" for k in range(len(self.members))]

    def meta(self, **options):
        return fst.meta_analyze(self.summarize(), **{"sets": self.sets} | options)

    def dense(self, columns, given=()):
        """Each study's u and cov for LDL, and the pooled frequencies. No allele may be swapped yet."""
        parts, given = [], list(given)
        for member in self.members:
            u, cov, _ = dense_scores(member.pheno.LDL, member.pheno.age, member.g[:, [*given, *columns]])
            slopes = cov[len(given) :, : len(given)] @ np.linalg.pinv(cov[: len(given), : len(given)])
            projection = np.hstack([-slopes, np.eye(len(columns))])
            parts.append((projection @ u, projection @ cov @ projection.T))
        return parts, np.nanmean(np.vstack([member.g[:, columns] for member in self.members]), axis=0) / 2

    def expected(self, columns, groups=None, given=(), tests=EXACT):
        parts, maf = self.dense(columns, given)
        groups = np.array(groups or [0] * len(parts))
        sums = [[sum(parts[k][i] for k in np.flatnonzero(groups == g)) for g in set(groups)] for i in (0, 1)]
        stats = fst.ScoreStats(np.concatenate(sums[0]), block_diag(*sums[1]), np.tile(maf, len(sums[0])))
        return fst.run_tests(stats, tests=tests)


def assert_matches(row, result, tolerance=1e-4):
    found = {test: -row[f"mlog10p_{test}"] for test in result.log10p}
    np.testing.assert_allclose(list(found.values()), list(result.log10p.values()), atol=tolerance)


def assert_same_effects(found, expected, rtol):
    """An odds ratio also depends on who carries several variants, which a summary tells only pair by pair."""
    binary = expected.mac_cases.notna() if "mac_cases" in expected else np.zeros(len(expected), bool)
    columns = ["beta", "se"]
    np.testing.assert_allclose(found[~binary][columns], expected[~binary][columns], rtol=rtol)
    gaps = (found[binary][columns] - expected[binary][columns]).div(expected.se[binary], axis=0)
    assert not (gaps.abs() > 0.2).any(axis=None) and found.beta.isna().equals(expected.beta.isna())
