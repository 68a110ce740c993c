"""A seeded cohort of families, on which GMMAT's results are stored.

To renew them, with R and GMMAT installed:

    python -m tests.models.families DIR && Rscript tests/models/gmmat.R DIR > tests/models/gmmat.tsv
"""

import sys
from pathlib import Path

import numpy as np
from scipy import linalg, special

from tests.helpers import genotypes

SET_SIZE = 20


def families(count=150, seed=0):
    """Both kinds of trait, covariates, genotypes and kinship, of couples with 0 to 5 children."""
    random, children = np.random.RandomState(seed), np.arange(count) % 6
    founders, blocks, g = genotypes(4 * count, 4 * SET_SIZE, seed, max_maf=0.02).clip(max=1), [], []
    for haplotypes, size in zip(founders.reshape(count, 2, 2, -1), children, strict=True):
        blocks.append(0.5 + 0.5 * np.eye(2 + size))
        blocks[-1][0, 1] = blocks[-1][1, 0] = 0
        g += [*haplotypes.sum(axis=1), *haplotypes[[0, 1], random.randint(2, size=(size, 2))].sum(axis=1)]
    order = random.permutation(len(g))
    kinship, g = linalg.block_diag(*blocks)[order][:, order], np.array(g)[order]
    x, polygenic = (
        random.standard_normal((len(g), 2)),
        np.linalg.cholesky(kinship) @ random.standard_normal(len(g)),
    )
    latent = x @ [0.5, -0.3] + polygenic + 0.4 * g[:, :8].sum(axis=1)
    cases = random.random_sample(len(g)) < special.expit(1.5 * latent - 2)
    return latent + random.standard_normal(len(g)), cases.astype(float), x, g, kinship


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    *cohort, g, kinship = families()
    for name, values in {"cohort": np.column_stack(cohort), "genotypes": g, "kinship": kinship}.items():
        np.savetxt(folder / name, values)
    np.savetxt(folder / "sets", 1 + np.arange(g.shape[1]) // SET_SIZE, "%d")
