"""Testing one set under every mask and trait."""

import hashlib
import json
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from fst.association.run import SetResult, run_tests
from fst.options.testing import TestingOptions
from fst.scanning.evidence import Block, Evidence, SetSource
from fst.scanning.hits import score_rows, variant_rows
from fst.scanning.masks import COMBINED, KEPT, first_reasons, mask_members, mask_names
from fst.scanning.plan import Plan, VariantSet
from fst.scanning.selection import Given, Scores, Selection
from fst.scanning.set_scores import SetScores
from fst.tails.cauchy import cauchy_log_p

Tables = dict[str, list[Block]]
_LARGEST_PART = math.log(0.99)  # a mask without a case among its carriers must not outvote the others


@dataclass(frozen=True)
class SetTester:
    source: SetSource
    plan: Plan
    scores: SetScores | None
    options: TestingOptions
    tests: list[str]
    headline: str  # the test behind the column p

    def __call__(self, variant_set: VariantSet) -> bytes:
        """The set's rows of each table, as JSON: the form in which they are stored and sent."""
        tables: Tables = defaultdict(list)
        variants = self.plan.variants[variant_set.members]
        masks = mask_names(self.plan, self.options.limits())
        evidence = self.source.read(variant_set, variants)
        members = np.arange(variant_set.members.start, variant_set.members.stop)
        scores = Scores(self.scores.of(members).to_numpy(), list(self.scores.names)) if self.scores else None
        weights = None if self.plan.weights is None else self.plan.weights[members]
        given = Given(members, weights, self.plan.multiply_weights, scores)
        for trait in self.source.labels:
            found: Tables = defaultdict(list)
            union: Block = {}
            if trait.problem or not len(variants):
                status = "trait_not_fitted" if trait.problem else "no_variants"
                row = _row(SetResult.untested(status, self.tests, [trait.problem]), trait.n)
                found["results"] = [row | {"mask": mask} for mask in masks]
            else:
                union = _TraitTest(self, variant_set, next(evidence), found).run(given, masks)
            if len(masks) > 1:
                found["results"].append(self._combined(found["results"], union))
            for name, blocks in found.items():
                tables[name] += [{"set": variant_set.name, "trait": trait.name} | block for block in blocks]
        return json.dumps(tables, default=np.generic.item).encode()

    def _combined(self, rows: list[Block], union: Block) -> Block:
        if not (tested := [row for row in rows if row["status"] == "ok"]):
            return rows[-1] | {"mask": COMBINED}
        log10p = {}
        for test in self.tests:
            log_p = np.minimum([-row[f"mlog10p_{test}"] * math.log(10) for row in tested], _LARGEST_PART)
            log10p[test] = cauchy_log_p(log_p, np.ones(len(tested)))[0] / math.log(10)
        best = max(tested, key=lambda row: row[f"mlog10p_{self.headline}"])
        note = f"combines {len(tested)} of {len(rows)} masks; the best is {best['mask']}"
        result = SetResult("ok", log10p, best_score=best["best_score"], notes=[note])
        return _row(result, best["n"]) | union | {"mask": COMBINED}


def _row(result: SetResult, n: int) -> Block:
    row: Block = {f"mlog10p_{test}": abs(log10p) for test, log10p in result.log10p.items()}
    row |= {
        "status": result.status,
        "n": n,
        "n_variants": 0,
        "mac": 0.0,
        "beta": result.beta,
        "se": result.se,
    }
    return row | {"best_score": result.best_score, "note": "; ".join(result.notes) or None}


@dataclass(frozen=True)
class _TraitTest:
    tester: SetTester
    variant_set: VariantSet
    evidence: Evidence
    out: Tables

    def run(self, given: Given, masks: list[str]) -> Block:
        """Adds the rows to `out`, and returns the counts of all masks together."""
        plan, tally, members = self.tester.plan, self.evidence.tally, given.members
        chosen = mask_members(plan, self.variant_set.members, tally, self.tester.options.limits())
        reasons = first_reasons(tally.failures, tally.mac, np.logical_or.reduce(chosen))
        try:
            kept = np.flatnonzero(reasons == KEPT)
            whole = Selection.of(self.evidence, kept, given)
            reasons[kept] = "explained_by_covariates"
            reasons[whole.varying()] = KEPT
            known: dict[bytes, Tables] = {}  # masks often pick the same variants
            for mask, used in zip(masks, chosen & (reasons == KEPT), strict=True):
                if (key := used.tobytes()) not in known:
                    known[key] = self._test(whole, used)
                for name, blocks in known[key].items():
                    self.out[name] += [{"mask": mask} | block for block in blocks]
        except MemoryError:
            raise
        except Exception as error:  # one bad set must not end a run of thousands
            result = SetResult.untested("failed", self.tester.tests, [f"{type(error).__name__}: {error}"])
            self.out.clear()
            self.out["results"] = [_row(result, self.evidence.n) | {"mask": mask} for mask in masks]
            reasons[:] = "set_failed"
        if (dropped := reasons != KEPT).any():
            self.out["dropped"].append(
                {"member": members[dropped].tolist(), "reason": reasons[dropped].tolist()}
            )
        if partial := self.evidence.left_out():
            self.out["dropped"].append({"member": members[partial.pop("place")].tolist()} | partial)
        return self._sizes(~dropped)

    def _test(self, whole: Selection, used: np.ndarray) -> Tables:
        tester, options = self.tester, self.tester.options
        selection = whole.collapsed(used, options.collapse_mac)
        result = self._result(selection, tester.tests)
        row, tables = _row(result, self.evidence.n) | self._sizes(used), {}
        if result.status == "ok":
            p, varying = result.p[tester.headline], selection.varying()
            if math.isfinite(result.beta):
                columns, studies = selection.evidence.describe(varying, selection.weights[varying], p)
                row, tables = row | columns, {"studies": [studies]} if studies else {}
            if p < options.hits:
                retest = self._headline_log10p if options.leave_one_out else None
                tables["hit_variants"] = [variant_rows(selection, result, retest)]
                tables["hit_scores"] = [score_rows(result)] if result.by_score else []
        return tables | {"results": [row]}

    def _result(self, selection: Selection, tests: list[str]) -> SetResult:
        options = self.tester.options
        seed = [options.seed, int.from_bytes(hashlib.sha256(self.variant_set.name.encode()).digest()[:16])]
        weights, scores = selection.weights[selection.origin], selection.tested_scores()
        return run_tests(selection.stats, weights, scores, tests, seed=seed, pvalue=options.pvalue)

    def _headline_log10p(self, selection: Selection) -> float:
        return self._result(selection, [self.tester.headline]).log10p[self.tester.headline]

    def _sizes(self, used: np.ndarray) -> Block:
        tally = self.evidence.tally
        sizes = {"n_variants": int(used.sum()), "mac": float(tally.mac[used].sum())}
        if tally.case_mac is None:
            return sizes
        among_cases = float(tally.case_mac[used].sum())
        return sizes | {"mac_cases": among_cases, "mac_controls": sizes["mac"] - among_cases}
