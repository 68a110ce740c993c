"""The genotypes, covariates and sets on which traits are simulated: a preset's, or the user's own."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fst.carriers import Carriers
from fst.errors import InputError
from fst.io.output import check_writable
from fst.io.table import Source
from fst.null.kinship import Kinship
from fst.null.matrix import carriers_of
from fst.options.group import Names
from fst.options.model import ModelOptions
from fst.options.testing import require_max_maf
from fst.scanning.inputs import Sources
from fst.scanning.record import Record
from fst.scanning.relatives import match_kinship
from simulations.cohort import PRESETS, simulate_cohort
from simulations.families import Families


@dataclass(frozen=True)
class Relatives:
    kinship: Kinship
    heritability: float
    ignored: bool  # by the null model


@dataclass(frozen=True)
class Population:
    """The people, before a sample is taken. Each set has its name, carriers and scores."""

    covariates: pd.DataFrame
    usable: np.ndarray
    sets: list[tuple[str, Carriers, np.ndarray | None]]
    max_maf: float
    relatives: Relatives | None

    def fingerprint(self) -> str:
        digest = hashlib.sha256(pd.util.hash_pandas_object(self.covariates[self.usable]).to_numpy().tobytes())
        for _, carriers, scores in self.sets:
            for array in (
                *carriers.entries,
                np.array(self.max_maf) if scores is None else scores + self.max_maf,
            ):
                digest.update(array.tobytes())
        if relatives := self.relatives:
            digest.update(relatives.kinship.forest.places.tobytes() + relatives.kinship.entries.tobytes())
            digest.update(f"{relatives.heritability} {relatives.ignored}".encode())
        return digest.hexdigest()


@dataclass(frozen=True)
class Origin:
    """Either a preset with some of its sizes changed, or files as for `fst.scan`."""

    preset: str = "metabochip"
    populations: int = 1
    tissues: int | None = None
    genotypes: str | Path | None = None
    pheno: Source | None = None
    sets: Source | None = None
    scores: Source | Sequence[Source] | None = None
    covariates: Names = None
    categorical: Names = None
    id_column: str | None = None
    phred: bool = False
    max_maf: float | None = None  # the preset's, or 0.05
    max_sets: int = 300  # of a longer list, a random choice is used
    kinship: Any = None  # of the user's own people
    min_relatedness: float | None = None
    families: float = 0.0  # the share of a preset's people who are in one
    children: int = 4
    heritability: float | None = None  # with relatives, 0.5
    ignore_kinship: bool = False  # the traits are heritable, but fitted as if nobody were related

    def load(self, samples: int | None, seed: int, outputs: Sequence[Path]) -> Population:
        """A preset is simulated with `samples` people."""
        if self.max_maf is not None:
            require_max_maf(self.max_maf)
        if self.max_sets < 1:
            raise InputError("at least one set is needed")
        model = ModelOptions(kinship=self.kinship, min_relatedness=self.min_relatedness)
        if self.kinship is None and not self.families and (self.heritability or self.ignore_kinship):
            raise InputError(
                "--heritability and --ignore-kinship need relatives: give --families or --kinship"
            )
        if not 0 <= (self.heritability or 0) < 1:
            raise InputError(f"the heritability must be at least 0 and below 1, not {self.heritability}")
        if self.genotypes is None:
            own = self.pheno, self.sets, self.scores, self.covariates, self.kinship
            if any(given is not None for given in own):
                raise InputError(
                    "phenotypes, covariates, kinship, sets and scores need the genotypes that go with them"
                )
            check_writable(outputs, [])
            return self._simulated(samples, seed)
        if self.pheno is None or self.sets is None:
            raise InputError(
                "your own genotypes need a phenotype table, for the samples and covariates, and sets"
            )
        if self.families:
            raise InputError("--families is for presets; give your own people's relationships with --kinship")
        check_writable(outputs, model.paths())
        sources = Sources.taken_from(dict(vars(self)))
        inputs = sources.read(outputs, Record())
        listed = [s for s in inputs.plan.sets if s.members.stop > s.members.start]
        sets = []
        for i in np.sort(np.random.default_rng(seed).permutation(len(listed))[: self.max_sets]):
            members = np.arange(listed[i].members.start, listed[i].members.stop)
            scores = inputs.scores.of(members).to_numpy() if inputs.scores else None
            sets.append((listed[i].name, inputs.genotypes.reader.read(inputs.plan.variants[members]), scores))
        covariates, usable, kinship = inputs.cohort.covariates, inputs.cohort.usable, None
        if self.kinship is not None:
            ids = covariates.index
            kinship, usable = match_kinship(self.kinship, self.min_relatedness, ids, usable, Record())
        return Population(covariates, usable, sets, self.max_maf or 0.05, self._relatives(kinship))

    def _relatives(self, kinship: Kinship | None) -> Relatives | None:
        heritability = 0.5 if self.heritability is None else self.heritability
        return kinship and Relatives(kinship, heritability, self.ignore_kinship)

    def _simulated(self, samples: int | None, seed: int) -> Population:
        genes = min(self.max_sets, PRESETS[self.preset].genes) if self.preset in PRESETS else None
        cohort = simulate_cohort(
            self.preset,
            samples=samples,
            genes=genes,
            tissues=self.tissues,
            populations=self.populations,
            seed=seed,
        )
        covariates, count, scores = cohort.covariates, len(cohort.covariates), cohort.scores.to_numpy()
        rng, families, kinship = np.random.default_rng([seed, 4]), None, None
        if self.families:
            families = Families(count, self.families, self.children, rng)
            covariates = families.with_ancestry(covariates)
            kinship = Kinship.of(families.kinship(), covariates.index, logging.getLogger("fst").warning)
        sets: list[tuple[str, Carriers, np.ndarray | None]] = []
        for name, rows in cohort.variants.groupby("set", sort=False).indices.items():
            gene = cohort.genotypes[:, rows]
            sets.append(
                (name, carriers_of(families.inherit(gene, rng) if families else gene, count), scores[rows])
            )
        max_maf = self.max_maf or cohort.shape.max_maf
        return Population(covariates, np.ones(count, bool), sets, max_maf, self._relatives(kinship))
