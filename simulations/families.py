"""Turning some of a cohort's unrelated people into couples and their children."""

import numpy as np
import pandas as pd
from scipy import sparse

from fst.errors import InputError

MOST_CHILDREN = 30


class Families:
    """`share` of each ancestry, chosen at random, are in families of two parents and `children` children."""

    def __init__(self, ancestries: np.ndarray, share: float, children: int, rng: np.random.Generator) -> None:
        if not (0 < share <= 1 and 1 <= children <= MOST_CHILDREN):
            raise InputError(f"--families must be from 0 to 1, and --children from 1 to {MOST_CHILDREN}")
        size, self._count = 2 + children, len(ancestries)
        groups = (rng.permutation(np.flatnonzero(ancestries == code)) for code in np.unique(ancestries))
        self._members = np.concatenate([g[: int(share * len(g) / size) * size] for g in groups]).reshape(
            -1, size
        )
        self._children = self._members[:, 2:].ravel()
        self._parents = self._members[:, :2].repeat(children, axis=0)

    def kinship(self) -> sparse.csr_array:
        """The relationship matrix that the pedigree implies."""
        first, second = np.nonzero(~np.eye(self._members.shape[1], dtype=bool))
        related = first + second > 1
        places = self._members[:, first[related]].ravel(), self._members[:, second[related]].ravel()
        links = sparse.csr_array((np.full(len(places[0]), 0.5), places), (self._count,) * 2)
        return links + sparse.eye_array(self._count)

    def inherit(self, gene: sparse.csc_array, rng: np.random.Generator) -> sparse.csc_array:
        """Each child gets one haplotype of each parent. A person's single copies all lie on one haplotype."""
        founders = np.delete(np.arange(self._count), self._children)
        sources = np.empty((self._count, 2), int)
        sources[founders] = founders[:, None] + [0, self._count]
        sources[self._children] = self._parents + self._count * rng.integers(2, size=self._parents.shape)
        haplotypes = sparse.vstack([gene >= 1, gene >= 2], "csr", np.int8)
        return (haplotypes[sources[:, 0]] + haplotypes[sources[:, 1]]).tocsc()

    def with_ancestry(self, covariates: pd.DataFrame) -> pd.DataFrame:
        """A child's principal components are the mean of its parents'."""
        components = covariates.filter(regex="^PC")
        values = components.to_numpy(copy=True)
        values[self._children] = values[self._parents].mean(axis=1)
        return covariates.assign(**dict(zip(components, values.T, strict=True)))
