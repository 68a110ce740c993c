"""The genotypes, covariates and sets on which traits are simulated: a preset's, or the user's own."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fst.carriers import Carriers
from fst.io.output import check_writable
from fst.null.kinship import Kinship
from fst.null.matrix import carriers_of
from fst.options.model import ModelOptions
from fst.scanning.inputs import Sources
from fst.scanning.record import Record
from fst.scanning.relatives import match_kinship
from fst.scanning.traits import model_files
from simulations.cohort import PRESETS, simulate_cohort
from simulations.families import Families
from simulations.options import OriginOptions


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


class Origin(OriginOptions):
    def load(self, samples: int | None, seed: int, outputs: Sequence[Path]) -> Population:
        """A preset is simulated with `samples` people."""
        check_writable(outputs, [*self.paths(), *model_files(ModelOptions(kinship=self.kinship))])
        if self.genotypes is None:
            return self._simulated(samples, seed)
        sources = Sources.taken_from(dict(vars(self)))
        check_writable(outputs, sources.paths())
        inputs = sources.read(Record())
        listed = [s for s in inputs.plan.sets if s.members.stop > s.members.start]
        sets = []
        for i in np.sort(np.random.default_rng(seed).permutation(len(listed))[: self.max_sets]):
            members = np.arange(listed[i].members.start, listed[i].members.stop)
            scores = inputs.scores.of(members).to_numpy() if inputs.scores else None
            sets.append((listed[i].name, inputs.genotypes.reader.read(inputs.plan.variants[members]), scores))
        covariates, usable, kinship = inputs.cohort.covariates, inputs.cohort.usable, None
        if self.kinship is not None:
            people = inputs.cohort.people
            kinship, usable = match_kinship(self.kinship, self.min_relatedness, people, usable, Record())
        return Population(covariates, usable, sets, self.max_maf or 0.05, self._relatives(kinship))

    def _relatives(self, kinship: Kinship | None) -> Relatives | None:
        heritability = 0.5 if self.heritability is None else self.heritability
        return Relatives(kinship, heritability, self.ignore_kinship) if kinship else None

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
