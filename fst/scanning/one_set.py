"""Testing one set under every mask and trait."""

import hashlib
import json
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from fst.association.bulk import uniform_log_p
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
FOLLOWS_TRAIT = "missing calls follow the trait"
_LARGEST_PART = math.log(0.99)  # a mask without a case among its carriers must not outvote the others
_LN10 = math.log(10)


@dataclass(frozen=True)
class SetTester:
    plan: Plan
    scores: SetScores | None
    options: TestingOptions
    tests: list[str]
    headline: str | None  # the test behind the column p, if that is wanted
    details: bool = True  # without them, a row has only p-values, those of each score included

    def given(self, variant_set: VariantSet) -> Given:
        members = np.arange(variant_set.members.start, variant_set.members.stop)
        scores = Scores(self.scores.of(members).to_numpy(), list(self.scores.names)) if self.scores else None
        weights = None if self.plan.weights is None else self.plan.weights[members]
        return Given(members, weights, self.plan.multiply_weights, scores)

    def selected(
        self, variant_set: VariantSet, given: Given, evidence: Evidence
    ) -> tuple[Selection, np.ndarray, np.ndarray]:
        """The variants that some mask tests; each mask's; and every variant's reason for being dropped."""
        tally = evidence.tally
        chosen = mask_members(self.plan, variant_set.members, tally, self.options.limits())
        reasons = first_reasons(tally.failures, tally.mac, np.logical_or.reduce(chosen))
        kept = np.flatnonzero(reasons == KEPT)
        whole = Selection.of(evidence, kept, given)
        reasons[kept] = "explained_by_covariates"
        reasons[whole.varying()] = KEPT
        return whole, chosen & (reasons == KEPT), reasons

    def test(self, variant_set: VariantSet, given: Given, evidence: Evidence) -> Tables:
        """One trait's rows. The last of its results has the p to hold against the significance level."""
        name = int.from_bytes(hashlib.sha256(variant_set.name.encode()).digest()[:16])
        try:
            whole, chosen, reasons = self.selected(variant_set, given, evidence)
        except MemoryError:
            raise
        except Exception as error:  # one bad set must not end a run of thousands
            tables, reasons = (
                self.untested("failed", _named(error), evidence.n),
                np.full(len(given.members), "set_failed"),
            )
        else:
            tables = _TraitTest(self, whole, [self.options.seed, name]).run(chosen)
            if (flipped := ~evidence.tally.minor_is_alt & (reasons == KEPT)).any():
                tables["rare_references"].append({"member": given.members[flipped].tolist()})
        if (dropped := reasons != KEPT).any():
            tables["dropped"].append(
                {"member": given.members[dropped].tolist(), "reason": reasons[dropped].tolist()}
            )
        if partial := evidence.left_out():
            tables["dropped"].append({"member": given.members[partial.pop("place")].tolist()} | partial)
        return tables

    def untested(self, status: str, note: str, n: int) -> Tables:
        masks, row = (
            mask_names(self.plan, self.options.limits()),
            _row(SetResult.untested(status, self.tests, [note]), n),
        )
        return defaultdict(
            list, results=[row | {"mask": mask} for mask in masks + [COMBINED] * (len(masks) > 1)]
        )


@dataclass(frozen=True)
class SetJob:
    source: SetSource
    tester: SetTester

    def __call__(self, variant_set: VariantSet) -> bytes:
        """The set's rows of each table, as JSON: the form in which they are stored and sent."""
        tables: Tables = defaultdict(list)
        tester, variants = self.tester, self.tester.plan.variants[variant_set.members]
        given, each_trait = tester.given(variant_set), self.source.read(variant_set, variants)
        for trait in self.source.labels:
            if trait.problem or not len(variants):
                found = tester.untested(
                    "trait_not_fitted" if trait.problem else "no_variants", trait.problem, trait.n
                )
            elif isinstance(evidence := next(each_trait), str):
                found = tester.untested("trait_not_fitted", evidence, trait.n)
            else:
                found = tester.test(variant_set, given, evidence)
            for name, blocks in found.items():
                tables[name] += [{"set": variant_set.name, "trait": trait.name} | block for block in blocks]
        return json.dumps(tables, default=np.generic.item).encode()


@dataclass(frozen=True)
class _TraitTest:
    tester: SetTester
    whole: Selection
    seed: list[int]

    def run(self, chosen: np.ndarray) -> Tables:
        """`chosen` is masks x variants."""
        tester, tables = self.tester, defaultdict[str, list[Block]](list)
        known: dict[bytes, Tables] = {}  # masks often pick the same variants
        for mask, used in zip(mask_names(tester.plan, tester.options.limits()), chosen, strict=True):
            if (key := used.tobytes()) not in known:
                known[key] = self._guarded(used)
            for name, blocks in known[key].items():
                tables[name] += [{"mask": mask} | block for block in blocks]
        if len(chosen) > 1:
            tables["results"].append(self._combined(tables["results"], chosen) | {"mask": COMBINED})
        if tester.details and self.whole.evidence.missingness_follows_trait(self.whole.varying()):
            for row in tables["results"]:
                row["note"] = "; ".join(filter(None, (row["note"], FOLLOWS_TRAIT)))
        return tables

    def _guarded(self, used: np.ndarray) -> Tables:
        try:
            return self._test(used)
        except MemoryError:
            raise
        except Exception as error:
            result = SetResult.untested("failed", self.tester.tests, [_named(error)])
            return {"results": [_row(result, self.whole.evidence.n) | self._sizes(used)]}

    def _test(self, used: np.ndarray) -> Tables:
        tester, options = self.tester, self.tester.options
        selection = self.whole.collapsed(used, options.collapse_mac)
        result = self._result(selection, tester.tests)
        row, tables = _row(result, self.whole.evidence.n) | self._sizes(used), {}
        if not tester.details:
            row["by_score"] = result.by_score
        if result.status != "ok" or not tester.headline:
            return {"results": [row]}
        row["mlog10p"] = self._uniform(row, selection)
        p, varying = 10 ** -row["mlog10p"], selection.varying()
        if tester.details and math.isfinite(result.beta):
            columns, studies = selection.evidence.describe(varying, selection.weights[varying], p)
            row, tables = row | columns, {"studies": [studies]} if studies else {}
        if tester.details and p < options.hits:
            retest = self._headline_log10p if options.leave_one_out else None
            tables["hit_variants"] = [variant_rows(selection, result, retest)]
            tables["hit_scores"] = [score_rows(result)] if result.by_score else []
        return tables | {"results": [row]}

    def _combined(self, rows: list[Block], chosen: np.ndarray) -> Block:
        tester, is_tested = self.tester, np.array([row["status"] == "ok" for row in rows])
        if not (tested := [row for row in rows if row["status"] == "ok"]):
            return next((row for row in rows if row["status"] == "failed"), rows[-1])
        log10p = {}
        for test in tester.tests:
            log_p = np.minimum([-row[f"mlog10p_{test}"] * _LN10 for row in tested], _LARGEST_PART)
            log10p[test] = cauchy_log_p(log_p, np.ones(len(tested)))[0] / _LN10
        best = max(tested, key=lambda row: row[f"mlog10p_{tester.headline or tester.tests[0]}"])
        note = f"combines {len(tested)} of {len(rows)} masks; the best is {best['mask']}"
        result = SetResult("ok", log10p, best_score=best["best_score"], notes=[note])
        row, masks = _row(result, best["n"]) | self._sizes(np.logical_or.reduce(chosen)), chosen[is_tested]
        masks = (masks[:1] if (masks == masks[0]).all() else masks)[:, self.whole.origin]
        return row | {"mlog10p": self._uniform(row, self.whole, masks)} if tester.headline else row

    def _uniform(self, row: Block, selection: Selection, masks: np.ndarray | None = None) -> float:
        """-log10 of the column p."""
        assert (test := self.tester.headline)
        scores, weights = selection.tested_scores(), selection.weights[selection.origin]
        table = scores.values if scores else np.empty((len(weights), 0))
        log_p, masks = (
            -row[f"mlog10p_{test}"] * _LN10,
            np.ones((1, len(weights)), bool) if masks is None else masks,
        )
        uniform = uniform_log_p(log_p, test, selection.stats, weights, table, masks, self.seed)
        return row[f"mlog10p_{test}"] if uniform == log_p else -uniform / _LN10

    def _result(self, selection: Selection, tests: list[str]) -> SetResult:
        weights, scores = selection.weights[selection.origin], selection.tested_scores()
        return run_tests(
            selection.stats, weights, scores, tests, seed=self.seed, pvalue=self.tester.options.pvalue
        )

    def _headline_log10p(self, selection: Selection) -> float:
        assert (test := self.tester.headline)
        if (result := self._result(selection, [test])).status != "ok":
            return math.nan
        return -self._uniform(_row(result, 0), selection)

    def _sizes(self, used: np.ndarray) -> Block:
        tally = self.whole.evidence.tally
        sizes = {"n_variants": int(used.sum()), "mac": float(tally.mac[used].sum())}
        if tally.case_mac is None:
            return sizes
        among_cases = float(tally.case_mac[used].sum())
        return sizes | {"mac_cases": among_cases, "mac_controls": sizes["mac"] - among_cases}


def _named(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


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
