"""A score file's trait: its kind and scale, and for a binary one the figures of the correction."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fst.carriers import Cells
from fst.errors import InputError
from fst.io.raremetal.scores import ScoreFile
from fst.io.study import StudyTrait
from fst.meta.raremetal.counts import Counts, unit_variance

BALANCED = 0.2  # the smallest share of cases, or of controls, at which the carriers' risks matter little


@dataclass(frozen=True)
class Model:
    trait: StudyTrait
    unit_variance: float  # of a score in the file, over the genotypes' sum of squares
    knows_risks: bool = False  # whether a score is the sum of genotype x (outcome - fitted risk)
    score_scale: float = 1.0  # with these, a binary trait's effects are log odds ratios
    variance_scale: float = 1.0


def describe_model(scores: ScoreFile) -> Model:
    header, unit = scores.header, unit_variance(scores)
    n = header.count("AnalyzedSamples") or int(scores.numbers.n.fillna(0).max())
    if n < 2:
        raise InputError(f"{scores.path} does not give its number of samples")
    share = _counted_case_share(scores, n) if scores.has_cases else header.case_share
    if share is None:
        variance = next((v for v in (header.residual_variance, 1 / unit) if v > 0), 1.0)
        trait = StudyTrait(header.trait, "linear", header.transform, n, 0, variance)
        return Model(trait, unit if unit > 0 else 1 / variance)

    trait = StudyTrait(header.trait, "logistic", "", n, round(share * n), needs_own_fit=True)
    spread = share * (1 - share)
    if scores.has_cases:
        model = Model(trait, unit if unit > 0 else spread, knows_risks=not header.related)
    else:
        model = _from_linear(scores, Model(trait, unit if unit > 0 else 1 / header.residual_variance), spread)
    exact = model.knows_risks or not (header.related or header.has_covariates)
    if not exact and min(share, 1 - share) < BALANCED:
        kind = "a linear mixed model" if header.related else "a linear model with covariates"
        raise InputError(
            f"{scores.path} has {trait.cases:,} cases and {n - trait.cases:,} controls under {kind}. "
            "Its scores do not tell the carriers' risks, without which so unbalanced a study cannot be "
            "corrected; summarise it with `fst summarize`, or with rvtests' logistic model"
        )
    return model


def _counted_case_share(scores: ScoreFile, n: int) -> float:
    if cases := scores.header.count("AnalyzedCases"):
        share = cases / n
    elif (share := scores.header.case_share) is None:  # type: ignore[assignment]
        called, called_cases = (
            scores.numbers.reindex(columns=[f"{who}n_{kind}" for kind in ("ref", "het", "alt")]).sum(axis=1)
            for who in ("", "case_")
        )
        share = called_cases[called.idxmax()] / max(called.max(), 1)
    if not 0 < share < 1:
        raise InputError(f"{scores.path} is of a binary trait, but does not count both cases and controls")
    return share


def _from_linear(scores: ScoreFile, model: Model, spread: float) -> Model:
    """Scores over the residual variance are on the scale of risk differences."""
    header, variance = scores.header, scores.header.residual_variance
    step, problem = header.summary[4] - header.summary[0], ""
    if header.transform == "rank-normal":
        problem = "it was rank-normalised, which leaves effects on no scale that can be added"
    elif math.isnan(variance):
        problem = "the file has neither case counts nor a residual variance, so its scale is unknown"
    elif not header.related and variance > 1.02 * header.summary[6]:
        # RAREMETALWORKER's --binary takes the fitted risk from an outcome of -1 or 1.
        if not header.has_covariates:
            return replace(model, score_scale=variance / 2, variance_scale=variance * spread)
        problem = "RAREMETALWORKER's --binary takes out only half of the covariates' effects"
    if problem:
        raise InputError(
            f"{scores.path} is of a binary trait, and {problem}; "
            "summarise the study with `fst summarize`, or with rvtests' logistic model"
        )
    return replace(model, score_scale=variance / step, variance_scale=(variance / step) ** 2)


def add_binary_figures(
    figures: np.ndarray, variances: np.ndarray, scores: ScoreFile, counts: Counts, model: Model
) -> Cells:
    """A logistic score is the cases' copies less the carriers' fitted risks, so it tells their mean."""
    table, share, u = scores.numbers, model.trait.cases / model.trait.n, figures["u"]
    codes, squares = counts.codes, np.maximum(counts.carriers @ [1, 4], counts.mac)
    # The variance is at most squares x risk x (1 - risk), so the risk is no nearer than this to 0 or 1.
    least = 0.5 - np.sqrt(np.maximum(0.25 - variances / np.maximum(squares, 1e-300), 0))
    likely = (least if share < 0.5 else 1 - least) if model.knows_risks else share
    case_codes = np.clip(np.round(u + likely * codes), np.ceil(u - 1e-3), np.floor(u + codes + 1e-3))
    case_codes = np.clip(case_codes, 0, codes)
    case_alleles, case_mac = (
        np.round(share * counts.alleles),
        case_codes * counts.mac / np.maximum(codes, 1e-9),
    )
    if scores.has_cases:
        called = table.reindex(columns=["case_n_ref", "case_n_het", "case_n_alt"]).sum(axis=1).to_numpy()
        copies = table.case_copies.to_numpy()
        given = ~counts.sex_linked & (called > 0) & ~np.isnan(copies)
        case_alleles[given] = 2 * called[given]
        case_codes[given] = case_mac[given] = np.where(counts.minor_is_alt, copies, 2 * called - copies)[
            given
        ]
    risks = np.clip((case_codes - u) / np.maximum(codes, 1e-9), least, 1 - least)
    figures["case_mac"], figures["case_alleles"] = case_mac, case_alleles
    risks = np.broadcast_to(risks[:, None] if model.knows_risks else share, counts.carriers.shape)
    return Cells.of_mean_risks(counts.carriers * (variances > 0)[:, None], risks)
