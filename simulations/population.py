"""The genotypes, covariates and sets on which traits are simulated: a preset's, or the user's own."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd

from fst.carriers import Carriers
from fst.errors import InputError
from fst.io.output import check_writable
from fst.models.kinship import Kinship
from fst.models.matrix import carriers_of
from fst.options.model import ModelOptions
from fst.scanning.inputs import Sources
from fst.scanning.plan import Plan, VariantSet
from fst.scanning.record import Record
from fst.scanning.relatives import match_kinship
from fst.scanning.set_scores import SetScores
from fst.scanning.traits import model_files
from simulations.cohort import PRESETS, simulate_cohort
from simulations.families import Families
from simulations.options import OriginOptions


@dataclass(frozen=True)
class Population:
    """The people, before a sample is taken."""

    options: OriginOptions
    covariates: pd.DataFrame
    ancestries: np.ndarray
    usable: np.ndarray
    kinship: Kinship | None
    plan: Plan
    scores: SetScores | None
    sets: list[tuple[VariantSet, Carriers]]
    max_maf: list[str]

    def fingerprint(self) -> str:
        options, plan = self.options, self.plan
        settings = [
            getattr(options, f.name) for f in fields(options) if not f.metadata["spelling"].names_files
        ]
        digest = hashlib.sha256(repr(settings).encode())
        arrays = [
            pd.util.hash_pandas_object(self.covariates[self.usable]).to_numpy(),
            *(array for _, carriers in self.sets for array in carriers.entries),
            *(plan.weights, plan.frequencies, *plan.masks.values()),
            *((self.scores.values, self.scores.columns) if self.scores else ()),
            *((self.kinship.forest.places, self.kinship.entries) if self.kinship else ()),
        ]
        for array in arrays:
            digest.update(b"" if array is None else array.tobytes())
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
        plan, covariates, usable, kinship = inputs.plan, inputs.cohort.covariates, inputs.cohort.usable, None
        listed = [s for s in plan.sets if s.members.stop > s.members.start]
        chosen = (
            listed[i] for i in np.sort(np.random.default_rng(seed).permutation(len(listed))[: self.max_sets])
        )
        sets = [(s, inputs.genotypes.reader.read(plan.variants[s.members])) for s in chosen]
        if self.kinship is not None:
            people = inputs.cohort.people
            kinship, usable = match_kinship(self.kinship, self.min_relatedness, people, usable, Record())
        ancestries = self._ancestries(covariates, usable)
        return Population(
            self, covariates, ancestries, usable, kinship, plan, inputs.scores, sets, self.max_maf
        )

    def _ancestries(self, covariates: pd.DataFrame, usable: np.ndarray) -> np.ndarray:
        codes = np.zeros(len(usable), int)
        if self.ancestry is not None:
            named = [name for name in covariates if name.casefold() == self.ancestry.casefold()]
            if not named:
                raise InputError(f"--ancestry must be one of the covariates, unlike {self.ancestry!r}")
            codes[usable] = pd.factorize(covariates[named[0]][usable], sort=True)[0]
        return codes

    def _simulated(self, samples: int | None, seed: int) -> Population:
        genes = min(self.max_sets, PRESETS[self.preset].genes) if self.preset in PRESETS else None
        cohort = simulate_cohort(
            self.preset,
            samples=samples,
            genes=genes,
            tissues=self.tissues,
            populations=self.populations or 1,
            seed=seed,
        )
        covariates, count, members = (
            cohort.covariates,
            len(cohort.covariates),
            np.arange(len(cohort.variants)),
        )
        rng, families, kinship = np.random.default_rng([seed, 4]), None, None
        if self.families:
            families = Families(cohort.ancestries, self.families, self.children, rng)
            kinship = Kinship.of(families.kinship(), covariates.index, logging.getLogger("fst").warning)
            covariates = families.with_ancestry(covariates)
        sets = []
        for name, rows in cohort.variants.groupby("set", sort=False).indices.items():
            gene = cohort.genotypes[:, rows]
            carriers = carriers_of(families.inherit(gene, rng) if families else gene, count)
            sets.append((VariantSet(name, slice(rows[0], rows[-1] + 1), None, None, None), carriers))
        plan = Plan([variant_set for variant_set, _ in sets], members, cohort.variants.variant)
        scores = (
            None if self.no_scores else SetScores(cohort.scores.columns, cohort.scores.to_numpy().T, members)
        )
        limits = self.max_maf or [str(cohort.shape.max_maf)]
        return Population(
            self, covariates, cohort.ancestries, np.ones(count, bool), kinship, plan, scores, sets, limits
        )
