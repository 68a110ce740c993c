"""Several studies' summaries as evidence."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fst.association.stats import ScoreStats
from fst.carriers import Cells
from fst.errors import InputError
from fst.io.study import FIGURES, Part, Study
from fst.io.variants import POSITION_BITS, variant_keys
from fst.meta.absence import REFERENCE, UNASSAYED
from fst.meta.alignment import Link
from fst.meta.consortium import SharedTrait
from fst.meta.editing import completed, conditioned, selected, variances
from fst.meta.effects import study_effects, variant_effects
from fst.meta.pooling import Share, Stack
from fst.meta.segments import NEIGHBOURS
from fst.scanning.evidence import Block, Evidence, Tally, TraitLabel
from fst.scanning.plan import VariantSet

_HETEROGENEITY = ["cochran_q", "p_cochran", "i2"]
_NOT_DIPLOID = ["X", "Y", "MT"]
_NONE = np.empty(0, int)
_NO_PART = Part(np.empty(0, FIGURES), np.empty((0, 1)), _NONE, _NONE, np.empty(0), Cells.none(0))
_NO_SHARE = Share(_NO_PART, _NONE, _NONE, 0)


@dataclass(frozen=True)
class MetaEvidence:
    stack: Stack
    trait: SharedTrait  # in the studies that have a variant of the set
    names: np.ndarray  # of all studies
    groups: np.ndarray | None
    tally: Tally

    @classmethod
    def of(
        cls,
        stack: Stack,
        trait: SharedTrait,
        names: np.ndarray,
        groups: np.ndarray | None,
        doubtful: np.ndarray | int = 0,
    ) -> "MetaEvidence":
        """`doubtful` are the alleles of studies that lack a variant, and may or may not have assayed it."""
        failures = {}
        if (unknown := stack.alleles == 0).any():
            for reason in np.unique(stack.figures["failure"][unknown[stack.places]]):
                failed = np.bincount(stack.places, stack.figures["failure"] == reason, len(unknown)) > 0
                failures[reason.decode() or "missing_calls"] = unknown & failed
            failures["not_in_studies"] = unknown
        case_mac = stack.case_mac if trait.has_cases else None
        least_maf = stack.mac / np.maximum(stack.alleles + doubtful, 1)
        tally = Tally(stack.mac, stack.maf, stack.called, stack.minor_is_alt, case_mac, failures, least_maf)
        return cls(stack, trait, names, groups, tally)

    @property
    def n(self) -> int:
        return sum(study.n for _, study in self.trait.members.values())

    def scored(self, kept: np.ndarray, *, once: bool = False) -> tuple[ScoreStats, np.ndarray]:
        return self.stack.pooled(kept, None if once else self.groups)

    def collapsed(self, kept: np.ndarray, merged: np.ndarray) -> Evidence:
        return MetaEvidence.of(self.stack.merged(kept, merged), self.trait, self.names, self.groups)

    def describe(self, used: np.ndarray, weights: np.ndarray, p: float) -> tuple[Block, Block]:
        by_variant = np.zeros(len(self.stack.mac))
        by_variant[used] = weights
        effects = study_effects(self.stack, by_variant, self.trait)
        columns = {
            "n_studies": len(effects.studies),
            **dict(zip(("beta", "se", *_HETEROGENEITY), (*effects.pooled, *effects.cochran()), strict=True)),
        }
        rows = {
            "study": self.names[effects.studies].tolist(),
            "n": [self.trait.members[k][1].n for k in effects.studies.tolist()],
            "mac": effects.mac.tolist(),
            "beta": effects.beta.tolist(),
            "se": effects.se.tolist(),
        }
        return columns, rows

    def variant_effects(self, stats: ScoreStats, origin: np.ndarray) -> np.ndarray:
        return variant_effects(self.stack, origin, self.trait)

    def missingness_follows_trait(self, used: np.ndarray) -> bool:
        return False  # each study was told so when it made its summary

    def left_out(self) -> Block | None:
        stack = self.stack
        entries = np.flatnonzero((stack.figures["failure"] != b"") & (stack.alleles[stack.places] > 0))
        if not len(entries):
            return None
        return {
            "place": stack.places[entries],
            "study": self.names[stack.studies[entries]].tolist(),
            "reason": stack.figures["failure"][entries].astype(str).tolist(),
        }


@dataclass(frozen=True)
class _Request:
    """What is read of one study for one set, whatever the trait."""

    rows: np.ndarray
    members: np.ndarray  # which of the rows are the set's
    given: np.ndarray  # and which are conditioned on
    gaps: list[tuple[np.ndarray, np.ndarray]]
    variants: np.ndarray  # each row's in the catalog
    share: Share


@dataclass(frozen=True)
class MetaSource:
    studies: list[Study]
    names: np.ndarray
    traits: list[SharedTrait]
    first_files: list[dict[int, int]]  # by trait: the file that stands for each file's study
    links: list[Link]
    absent: list[str]  # what it means that a file lacks a site
    left_out: list[np.ndarray]  # the variants for which each file is
    variants: pd.DataFrame  # the catalog's
    sites: np.ndarray  # each one's chromosome and position, as one rising number
    groups: np.ndarray | None
    conditioning: np.ndarray  # rows of the catalog
    conditional_fits: dict[tuple[int, int], int]  # by file and number of a trait that needs one
    fills_distant: bool  # whether pairs that are far apart need no stored covariance

    @property
    def labels(self) -> list[TraitLabel]:
        return [TraitLabel(t.name, 0, t.has_cases) for t in self.traits]

    @property
    def columns(self) -> list[str]:
        return ["n_studies", *_HETEROGENEITY]

    def read(self, variant_set: VariantSet, variants: np.ndarray) -> Iterator[MetaEvidence]:
        requests = self._requests(variants, [np.arange(len(variants))])
        if self.fills_distant and any(request.gaps for request in requests):
            cuts = np.flatnonzero(np.abs(np.diff(self.sites[variants])) > NEIGHBOURS) + 1
            requests = self._requests(variants, np.split(np.arange(len(variants)), cuts))
        for trait, first_files in zip(self.traits, self.first_files, strict=True):
            shares, members = [], {}
            for request in requests:
                if (file := request.share.study) in trait.members:
                    number = trait.members[file][0]
                    if len(request.given):
                        number = self.conditional_fits.get((file, number), number)
                    part = self._part(request, number, variant_set.name)
                    shares.append(replace(request.share, part=part, study=first_files[file]))
                    members[first_files[file]] = number, self.studies[file].traits[number]
            alleles, samples, doubtful = self._unlisted(trait, first_files, shares, variants)
            stack = Stack.of(shares or [_NO_SHARE], len(variants), (alleles, samples))
            yield MetaEvidence.of(stack, replace(trait, members=members), self.names, self.groups, doubtful)

    def _unlisted(
        self, trait: SharedTrait, first_files: dict[int, int], shares: list[Share], variants: np.ndarray
    ) -> np.ndarray:
        """Of the studies that lack each variant: the alleles and samples of those in which it is monomorphic,
        and the alleles of those in which it may be."""
        totals = np.zeros((3, len(variants)))
        studies = [k for k in set(first_files.values()) if self.absent[k] != UNASSAYED]
        lacks = {k: np.ones(len(variants), bool) for k in studies}
        most_called = dict.fromkeys(
            studies, (0, 0)
        )  # a study's own entries know its ploidy and its call rate
        for share in (share for share in shares if share.study in lacks):
            lacks[share.study][share.places], figures = False, share.part.figures
            most_called[share.study] = max(
                most_called[share.study], (figures["alleles"].max(), figures["called"].max())
            )
        for file, k in first_files.items():
            if k in lacks and len(self.left_out[file]):
                lacks[k] &= ~np.isin(variants, self.left_out[file])
        for k in studies:
            alleles, samples = most_called[k]
            if not samples:
                lacks[k] &= ~self.variants.chrom.array.take(variants).isin(_NOT_DIPLOID)
                alleles = 2 * (samples := trait.members[k][1].n)
            added = (alleles, samples, 0) if self.absent[k] == REFERENCE else (0, 0, alleles)
            totals += np.outer(added, lacks[k])
        return totals

    def _requests(self, variants: np.ndarray, blocks: list[np.ndarray]) -> list[_Request]:
        return [
            request
            for block, places in enumerate(blocks)
            for study in range(len(self.studies))
            if (request := self._request(study, variants[places], places, block))
        ]

    def _request(self, study: int, variants: np.ndarray, places: np.ndarray, block: int) -> _Request | None:
        link = self.links[study]
        present, found = link.find(variants)
        if not len(found):
            return None
        order = np.argsort(link.rows[found])
        present, found, members, given = present[order], found[order], np.arange(len(found)), _NONE
        share = replace(
            _NO_SHARE, places=places[present], swapped=link.swapped[found], study=study, block=block
        )
        if len(self.conditioning):
            theirs, ours = (self.sites[rows] >> POSITION_BITS for rows in (self.conditioning, variants))
            near = self.conditioning[np.isin(theirs, ours)]
            given = link.find(near)[1]
            both = np.union1d(found, given)
            order = np.argsort(link.rows[both], kind="stable")
            members, given = (np.argsort(order)[both.searchsorted(some)] for some in (found, given))
            found = both[order]
        rows = link.rows[found]
        return _Request(rows, members, given, self.studies[study].unstored(rows), link.variants[found], share)

    def _part(self, request: _Request, trait: int, set_name: str) -> Part:
        study = self.studies[request.share.study]
        part = study.read(trait, request.rows)
        if request.gaps and self._lacks_pairs(request, variances(part) > 0, set_name):
            part = completed(part, request.gaps)
        if len(request.given):
            part = part if study.traits[trait].conditioned else conditioned(part, request.given)[0]
            part = selected(part, request.members)
        return part

    def _lacks_pairs(self, request: _Request, varying: np.ndarray, set_name: str) -> bool:
        """Refuses those that may not be filled in."""
        sites, lacks = self.sites[request.variants], False
        for gap in request.gaps:
            first, second = np.meshgrid(*(side[varying[side]] for side in gap), copy=False)
            needed = (np.abs(sites[first] - sites[second]) <= NEIGHBOURS) | (not self.fills_distant)
            if (needed := needed | np.isin(first, request.given) | np.isin(second, request.given)).any():
                a, b = (self._label(request.variants[side[needed][0]]) for side in (first, second))
                cure = "with --neighbours" if self.fills_distant else "with these sets"
                cure += " and the same --condition" if len(request.given) else ""
                cure += " (with a wider window in RAREMETALWORKER or rvtests)"
                cure += (
                    "" if self.fills_distant else ". Pairs over 500 kb apart can do with --assume-independent"
                )
                raise InputError(
                    f"{self.studies[request.share.study].paths[0]} has no covariance between {b} and {a}, "
                    f"which set {set_name!r} needs; summarise the study {cure}"
                )
            lacks |= first.size > 0
        return lacks

    def _label(self, variant: int) -> str:
        return str(variant_keys(self.variants.iloc[[variant]]).iloc[0])
